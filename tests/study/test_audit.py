"""The audit, and the artifacts that it reads."""

import hashlib
import http.server
import json
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from projects import TINY, Project, own_data

from asymlasso.cli import main
from asymlasso.data.prepare import prepare
from asymlasso.data.spec import Dataset
from asymlasso.selection import select
from asymlasso.settings import Settings
from asymlasso.stages import artifacts
from asymlasso.stages.records import file_hash

CELL = "results/stages/sim/small/replications_1-3/tau_0.75_q_1.5"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A finished run, whose data file was downloaded from a server on loopback."""
    served = tmp_path_factory.mktemp("served")
    own_data().to_csv(served / "own.csv", index=False)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        entry = TINY["datasets"][0] | {
            "file": "data/own.csv",
            "url": f"http://127.0.0.1:{server.server_port}/own.csv",
            "sha256": hashlib.sha256((served / "own.csv").read_bytes()).hexdigest(),
        }
        project = Project.create(tmp_path_factory.mktemp("built"), qs=[1.5], datasets=[entry])
        project.environment["no_proxy"] = "127.0.0.1"
        project.run()
        server.shutdown()
    return project


@pytest.fixture
def folder(built, tmp_path):
    return built.copy(tmp_path / "a study").folder


@pytest.fixture
def audit(folder, capsys):
    def run(*options):
        status = main(["audit", str(folder), *options])
        return status, "".join(capsys.readouterr())

    return run


def test_a_finished_run_passes(built, audit):
    status, output = audit()
    assert status == 0
    assert "Recomputed 9 duality gaps" in output  # 3 replications of 2 methods, and 3 on the data
    assert built.jobs() == set()


@pytest.mark.parametrize(
    "file", [f"{CELL}/weights.parquet", f"{CELL}/pilot.json", "data/own.csv", "results/config.json"]
)
def test_an_altered_or_missing_file_is_named(folder, audit, file):
    with open(folder / file, "ab") as opened:
        opened.write(b"\n")
    status, output = audit()
    assert status == 1 and f"{file}: altered" in output and "1 problem" in output
    (folder / file).unlink()
    status, output = audit()
    assert status == 1 and f"{file}: missing" in output


@pytest.mark.parametrize("row, method", [(2, "default"), (3, "oracle")])
def test_a_changed_coefficient_is_caught_even_with_forged_hashes(folder, audit, row, method):
    final = folder / CELL / "final.parquet"
    rows = artifacts.read(final)
    rows[row]["coef"][0] += 0.05
    artifacts.write(final, rows)
    # Make every record agree with the files as they are now, from the first job to the last.
    for path in sorted(folder.glob("results/**/*.json"), key=lambda p: p.stat().st_mtime_ns):
        record = json.loads(path.read_text())
        if "recipe" in record:
            for side in ("inputs", "outputs"):
                record[side] = {file: file_hash(folder / file) for file in record[side]}
            path.write_text(json.dumps(record))
    status, output = audit()
    assert status == 1 and "1 problem" in output
    assert f"replication 2, method {method}, gamma 1.0: duality gap" in output


def test_an_unfinished_run_does_not_pass(folder, audit):
    (folder / "results/manifest.json").unlink()
    status, output = audit()
    assert status == 1 and "did the run finish?" in output and "Recomputed 9" in output


def test_trace_lists_the_files_behind_one_table(folder, audit):
    status, output = audit("--trace", str(folder / "results/scores/own/fits.parquet"))
    assert status == 0
    assert "read  data/own.csv" in output and "own/tau_0.75_q_1.5/pilot.parquet" in output
    assert "stages/sim" not in output
    assert audit("--trace", "results/nothing.png")[0] == 2


def test_a_record_has_the_settings_seed_and_versions(folder):
    record = json.loads((folder / CELL / "weights.json").read_text())
    assert record["recipe"]["seed"] == TINY["seed"]
    assert record["recipe"]["settings"]["methods"][0]["settings"]["gamma"] == 1
    assert record["versions"]["numpy"] == np.__version__


def test_the_stages_give_the_numbers_of_one_call(built):
    dataset = Dataset(file=str(built.folder / "data/own.csv"), response="y", test=0.25)
    data = prepare(dataset, TINY["folds"], TINY["seed"])
    fit = select(data.sample, data.folds, Settings(tau=0.75, q=1.5)).fit
    coefficients = built.table("scores/own/coefficients.parquet").query("method == 'default'")
    assert coefficients.estimate.tolist() == pytest.approx(fit.coef, rel=1e-9)
    residuals = data.test.y - data.test.X @ fit.coef - fit.intercept
    loss = np.mean(np.abs(0.75 - (residuals < 0)) * np.abs(residuals) ** 1.5)
    assert built.table("scores/own/fits.parquet").test_loss[0] == pytest.approx(loss)


def test_arrays_of_any_shape_survive_and_open_in_pandas(tmp_path):
    rows = [
        {"name": "é", "gap": 0.5, "X": np.arange(6.0).reshape(2, 3), "on": np.array([True, False])},
        {"name": "b", "gap": np.inf, "X": np.empty((4, 0)), "on": np.array([], bool)},
    ]
    artifacts.write(tmp_path / "t.parquet", rows)
    np.testing.assert_equal(artifacts.read(tmp_path / "t.parquet"), rows)
    assert np.stack(pd.read_parquet(tmp_path / "t.parquet").X[0]).shape == (2, 3)
