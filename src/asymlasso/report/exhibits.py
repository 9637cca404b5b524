"""The figure or table of any measure of a study. Each yields nothing if it has nothing to show."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from asymlasso.report.charts import GUIDE, Chart, Grid, Plot
from asymlasso.report.measures import MEANINGS, MEASURES, defined, split, summarise
from asymlasso.report.scores import Scores
from asymlasso.report.tables import Table
from asymlasso.report.words import label, where

_MOST_POINTS = 200  # of one QQ plot


def axes(scores: Scores, *preferred: str) -> list[str]:
    """The keys that can be the axis of a curve: of the preferred and the swept, those that vary."""
    keys = [*preferred, *scores.about["options"], *scores.about["sweep"]]
    found = {key: np.array(scores.fits[key].dropna().unique().tolist()) for key in keys}
    return [key for key, own in found.items() if len(own) > 1 and own.dtype.kind in "if"]


def _series(scores: Scores, hue: Sequence[str]) -> list[str]:
    return [where(rows.iloc[0], hue) for rows in split(scores.fits, hue)]


def figure(
    scores: Scores, measure: str, x: Sequence[str], along: Sequence[str], hue: Sequence[str]
) -> Iterator[Chart]:
    """Curves against the key in `x`, if there is one; else dots, with lines for `along`."""
    about = MEASURES[measure]
    target = [about.target] if isinstance(about.target, str) else []
    rows = defined(summarise(scores.fits, scores.keys, ["note", measure, *target]), measure)
    if rows.empty:
        return
    caption = f"{MEANINGS[measure]} Bars are 95% Monte Carlo intervals from {scores.replications}."
    for key in x:  # what ignores a swept key is the same at each of its values
        grid = sorted(scores.fits[key].dropna().unique())
        rows = rows.assign(**{key: [grid if pd.isna(v) else [v] for v in rows[key]]}).explode(key)
        caption += "".join(f" Dashed: {label(name)}." for name in target)
    looks = about.scale, about.target, _series(scores, hue)
    plot = Plot(measure, caption, rows, scores.keys, measure, hue, *looks)
    yield plot.curves(x[0]) if x else plot.dots(along)


def table(scores: Scores, name: str, measures: list[str], hue: Sequence[str]) -> Iterator[Table]:
    """The first two measures that the study can supply are printed. The CSV file has all."""
    keys = [key for key in scores.keys if key != "n" or "slope" not in measures]
    rows = summarise(scores.fits, keys, ["tau", "moments_hold", *measures, "note"])
    known = [measure for measure in measures if len(defined(rows, measure))]
    if known:
        caption = " ".join(MEANINGS[measure] for measure in known[:2] if measure in MEANINGS)
        caption += f" Over {scores.replications}, with Monte Carlo standard errors in brackets."
        rows = rows.drop(columns=[measure for measure in measures if measure not in known])
        yield Table(name, caption, rows, keys, known[:2], hue)


def qq(scores: Scores) -> Iterator[Chart]:
    z = scores.z[(scores.z["n"] == scores.fits["n"].max()) & scores.z["z"].notna()]
    if z.empty:
        return
    grid = Grid(z, scores.cell, scores.variant, 1.9, _series(scores, scores.variant))
    for ax, rows, look, _ in grid:
        normal = ndtri((np.arange(len(rows)) + 0.5) / len(rows))
        # Thinned evenly along the axis, which keeps the points of both tails.
        kept = np.unique(normal.searchsorted(np.linspace(normal[0], normal[-1], _MOST_POINTS)))
        ax.scatter(normal[kept], np.sort(rows["z"])[kept], 4, linewidth=0, **look)
        ax.plot(normal[kept], normal[kept], **GUIDE)
    caption = f"Normal QQ plot over {scores.replications}. {MEANINGS['variance']}"
    yield grid.chart("qq", caption, "quantile of the standard normal law", "quantile of z")
