"""Rule score, for a data set: its fits as tidy tables. docs/artifacts.md lists the columns."""

from pathlib import Path

import numpy as np
import pandas as pd

from asymlasso.loss import mean_loss
from asymlasso.selection.levels import attained_level, rearrange
from asymlasso.stages.artifacts import Row, read
from asymlasso.stages.cases import pick

_KEY = ["tau", "q", "method", "gamma"]


def _fitted(data: Row, fit: Row, part: str) -> np.ndarray:
    """`part` is "" for the training rows, or "test_"."""
    return data[f"{part}X"].reshape(-1, len(fit["coef"])) @ fit["coef"] + fit["intercept"]


def _summary(data: Row, fit: Row) -> Row:
    row = pick(fit, [*_KEY, "model", "fused", "intercept", "se_intercept", "lam", "fusion"])
    row |= pick(fit, ["refit", "gap"]) | {"size": int((fit["blocks"] >= 0).sum())}
    for name, part in (("train", ""), ("test", "test_")):
        y, weights, fitted = (
            data[f"{part}y"],
            data[f"{part}sample_weight"],
            _fitted(data, fit, part),
        )
        loss = level = np.nan
        if len(y):
            loss = mean_loss(y - fitted, fit["tau"], fit["q"], weights)
            level = attained_level(y, fitted, weights)
        row |= {f"{name}_loss": loss, f"{name}_level": level}
    return row


def _coefficients(data: Row, fit: Row) -> pd.DataFrame:
    groups = data["groups"]
    columns = {
        "group": np.array(data["labels"])[groups],
        "term": data["terms"],
        "estimate": fit["coef"],
        "se": fit["se"],
        "block": fit["blocks"][groups],
        "selected": fit["blocks"][groups] >= 0,
        "unpenalised": data["unpenalised"][groups],
    }
    return pd.DataFrame(pick(fit, _KEY) | columns)


def _candidates(tuning: Row) -> pd.DataFrame:
    lam, fusion = tuning["lambdas"], tuning["fusions"]
    chosen = (lam == tuning["lam"]) & (fusion == tuning["fusion"])
    scores = pick(tuning, ["criterion", "standard_error", "size", "gap"])
    columns = {"lam": lam, "fusion": fusion} | scores | {"chosen": chosen}
    return pd.DataFrame(pick(tuning, _KEY) | columns)


def _predictions(data: Row, fits: list[Row]) -> pd.DataFrame:
    """For one method and q: its fits at every tau."""
    fitted = np.column_stack([np.r_[_fitted(data, f, ""), _fitted(data, f, "test_")] for f in fits])
    rearranged = rearrange(fitted, [fit["tau"] for fit in fits])
    rows = {
        "row": data["rows"] + data["test_rows"],
        "test": np.arange(len(fitted)) >= len(data["y"]),
        "y": np.r_[data["y"], data["test_y"]],
        "sample_weight": np.r_[data["sample_weight"], data["test_sample_weight"]],
    }
    return pd.concat(
        pd.DataFrame(pick(fit, _KEY) | rows | {"fitted": own, "rearranged": ordered})
        for fit, own, ordered in zip(fits, fitted.T, rearranged.T, strict=True)
    )


def run(inputs: list[Path], outputs: list[Path]) -> None:
    """`inputs` are the data, then each cell's tuning and final fits."""
    [data] = read(inputs[0])
    tunings = [row for path in inputs[1::2] for row in read(path)]
    fits = [row for path in inputs[2::2] for row in read(path)]
    across_tau: dict[tuple[object, ...], list[Row]] = {}
    for fit in fits:
        across_tau.setdefault((fit["q"], fit["method"], fit["gamma"]), []).append(fit)
    tables = (
        pd.DataFrame(_summary(data, fit) for fit in fits),
        pd.concat(_coefficients(data, fit) for fit in fits),
        pd.concat(map(_candidates, tunings)),
        pd.concat(_predictions(data, each) for each in across_tau.values()),
        pd.DataFrame({"what": data["counted"], "count": data["counts"]}),
    )
    for table, path in zip(tables, outputs, strict=True):
        table.to_parquet(path, index=False)
