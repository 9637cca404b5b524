"""The walk of docs/own.md: a study's own methods, generator, sweep, score and manuscript."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml
from projects import Project

from asymlasso.cli import main

BATCH = "stages/mine/widening/replications_1-3"
SUMMARIES = {"scores/mine/scores", "report/mine", "report", "claims", "times", "manifest"}
# A method in "another language". It notes each of its jobs.
RULE = f"""
rule median:
    input: samples="results/own/{{task}}/samples.csv", script="median.py"
    output: "results/own/{{task}}/median.csv"
    shell: "{sys.executable} {{input.script}} {{input.samples}} > {{output}}; echo >> jobs.txt"
"""
SCRIPT = """
import csv, statistics, sys
print("sample,term,estimate,seconds")
for sample in csv.DictReader(open(sys.argv[1])):
    y = [float(row["y"]) for row in csv.DictReader(open(sample["file"]))]
    print(f"{sample['sample']},intercept,{statistics.median(y)},0.5\\n{sample['sample']},x3,1,0.5")
"""


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    project = Project.create(folder := tmp_path_factory.mktemp("my study"))
    keys = yaml.safe_load((folder / "examples/study.yaml").read_text())
    keys["methods"].append({"name": "median", "rule": "median"})
    keys["studies"][0] |= {"sizes": [60], "methods": ["default", "ridge", "median", "oracle"]}
    project.configure(**keys | {"replications": 3, "taus": [0.9]})
    (folder / "median.py").write_text(SCRIPT)
    with open(folder / "Snakefile", "a") as file:
        file.write(f'\ninclude: "examples/paper.smk"\n{RULE}')
    project.run("all", "paper" if shutil.which("pdflatex") else "results/report/mine/exact.pdf")
    return project


@pytest.fixture
def project(walked, tmp_path):
    return walked.copy(tmp_path / "a study")


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_own_methods_see_the_same_samples_and_get_the_same_scores(walked):
    fits, data = (
        walked.table("scores/mine/estimates.parquet"),
        walked.table(f"{BATCH}/data.parquet"),
    )
    first = fits.query("strength == 0.5 and replication == 1").set_index("method")
    sample = data.iloc[0]
    assert first.intercept["median"] == np.median(sample.y)
    residuals = sample.y - np.stack(sample.X) @ first.coef["ridge"] - first.intercept["ridge"]
    assert residuals.mean() == pytest.approx(0, abs=1e-12)
    assert first.beta["ridge"][:4] == pytest.approx([0.5, 0.5, 0.640776, 0.640776], abs=1e-6)

    scores = walked.table("scores/mine/fits.parquet").groupby("method")
    assert scores["size"].mean()[["median", "oracle", "ridge"]].tolist() == [1, 2, 6]
    times = walked.table("scores/mine/times.parquet")
    assert len(times) == 4 * 2 * 3 and (times.seconds > 0).all()
    assert set(times.query("method == 'median'").seconds) == {0.5}
    assert "ridge" in (walked.folder / "results/report/mine/selection.csv").read_text()
    assert walked.jobs() == set()


def test_a_new_method_and_size_recompute_no_fit_ours_or_theirs(project):
    before, keys = project.seconds(), yaml.safe_load((project.folder / "config.yaml").read_text())
    with open(project.folder / "examples/mine.py", "a") as file:
        file.write("\ndef zero(X, y, groups, tau, q, folds):\n    return 0 * groups, 0\n")
    keys["methods"].insert(0, {"name": "zero", "function": "examples.mine:zero"})
    keys["studies"][0]["methods"] = ["zero", *reversed(keys["studies"][0]["methods"])]
    project.configure(**keys)
    assert project.jobs() == {f"{BATCH}/own/zero"} | SUMMARIES
    keys["studies"][0]["sizes"] = [40, 60]
    project.configure(**keys)
    project.run("fits")
    assert before.items() < project.seconds().items()
    assert (project.folder / "jobs.txt").read_text().count("\n") == 4  # 2 sizes, 2 strengths


def test_an_edited_script_is_noticed_beside_another_change(project):
    rewrite(project.folder / "median.py", "x3", "x4")
    project.configure(taus=[0.9, 0.5])
    assert project.run("--dry-run", "scores").count("rule median:") == 4


def test_an_edit_reruns_what_used_it_and_fails_the_audit_until_then(project, capsys):
    assert main(["audit", str(project.folder)]) == 0
    assert "which have no gap: median, ridge" in capsys.readouterr().out
    rewrite(project.folder / "examples/mine.py", "logspace(-2, 3, 11)", "logspace(1, 3, 5)")
    assert project.jobs() == {f"{BATCH}/own/ridge"} | SUMMARIES
    rewrite(project.folder / "median.py", "x3", "x4")
    plan = project.run("--dry-run", "paper")
    assert "rule median:" in plan and "rule paper:" in plan and "rule fit_pilot:" not in plan
    audit = [sys.executable, "-c", "from asymlasso.cli import main; exit(main(['audit']))"]
    done = subprocess.run(audit, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert "examples.mine:ridge: altered" in done.stdout and "median.py: altered" in done.stdout
    rewrite(project.folder / "examples/mine.py", "strength, 0.5", "strength, 0.6")
    assert {f"{BATCH}/data", f"{BATCH}/pilot"} < project.jobs()


def test_a_table_that_is_asked_for_by_name_is_never_stale(project):
    table = "results/report/mine/selection.csv"
    project.configure(
        studies=[
            {
                "name": "mine",
                "designs": ["widening"],
                "sizes": [60],
                "methods": ["default", "ridge", "oracle"],
            }
        ]
    )
    output = project.run(table, "results/report/mine/no.csv", "--keep-going", succeeds=False)
    assert "median" not in (project.folder / table).read_text()
    assert "no results/report/mine/no.csv, only" in output.splitlines()[-1]


@pytest.mark.parametrize(
    "file, old, new, message",
    [
        ("median.py", "x3", "x13", "method median: term 'x13' should be intercept, or x1 to x12"),
        (
            "examples/mine.py",
            "return fit(",
            "return 1 / 0, fit(",
            "method ridge: ZeroDivisionError",
        ),
        ("examples/mine.py", "def ridge", "def ridged", "cannot load examples.mine:ridge"),
    ],
)
def test_a_broken_method_is_named_in_the_last_line(project, file, old, new, message):
    rewrite(project.folder / file, old, new)
    assert message in project.run("scores", succeeds=False).splitlines()[-1]


def has_r(package):
    return shutil.which("Rscript") and not subprocess.call(["Rscript", "-e", f"library({package})"])


@pytest.mark.skipif(not has_r("conquer"), reason="needs R with conquer")
def test_the_example_in_r(project):
    study = {"name": "mine", "designs": ["widening"], "sizes": [60], "methods": ["conquer"]}
    project.configure(studies=[study])
    project.run(f"results/{BATCH}/own/conquer.json")
    strong = project.table(f"{BATCH}/own/conquer.parquet").query("options.str.contains('2')")
    assert np.stack(strong.coef)[:, :2].mean() == pytest.approx(2, abs=1)
