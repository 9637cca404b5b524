"""Kills, failures and the ways of splitting work change no result."""

import http.server
import os
import signal
import threading
import time
from functools import partial

import pandas as pd
from projects import TINY, Project, own_data

from asymlasso.study import artifacts
from asymlasso.study.records import file_hash

BATCH = "results/stages/sim/small/replications_1-3"
SCORES = "results/scores/sim/scores.json"


def test_a_run_killed_while_writing_resumes_to_the_same_bytes(built, tmp_path):
    project = Project.create(tmp_path)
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
    process = project.start(SCORES, start_new_session=True)
    while not (tmp_path / "held").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    hook.unlink()
    assert {path.stem for path in (tmp_path / BATCH).glob("[!.]*.parquet")} == {"data", "pilot"}

    project.run("--unlock")
    output = project.run(SCORES, "--rerun-incomplete")
    assert "compute_weights" in output and "fit_pilot" not in output
    assert project.artifacts().items() < built.artifacts().items()


def test_cores_threads_job_size_and_other_cells_change_no_result(built, tmp_path):
    study = TINY["studies"][0] | {"errors": ["normal", "exponential"]}
    project = Project.create(tmp_path, datasets=[], studies=[study], job_size=2, threads=2)
    project.run(SCORES, "--cores", "2")
    assert len(list(tmp_path.glob("results/stages/sim/small/*"))) == 2
    for name in ("fits", "coefficients"):
        table = project.table(f"scores/sim/{name}.parquet").query("errors == 'exponential'")
        expected = built.table(f"scores/sim/{name}.parquet")
        pd.testing.assert_frame_equal(table.reset_index(drop=True), expected, check_exact=True)


def test_a_fit_that_does_not_converge_fails_its_job(built, tmp_path):
    project = built.copy(tmp_path / "study")
    project.configure(max_iter=1, tol=1e-14)
    output = project.run(SCORES, succeeds=False)
    line = output.splitlines()[-1]
    assert BATCH in line and "replication 1" in line and "lambda" in line
    assert "Traceback" not in output
    # The last table stays, for its fits, but does not pass for this config's.
    assert "stages/sim/small/replications_1-3/pilot" in project.jobs(f"{BATCH}/pilot.parquet")


def test_a_job_refuses_an_altered_input(built, tmp_path):
    project = built.copy(tmp_path / "study")
    with open(project.folder / BATCH / "pilot.parquet", "ab") as file:
        file.write(b"0")
    project.configure(gamma=2)
    assert f"{BATCH}/pilot.parquet was altered" in project.run(SCORES, succeeds=False)


def test_no_fit_is_taken_over_from_an_altered_table(built, tmp_path):
    project, final = built.copy(tmp_path / "study"), f"{BATCH}/final.parquet"
    rows = artifacts.read(project.folder / final)
    rows[0]["coef"][0] += 1
    artifacts.write(project.folder / final, rows)
    (project.folder / BATCH / "final.json").unlink()
    project.run(f"{BATCH}/final.json")
    assert project.artifacts() == built.artifacts()


def test_a_missing_file_is_downloaded_or_named(tmp_path):
    own_data().to_csv(tmp_path / "own.csv", index=False)
    entry = TINY["datasets"][0] | {"file": "data/own.csv"}
    project = Project.create(tmp_path / "study", studies=[], datasets=[entry])
    assert "own.file: there is no file 'data/own.csv'" in project.run(succeeds=False)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/own.csv"
        project.configure(
            datasets=[entry | {"url": url, "sha256": file_hash(tmp_path / "own.csv")}]
        )
        project.environment["no_proxy"] = "127.0.0.1"
        project.run("data")
        server.shutdown()
    assert project.jobs("data") == set()


def test_a_typo_gets_one_line(built):
    output = built.run("--config", "gama=2", succeeds=False)
    assert output.splitlines()[-1].endswith("unknown key 'gama'; did you mean 'gamma'?")
    assert "Traceback" not in output
