"""The cache of machine code, and Ctrl-C."""

import signal
import threading

import numpy as np
import pytest
from numba.core.registry import cpu_target
from reference import random_problem

from asymlasso import solve_path
from asymlasso.solver import certificate, compiled, solver


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Runs a small entry point as a new process would, and tells whether that compiled it."""
    monkeypatch.setattr(compiled, "CACHE", tmp_path / "cache")

    def run():
        function = compiled.entry(certificate.relative_gap.py_func)
        assert function(4.0, 3.0, 0.0) == 0.25
        return bool(function.stats.cache_misses)

    return run


def test_machine_code_is_kept(compiles):
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_replaced(compiles, share):
    compiles()
    (file,) = compiled.CACHE.iterdir()
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert [compiles(), compiles()] == [True, False]


def test_a_folder_that_cannot_be_written_costs_only_time(compiles):
    compiled.CACHE.touch()  # a file in its place, which stops even root
    assert [compiles(), compiles()] == [True, True]


def test_each_processor_has_its_own_file(compiles, monkeypatch):
    compiles()
    with monkeypatch.context() as other:
        other.setattr(cpu_target.target_context.codegen(), "magic_tuple", lambda: "other")
        assert compiles()
    assert not compiles()
    assert len(list(compiled.CACHE.iterdir())) == 2


@pytest.mark.parametrize(("module", "needed"), [("power", True), ("simplex", False)])
def test_an_edit_recompiles_just_what_uses_it(compiles, monkeypatch, module, needed):
    compiles()
    monkeypatch.setitem(compiled._SOURCES, module, compiled._SOURCES[module] + b"# edited")
    assert compiles() == needed


@pytest.mark.parametrize(("size", "name"), [(1, "simplex"), (5, "lagrangian")])
def test_ctrl_c_stops_the_compiled_code(size, name, monkeypatch):
    method, solved = getattr(solver, f"follow_by_{name}"), []

    def interrupted(run, workspace):
        if len(run.lambdas):
            threading.Timer(0.01, signal.pthread_kill, (main, signal.SIGINT)).start()
        solved.append(method(run, workspace))
        return solved[-1]

    main = threading.get_ident()
    monkeypatch.setattr(solver, f"follow_by_{name}", interrupted)
    X, y, groups = random_problem(2000, [size] * (1000 // size))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    with pytest.raises(KeyboardInterrupt):
        solve_path(X, y, groups, q=1, lambdas=np.geomspace(1e-3, 1e-4, 50))
    signal.signal(signal.SIGINT, handler)
    # The call that only compiles, and one that ends within its first lambda.
    assert solved == [0, 0]
