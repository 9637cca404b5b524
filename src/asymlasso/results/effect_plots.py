"""A panel for each effect: a curve with a band, a factor's levels, or a fused chain's steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Patch

from asymlasso.results import canvas
from asymlasso.results.analysis import Analysis
from asymlasso.results.canvas import GREY, Legend, key
from asymlasso.results.effects import Effect, chains, is_level, value_text
from asymlasso.results.plots import ADDED, MOST_ROWS, plot_rows
from asymlasso.results.text import figure_text

HEIGHT = 1.5  # inches, of a panel with curves
_MOST_SLICES = 3  # of an interaction
# Where a spline has few rows, its band can be so wide that it would flatten the rest of the plot.
# It is left out beyond this many times the sum of the curve's range and the band's usual width.
_WIDEST = 3


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[Axes], Legend]
    height: float = HEIGHT
    wide: bool = False  # whether it has names along an axis
    term: str | None = None  # the panels of one interaction share their scale
    kind: Literal["curves", "levels", "chain"] = "curves"


def effect_panels(analysis: Analysis, level: float, names: Sequence[Any] = ()) -> Iterator[Panel]:
    """The panels of the named terms, or else of the selected ones, the most important first."""
    sample = analysis.sample
    effects = [effect for name in names for effect in analysis.find(name)]
    wanted = [column for effect in effects for column in effect.columns]
    effects = effects or analysis.selected_terms
    profiles = list(chains(sample)) if analysis.results[0].settings.fused else []
    for profile in profiles:
        if np.isin(profile, wanted).any() or not names:
            yield from _chain_panel(analysis, profile, level)
    chained = {column for profile in profiles for column in profile}
    for effect in effects:
        if not any(result.fit.coef[effect.columns].any() for result in analysis.results):
            yield Panel(figure_text(effect.name, 30), _draw_dropped, HEIGHT / 2)
        elif not chained.issuperset(effect.columns):
            yield from _term_panels(analysis, effect, level)


def _draw_dropped(ax: Axes) -> Legend:
    canvas.say(ax, "not selected")
    return {}


def _term_panels(analysis: Analysis, effect: Effect, level: float) -> Iterator[Panel]:
    """An interaction has a panel for each of a few values of its other variables."""
    given = effect.given
    slices = pd.unique(given)
    picked = np.linspace(0, len(slices) - 1, min(len(slices), _MOST_SLICES)).round().astype(int)
    for at in slices[picked]:
        rows = np.flatnonzero(given == at)
        x, title = effect.points[effect.along].iloc[rows], figure_text(effect.name, 30)
        if at:
            title += " with main effects" if effect.has_main_effects else ""
            title += f"\n{figure_text(at, 30)}"
        curves = partial(_curves, analysis, effect, rows, level)
        if is_level(x):
            names = [figure_text(value_text(value), 22) for value in x]
            counts = [] if effect.level_rows is None else effect.level_rows[rows].tolist()
            draw = partial(_draw_levels, curves, names, counts, analysis.taus)
            height = min(len(x), MOST_ROWS) * max(0.14, 0.055 * len(analysis.taus))
            yield Panel(title, draw, max(height, HEIGHT / 2), len(x) > 2, effect.name, "levels")
        else:
            yield Panel(title, partial(_draw_curves, curves, x, level, effect), term=effect.name)


def _curves(
    analysis: Analysis, effect: Effect, rows: np.ndarray, level: float
) -> list[pd.DataFrame]:
    """For each tau. Where the term was dropped, its effect if it were added, or else NaN."""
    curves = []
    for k, result in enumerate(analysis.results):
        curve = effect.curve(result, level)
        if not curve["selected"].all():
            curve = effect.curve(analysis.widened[k], level)
            curve = curve.assign(
                estimate=curve["estimate"].where(curve["selected"]), selected=False
            )
        curves.append(curve.iloc[rows].reset_index(drop=True))
    return curves


def _band(ax: Axes, x: np.ndarray, curve: pd.DataFrame, colour: Any, level: float) -> Legend:
    lower, upper = curve["lower"].to_numpy(), curve["upper"].to_numpy()
    if np.isnan(lower).all():
        return {}
    ax.fill_between(x, lower, upper, color=colour, alpha=0.16, linewidth=0)
    return {f"pointwise {100 * level:g}% band": Patch(color="black", alpha=0.16, linewidth=0)}


def _draw_curves(
    curves: Callable[[], list[pd.DataFrame]], at: pd.Series, level: float, effect: Effect, ax: Axes
) -> Legend:
    tables, x = curves(), at.to_numpy()
    taus = [table["tau"].iloc[0] for table in tables]
    legend = canvas.tau_legend(taus)
    ax.axhline(0, color=GREY, linewidth=0.8)
    for curve, colour in zip(tables, canvas.tau_colours(taus), strict=True):
        y, width = curve["estimate"].to_numpy(), curve["upper"] - curve["lower"]
        widest = _WIDEST * (np.ptp(y) + width.quantile(0.25)) if effect.is_spline else np.inf
        banded, selected = (width <= widest).to_numpy(), curve["selected"].all()
        legend |= _band(ax, x, curve[["lower", "upper"]].where(width <= widest), colour, level)
        ax.plot(x, np.where(banded, y, np.nan), "-" if selected else "--", color=colour)
        if not selected and banded.any():
            legend[f"{ADDED} "] = key(linestyle="--")  # the open point has the same words
        if selected and not banded.all():
            ax.plot(x, y, ":", color=colour, linewidth=1)
            legend["too few rows for a useful band"] = key(linestyle=":", linewidth=1)
    if x.dtype.kind == "M":
        ax.xaxis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=4))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    if at.name != effect.name:
        ax.set_xlabel(figure_text(at.name, 24))
    return legend


def _draw_levels(
    curves: Callable[[], list[pd.DataFrame]],
    names: list[str],
    counts: list[int],
    taus: list[float],
    ax: Axes,
) -> Legend:
    table, shown, legend = pd.concat(curves()), np.arange(len(names)), {}
    if counts:
        shown = np.sort(np.argsort(np.negative(counts), kind="stable")[:MOST_ROWS])
        names = [f"{name} ({count:,})" for name, count in zip(names, counts, strict=True)]
        legend = {"(in brackets: rows)": key(linestyle="")}
    if len(shown := shown[:MOST_ROWS]) < len(names):
        ax.set_xlabel(f"{len(shown)} of {len(names):,} levels")
    table = table.loc[shown]
    drawn = plot_rows(table, np.searchsorted(shown, table.index), taus, ax)
    canvas.name_rows(ax, [names[k] for k in shown])
    return drawn | legend


def _chain_panel(analysis: Analysis, profile: np.ndarray, level: float) -> Iterator[Panel]:
    columns = analysis.results[0].columns
    if any(result.fit.coef[profile].any() for result in analysis.results):
        ends = " to ".join(figure_text(columns[k], 18) for k in profile[[0, -1]])
        draw = partial(_draw_steps, analysis, profile, level)
        yield Panel(ends, draw, 1.3 * HEIGHT, wide=True, kind="chain")


def _draw_steps(analysis: Analysis, profile: np.ndarray, level: float, ax: Axes) -> Legend:
    """The coefficient of each group along the chain. A flat stretch is a block of tied groups."""
    edges = np.add.outer(np.arange(len(profile)), [-0.5, 0.5]).ravel()
    legend = canvas.tau_legend(analysis.taus)
    ax.axhline(0, color=GREY, linewidth=0.8)
    for result, colour in zip(analysis.results, canvas.tau_colours(analysis.taus), strict=True):
        steps = result.terms(level).iloc[profile.repeat(2)]
        legend |= _band(ax, edges, steps, colour, level)
        ax.plot(edges, steps["estimate"].where(steps["selected"]).to_numpy(), color=colour)
        if not steps["selected"].all():
            legend["(gaps: not selected)"] = key(linestyle="")
    sample, ticks = analysis.sample, range(0, len(profile), (len(profile) - 1) // 8 + 1)
    names = [figure_text(sample.labels[sample.groups[profile[k]]], 16) for k in ticks]
    ax.set_xticks(ticks, names, rotation=90 if len("".join(names)) > 24 else 0)
    ax.set(xlim=edges[[0, -1]], ylabel="coefficient")
    return legend
