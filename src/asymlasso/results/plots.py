"""Plots of groups and coefficients. Each returns the legend of what it drew.

A group that was dropped at some tau is not known to be 0 there. It is drawn with the estimate and
interval that it would have if it were added (`Analysis.widened`), or not at all.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from asymlasso.results import canvas
from asymlasso.results.analysis import Analysis
from asymlasso.results.canvas import COLOURS, GREY, Legend, key
from asymlasso.results.text import figure_text

MOST_ROWS = 30
NOTHING = "No group is selected."
ADDED = "not selected at this τ (estimate if added)"


def rows_height(rows: int, taus: int) -> float:
    """The inches that keep the labels of this many rows apart, and each row's marks."""
    return max(rows, 4) * max(0.18, 0.06 * taus)


def plot_groups(analysis: Analysis, ax: Axes) -> Legend:
    """The importance of the groups that are selected at some tau."""
    shown, taus = analysis.ranking[:MOST_ROWS], analysis.taus
    sizes = np.array([result.importance[shown] for result in analysis.results])
    kept = np.array([result.selected[shown] for result in analysis.results])
    at = np.add.outer(canvas.offsets(taus), np.arange(len(shown)))
    colours = np.repeat(canvas.tau_colours(taus), len(shown), axis=0)
    ax.hlines(at[kept], 0, sizes[kept], colors=colours[kept.ravel()], linewidth=3)
    legend = canvas.tau_legend(taus)
    if not kept.all():  # in the margin, as no number belongs there
        margin = np.full((~kept).sum(), -0.025 * sizes.max())
        ax.scatter(margin, at[~kept], 12, colours[~kept.ravel()], marker="x", linewidths=0.9)
        legend["not selected at this τ"] = key(marker="x", linestyle="")
    canvas.name_rows(ax, [figure_text(analysis.sample.labels[group]) for group in shown])
    label = "importance: standard deviation of the group's contribution"
    ax.set_xlabel(label + _cut(len(shown), len(analysis.ranking), "most important"))
    return legend


def _cut(shown: int, count: int, best: str) -> str:
    return f"\nthe {shown} {best} of {count:,}" if shown < count else ""


def most_significant(analysis: Analysis, level: float, most: int) -> tuple[pd.DataFrame, str]:
    """The selected columns furthest from 0 in standard errors, at every tau, and a note if cut.

    The table's index is the column's number. A spline's columns mean nothing one by one, and are
    left to the effect curves unless the model has no others.
    """
    table = analysis.compared(level)
    chosen = table[table["selected"] & table["estimate"].ne(0)]
    if not (splines := analysis.in_spline[chosen.index]).all():
        chosen = chosen[~splines]
    distance = (chosen["estimate"] / chosen["std_error"]).abs().fillna(0).groupby(level=0).max()
    # Each group's most significant column comes before any group's second.
    distance = distance.sort_values(ascending=False, kind="stable")
    place = distance.groupby(analysis.sample.groups[distance.index]).cumcount()
    shown = place.sort_values(kind="stable").index[:most]
    return table[table.index.isin(shown)], _cut(len(shown), len(distance), "most significant")


def _points(ax: Axes, table: pd.DataFrame, at: np.ndarray, colours: np.ndarray, on: str) -> Legend:
    """Estimates and their intervals along the axis `on`."""
    estimate, lower, upper = table[["estimate", "lower", "upper"]].to_numpy().T
    kept, withheld = table["selected"].to_numpy(), np.isfinite(estimate) & np.isnan(lower)
    zero, bars = (ax.axvline, ax.hlines) if on == "x" else (ax.axhline, ax.vlines)
    zero(0, color=GREY, linewidth=0.8)
    bars(at, lower, upper, color=colours, linewidth=1.1)
    faces = np.where(kept[:, None], colours, 1.0)
    x, y = (estimate, at) if on == "x" else (at, estimate)
    sure = ~withheld
    ax.scatter(x[sure], y[sure], 16, faces[sure], edgecolors=colours[sure], zorder=3)
    legend: Legend = {}
    if np.isfinite(estimate[~kept]).any():
        legend[ADDED] = key(marker="o", markerfacecolor="white", markersize=4, linewidth=1)
    if (unsure := withheld & kept).any():
        ax.scatter(x[unsure], y[unsure], 22, colours[unsure], marker="+", linewidths=0.9, zorder=3)
        legend["no interval can be given"] = key(marker="+", linestyle="")
    return legend


def plot_rows(table: pd.DataFrame, rows: np.ndarray, taus: list[float], ax: Axes) -> Legend:
    """Estimates with intervals on the numbered `rows`, side by side for the taus."""
    which = pd.Index(taus).get_indexer(table["tau"])
    at = rows + canvas.offsets(taus)[which]
    return canvas.tau_legend(taus) | _points(ax, table, at, canvas.tau_colours(taus)[which], "x")


def plot_coefficients(analysis: Analysis, level: float, ax: Axes) -> Legend:
    """The selected coefficients with their intervals."""
    table, note = most_significant(analysis, level, MOST_ROWS)
    if table.empty:
        canvas.say(ax, NOTHING)
        return {}
    label, (rows, columns) = f"coefficient and {100 * level:g}% interval", pd.factorize(table.index)
    # Columns in very different units cannot share an axis; tied ones must look equal.
    X = analysis.sample.X[:, columns]
    spread = np.where(np.isin(X, (0, 1)).all(axis=0), 1, X.std(axis=0))
    if spread.max() > 10 * spread.min() and "block" not in table:
        scaled = {name: table[name] * spread[rows] for name in ("estimate", "lower", "upper")}
        table = table.assign(**scaled)
        label += "\nper standard deviation, except for columns of 0 and 1"
    legend = plot_rows(table, rows, analysis.taus, ax)
    canvas.name_rows(ax, [figure_text(analysis.results[0].columns[k]) for k in columns])
    ax.set_xlabel(label + note)
    return legend


def plot_against_tau(table: pd.DataFrame, ax: Axes) -> Legend:
    """Plot one coefficient against tau, from its rows of `Analysis.compared`."""
    table = table.sort_values("tau")
    taus = table["tau"].to_numpy()
    drawn = table["estimate"].where(table["selected"] | table["lower"].notna())
    ax.plot(taus, drawn.to_numpy(), color=COLOURS[0], linewidth=0.6)
    legend = _points(ax, table, taus, canvas.tau_colours([0.5]).repeat(len(taus), axis=0), "y")
    ax.update_datalim([(taus[0], 0), (taus[-1], 0)])
    if len(taus) <= 4:
        ax.set_xticks(taus)
    canvas.title(ax, figure_text(table["term"].iloc[0], 30))
    return {"selected": key(COLOURS[0], marker="o", markersize=4, linewidth=1)} | legend
