"""The figures of a data set."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from asymlasso.plots import COLOURS
from asymlasso.report.charts import GUIDE, Chart, Grid, axis_label, curves, dots
from asymlasso.report.estimates import Estimate, Z
from asymlasso.report.measures import defined
from asymlasso.report.scores import KEYS, Scores
from asymlasso.report.words import label, show
from asymlasso.text import figure_text

MOST_GROUPS, MOST_TERMS, MOST_PANELS, MOST_VARIABLES = 48, 24, 12, 4


def _clearest(table: pd.DataFrame, by: str, most: int) -> tuple[pd.DataFrame, str]:
    """The rows of the terms or groups furthest from 0 in standard errors, and a note if cut."""
    selected = table[table["selected"]]
    distance = (selected["estimate"] / selected["se"]).abs().fillna(0)
    names = distance.groupby(selected[by], sort=False).max()
    note = f" The {most} furthest from 0 in standard errors, of {len(names):,} selected {by}s."
    return table[table[by].isin(names.nlargest(most).index)], note if len(names) > most else ""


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
        colours = np.where(blocks["size"] > 1, COLOURS[4], COLOURS[0])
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
    chained = np.r_[scores.linked, False] | np.r_[False, scores.linked]
    table = table.assign(
        place=table.groupby([*KEYS, "group"], observed=True).cumcount(),
        chain=np.r_[0, np.cumsum(~scores.linked)][group],
    )[chained[group]]
    if table.empty:
        return
    count, table = table["place"].max() + 1, table[table["place"] < MOST_VARIABLES]
    variables = scores.entry["reshape"]["variables"] if scores.entry["reshape"] else []
    variables = [
        *variables,
        *(f"column {k + 1} of the group" for k in range(len(variables), count)),
    ]
    x, names = pd.factorize(table["group"])
    table = table.assign(x=x, variable=pd.Categorical.from_codes(table["place"], variables))
    grid = Grid(table, ["method", "variable", "q", "tau"], [], "tau", 1.9, share_y=False)
    for ax, part in grid:
        ax.axhline(0, color="0.35", linewidth=0.5)
        for rows, colour, marker, _ in grid.series(part):
            for _, run in rows.groupby("chain"):
                at = np.add.outer(run["x"].to_numpy(), [-0.5, 0.5]).ravel()
                value, se = run[["estimate", "se"]].fillna(0).to_numpy().repeat(2, axis=0).T
                ax.fill_between(at, value - Z * se, value + Z * se, color=colour, alpha=0.13, lw=0)
                ax.plot(at, value, color=colour, linewidth=1)
            middles = rows[rows["selected"]].groupby("block")[["x", "estimate"]].mean()
            ax.plot(*middles.to_numpy().T, marker, color=colour, markersize=2.5)
        ticks = range(0, len(names), math.ceil(len(names) / 8))
        ax.set_xticks(ticks, [figure_text(names[k], 20) for k in ticks], rotation=90)
        if (same := [a for a, p in grid if p["place"].iloc[0] == part["place"].iloc[0]])[0] != ax:
            ax.sharey(same[0])
    caption = (
        "The fused fit's coefficients along the groups. A flat stretch is a block of tied groups, "
        "marked at its middle. Bands are pointwise 95% intervals that take the blocks as right."
    )
    if count > MOST_VARIABLES:
        caption += f" The first {MOST_VARIABLES} of a group's {count} columns."
    yield grid.chart("profiles", caption, "", "coefficient")


def losses(table: pd.DataFrame, rows: str, batches: str) -> Iterator[Chart]:
    """Against the simplest reference that there is."""
    measure = table.columns[-1]
    if len(table := defined(table, measure)):
        guide = 1 if measure.endswith("ratio") else None
        grid = dots(table, KEYS, measure, ["tau", "q"], "method", guide=guide)
        caption = f"Loss on the {rows}; less is better. Bars are 95% intervals from {batches}."
        yield grid.chart("loss", caption, axis_label(measure), "")


def levels(table: pd.DataFrame) -> Chart:
    long = table.melt(KEYS, var_name="rows", value_name="attained")
    long["attained"] = long["attained"].map(Estimate)
    long["rows"] = pd.Categorical(long["rows"], long["rows"].unique()).rename_categories(label)
    grid = curves(long, [*KEYS, "rows"], "attained", "tau", "q", "share")
    for ax in grid.axes:
        ax.axline((0.5, 0.5), slope=1, **GUIDE)
        ax.set_xlim(0, 1)
    caption = (
        "The quantile level that a fit attains: the share of responses below it. A quantile fit "
        "(q = 1) aims at the dashed diagonal; for q > 1 the level need not be τ."
    )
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
        grid = curves(_with_intervals(table), keys, "coefficient", "tau", "q", "linear", 0, False)
        caption = f"Coefficients against τ, with 95% intervals.{unselected}{note}"
        yield grid.chart("taus", caption, "τ", "coefficient, in the units of the data")
