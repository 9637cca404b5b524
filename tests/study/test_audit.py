"""The audit, and the artifacts that it reads."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import TINY

from asymlasso.cli import main
from asymlasso.data.prepare import prepare
from asymlasso.data.spec import Dataset
from asymlasso.selection import select
from asymlasso.settings import Settings
from asymlasso.study import artifacts
from asymlasso.study.config import Config
from asymlasso.study.records import file_hash

BATCH = "results/stages/sim/small/replications_1-3"


@pytest.fixture
def folder(built, tmp_path):
    return built.copy(tmp_path / "a study").folder


@pytest.fixture
def audit(folder, capsys):
    def run(*options):
        status = main(["audit", str(folder), *options])
        return status, "".join(capsys.readouterr())

    return run


def test_a_finished_run_passes(audit):
    status, output = audit()
    assert status == 0
    assert "Recomputed 9 duality gaps" in output  # 3 replications of 2 methods, and 3 on the data


@pytest.mark.parametrize(
    "file",
    [f"{BATCH}/weights.parquet", f"{BATCH}/pilot.json", "own data.csv", "results/config.json"],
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
    final = folder / BATCH / "final.parquet"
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
    assert f"replication 2, cell tau_0.75_q_2, method {method}: duality gap" in output


def test_results_of_another_config_do_not_pass(built, tmp_path, capsys):
    project = built.copy(tmp_path / "study")
    project.configure(threads=2)
    assert main(["audit", str(project.folder)]) == 0
    project.configure(gamma=2, seed=5)
    assert main(["audit", str(project.folder)]) == 1
    assert "the present config, which differs in gamma, seed" in capsys.readouterr().out


def test_results_of_format_1_still_audit(tmp_path, capsys):
    shutil.unpack_archive(Path(__file__).parents[1] / "released/study.tar.xz", tmp_path)
    assert main(["audit", str(tmp_path)]) == 0
    assert "Recomputed 14 duality gaps" in capsys.readouterr().out
    config = Config.read([str(tmp_path / "config.yaml")], {})
    assert [study.name for study in config.studies] == ["sim"]
    next(tmp_path.rglob("tuning.parquet")).write_bytes(b"")
    assert main(["audit", str(tmp_path)]) == 1


def test_an_unfinished_run_does_not_pass(folder, audit):
    (folder / "results/manifest.json").unlink()
    status, output = audit()
    assert status == 1 and "did the run finish?" in output and "Recomputed 9" in output


def test_trace_lists_the_files_behind_one_table(folder, audit):
    status, output = audit("--trace", str(folder / "results/scores/own/fits.parquet"))
    assert status == 0
    assert "read  own data.csv" in output and "own/pilot.parquet" in output
    assert "stages/sim" not in output
    assert audit("--trace", "results/nothing.png")[0] == 2


def test_a_record_has_the_settings_seed_and_versions(folder):
    record = json.loads((folder / BATCH / "weights.json").read_text())
    assert record["recipe"]["seed"] == TINY["seed"]
    assert record["recipe"]["settings"]["methods"][0]["settings"]["gamma"] == 1
    assert record["versions"]["numpy"] == np.__version__


def test_the_stages_give_the_numbers_of_one_call(built):
    dataset = Dataset(file=str(built.folder / "own data.csv"), response="y", test=0.25)
    data = prepare(dataset, TINY["folds"], TINY["seed"])
    fit = select(data.sample, data.folds, Settings(tau=0.75, q=2)).fit
    coefficients = built.table("scores/own/coefficients.parquet").query("method == 'default'")
    assert coefficients.estimate.tolist() == pytest.approx(fit.coef, rel=1e-9)
    residuals = data.test.y - data.test.X @ fit.coef - fit.intercept
    loss = np.mean(np.abs(0.75 - (residuals < 0)) * np.abs(residuals) ** 2)
    assert built.table("scores/own/fits.parquet").test_loss[0] == pytest.approx(loss)


def test_arrays_of_any_shape_survive_and_open_in_pandas(tmp_path):
    rows = [
        {"name": "é", "gap": 0.5, "X": np.arange(6.0).reshape(2, 3), "on": np.array([True, False])},
        {"name": "b", "gap": np.inf, "X": np.empty((4, 0)), "on": np.array([], bool)},
    ]
    artifacts.write(tmp_path / "t.parquet", rows)
    np.testing.assert_equal(artifacts.read(tmp_path / "t.parquet"), rows)
    assert np.stack(pd.read_parquet(tmp_path / "t.parquet").X[0]).shape == (2, 3)
