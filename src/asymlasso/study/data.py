"""The first stage: a table with a row for each sample, simulated or read from a file."""

import hashlib
import json
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from asymlasso.data.simulate import Errors, Law, centre, generator
from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection.folds import plan_folds
from asymlasso.study.artifacts import Row, write
from asymlasso.study.cases import naming
from asymlasso.study.code import load

_REQUIRED = {"X", "y", "groups", "beta"}
_OPTIONAL = {"shift", "test_X", "test_y", "factors", "unpenalised", "cluster"}


def _row(sample: Sample, folds: np.ndarray, test: Sample) -> Row:
    """`sample` identifies all that a fit sees, so that it is known again in a rebuilt table."""
    seen = vars(sample) | {"labels": [*map(str, sample.labels)], "folds": folds}
    content = hashlib.sha256()
    for value in seen.values():
        content.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
    tested = {f"test_{name}": getattr(test, name) for name in ("X", "y", "sample_weight")}
    return {"sample": content.hexdigest()} | seen | tested


def _drawn(drawn: Any, n: int, cells: list[Any], folds: list[Any], seed: int) -> Row:
    """Check what a generator returned, and work out its truth in each cell."""
    if not (isinstance(drawn, dict) and _REQUIRED <= drawn.keys() <= _REQUIRED | _OPTIONAL):
        raise InputError(
            f"should return a dict of {sorted(_REQUIRED)}, and any of {sorted(_OPTIONAL)}"
        )
    flags = drawn.get("unpenalised", ()), drawn.get("factors", ())
    sample = Sample.create(drawn["X"], drawn["y"], drawn["groups"], None, *flags)
    test, p = sample.rows(np.arange(0)), len(sample.groups)
    if len(drawn.get("test_y", ())):
        test = Sample.create(drawn.get("test_X", ()), drawn["test_y"], drawn["groups"])
    truth = {}
    for name, shape in (("beta", (p,)), ("shift", ())):
        given = drawn.get(name, 0.0)
        values = [given(*cell) if callable(given) else given for cell in cells]
        if any(np.shape(value) != shape or not np.isfinite(value).all() for value in values):
            raise InputError(f"{name} should be finite, and have the shape {shape}")
        truth[name] = np.array(values, float)
    if len(sample.y) != n:
        raise InputError(f"returned {len(sample.y)} rows")
    sample, assigned = plan_folds(sample, *folds, drawn.get("cluster"), seed)  # type: ignore
    if np.asarray(drawn["X"]).dtype == np.float32:
        sample, test = (replace(each, X=each.X.astype(np.float32)) for each in (sample, test))
    return _row(sample, assigned, test) | truth | {"centred": "shift" in drawn}


def simulate(
    table: Path,
    design: str,
    function: str,
    options: Row,
    sweep: list[Row],
    laws: Row,
    sizes: list[int],
    cells: dict[str, Any],
    replications: list[int],
    folds: list[Any],
    seed: int,
) -> None:
    """Neither the law nor a swept option enters the seed of `rng`: they share random numbers."""
    draw, rows, (first, last) = load(function), [], replications
    for name, n, swept, replication in product(laws, sizes, sweep, range(first, last + 1)):
        law, names = laws[name] and Law(**laws[name]), (seed, design, n, replication)
        key = {"errors": name, "n": n, "replication": replication}
        key["options"] = json.dumps(swept, sort_keys=True)
        with naming({"generator": function} | key):
            if not law and any(isinstance(tau, str) for tau, _ in cells.values()):
                raise InputError("tau cannot come from the law, as the generator takes no `errors`")
            levels = [(centre(law, tau, q)[0] if law else tau, q) for tau, q in cells.values()]
            errors = {"errors": Errors(law, generator(*names, name))} if law else {}
            drawn = draw(generator(*names), n, **errors, **options, **swept)
            row = _drawn(drawn, n, levels, folds, int(generator(*names, "folds").integers(2**32)))
        rows.append(key | row | {"cells": [*cells], "tau": [tau for tau, _ in levels]})
    write(table, rows)


def read_dataset(
    file: Path, table: Path, dataset: Row, intercepts: list[bool], folds: int, seed: int
) -> None:
    """A factor is coded otherwise without an intercept, so there is a row for each of the two."""
    from pydantic import TypeAdapter

    from asymlasso.data.prepare import prepare  # imports pandas, which a simulation does without
    from asymlasso.data.spec import Dataset

    rows, entry = [], Dataset(file=str(file), **dataset)
    for intercept in intercepts:
        data = prepare(entry, folds, seed, intercept)
        key = {"errors": None, "n": len(data.sample.y), "replication": None, "options": "{}"}
        described = {
            "fit_intercept": intercept,
            "terms": list(data.columns),
            "rows": list(map(str, data.rows)),
            "test_rows": list(map(str, data.test_rows)) if data.test else [],
            "counted": list(data.counts),
            "counts": list(data.counts.values()),
            "scheme": entry.folds.scheme,
            "response": data.response,
            "coding": TypeAdapter(type(data.coding)).dump_json(data.coding).decode(),
        }
        test = data.test or data.sample.rows(np.arange(0))
        rows.append(key | _row(data.sample, data.folds, test) | described)
    for what, count in data.counts.items():
        print(f"{entry.name}: {what}: {count}")
    write(table, rows)
