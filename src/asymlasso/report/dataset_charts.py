"""The figures of a data set."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from asymlasso.report.charts import GUIDE, Chart, Grid, curves, dots
from asymlasso.report.estimates import Estimate, Z
from asymlasso.report.scores import KEYS, Scores
from asymlasso.report.words import label, show
from asymlasso.results.canvas import COLOURS
from asymlasso.results.text import figure_text
from asymlasso.sample import chained

MOST_GROUPS, MOST_TERMS, MOST_PANELS, MOST_VARIABLES = 48, 16, 12, 4
_BLUE, _ORANGE = COLOURS[0], COLOURS[4]


def _clearest(table: pd.DataFrame, by: str, most: int) -> tuple[pd.DataFrame, str]:
    """The rows of the terms or groups furthest from 0 in standard errors, and a note if cut."""
    selected = table[table["selected"]]
    distance = (selected["estimate"] / selected["se"]).abs().fillna(0)
    names = distance.groupby(selected[by], sort=False).max().nlargest(most).index
    count = selected[by].nunique()
    note = f" The {most} furthest from 0 in standard errors, of {count:,} selected {by}s."
    return table[table[by].isin(names)], note if count > most else ""


def selected(scores: Scores) -> Iterator[Chart]:
    table, note = scores.coefficients, ""
    if table["group"].nunique() > MOST_GROUPS:
        table, note = _clearest(table, "group", MOST_GROUPS)
        note = note or " Groups that no fit selects are left out."
    if table.empty:
        return
    table = table.drop_duplicates([*KEYS, "group"])
    line, names = pd.factorize(table["group"])
    cells = table.groupby(["tau", "q"])
    table = table.assign(line=line, cell=cells.ngroup())
    across = 3 if len(cells) <= 9 else 1
    grid = Grid(table, ["method"], [], None, 0.9 + 0.14 * len(names), most_across=across)
    for ax, part in grid:
        blocks = part[part["selected"]].groupby(["cell", "block"])["line"].agg(["min", "size"])
        colours = np.where(blocks["size"] > 1, _ORANGE, _BLUE)
        at = blocks.index.get_level_values("cell")
        ax.bar(at, blocks["size"] - 0.25, 0.7, blocks["min"] - 0.375, color=colours, linewidth=0)
        ax.grid(True)
        ax.tick_params(length=0)
        ticks = [f"τ = {show(tau)}, q = {show(q)}" for tau, q in cells.groups]
        ax.set_xticks(range(len(cells)), ticks, rotation=90)
        ax.set_yticks(range(len(names)), [figure_text(name, 30) for name in names])
        ax.set(xlim=(-0.6, len(cells) - 0.4), ylim=(len(names) - 0.4, -0.6))
    caption = "The groups that are selected at each (τ, q)."
    if table[table["selected"]].duplicated([*KEYS, "block"]).any():
        caption += " A long, light bar is a block of tied groups."
    yield grid.chart("selected", caption + note, "", "")


def profiles(scores: Scores) -> Iterator[Chart]:
    """The first fused method's coefficients along the groups that it may tie."""
    table = scores.coefficients
    method = scores.fits["method"][scores.fits["fused"] & (scores.fits["model"] == "selected")]
    table = table[table["method"] == method.iloc[0]]
    group = pd.factorize(table["group"])[0]
    table = table.assign(
        place=table.groupby([*KEYS, "group"], observed=True).cumcount(),
        chain=np.r_[0, np.cumsum(~scores.linked)][group],
    )[chained(scores.linked)[group]]
    variables = scores.entry["reshape"]["variables"] if scores.entry["reshape"] else []
    x, names = pd.factorize(table["group"])
    ticks = range(0, len(names), math.ceil(len(names) / 8) or 1)
    for place, own in islice(table.assign(x=x).groupby("place"), MOST_VARIABLES):
        grid = Grid(own, ["method", "tau", "q"], [], None, 1.15)
        for ax, part in grid:
            ax.axhline(0, **GUIDE)
            for _, run in part.groupby("chain"):
                at = np.add.outer(run["x"].to_numpy(), [-0.5, 0.5]).ravel()
                value, se = run[["estimate", "se"]].fillna(0).to_numpy().repeat(2, axis=0).T
                ax.fill_between(at, value - Z * se, value + Z * se, color=_BLUE, alpha=0.2, lw=0)
                ax.plot(at, value, color=_BLUE, linewidth=1.1)
            ax.set_xticks(ticks, [figure_text(names[k], 20) for k in ticks], rotation=90)
        variable = variables[place] if place < len(variables) else f"column {place + 1}"
        what = f"coefficient of {variable}" if variables or table["place"].any() else "coefficient"
        caption = (
            f"The fused fit's {what} in each group. A flat stretch is a block of tied groups. "
            "Bands are pointwise 95% intervals that take the blocks as right."
        )
        yield grid.chart(f"profile_{place + 1}", caption, "", figure_text(what, 60))


