"""The benchmark's rule of equal accuracy, and its handling of peers that give no result."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    names = "problems", "publish", "runner", "speed"
    return SimpleNamespace(**{name: importlib.import_module(name) for name in names})


@pytest.mark.parametrize(
    ("start", "calibrate", "expected"),
    [(1e-4, False, 3e-7), (1e-9, False, 1e-9), (1e-9, True, 3e-7), (1e-4, True, 3e-7)],
)
def test_a_peer_gets_the_loosest_accurate_tolerance(bench, start, calibrate, expected):
    assert bench.speed.loosest(lambda tolerance: tolerance < 5e-7, start, calibrate) == expected


def test_ours_and_a_peer_solve_the_same_problem(bench, tmp_path):
    problems = bench.problems
    X, y = problems.draw(100, 4)
    options = SimpleNamespace(time_limit=200, calibrate=False, repeat=0, R=tmp_path / "absent")
    stored = bench.runner.store(X, y, tmp_path)
    problem = replace(problems.PROBLEMS["fused"], size=5)
    cell = bench.speed.Cell(problem, X, y, stored, options)
    ours = cell.measure(problems.OURS, 1e-6)
    peer = cell.measure(problems.CLARABEL, 1e-9)
    assert max(cell.excess(ours), cell.excess(peer)) <= 1e-6
    assert cell.excess(cell.measure(problems.CLARABEL, 1e-2)) > 1e-6
    with pytest.raises(bench.runner.Failed, match="not installed"):
        cell.measure(problems.GPER, 1e-8)


def test_a_partial_run_replaces_whole_comparisons(bench, tmp_path, monkeypatch):
    """Else a ratio would divide the times of two runs."""
    monkeypatch.setattr(bench.publish, "RESULTS", tmp_path)
    old = pd.DataFrame({"case": list("aabb"), "solver": ["ours", "peer"] * 2, "run": "old"})
    old.to_csv(tmp_path / "speed.csv", index=False)
    new = pd.DataFrame({"case": ["b"], "solver": ["ours"], "run": "new"})
    merged = bench.publish.with_recorded("speed", new, ["case"])
    assert merged.to_numpy().tolist() == [*old[:2].to_numpy().tolist(), ["b", "ours", "new"]]


@pytest.mark.parametrize(
    ("code", "seconds", "reason"),
    [("bytes(10**10)", 60, "MemoryError"), ("import time; time.sleep(60)", 0.2, "stopped after")],
)
def test_a_process_is_held_to_its_limits(bench, code, seconds, reason):
    with pytest.raises(bench.runner.Failed, match=reason):
        bench.runner.execute([sys.executable, "-c", code], seconds)
