"""The benchmark's rule of equal accuracy, and its handling of peers that give no result."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    names = "problems", "runner", "speed"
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
    options = SimpleNamespace(time_limit=200, calibrate=False, R=tmp_path / "absent")
    stored = bench.runner.store(X, y, tmp_path)
    cell = bench.speed.Cell(problems.PROBLEMS["fused"], X, y, stored, options)
    ours = cell.measure(problems.OURS, 1e-6, repeat_for=0)
    peer = cell.measure(problems.CLARABEL, 1e-9, repeat_for=0)
    assert max(cell.excess(ours), cell.excess(peer)) <= 1e-6
    assert cell.excess(cell.measure(problems.CLARABEL, 1e-2, repeat_for=0)) > 1e-6
    with pytest.raises(bench.runner.Failed, match="not installed"):
        cell.measure(problems.GPER, 1e-8)


@pytest.mark.parametrize(
    ("code", "seconds", "reason"),
    [("bytes(10**10)", 60, "MemoryError"), ("import time; time.sleep(60)", 0.2, "stopped after")],
)
def test_a_process_is_held_to_its_limits(bench, code, seconds, reason):
    with pytest.raises(bench.runner.Failed, match=reason):
        bench.runner.execute([sys.executable, "-c", code], seconds)
