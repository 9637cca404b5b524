"""Rule fit_pilot: each distinct pilot of a cell, on all rows and without each fold."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from asymlasso.selection.pilot import fit_pilots, is_cross_validated
from asymlasso.settings import Settings
from asymlasso.stages.artifacts import Row, read, write
from asymlasso.stages.cases import SAMPLE_KEY, naming, pick, sample_of


def fit_all(
    data: Path, cell: Callable[[Row], Row], pilots: dict[str, Any], threads: int
) -> list[Row]:
    """`cell` gives the tau, q and shift for a row of the data."""
    rows = []
    for row in read(data):
        key = pick(row, SAMPLE_KEY) | cell(row)
        sample = sample_of(row, key["shift"])
        for name, pilot in pilots.items():
            settings = Settings(tau=key["tau"], q=key["q"], **pilot["settings"])
            folds = (
                row["folds"] if pilot["each_fold"] or is_cross_validated(sample, settings) else None
            )
            with naming(key | {"pilot": name}):
                fitted = fit_pilots(sample, folds, settings, threads)
            rows.append(key | {"pilot": name} | vars(fitted))
    return rows


def run(
    inputs: list[Path],
    outputs: list[Path],
    tau: float,
    q: float,
    pilots: dict[str, Any],
    threads: int,
) -> None:
    cell = {"tau": tau, "q": q, "shift": 0.0}
    write(outputs[0], fit_all(inputs[0], lambda row: cell, pilots, threads))
