"""What is measured over a simulation's replications. To add a measure, add a line to MEASURES."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.report.estimates import (
    Estimate,
    log_slope,
    mean,
    mean_share,
    median,
    ratio,
    share,
    typical_ratio,
)


@dataclass(frozen=True)
class Measure:
    label: str
    compute: Callable[[pd.DataFrame], Any]  # from the fits of one method in one cell
    scale: str = "linear"  # of its axis
    target: float | str | None = None  # drawn as a dashed line: a number, or another measure


def _root_error(fits: pd.DataFrame) -> Estimate:
    return ratio(fits["squared_error"], power=0.5)


def _slope(fits: pd.DataFrame, of: Callable[[pd.DataFrame], Estimate] = _root_error) -> Estimate:
    """The slope of a measure's logarithm on log n. It needs the fits at every n."""
    by_size = {n: of(rows) for n, rows in fits.groupby("n")}
    return log_slope(list(by_size), list(by_size.values()))


def _predicted_slope(fits: pd.DataFrame) -> float:
    """The slope of sqrt(p / n), at the whole numbers p that the design really has."""
    return _slope(fits, lambda f: Estimate(np.sqrt(f["p"] / f["n"]).mean())).value


def _slope_excess(fits: pd.DataFrame) -> Estimate:
    slope = _slope(fits)
    return replace(Estimate.normal(slope.value - _predicted_slope(fits), slope.se), decimals=3)


def _ratio(other: str, of: Callable[..., Estimate] = ratio) -> Callable[[pd.DataFrame], Estimate]:
    return lambda fits: of(fits["squared_error"], fits[f"{other}_error"])


MEASURES = {
    "tau": Measure("τ", lambda f: f["tau"].iloc[0]),
    "moments_hold": Measure("moments hold", lambda f: f["moments_hold"].iloc[0]),
    "note": Measure("note", lambda f: f["note"].iloc[0]),
    "true_size": Measure("true groups", lambda f: f["true_size"].mean()),
    "size": Measure("groups selected", lambda f: mean(f["size"], 1), target="true_size"),
    "true_found": Measure("true groups found", lambda f: mean_share(f["true_found"])),
    "null_dropped": Measure("null groups dropped", lambda f: mean_share(f["null_dropped"])),
    "exact": Measure("exact recovery", lambda f: share(f["exact"]), "share"),
    "blocks_exact": Measure("exact blocks", lambda f: share(f["blocks_exact"]), "share"),
    "exact_gain": Measure("gain in recovery", lambda f: mean(f["exact"] - f["quantile_exact"], 2)),
    "squared_error": Measure("mean squared error", lambda f: ratio(f["squared_error"]), "log"),
    "median_error": Measure("median squared error", lambda f: median(f["squared_error"]), "log"),
    "prediction_error": Measure("prediction error", lambda f: ratio(f["prediction_error"])),
    "limit": Measure("error under the limit law", lambda f: np.sqrt(f["limit_error"].mean())),
    "root_error": Measure("root mean squared error", _root_error, "log", "limit"),
    "oracle_ratio": Measure("MSE / oracle MSE", _ratio("oracle"), "log", 1),
    "unfused_ratio": Measure("MSE / unfused MSE", _ratio("unfused")),
    "quantile_ratio": Measure(
        "error relative to q = 1", _ratio("quantile", typical_ratio), "log", 1
    ),
    "expectile_ratio": Measure("error relative to q = 2", _ratio("expectile", typical_ratio)),
    "bias": Measure("mean of z", lambda f: mean(f["z"], 2)),
    "variance": Measure("variance of z", lambda f: ratio(f["z_square"]), "log", 1),
    "untied_variance": Measure("variance of z", lambda f: ratio(f["untied_z_square"])),
    "inside": Measure("share of |z| ≤ 1.96", lambda f: mean_share(f["z_inside"])),
    "coverage": Measure("coverage", lambda f: mean_share(f["coverage"]), target=0.95),
    "slope": Measure("slope", _slope),
    "predicted_slope": Measure("predicted slope", _predicted_slope),
    "slope_excess": Measure("slope − predicted", _slope_excess),
    "milliseconds": Measure("CPU ms per fit", lambda f: median(1000 * f["seconds"]), "log"),
}
STANDARDISED = (
    "z is the standardised error of a coefficient of the first true group: its error in standard "
    "deviations of the limit law, signed so that shrinkage is negative. For a fused fit, that law "
    "is the one of the model with the true ties."
)
# The captions of the measures that a figure or a printed table may show.
MEANINGS = {
    "size": "The mean number of selected groups.",
    "exact": "Exact recovery: the share of fits that select all true groups and no other.",
    "blocks_exact": "Exact blocks: the share of fits that recover the true groups and their ties.",
    "squared_error": "The mean squared error of the coefficients.",
    "median_error": "The median squared error of the coefficients, as under heavy tails its mean "
    "need not exist.",
    "root_error": "The root mean squared error of the coefficients.",
    "oracle_ratio": "The mean squared error (MSE) of the coefficients, relative to the oracle's.",
    "quantile_ratio": "The squared error of the coefficients, relative to that of the same method "
    "at q = 1 on the same sample (geometric mean). Above 1, the quantile loss is more accurate.",
    "bias": "The mean of z, which should be 0.",
    "variance": f"The variance of z, which should be 1. {STANDARDISED}",
    "coverage": "Coverage: the share of the true groups' coefficients that lie in their 95% "
    "confidence intervals. A dropped group counts as a miss.",
    "slope": "The slope of the log of the root mean squared error on log n. The predicted rate "
    "√(p / n) is an upper bound, which a steeper slope also meets.",
}


def split(table: pd.DataFrame, keys: Sequence[str]) -> Iterator[pd.DataFrame]:
    """The rows for each value of the keys, in order. A missing value is a value like any other."""
    if not keys:
        return iter([table] if len(table) else [])
    return (rows for _, rows in table.groupby(list(keys), observed=True, dropna=False))


def summarise(fits: pd.DataFrame, keys: Sequence[str], measures: Sequence[str]) -> pd.DataFrame:
    """A row for each value of the keys, with the measures over its fits."""
    parts = list(split(fits.reset_index(drop=True), keys))
    table = fits[list(keys)].iloc[[part.index[0] for part in parts]].reset_index(drop=True)
    return table.assign(**{name: list(map(MEASURES[name].compute, parts)) for name in measures})


def values(column: pd.Series) -> np.ndarray:
    """A column of estimates or of numbers, as numbers."""
    return np.array([getattr(each, "value", each) for each in column], float)


def defined(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The rows in which a measure has a value."""
    return table.loc[np.isfinite(values(table[measure]))]
