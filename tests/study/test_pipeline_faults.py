"""Kills, failures and the ways of splitting work change no result."""

import os
import signal
import time

import pandas as pd
import pytest
from projects import TINY, Project

BATCH = "results/stages/sim/small/replications_1-3"
CELL = f"{BATCH}/tau_0.75_q_2"


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("reference"), datasets=[])
    project.run("scores")
    return project


def test_a_run_killed_while_writing_resumes_to_the_same_bytes(reference, tmp_path):
    project = Project.create(tmp_path, datasets=[])
    # Hold the job at the worst moment: with half of its table on disk.
    hook = project.package.parent / "sitecustomize.py"
    hook.write_text(
        "import time, pyarrow.parquet as pq\n"
        "def write_table(table, path, write=pq.write_table, **options):\n"
        "    write(table, path, **options)\n"
        "    if 'weights' in path.name:\n"
        "        path.write_bytes(path.read_bytes()[:100])\n"
        "        open('held', 'w').close()\n"
        "        time.sleep(600)\n"
        "pq.write_table = write_table\n"
    )
    process = project.start("scores", start_new_session=True)
    while not (tmp_path / "held").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    hook.unlink()
    assert [path.name for path in (tmp_path / CELL).glob("[!.]*.parquet")] == ["pilot.parquet"]

    project.run("--unlock")
    output = project.run("scores", "--rerun-incomplete")
    assert "compute_weights" in output and "fit_pilot" not in output
    assert project.artifacts() == reference.artifacts()


def test_cores_threads_job_size_and_other_cells_change_no_result(reference, tmp_path):
    study = TINY["studies"][0] | {"errors": ["normal", "exponential"]}
    project = Project.create(tmp_path, datasets=[], studies=[study], job_size=2, threads=2)
    project.run("scores", "--cores", "2")
    assert len(list(tmp_path.glob("results/stages/sim/small/*"))) == 2
    for name in ("fits", "coefficients"):
        table = project.table(f"scores/sim/{name}.parquet").query("errors == 'exponential'")
        expected = reference.table(f"scores/sim/{name}.parquet")
        pd.testing.assert_frame_equal(table.reset_index(drop=True), expected, check_exact=True)


def test_a_fit_that_does_not_converge_fails_its_job(reference, tmp_path):
    project = reference.copy(tmp_path / "study")
    project.configure(max_iter=1, tol=1e-14)
    output = project.run("scores", succeeds=False)
    line = output.splitlines()[-1]
    assert CELL in line and "replication 1" in line and "lambda" in line
    assert "Traceback" not in output
    assert not list((project.folder / CELL).glob("pilot.*"))


def test_a_job_refuses_an_altered_input(reference, tmp_path):
    project = reference.copy(tmp_path / "study")
    with open(project.folder / CELL / "pilot.parquet", "ab") as file:
        file.write(b"0")
    project.configure(gamma=2)
    assert f"{CELL}/pilot.parquet was altered" in project.run("scores", succeeds=False)


def test_a_typo_gets_one_line(reference):
    output = reference.run("--config", "gama=2", succeeds=False)
    assert output.splitlines()[-1].endswith("unknown key 'gama'; did you mean 'gamma'?")
    assert "Traceback" not in output
