"""The figure or table of any measure of a study. Each yields nothing if it has nothing to show."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from asymlasso.report.charts import Chart, Plot
from asymlasso.report.estimates import Estimate
from asymlasso.report.measures import (
    MEANINGS,
    MEASURES,
    STANDARDISED,
    defined,
    split,
    summarise,
    values,
)
from asymlasso.report.scores import Scores
from asymlasso.report.tables import Table
from asymlasso.report.words import label, where

_NORMAL = np.linspace(-2, 2, 9)  # the points of a QQ plot


def axes(scores: Scores, *preferred: str) -> list[str]:
    """The keys that can be the axis of a curve: of the preferred and the swept, those that vary."""
    keys = [*preferred, *scores.about["options"], *scores.about["sweep"]]
    found = {key: np.array(scores.fits[key].dropna().unique().tolist()) for key in keys}
    return [key for key, own in found.items() if len(own) > 1 and own.dtype.kind in "if"]


def _series(scores: Scores, hue: Sequence[str]) -> list[str]:
    return [where(rows.iloc[0], hue) for rows in split(scores.fits, hue)]


def figure(
    scores: Scores, measure: str, x: str | None, along: Sequence[str], hue: Sequence[str]
) -> Iterator[Chart]:
    """Curves against the key `x`, if there is one; else dots, with lines for `along`."""
    about = MEASURES[measure]
    target = [about.target] if isinstance(about.target, str) else []
    rows = defined(summarise(scores.fits, scores.keys, ["note", measure, *target]), measure)
    if rows.empty:
        return
    caption = f"{MEANINGS[measure]} Bars are 95% Monte Carlo intervals from {scores.replications}."
    if x:  # a method that ignores a swept key is the same at each of its values
        grid = sorted(scores.fits[x].dropna().unique())
        rows[x] = [grid if pd.isna(value) else [value] for value in rows[x]]
        rows = rows.explode(x)
        caption += "".join(f" Dashed: {label(name)}." for name in target)
    order = _series(scores, hue)
    plot = Plot(measure, caption, rows, scores.keys, measure, hue, about.scale, about.target, order)
    yield plot.curves(x) if x else plot.dots(along)


def table(scores: Scores, name: str, measures: list[str], hue: Sequence[str]) -> Iterator[Table]:
    """The first two measures that the study can supply are printed. The CSV file has all."""
    keys = [key for key in scores.keys if key != "n" or "slope" not in measures]
    rows = summarise(scores.fits, keys, ["tau", "moments_hold", *measures, "note"])
    known = [measure for measure in measures if len(defined(rows, measure))]
    if known:
        caption = " ".join(MEANINGS[measure] for measure in known[:2] if measure in MEANINGS)
        caption += f" Over {scores.replications}, with Monte Carlo standard errors in brackets."
        rows = rows.drop(columns=[measure for measure in measures if measure not in known])
        only = np.isfinite([values(rows[measure]) for measure in known[:2]]).any(axis=0)
        if "method" not in hue:  # then references would double the printed rows
            only &= rows["method"].isin(scores.selecting["method"])
        yield Table(name, caption, rows, keys, known[:2], hue, only)


def qq(scores: Scores) -> Iterator[Chart]:
    z = scores.z[(scores.z["n"] == scores.fits["n"].max()) & scores.z["z"].notna()]
    parts = [
        own.iloc[[0] * len(_NORMAL)].assign(
            normal_quantile=_NORMAL,
            quantile_of_z=list(map(Estimate, own["z"].quantile(ndtr(_NORMAL)))),
        )
        for own in split(z, scores.keys)
    ]
    if parts:
        caption = f"Normal QQ plot of z over {scores.replications}. {STANDARDISED}"
        plot = Plot("qq", caption, pd.concat(parts), scores.keys, "quantile_of_z", scores.variant)
        plot.guide, plot.order = "normal_quantile", _series(scores, scores.variant)
        yield plot.curves("normal_quantile")
