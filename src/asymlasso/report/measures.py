"""A simulation's fits, and what is measured over their replications."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.report.estimates import (
    Estimate,
    Z,
    log_slope,
    mean,
    mean_share,
    median,
    ratio,
    share,
    typical_ratio,
)
from asymlasso.report.words import FROM_LAW, name_methods

# `level` is tau as the config gives it, so eq. (15) is one level although its tau varies.
CELL = ["design", "errors", "n", "level", "q"]
KEYS = [*CELL, "method"]
_FIT = ["design", "errors", "n", "tau", "q", "method", "gamma", "replication"]


def _ordered(table: pd.DataFrame, study: Mapping[str, Any]) -> pd.DataFrame:
    """With its keys in the order of the config."""
    levels = {tau: FROM_LAW if isinstance(tau, str) else f"{tau:g}" for tau in study["taus"]}
    return name_methods(table, study["methods"]).assign(
        design=lambda t: pd.Categorical(t["design"], [d["name"] for d in study["designs"]]),
        errors=lambda t: pd.Categorical(t["errors"], study["errors"]),
        level=lambda t: pd.Categorical(t["tau"].map(levels).fillna(FROM_LAW), levels.values()),
    )


def read_study(
    paths: Sequence[Path], study: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The fits, and z: the first true group's errors in standard deviations of the limit law."""
    # A tau that is both given and the result of eq. (15) was fitted twice.
    fits = pd.read_parquet(paths[0]).drop_duplicates(_FIT)
    z = pd.read_parquet(paths[1]).drop_duplicates([*_FIT, "column"])
    # Signed so that shrinkage is negative, and does not cancel between coefficients.
    error = (z["estimate"] - z["truth"]) * np.where(z["truth"] < 0, -1, 1)
    z["z"] = error / z["limit_se"].replace(np.inf, np.nan)
    column = z.groupby([*_FIT[:-1], "column"])["z"]
    count = column.transform("count")
    z["z_square"] = (z["z"] - column.transform("mean")) ** 2 * count / (count - 1)
    z["z_inside"] = (z["z"].abs() <= Z).astype(float).where(z["z"].notna())
    # A replication's coefficients are dependent, so each is averaged over them first.
    by_fit = z.groupby(_FIT)[["z", "z_square", "z_inside"]].mean()
    return _ordered(fits.join(by_fit, on=_FIT), study), _ordered(z, study)


def with_references(fits: pd.DataFrame) -> pd.DataFrame:
    """Beside each fit, the scores of those that it is compared with, on the same sample."""

    def beside(rows: pd.Series, column: str, on: list[str]) -> pd.Series:
        on = [*on, "replication"]
        first = fits[rows].drop_duplicates(on)[[*on, column]]
        return fits[on].merge(first, how="left", on=on)[column].astype(float).set_axis(fits.index)

    other_q = [key for key in KEYS if key != "q"]
    unfused = (fits["model"] == "selected") & ~fits["fused"]
    return fits.assign(
        oracle_error=beside(fits["model"] == "oracle", "squared_error", [*CELL, "fused"]),
        unfused_error=beside(unfused, "squared_error", [*CELL, "gamma"]).where(fits["fused"]),
        quantile_error=beside(fits["q"] == 1, "squared_error", other_q).where(fits["q"] != 1),
        quantile_exact=beside(fits["q"] == 1, "exact", other_q).where(fits["q"] != 1),
        expectile_error=beside(fits["q"] == 2, "squared_error", other_q),
    ).pipe(lambda t: t.assign(oracle_error=t["oracle_error"].where(t["model"] != "oracle")))


def _slope(fits: pd.DataFrame, measure: Callable[[pd.DataFrame], Estimate]) -> Estimate:
    by_size = {n: measure(rows) for n, rows in fits.groupby("n")}
    return log_slope(list(by_size), list(by_size.values()))


def _root_error(fits: pd.DataFrame) -> Estimate:
    return ratio(fits["squared_error"], power=0.5)


def _predicted_slope(fits: pd.DataFrame) -> float:
    """Of sqrt(p / n), at the whole numbers p that the design really has."""
    return _slope(fits, lambda f: Estimate(np.sqrt(f["p"] / f["n"]).iloc[0])).value


def _slope_excess(fits: pd.DataFrame) -> Estimate:
    slope = _slope(fits, _root_error)
    return replace(Estimate.normal(slope.value - _predicted_slope(fits), slope.se), decimals=3)


# To add a measure, add a line. Each takes the replications of one method in one cell; the slopes
# take those at every n.
MEASURES: dict[str, Callable[[pd.DataFrame], Any]] = {
    "tau": lambda f: float(f["tau"].iloc[0]),
    "moments_hold": lambda f: bool(f["moments_hold"].iloc[0]),
    "replications": lambda f: f["replication"].nunique(),
    "size": lambda f: mean(f["size"], 1),
    "true_found": lambda f: mean_share(f["true_found"]),
    "null_dropped": lambda f: mean_share(f["null_dropped"]),
    "exact": lambda f: share(f["exact"]),
    "blocks_exact": lambda f: share(f["blocks_exact"]),
    "squared_error": lambda f: ratio(f["squared_error"]),
    "prediction_error": lambda f: ratio(f["prediction_error"]),
    "median_error": lambda f: median(f["squared_error"]),
    "root_error": _root_error,
    "limit_root_error": lambda f: float(np.sqrt(f["limit_error"].iloc[0])),
    "oracle_ratio": lambda f: ratio(f["squared_error"], f["oracle_error"]),
    "unfused_ratio": lambda f: ratio(f["squared_error"], f["unfused_error"]),
    "quantile_ratio": lambda f: typical_ratio(f["squared_error"], f["quantile_error"]),
    "expectile_ratio": lambda f: typical_ratio(f["squared_error"], f["expectile_error"]),
    "exact_gain": lambda f: mean(f["exact"] - f["quantile_exact"], 3),
    "bias": lambda f: mean(f["z"], 3),
    "variance": lambda f: ratio(f["z_square"]),
    "inside": lambda f: mean_share(f["z_inside"]),
    "coverage": lambda f: mean_share(f["coverage"]),
    "slope": lambda f: _slope(f, _root_error),
    "predicted_slope": lambda f: round(_predicted_slope(f), 3),
    "slope_excess": _slope_excess,
}


def summarise(fits: pd.DataFrame, keys: Sequence[str], measures: Sequence[str]) -> pd.DataFrame:
    """A row for each value of the keys, with the measures over its fits."""
    rows = [
        dict(zip(keys, values, strict=True)) | {name: MEASURES[name](part) for name in measures}
        for values, part in fits.groupby(list(keys), observed=True)
    ]
    table = pd.DataFrame(rows, columns=[*keys, *measures])
    return table.astype(fits.dtypes[list(keys)].to_dict())


def defined(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The rows in which a measure has a value."""
    return table.loc[np.array([np.isfinite(each.value) for each in table[measure]], bool)]
