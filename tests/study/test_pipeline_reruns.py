"""After each kind of change, exactly the jobs that depend on it run again."""

import os
import shutil
import time

import pytest
from projects import TINY, Project, own_data

SIM, OWN = "stages/sim/small/replications_1-3", "stages/own"
CELL = "tau_0.75_q_2"
ORDER = ["pilot", "weights", "tuning", "final"]


def from_stage(stage, *sources, cell=CELL):
    """The jobs of a cell from this stage on, and the scores that follow."""
    names = ORDER[ORDER.index(stage) :] if stage != "data" else ORDER
    jobs = {f"{source}/{cell}/{name}" for source in sources for name in names}
    jobs |= {f"{source}/data" for source in sources if stage == "data"}
    return jobs | {f"scores/{source.split('/')[1]}/scores" for source in sources}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("built"))
    project.run()
    return project


@pytest.fixture
def project(built, tmp_path):
    return built.copy(tmp_path / "a study")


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
    summaries = {"report/sim", "report/own", "report", "claims", "manifest"}
    assert project.jobs() == from_stage("weights", SIM, OWN) | summaries


def test_several_gammas_share_the_pilot(project):
    project.configure(studies=[TINY["studies"][0] | {"gammas": [1, 2]}])
    assert fitting(project) == from_stage("weights", SIM)


def test_a_tuning_rule_starts_at_select_lambda(project):
    project.configure(lam="bic")
    assert fitting(project) == from_stage("tuning", SIM, OWN)


def test_a_new_tau_builds_its_cells_and_leaves_the_tables_when_removed(project):
    project.configure(taus=[0.75, 0.5], studies=[TINY["studies"][0] | {"taus": [0.75]}])
    assert fitting(project) == from_stage("pilot", OWN, cell="tau_0.5_q_2")
    project.run("scores")
    assert set(project.table("scores/own/fits.parquet").tau) == {0.5, 0.75}

    project.configure(taus=[0.5])
    assert fitting(project) == {"scores/own/scores"}
    project.run("scores")
    assert set(project.table("scores/own/fits.parquet").tau) == {0.5}


def test_more_replications_compute_only_the_new_ones(project):
    project.configure(replications=5)
    assert fitting(project) == from_stage("data", "stages/sim/small/replications_4-5")


def test_how_work_is_split_reruns_nothing(project):
    project.configure(job_size=7, threads=2)
    assert project.jobs() == set()


def test_a_replaced_file_is_noticed_whatever_its_date(project):
    own_data(seed=1).to_csv(project.folder / "own data.csv", index=False)
    os.utime(project.folder / "own data.csv", (0, 0))
    assert fitting(project) == from_stage("data", OWN)


def test_a_changed_setting_is_noticed_without_snakemakes_metadata(project):
    shutil.rmtree(project.folder / ".snakemake")
    assert project.jobs() == set()
    project.configure(gamma=2)
    assert fitting(project) == from_stage("weights", SIM, OWN)


def test_a_dry_run_with_other_settings_leaves_no_trace(project):
    assert fitting(project, "--config", "seed=2") == from_stage("data", SIM, OWN)
    assert project.jobs() == set()


def test_an_edited_kernel_recompiles_and_refits(project):
    project.edit("solver/descent.py")
    assert fitting(project) == {"stages/kernels"} | from_stage("pilot", SIM, OWN)


def test_edits_reach_only_the_stages_that_use_the_module(project):
    project.edit("estimator.py")
    project.edit("cli.py")
    project.edit("data/files.py")
    assert fitting(project) == from_stage("data", OWN)


def test_an_edit_to_plotting_code_refits_nothing(project):
    project.edit("report/datasets.py")
    assert project.jobs() == {"report/own", "report", "manifest"}


def test_a_deleted_artifact_is_rebuilt(project):
    (project.folder / f"results/{SIM}/{CELL}/tuning.parquet").unlink()
    assert fitting(project) == from_stage("tuning", SIM)


def test_a_target_stops_at_its_stage(project):
    project.configure(seed=2)
    expected = {f"{s}/{name}" for s in (SIM, OWN) for name in ("data", f"{CELL}/pilot")}
    assert project.jobs("pilots") == expected
