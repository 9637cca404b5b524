"""Rule score, for a simulation: each fit against the truth. docs/artifacts.md lists the columns."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.data.simulate import LAWS, Design
from asymlasso.sample import ties
from asymlasso.selection.theory import limit_variance
from asymlasso.stages.artifacts import Row, read
from asymlasso.stages.cases import pick

_KEY = ["design", "errors", "n", "tau", "q", "method", "gamma", "replication"]
_Z = 1.959963984540054  # the normal quantile of a 95% interval


@cache
def _limit_factor(errors: str, shift: float, tau: float, q: float) -> float:
    """k, at noise 1. It is infinite where the score has no variance."""
    law = LAWS[errors].shifted(shift)
    return limit_variance(law, tau, q) if 2 * (q - 1) < law.moments else np.inf


@cache
def _truth(design: Design, n: int, fused: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """beta, Upsilon, and the diagonal of the inverse of Upsilon in the true (tied) model."""
    beta, upsilon, blocks = design.beta(n), design.covariance(n), design.blocks(n, fused)
    spread = np.kron(blocks[:, None] == np.arange(blocks.max() + 1), np.eye(beta.shape[1]))
    return beta, upsilon, spread @ np.linalg.inv(spread.T @ upsilon @ spread).diagonal()


def score(design: Design, fit: Row) -> tuple[Row, list[Row]]:
    """A fit's row of `fits`, and its rows of `coefficients`: those of the first true group."""
    n = fit["n"]
    beta, upsilon, inverse = _truth(design, n, fit["fused"])
    k = _limit_factor(fit["errors"], fit["shift"] / design.noise, fit["tau"], fit["q"])
    true, found = beta.any(axis=1), fit["blocks"] >= 0
    in_model = true.repeat(beta.shape[1])
    limit_se = design.noise * np.sqrt(k * inverse[in_model] / n)
    error = fit["coef"] - beta.ravel()
    exact = bool((true == found).all())
    found_ties, true_ties = ties(fit["blocks"]), ties(design.blocks(n, fused=True))
    key = pick(fit | {"design": design.name}, _KEY)
    row = key | {
        "p": len(beta),
        "columns": beta.size,
        "growth": design.growth,
        "moments_hold": LAWS[fit["errors"]].meets_assumption(fit["q"]),
        "size": int(found.sum()),
        "true_found": found[true].mean(),
        "null_dropped": np.nan if true.all() else 1 - found[~true].mean(),
        "exact": exact,
        "blocks_exact": exact and bool((found_ties == true_ties).all()),
        "squared_error": error @ error,
        "prediction_error": error @ upsilon @ error + fit["intercept"] ** 2,
        "limit_error": limit_se @ limit_se,
        # A dropped group has no interval, so it counts as not covered.
        "coverage": np.mean(np.abs(error[in_model]) <= _Z * fit["se"][in_model]),
        **pick(fit, ["model", "fused", "lam", "fusion", "refit", "gap"]),
    }
    first = np.flatnonzero(in_model)[: beta.shape[1]]
    return row, [
        key
        | {"column": j + 1, "truth": beta.flat[j], "estimate": fit["coef"][j]}
        | {"se": fit["se"][j], "limit_se": limit}
        for j, limit in zip(first, limit_se, strict=False)
    ]


def run(inputs: list[Path], outputs: list[Path], designs: list[dict[str, Any]]) -> None:
    by_name = {design["name"]: Design(**design) for design in designs}
    fits, coefficients = [], []
    for path in inputs:
        design = by_name[path.parents[2].name]
        for fit in read(path):
            row, columns = score(design, fit)
            fits.append(row)
            coefficients += columns
    for rows, path in zip((fits, coefficients), outputs, strict=True):
        # Sorted, so that the tables do not show how the replications were split into jobs.
        table = pd.DataFrame(rows).sort_values(_KEY, kind="stable")
        table.to_parquet(path, index=False)
