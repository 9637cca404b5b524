"""After each kind of change, exactly the jobs that depend on it run again."""

import os
import shutil
import time

import pytest
from projects import TINY, own_data

SIM, OWN = "stages/sim/small/replications_1-3", "stages/own"
ORDER = ["data", "pilot", "weights", "tuning", "final"]


def from_stage(stage, *sources):
    """The jobs from this stage on, and the scores that follow."""
    jobs = {f"{source}/{name}" for source in sources for name in ORDER[ORDER.index(stage) :]}
    return jobs | {f"scores/{source.split('/')[1]}/scores" for source in sources}


@pytest.fixture
def project(built, tmp_path):
    project = built.copy(tmp_path / "a study")
    project.original = built
    return project


def fitting(project, *arguments):
    """The jobs up to the scores. The report and the manifest follow from those."""
    return project.jobs("scores", *arguments)


def test_dates_alone_rerun_nothing(project):
    # A checkout rewrites the tracked files; here the results get new dates too, newest upstream.
    now = time.time()
    for path in project.folder.rglob("*"):
        if ".snakemake" not in path.parts:
            os.utime(path, (now, now - len(path.parts)))
    assert "Nothing to be done" in project.run()


def test_gamma_starts_at_the_weights(project):
    project.configure(gamma=2)
    summaries = {"report/sim", "report/own", "report", "claims", "times", "manifest"}
    assert project.jobs() == from_stage("weights", SIM, OWN) | summaries


def test_a_tuning_rule_starts_at_select_lambda(project):
    project.configure(lam="bic")
    assert fitting(project) == from_stage("tuning", SIM, OWN)


def test_a_new_method_size_law_or_tau_recomputes_no_fit(project):
    before, fits = project.seconds(), project.table("scores/sim/fits.parquet")
    methods = [*TINY["methods"], {"name": "paper", "preset": "paper", "lam": "bic"}]
    study = TINY["studies"][0] | {"sizes": [30, 40], "errors": ["t3", "exponential"]}
    study |= {"methods": ["paper", "oracle", "default"], "taus": [0.5, 0.75]}
    entry = TINY["datasets"][0] | {"methods": ["paper", "intercept_only", "unpenalised", "default"]}
    project.configure(methods=methods, studies=[study], datasets=[entry])
    project.run("scores")
    assert before.items() < project.seconds().items()
    now = project.table("scores/sim/fits.parquet")
    assert len(now) == len(fits) * 12 and len(now.merge(fits)) == len(fits)
    # Without an intercept a factor needs all its levels, whichever method comes first.
    terms = project.table("scores/own/coefficients.parquet").groupby("method").size()
    assert (terms["paper"], terms["default"]) == (6, 5)

    project.configure(**TINY)
    project.run("scores")
    assert project.seconds() == before
    assert project.artifacts() == project.original.artifacts()


def test_a_forced_job_keeps_no_fit(project):
    before = project.seconds()
    project.run(f"results/{SIM}/final.json", "--forcerun", "fit_final")
    assert len(before.items() - project.seconds().items()) == 6


def test_more_replications_compute_only_the_new_ones(project):
    project.configure(replications=5)
    assert fitting(project) == from_stage("data", "stages/sim/small/replications_4-5")


def test_the_order_of_methods_and_the_split_of_work_refit_nothing(project):
    study = TINY["studies"][0] | {"methods": ["oracle", "default"]}
    project.configure(job_size=7, threads=2, studies=[study])
    assert fitting(project) == set()


def test_a_replaced_file_is_noticed_whatever_its_date(project):
    own_data(seed=1).to_csv(project.folder / "own data.csv", index=False)
    os.utime(project.folder / "own data.csv", (0, 0))
    assert fitting(project) == from_stage("data", OWN)


def test_a_changed_setting_is_noticed_without_snakemakes_metadata(project):
    shutil.rmtree(project.folder / ".snakemake")
    assert project.jobs() == set()
    project.configure(gamma=2)
    assert fitting(project) == from_stage("weights", SIM, OWN)


def test_a_dry_run_up_to_a_stage_with_other_settings_leaves_no_trace(project):
    expected = {f"{source}/{name}" for source in (SIM, OWN) for name in ("data", "pilot")}
    assert project.jobs("pilots", "--config", "seed=2") == expected
    assert project.jobs() == set()


def test_an_edited_kernel_recompiles_and_refits(project):
    project.edit("solver/solver.py")
    assert fitting(project) == {"kernels"} | from_stage("pilot", SIM, OWN)


def test_edits_reach_only_the_stages_that_use_the_module(project):
    project.edit("estimator.py")
    project.edit("settings.py", "# A comment.")
    project.edit("study/config.py", 'LAWS["laplace"] = Law("Laplace", "laplace")')
    project.edit("data/files.py")
    assert fitting(project) == from_stage("data", OWN)


def test_an_edit_to_plotting_code_refits_nothing(project):
    project.edit("report/datasets.py")
    assert project.jobs() == {"report/own", "report", "manifest"}


def test_a_deleted_table_and_a_deleted_figure_are_rebuilt(project):
    (project.folder / f"results/{SIM}/tuning.parquet").unlink()
    next(project.folder.glob("results/report/own/*.pdf")).unlink()
    jobs = project.jobs()
    assert from_stage("tuning", SIM) | {"report/own"} < jobs
    assert not {f"{SIM}/weights", "scores/own/scores"} & jobs
