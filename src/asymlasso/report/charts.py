"""The look of every figure, and the two that most are: dots and curves, with intervals.

Both take a table with an Estimate in each row, and the keys that identify a row. The keys that are
neither on an axis nor in the legend make the panels, so any config can be drawn.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from asymlasso.report.measures import split
from asymlasso.report.words import label, notes, phrase, show, throughout, varying, where
from asymlasso.results.text import figure_text

WIDTH = 6.7  # inches: a full line of a printed page
MOST_PANELS = 24
GUIDE: dict[str, Any] = {"color": "0.35", "linestyle": "--", "linewidth": 0.7, "zorder": 1}
# Okabe and Ito's colours, then two of Tol's. With shapes as well, grey print loses nothing.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "k", "#825", "#993"
_MARKERS = "osD^vPX<>p"


def style() -> AbstractContextManager[None]:
    """Starts from matplotlib's defaults, so that a user's matplotlibrc changes no file."""
    sizes = {"font.size": 8, "axes.titlesize": 8, "figure.labelsize": 8, "axes.linewidth": 0.6}
    ticks = {f"{axis}tick.major.width": 0.6 for axis in "xy"}
    looks = {"axes.spines.top": False, "axes.spines.right": False, "grid.color": "0.92"}
    fonts = {"font.sans-serif": ["DejaVu Sans"], "pdf.fonttype": 42}  # journals refuse Type 3
    return matplotlib.style.context(
        ["default", sns.axes_style("ticks"), sizes | ticks | looks | fonts]
    )


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: Figure

    def write(self, folder: Path) -> dict[str, Any]:
        """Write the PNG and PDF files, and return what a page shows."""
        self.figure.savefig(folder / f"{self.name}.png", dpi=200, metadata={"Software": None})
        self.figure.set_layout_engine("none")  # laid out once is enough
        self.figure.savefig(folder / f"{self.name}.pdf", metadata={"CreationDate": None})
        return {"figure": self.name, "caption": self.caption}


class Grid:
    """A panel for each value of the keys `by`, and a series for each value of the keys `hue`."""

    def __init__(
        self,
        table: pd.DataFrame,
        by: Sequence[str],
        hue: Sequence[str],
        height: float = 1.7,
        order: Sequence[str] = (),  # the names of all series, for the same colours in each figure
    ) -> None:
        self.hue, self.note = hue, notes(table, "Open points") + throughout(table, by)
        by = varying(table, by)
        parts = list(split(table, by))
        if len(parts) > MOST_PANELS:
            self.note += f" The first {MOST_PANELS} of {len(parts)} panels."
        self.parts = parts[:MOST_PANELS]
        # The last key runs across if it fits, so that each column has one meaning.
        last = table[by[-1]].nunique(dropna=False) if by else 1
        across = len(parts) if len(parts) <= 3 else last if last <= 5 else 4
        down = math.ceil(len(self.parts) / across)
        self.names = [where(rows.iloc[0], hue) for rows in split(table, hue)]
        self.order = list(dict.fromkeys([*order, *self.names]))
        width = WIDTH if across > 1 else 0.75 * WIDTH
        longest = max(len(figure_text(name, 60)) for name in self.names)
        self.legend_columns = max(1, int(15 * width) // (longest + 7))
        legend = 0.17 * math.ceil(len(self.names) / self.legend_columns)
        self.figure = Figure((width, 0.7 + legend + height * down), layout="constrained")
        grid = self.figure.subplots(down, across, sharex=True, sharey=True, squeeze=False)
        self.axes: list[Axes] = list(grid.flat)[: len(self.parts)]
        for k in range(len(self.parts), grid.size):
            grid.flat[k].remove()
            self.axes[k - across].tick_params(labelbottom=True)
        for ax, part in zip(self.axes, self.parts, strict=True):
            said = filter(None, (phrase(key, part[key].iloc[0]) for key in by))
            lines = (textwrap.fill(figure_text(text, 60), 84 // across) for text in said)
            ax.set_title(("\n" if across > 2 else ", ").join(lines))

    def _look(self, name: str) -> dict[str, Any]:
        k = self.order.index(name)
        return {"color": _COLOURS[k % len(_COLOURS)], "marker": _MARKERS[k % len(_MARKERS)]}

    def __iter__(self) -> Iterator[tuple[Axes, pd.DataFrame, dict[str, Any], float]]:
        """Each series in each panel: its rows, its look, and an offset within ±0.5 of its own."""
        for ax, part in zip(self.axes, self.parts, strict=True):
            for rows in split(part, self.hue):
                name = where(rows.iloc[0], self.hue)
                offset = (self.names.index(name) + 0.5) / len(self.names) - 0.5
                yield ax, rows, self._look(name), offset

    def chart(self, name: str, caption: str, x: str, y: str) -> Chart:
        if len(self.axes) == 1:
            self.axes[0].set(xlabel=figure_text(x, 90), ylabel=y)
        else:
            self.figure.supxlabel(figure_text(x, 90))
            if y:
                self.figure.supylabel(y)
        self.figure.legend(
            [Line2D([], [], ms=4, linewidth=0.9, **self._look(each)) for each in self.names],
            [figure_text(each, 60) for each in self.names],
            loc="outside upper center",
            ncols=self.legend_columns,
            frameon=False,
        )
        return Chart(name, caption + self.note, self.figure)


def _numbers(estimates: pd.Series) -> np.ndarray:
    return np.array([(each.value, each.lower, each.upper) for each in estimates]).T


def _points(ax: Axes, rows: pd.DataFrame, x: Any, y: Any, look: dict[str, Any]) -> None:
    """Open where the row has a note."""
    faces = np.where(rows.get("note", "") == "", look["color"], ["white"] * len(rows))
    ax.scatter(x, y, 12, faces, marker=look["marker"], edgecolors=look["color"], lw=0.8, zorder=3)


def _scale(ax: Axes, name: str, scale: str, guide: float | None) -> None:
    """Finish the axis "x" or "y" of the measure, once all is drawn."""
    axis: Axis = getattr(ax, f"{name}axis")
    if guide is not None:
        (ax.axvline if name == "x" else ax.axhline)(guide, **GUIDE)
    axis.grid(True)
    axis.set_minor_locator(NullLocator())
    axis.set_major_locator(MaxNLocator(3 if name == "x" else 5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: show(float(value), "zg")))
    if scale == "share":
        ax.set(**{f"{name}lim": (-0.06, 1.06), f"{name}ticks": [0, 0.5, 1]})
    elif scale == "log" and (decades := np.ptp(np.log10(axis.get_view_interval()))) > 0.7:
        subs = (
            (1, 2, 5) if decades < 1.4 else (1, 3) if decades < (2 if name == "x" else 3) else (1,)
        )
        axis.set_major_locator(LogLocator(subs=subs, numticks=5))


@dataclass(frozen=True)
class Plot:
    """The estimates in a `column` of a table, to draw as dots or as curves."""

    name: str
    caption: str
    table: pd.DataFrame
    keys: Sequence[str]
    column: str
    hue: Sequence[str]
    scale: str = "linear"
    guide: float | str | None = None  # a dashed line: a number, or for curves a column
    order: Sequence[str] = ()

    def _grid(self, table: pd.DataFrame, used: Sequence[str], height: float) -> Grid:
        by = [key for key in self.keys if key not in (*used, *self.hue)]
        return Grid(table, by, self.hue, height, self.order)

    def _finish(self, grid: Grid, axis: str, other: str) -> Chart:
        for ax in grid.axes:
            _scale(ax, axis, self.scale, None if isinstance(self.guide, str) else self.guide)
        own = label(self.column) + (" (log scale)" if self.scale == "log" else "")
        return grid.chart(self.name, self.caption, *((own, other) if axis == "x" else (other, own)))

    def dots(self, along: Sequence[str]) -> Chart:
        """The estimates across, and a line of each panel for each value of the keys `along`."""
        along = varying(self.table, along) or list(along[:1])
        lines = list(split(self.table, along))
        table = pd.concat(rows.assign(line=k) for k, rows in enumerate(lines))
        series = len(list(split(table, self.hue)))
        grid = self._grid(table, along, max(0.45 + len(lines) * (0.08 + 0.055 * series), 1))
        grid.axes[0].set_xscale("log" if self.scale == "log" else "linear")
        for ax, rows, look, offset in grid:
            (value, lower, upper), y = _numbers(rows[self.column]), rows["line"] + 0.8 * offset
            ax.hlines(y, lower, upper, color=look["color"], linewidth=0.9)
            _points(ax, rows, value, y, look)
        for ax in grid.axes:
            ax.tick_params(axis="y", length=0)
            for line in range(1, len(lines), 2):
                ax.axhspan(line - 0.5, line + 0.5, color="0.96", linewidth=0, zorder=0)
        names = [figure_text(where(rows.iloc[0], along), 40) for rows in lines]
        grid.axes[0].set_yticks(range(len(lines)), names)
        grid.axes[0].set_ylim(len(lines) - 0.5, -0.5)
        return self._finish(grid, "x", "")

    def curves(self, x: str) -> Chart:
        """Against a numeric key, which is on a log scale if its values grow by factors."""
        table = self.table.astype({x: float}).sort_values(x, kind="stable")
        grid, ticks = self._grid(table, [x], 1.7), np.unique(table[x])
        log = x != "asked_tau" and ticks[0] > 0 and ticks[-1] >= 4 * ticks[0]
        grid.axes[0].set_xscale("log" if log else "linear")
        grid.axes[0].set_yscale("log" if self.scale == "log" else "linear")
        # Series are moved apart, but not from a line of their own: that would pass for a gap.
        apart = 0 if isinstance(self.guide, str) else 0.07 * np.ptp(np.log(ticks) if log else ticks)
        for ax, rows, look, offset in grid:
            value, lower, upper = _numbers(rows[self.column])
            at = rows[x] * math.exp(apart * offset) if log else rows[x] + apart * offset
            if isinstance(self.guide, str):
                ax.plot(at, rows[self.guide].replace(np.inf, np.nan), **GUIDE)
            ax.vlines(at, lower, upper, color=look["color"], linewidth=0.9)
            ax.plot(at, value, color=look["color"], linewidth=0.9)
            _points(ax, rows, at, value, look)
        marked = ticks[:: math.ceil(len(ticks) / 6)]
        grid.axes[0].set_xticks(marked, [show(tick, "g") for tick in marked])
        grid.axes[0].xaxis.set_minor_locator(NullLocator())
        return self._finish(grid, "y", label(x))
