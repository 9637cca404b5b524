"""A study's scores: each fit against the truth. docs/artifacts.md lists the columns."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from asymlasso.data.simulate import Law, Linear
from asymlasso.errors import InputError
from asymlasso.loss import mean_loss
from asymlasso.sample import ties
from asymlasso.selection.theory import limit_variance
from asymlasso.study.artifacts import Row
from asymlasso.study.cases import Case, blocks_of, cases, index, pick, read_seconds, seconds_of

_KEY = ["design", "errors", "n", "tau", "q", "method", "gamma", "replication", "options", "sweep"]
_COEFFICIENT = ["column", "truth", "estimate", "se", "limit_se", "untied_limit_se"]
_covariance = cache(Linear.covariance)


@cache
def _limit_factor(law: Law, shift: float, tau: float, q: float) -> float:
    """k, at noise 1. It is infinite where the score has no variance."""
    with np.errstate(over="ignore"):
        return limit_variance(law.shifted(shift), tau, q) if law.has_moment(2 * q - 2) else np.inf


@cache
def _inverse(design: Linear, n: int, blocks: tuple[int, ...]) -> np.ndarray:
    """For each true column, its diagonal entry of the inverse of Upsilon in the (tied) model."""
    group = design.group_of_columns(n)
    block, place = np.array(blocks)[group], np.arange(len(group)) - group.searchsorted(group)
    parameter = np.where(block >= 0, block * len(group) + place, -1)
    tie = parameter[:, None] == np.unique(parameter[block >= 0])
    return (tie @ np.linalg.inv(tie.T @ _covariance(design, n) @ tie).diagonal())[block >= 0]


def _prediction_error(case: Case, design: Linear | None, error: np.ndarray, b0: float) -> float:
    """From the design's covariance, else on the test rows, else on the sample's own."""
    if design and (upsilon := _covariance(design, case.key["n"])) is not None:
        return error @ upsilon @ error + b0**2
    missed = (case.data["test_X"] if len(case.data["test_y"]) else case.sample.X) @ error + b0
    return np.mean(missed**2) if case.data["centred"] else np.var(missed)


def score(case: Case, fit: Row, design: Linear | None, law: Law | None) -> tuple[Row, list[Row]]:
    """A fit's row of `fits`, and its rows of `coefficients`: those of the first true group."""
    beta, groups, (n, tau, q) = case.beta, case.sample.groups, pick(fit, ["n", "tau", "q"]).values()
    assert beta is not None
    untied, tied = (blocks_of(beta, groups, fused) for fused in (False, True))
    true, found, error = untied >= 0, fit["blocks"] >= 0, fit["coef"] - beta
    columns = np.flatnonzero(true[groups])
    limits = np.full((2, len(columns)), np.nan)  # in the method's model, and without ties
    if design and law and design.noise and not (design.serial or design.factors or design.spread):
        k = design.noise**2 * _limit_factor(law, fit["shift"] / design.noise, tau, q)
        models = tied if fit["fused"] else untied, untied
        limits = np.sqrt([k / n * _inverse(design, n, tuple(each.tolist())) for each in models])
    tested = case.data["test_y"] - fit["shift"] - case.data["test_X"] @ fit["coef"]
    exact, has_intervals = bool((true == found).all()), len(columns) and not np.isnan(fit["gap"])
    covered = np.abs(error[columns]) <= ndtri(0.975) * fit["se"][columns]  # dropped: not covered
    row = {
        "p": len(true),
        "columns": len(beta),
        "growth": design.growth if design else np.nan,
        # Assumption (A1q) asks for a finite E|e|^(2q). The quantile loss needs no moment.
        "moments_hold": q == 1 or law is None or law.has_moment(2 * q),
        "from_law": "from_law" in fit["cell"],
        "true_size": int(true.sum()),
        "true_blocks": int(tied.max()) + 1,
        "size": int(found.sum()),
        "true_found": found[true].mean() if true.any() else np.nan,
        "null_dropped": np.nan if true.all() else 1 - found[~true].mean(),
        "exact": exact,
        "blocks_exact": exact and bool((ties(fit["blocks"]) == ties(tied)).all()),
        "squared_error": error @ error,
        "prediction_error": _prediction_error(case, design, error, fit["intercept"]),
        "test_loss": mean_loss(tested - fit["intercept"], tau, q) if len(tested) else np.nan,
        "limit_error": limits[0] @ limits[0],
        "untied_limit_error": limits[1] @ limits[1],
        "coverage": covered.mean() if has_intervals else np.nan,
    }
    return row | about_fit(case, fit), [
        dict(zip(_COEFFICIENT, (j + 1, beta[j], fit["coef"][j], fit["se"][j], *limit), strict=True))
        for j, limit in zip(columns, limits.T, strict=True)
        if groups[j] == groups[columns[0]]
    ]


def about_fit(case: Case, fit: Row) -> Row:
    """The columns that the fits of studies and data sets share."""
    row = pick(fit, ["model", "fused", "lam", "fusion", "refit", "gap", "pilot_replaced"])
    return row | {"fit_intercept": case.settings.fit_intercept, "external": "dual" not in fit}


def write_scores(table: pd.DataFrame, path: Path) -> None:
    """With a column for each swept option and setting, in place of their JSON."""
    for source in table.columns.intersection(["options", "sweep"]):
        swept = pd.DataFrame([*table.pop(source).map(cache(json.loads))], table.index)
        for name, values in swept.items():
            if name not in table:
                mixed = values.dtype == object
                table[name] = values.map(str, na_action="ignore") if mixed else values
            elif (table[name] != values)[values.notna()].any():
                raise InputError(f"rename the swept option {name!r}: the scores have such a column")
    table.to_parquet(path, index=False)


def score_study(
    data: list[Path], final: list[Path], times: list[Path],
    fits: Path, coefficients: Path, estimates: Path, seconds: Path,
    cells: Row, methods: list[Row], designs: dict[str, Row | None], laws: dict[str, Row],
) -> None:  # fmt: skip
    """`designs` has the options of those that are built in."""
    rows: dict[Path, list[Row]] = {fits: [], coefficients: [], estimates: [], seconds: []}
    clock, law = read_seconds(times), {name: Law(**laws[name]) for name in laws}

    @cache
    def design(name: str, swept: str) -> Linear | None:
        return Linear(**options | json.loads(swept)) if (options := designs[name]) else None

    for batch in data:
        name = batch.parents[1].name
        found = index(*(path for path in final if batch.parent in path.parents))
        for case in cases(batch, cells, methods, test_rows=True):
            fit: Any = case.find(found)
            key = pick(case.key | {"design": name}, _KEY)
            row, columns = score(case, fit, design(name, key["options"]), law.get(key["errors"]))
            rows[fits].append(key | row)
            rows[coefficients] += [key | column for column in columns]
            truth = {"beta": case.beta, "groups": case.sample.groups}
            rows[estimates].append(key | pick(fit, ["intercept", "coef"]) | truth)
            rows[seconds].append(key | {"seconds": seconds_of(fit, clock)})
    for path, each in rows.items():
        # Sorted, so that the tables do not show how the replications were split into jobs.
        table = pd.DataFrame(each, columns=None if each else _KEY + _COEFFICIENT)
        write_scores(table.sort_values(_KEY, kind="stable"), path)
