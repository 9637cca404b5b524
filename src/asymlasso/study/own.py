"""A user's own methods: a Python function, or a rule that reads and writes CSV files."""

import csv
import inspect
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.csv import write_csv

from asymlasso.data.simulate import generator
from asymlasso.errors import InputError
from asymlasso.study.artifacts import Row
from asymlasso.study.cases import Case, Table, blocks_of, cases, pick
from asymlasso.study.code import load
from asymlasso.study.data import read_dataset, simulate
from asymlasso.study.records import digest


def _fit(case: Case, found: Any) -> Row:
    """A row like those of the final fits, from (coef, intercept)."""
    p = len(case.sample.groups)
    try:
        coef, intercept = (np.array(each, float).ravel() for each in found)
    except (TypeError, ValueError):
        raise InputError("the method should return (coef, intercept)") from None
    if (len(coef), len(intercept)) != (p, 1) or not np.isfinite([*coef, *intercept]).all():
        raise InputError(f"the method should give {p} coefficients and an intercept, all finite")
    blocks = blocks_of(coef, case.sample.groups, case.settings.fused)
    unknown = dict.fromkeys(["lam", "fusion", "gap"], np.nan)
    fit = {"coef": coef, "intercept": intercept[0], "blocks": blocks, "se": coef * np.nan}
    return fit | unknown | {"refit": False, "pilot_replaced": False}


def fit_function(
    data: Path, table: Path, times: Path,
    cells: Row, methods: list[Row], function: str, options: Row, code: str,
) -> None:  # fmt: skip
    method, out = load(function), Table(table, times, code)
    wanted = inspect.signature(method).parameters

    def compute(case: Case) -> Row:
        sample, settings = case.sample, case.settings
        if "sample_weight" not in wanted and np.ptp(sample.sample_weight):
            raise InputError(f"the rows have weights, but {function} takes no sample_weight")
        extras = {
            "sample_weight": sample.sample_weight.copy(),
            "fit_intercept": settings.fit_intercept,
            "rng": generator(case.key["sample"]),
        }
        # Copies, as the other methods and cells must see the same sample.
        X, y, groups, folds = map(np.copy, (sample.X, sample.y, sample.groups, case.data["folds"]))
        given = pick(extras, extras.keys() & wanted) | options
        return _fit(case, method(X, y, groups, settings.tau, settings.q, folds, **given))

    for case in cases(data, cells, methods):
        out.add(case, [], partial(compute, case), options)
    out.write()


def _name(case: Case) -> str:
    """Of a sample in a task's files. It changes with the sample, so that no fit outlives that."""
    seen = pick(case.key, ["sample", "tau", "q", "shift"])
    return f"sample_{case.key['replication'] or 1}_{digest(seen)[:12]}"


def export(file: list[Path], tasks: Path, folder: Path, samples: Row, cells: Row) -> None:
    """Each sample as a CSV file, and their list. `samples` are the settings of the first stage."""
    folder.mkdir()
    if file:
        read_dataset(file[0], table := folder / "data.parquet", **samples)
    else:
        simulate(table := folder / "data.parquet", cells=cells, **samples)
    listed, settings = [], {"fit_intercept": samples.get("intercepts") != [False]}
    for case in cases(table, cells, [{"name": "", "sweep": {}, "settings": settings}]):
        sample, folds, path = case.sample, case.data["folds"], folder / f"{_name(case)}.csv"
        fold = folds + 1 if folds.ndim == 1 else np.arange(1, len(folds) + 1) @ (folds == 1)
        columns = {"fold": fold, "weight": sample.sample_weight, "y": sample.y}
        columns |= {f"x{j + 1}": column for j, column in enumerate(case.data["X"].T)}
        write_csv(pa.table(columns), path)
        about = {"sample": path.stem, "file": path.as_posix()} | pick(case.key, ["tau", "q"])
        listed.append(about | {"groups": " ".join(map(str, sample.groups + 1))})
    write_csv(pa.Table.from_pylist(listed), tasks)
    table.unlink()


def _read_fits(paths: list[Path]) -> dict[str, dict[str, float]]:
    """For each sample, the estimates by term, and "seconds"."""
    fits: dict[str, dict[str, float]] = {}
    for path in paths:
        with open(path, newline="", encoding="utf-8-sig") as file:
            for line, row in enumerate(csv.DictReader(file), 2):
                try:
                    fit = fits.setdefault(row["sample"], {})
                    if row["term"] in fit:
                        raise ValueError(f"{row['term']} appears twice")
                    fit |= {row["term"]: float(row["estimate"]), "seconds": float(row["seconds"])}
                except (KeyError, TypeError, ValueError) as error:
                    raise InputError(
                        f"{path}, line {line}: should have sample, term, and numbers for estimate "
                        f"and seconds ({error})"
                    ) from None
    return fits


def import_fits(
    data: Path, fits: list[Path], table: Path, times: Path,
    cells: Row, methods: list[Row], code: str,
) -> None:  # fmt: skip
    """The fit tables that a user's rule wrote. A term that is left out is 0."""
    found, out = _read_fits(fits), Table(table, times, code)

    def compute(case: Case, fit: dict[str, float]) -> Row:
        if not fit:
            raise InputError(f"the fit table has no row for {_name(case)}")
        terms = [f"x{j + 1}" for j in range(len(case.sample.groups))]
        if unknown := fit.keys() - {"intercept", *terms}:
            raise InputError(f"term {min(unknown)!r} should be intercept, or x1 to {terms[-1]}")
        coef = [fit.get(term, 0.0) for term in terms]
        return _fit(case, (coef, fit.get("intercept", 0.0)))

    for case in cases(data, cells, methods):
        estimates = dict(found.get(_name(case), {}))
        seconds = estimates.pop("seconds", 0.0)
        row = out.add(case, [], partial(compute, case, estimates), estimates)
        out.seconds[row["fingerprint"]] = seconds
    out.write()
