"""The look of every figure, and its two forms: dots and curves, with intervals.

Both take a table with an Estimate in each row, and the keys that identify a row. The keys that are
neither on an axis nor in the legend make the panels, so any config can be drawn.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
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

from asymlasso.report.measures import split, values
from asymlasso.report.words import label, notes, phrase, show, throughout, varying, where
from asymlasso.results.text import figure_text

WIDTH = 6.7  # inches: a full line of a printed page
MOST_PANELS = 24
_GUIDE: dict[str, Any] = {"color": "0.35", "linestyle": "--", "linewidth": 0.7, "zorder": 1}
# Okabe and Ito's colours, then two of Tol's. With shapes as well, grey print loses nothing.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "k", "#825", "#993"
_MARKERS = "osD^vPX<>p"


def style() -> AbstractContextManager[None]:
    """Starts from matplotlib's defaults, so that a user's matplotlibrc changes no file."""
    sizes = {"font.size": 8, "axes.titlesize": 8, "figure.labelsize": 8, "axes.linewidth": 0.6}
    ticks = {f"{axis}tick.major.width": 0.6 for axis in "xy"}
    looks = {"axes.spines.top": False, "axes.spines.right": False, "grid.color": "0.92"}
    fonts = {"font.sans-serif": ["DejaVu Sans"], "pdf.fonttype": 42}  # journals refuse Type 3
    ours = sizes | ticks | looks | fonts
    return matplotlib.style.context(["default", sns.axes_style("ticks"), ours])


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


@dataclass
class Plot:
    """The estimates in a `column` of a table, to draw as dots or as curves."""

    name: str
    caption: str
    table: pd.DataFrame
    keys: Sequence[str]
    column: str
    hue: Sequence[str]  # the keys of the series
    scale: str = "linear"  # or "log", or "share" for an axis from 0 to 1
    guide: float | str | None = None  # a dashed line: a number, or for curves a column
    order: Sequence[str] = ()  # the names of all series, for the same colours in each figure

    @cached_property
    def series(self) -> list[str]:
        return [where(rows.iloc[0], self.hue) for rows in split(self.table, self.hue)]

    def _look(self, name: str) -> dict[str, Any]:
        k = [*self.order, *self.series].index(name)
        return {"color": _COLOURS[k % len(_COLOURS)], "marker": _MARKERS[k % len(_MARKERS)]}

    def _panels(self, table: pd.DataFrame, used: Sequence[str], height: float) -> Iterator[Any]:
        """Lay out the figure. Then yield each series in each panel: the axes, its rows, its look,
        and an offset within ±0.5 that keeps it apart."""
        by = [key for key in self.keys if key not in (*used, *self.hue)]
        self.caption += notes(table, "Open points") + throughout(table, by)
        parts = list(split(table, by := varying(table, by)))
        if len(parts) > MOST_PANELS:
            self.caption += f" The first {MOST_PANELS} of {len(parts)} panels."
        # The last key runs across if it fits, so that each column has one meaning.
        parts, last = parts[:MOST_PANELS], table[by[-1]].nunique(dropna=False) if by else 1
        across = len(parts) if len(parts) <= 3 else last if last <= 5 else 4
        down, width = math.ceil(len(parts) / across), WIDTH if across > 1 else 0.75 * WIDTH
        names = [figure_text(name, 60) for name in self.series]
        columns = max(1, int(15 * width) // (max(map(len, names)) + 7))
        size = width, 0.7 + 0.17 * math.ceil(len(names) / columns) + height * down
        self.figure = Figure(size, layout="constrained")
        handles = [Line2D([], [], ms=4, linewidth=0.9, **self._look(name)) for name in self.series]
        self.figure.legend(handles, names, loc="outside upper center", ncols=columns, frameon=False)
        grid = self.figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
        for k in range(len(parts), grid.size):
            grid[k].remove()
            grid[k - across].tick_params(labelbottom=True)
        for ax, part in zip(grid, parts, strict=False):
            said = filter(None, (phrase(key, part[key].iloc[0]) for key in by))
            lines = (textwrap.fill(figure_text(text, 60), 84 // across) for text in said)
            ax.set_title(("\n" if across > 2 else ", ").join(lines))
            for rows in split(part, self.hue):
                name = where(rows.iloc[0], self.hue)
                yield ax, rows, self._look(name), (self.series.index(name) + 0.5) / len(names) - 0.5

    def _draw(self, ax: Axes, rows: pd.DataFrame, look: Any, at: Any, across: bool) -> None:
        """Points with their intervals, open where the row has a note."""
        value, lower, upper = np.array([(e.value, e.lower, e.upper) for e in rows[self.column]]).T
        ax.set(**{"xscale" if across else "yscale": "log" if self.scale == "log" else "linear"})
        (ax.hlines if across else ax.vlines)(at, lower, upper, color=look["color"], linewidth=0.9)
        faces = np.where(rows.get("note", "") == "", look["color"], ["white"] * len(rows))
        edges = {"marker": look["marker"], "edgecolors": look["color"], "linewidth": 0.8}
        ax.scatter(*((value, at) if across else (at, value)), 12, faces, zorder=3, **edges)

    def _finish(self, axis: Axis, other: str = "") -> Chart:
        """`axis` is that of the estimates, which all panels share. `other` labels the other."""
        across, axes = axis is self.figure.axes[0].xaxis, self.figure.axes
        for ax in axes:
            ax.grid(axis="x" if across else "y")
            if isinstance(self.guide, int | float):
                (ax.axvline if across else ax.axhline)(self.guide, **_GUIDE)
        axis.set_minor_locator(NullLocator())
        axis.set_major_locator(MaxNLocator(3 if across else 5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: show(float(value), "zg")))
        if self.scale == "share":
            axis.set_ticks([0, 0.5, 1])
            (axes[0].set_xlim if across else axes[0].set_ylim)(-0.06, 1.06)
        elif self.scale == "log" and (decades := np.ptp(np.log10(axis.get_view_interval()))) > 0.7:
            subs = (1, 2, 5) if decades < 1.4 else (1, 3) if decades < 3 - across else (1,)
            axis.set_major_locator(LogLocator(subs=subs, numticks=5))
        own = label(self.column) + (" (log scale)" if self.scale == "log" else "")
        self.figure.supxlabel(own if across else figure_text(other, 90))
        if not across:
            self.figure.supylabel(own)
        return Chart(self.name, self.caption, self.figure)

    def dots(self, along: Sequence[str]) -> Chart:
        """The estimates across, and a line of each panel for each value of the keys `along`."""
        along = varying(self.table, along) or list(along[:1])
        lines = list(split(self.table, along))
        table = pd.concat(rows.assign(line=k) for k, rows in enumerate(lines))
        height = max(0.45 + len(lines) * (0.08 + 0.055 * len(self.series)), 1)
        for ax, rows, look, offset in self._panels(table, along, height):
            self._draw(ax, rows, look, rows["line"] + 0.8 * offset, across=True)
        for ax in self.figure.axes:
            ax.tick_params(axis="y", length=0)
            for line in range(1, len(lines), 2):
                ax.axhspan(line - 0.5, line + 0.5, color="0.96", linewidth=0, zorder=0)
        names = [figure_text(where(rows.iloc[0], along), 40) for rows in lines]
        ax.set(yticks=range(len(lines)), yticklabels=names, ylim=(len(lines) - 0.5, -0.5))
        return self._finish(self.figure.axes[0].xaxis)

    def curves(self, x: str) -> Chart:
        """Against a numeric key, which is on a log scale if its values grow by factors."""
        table = self.table.astype({x: float}).sort_values(x, kind="stable")
        ticks = np.unique(table[x])
        log = label(x) != "τ" and ticks[0] > 0 and ticks[-1] >= 4 * ticks[0]
        # Series are moved apart, but not from a line of their own: that would pass for a gap.
        share = 0 if isinstance(self.guide, str) else min(0.02 * len(self.series), 0.16)
        apart = share * np.ptp(np.log(ticks) if log else ticks)
        for ax, rows, look, offset in self._panels(table, [x], 1.7):
            at = rows[x] * math.exp(apart * offset) if log else rows[x] + apart * offset
            self._draw(ax, rows, look, at, across=False)
            ax.plot(at, values(rows[self.column]), color=look["color"], linewidth=0.9)
            if isinstance(self.guide, str):
                ax.plot(at, rows[self.guide].replace(np.inf, np.nan), **_GUIDE)
        marked = ticks[:: math.ceil(len(ticks) / 6)]
        ax.set_xscale("log" if log else "linear")
        ax.set_xticks(marked, [show(tick, "g") for tick in marked])
        ax.xaxis.set_minor_locator(NullLocator())
        return self._finish(self.figure.axes[0].yaxis, label(x))
