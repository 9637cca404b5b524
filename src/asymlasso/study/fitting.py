"""The four fitting stages. Each reads the tables of those before it, and writes its own."""

from functools import partial
from pathlib import Path

import numpy as np

from asymlasso import selection, solver
from asymlasso.inference import standard_errors
from asymlasso.selection import Fit, Pilots, Tuning, Weights
from asymlasso.study.artifacts import Row, restore
from asymlasso.study.cases import Case, Table, blocks_of, cases, index


def _folds(case: Case, pilot: Row) -> np.ndarray | None:
    return case.data["folds"] if pilot["with_folds"] else None


def _pilot_of(case: Case, pilots: dict[tuple[object, ...], Row]) -> Row:
    return case.find(pilots, method=case.method["pilot"], sweep="{}")


def pilot(
    data: Path, table: Path, times: Path, cells: Row, methods: list[Row], code: str, threads: int
) -> None:
    """Each distinct pilot, on all rows and without each fold."""

    def compute(case: Case) -> Row:
        row = {"with_folds": selection.needs_folds(case.sample, case.settings)}
        return row | vars(
            selection.fit_pilots(case.sample, _folds(case, row), case.settings, threads)
        )

    out = Table(table, times, code, solver.compile_kernels)
    for case in cases(data, cells, methods):
        out.add(case, [], partial(compute, case))
    out.write()


def weights(
    data: Path, pilot: Path, table: Path, times: Path, cells: Row, methods: list[Row], code: str
) -> None:
    """Each method's penalty weights."""

    def compute(case: Case, pilot: Row) -> Row:
        folds, pilots = _folds(case, pilot), restore(Pilots, pilot)
        return vars(selection.compute_weights(case.sample, folds, pilots, case.settings))

    out, pilots = Table(table, times, code), index(pilot)
    for case in cases(data, cells, methods):
        out.add(case, after := [_pilot_of(case, pilots)], partial(compute, case, *after))
    out.write()


def tuning(
    data: Path, pilot: Path, weights: Path, table: Path, times: Path,
    cells: Row, methods: list[Row], code: str, threads: int,
) -> None:  # fmt: skip
    """Each method's candidates, their scores, and the choice among them."""

    def compute(case: Case, pilot: Row, weights: Row) -> Row:
        earlier = _folds(case, pilot), restore(Pilots, pilot), restore(Weights, weights)
        return vars(selection.select_lambda(case.sample, *earlier, case.settings, threads))

    out = Table(table, times, code, solver.compile_kernels)
    pilots, weighted = index(pilot), index(weights)
    for case in cases(data, cells, methods):
        after = [_pilot_of(case, pilots), case.find(weighted)]
        out.add(case, after, partial(compute, case, *after))
    out.write()


def _reference_blocks(case: Case) -> np.ndarray:
    every = np.arange(len(case.sample.labels))
    if case.method["model"] == "oracle" and case.beta is not None:
        return blocks_of(case.beta, case.sample.groups, case.settings.fused)
    return every if case.method["model"] == "full" else np.full_like(every, -1)


def final(
    data: Path, pilot: Path, weights: Path, tuning: Path, table: Path, times: Path,
    cells: Row, methods: list[Row], code: str,
) -> None:  # fmt: skip
    """Each method's fit, with its dual point and standard errors."""

    def selected(case: Case, pilot: Row, weights: Row, tuning: Row) -> Row:
        earlier = restore(Weights, weights), restore(Tuning, tuning)
        replaced = bool(case.settings.pilot == "unpenalised" and pilot["lam"][0] > 0)
        fit = selection.fit_final(case.sample, *earlier, case.settings)
        return {"pilot_replaced": replaced} | vars(fit)

    def reference(case: Case, blocks: np.ndarray) -> Row:
        fit = selection.fit_blocks(case.sample, blocks, case.settings)
        return {"pilot_replaced": False} | vars(fit)

    out = Table(table, times, code, solver.compile_kernels)
    pilots, weighted, tunings = index(pilot), index(weights), index(tuning)
    for case in cases(data, cells, methods):
        if case.method["model"] == "selected":
            after = [_pilot_of(case, pilots), case.find(weighted), case.find(tunings)]
            row = out.add(case, after, partial(selected, case, *after))
        else:
            blocks = _reference_blocks(case)
            row = out.add(case, [], partial(reference, case, blocks), blocks.tolist())
        if "se" not in row:  # outside the run time, as other methods have none
            errors = standard_errors(case.sample, restore(Fit, row), case.settings)
            row["se"], row["se_intercept"] = errors
    out.write()
