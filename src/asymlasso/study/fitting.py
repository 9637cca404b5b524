"""The four fitting stages. Each reads the tables of those before it, and writes its own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from asymlasso import selection, solver
from asymlasso.inference import standard_errors
from asymlasso.selection import Fit, Pilots, Tuning, Weights
from asymlasso.study.artifacts import Row, restore
from asymlasso.study.cases import Case, Index, Table, blocks_of, cases, index


def _folds(case: Case, pilot: Row) -> np.ndarray | None:
    return case.data["folds"] if pilot["with_folds"] else None


def _pilot_of(case: Case, pilots: Index) -> Row:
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


def tuned(case: Case, cells: Row, tunings: Index) -> tuple[list[Row], Callable[[], Tuning]]:
    """The rows that decide a case's model, and a function that gives its Tuning."""
    if not case.settings.shared_selection:
        return [case.find(tunings)], lambda: restore(Tuning, case.find(tunings))
    names = sorted(cell for cell, (_, q) in cells.items() if q == case.settings.q)
    rows, k = [case.find(tunings, cell=name) for name in names], names.index(case.key["cell"])
    each = [restore(Tuning, row) for row in rows]
    return (
        rows,
        lambda: selection.share(case.sample, each, case.settings)[k] if each[1:] else each[0],
    )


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

    def selected(case: Case, pilot: Row, weights: Row, tuning: Callable[[], Tuning]) -> Row:
        earlier = restore(Weights, weights), tuning()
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
            after = _pilot_of(case, pilots), case.find(weighted)
            chosen, choice = tuned(case, cells, tunings)
            row = out.add(case, [*after, *chosen], partial(selected, case, *after, choice))
        else:
            blocks = _reference_blocks(case)
            row = out.add(case, [], partial(reference, case, blocks), blocks.tolist())
        if "se" not in row:  # outside the run time, as other methods have none
            errors = standard_errors(case.sample, restore(Fit, row), case.settings)
            row["se"], row["se_intercept"] = errors
    out.write()