def _side_by_side(table: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    """A `panel` for each of these columns, with its entries as the `estimate`."""
    long = table.melt(KEYS, list(columns), "panel", "estimate")
    return long.assign(
        panel=pd.Categorical(long["panel"], columns).rename_categories(label),
        estimate=[e if isinstance(e, Estimate) else Estimate(e) for e in long["estimate"]],
    )


def losses(table: pd.DataFrame, caption: str) -> Iterator[Chart]:
    """Against each reference fit. Losses at different (tau, q) cannot be compared as they are."""
    ratios = table.columns[table.columns.str.endswith("_ratio")]
    rows = _side_by_side(table, ratios)
    if len(rows := rows.loc[[each.value > 0 for each in rows["estimate"]]]):
        grid = dots(rows, [*KEYS, "panel"], "estimate", ["tau", "q"], "method", "log", guide=1)
        yield grid.chart("loss", caption, "ratio of losses (log scale)", "")


def levels(table: pd.DataFrame) -> Chart:
    rows = _side_by_side(table, table.columns.drop(KEYS))
    grid = curves(rows, [*KEYS, "panel"], "estimate", "tau", "q", "share", height=2.3)
    for ax in grid.axes:
        ax.axline((0.5, 0.5), slope=1, **GUIDE)
        ax.set_xlim(0, 1)
    caption = (
        "The quantile level that a fit attains: the share of responses below it. A quantile fit "
        "(q = 1) aims at the dashed diagonal; for q > 1 the level need not be τ."
    )
    caption += " Bars are 95% intervals." if "test_level" in table else ""
    return grid.chart("levels", caption, "τ", "attained level")


def _with_intervals(table: pd.DataFrame, factor: np.ndarray | float = 1) -> pd.DataFrame:
    return table.assign(
        coefficient=list(map(Estimate.normal, table["estimate"] * factor, table["se"] * factor)),
        term=pd.Categorical(table["term"], table["term"].unique()),
    )


def coefficients(scores: Scores) -> Iterator[Chart]:
    keys, unselected = ["method", "term", "q", "tau"], " Open points: not selected."
    own = scores.coefficients[scores.coefficients["method"] == scores.main]
    if not own["selected"].any():
        return
    table, note = _clearest(own, "term", MOST_TERMS)
    table = _with_intervals(table, scores.spread[table["column"]])
    yield dots(table, keys, "coefficient", ["term"], "tau", guide=0).chart(
        "coefficients",
        "Coefficients with 95% intervals. Each is multiplied by the standard deviation of its "
        f"column, so that all are in the units of the response.{unselected}{note}",
        "change in the response for one standard deviation of the column",
        "",
    )
    if own["tau"].nunique() > 1:
        table, note = _clearest(own, "term", MOST_PANELS)
        grid = curves(
            _with_intervals(table), keys, "coefficient", "tau", "q", guide=0, share_y=False
        )
        caption = f"Coefficients against τ, with 95% intervals.{unselected}{note}"
        yield grid.chart("taus", caption, "τ", "coefficient, in the units of the data")
