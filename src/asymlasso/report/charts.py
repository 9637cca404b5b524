"""The two forms of a report's figures: dots and curves, with intervals.

Both take a table with an Estimate in each row, and the keys that identify a row. The keys that are
neither on an axis nor in the legend make the panels, so any config can be drawn.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asymlasso.report.measures import split, values
from asymlasso.report.words import label, notes, phrase, show, throughout, varying, where
from asymlasso.results import canvas
from asymlasso.results.text import figure_text

DPI, MOST_PANELS = 180, 24
_GUIDE: dict[str, Any] = {"color": "0.35", "linestyle": "--", "linewidth": 0.8, "zorder": 1}
# Series differ in shape as well as in colour, so that grey print loses nothing.
_COLOURS, _MARKERS = (*canvas.COLOURS, "black", "#882255", "#999933"), "osD^vPX<>p"


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: Figure

    def write(self, folder: Path) -> dict[str, Any]:
        """Write the PNG and PDF files, and return what a page shows."""
        self.figure.savefig(folder / f"{self.name}.png", metadata={"Software": None})
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse Type 3 fonts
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

    def dots(self, along: Sequence[str]) -> Chart:
        """The estimates on the x axis, and a row in each panel for each value of `along`."""
        along = varying(self.table, along) or list(along[:1])
        lines = list(split(self.table, along))
        names = [figure_text(where(rows.iloc[0], along)) for rows in lines]
        table = pd.concat(rows.assign(line=k) for k, rows in enumerate(lines))
        height = max(len(lines) * (0.1 + 0.06 * len(self._series)), 0.7)
        for ax, part in self._panels(table, along, height):
            for rows, look, offset in self._each_series(part):
                self._points(ax, rows, rows["line"] + 0.8 * offset, look, on="x")
            canvas.name_rows(ax, names)
        return self._finish(on="x")

    def curves(self, x: str) -> Chart:
        """The estimates against a numeric key, which has a log axis if it spans a factor of 4."""
        table = self.table.astype({x: float}).sort_values(x, kind="stable")
        ticks = np.unique(table[x])
        log = label(x) != "τ" and ticks[0] > 0 and ticks[-1] >= 4 * ticks[0]
        # Series are moved apart, but not from a line of their own: that would pass for a gap.
        share = 0 if isinstance(self.guide, str) else min(0.02 * len(self._series), 0.16)
        apart = share * np.ptp(np.log(ticks) if log else ticks)
        for ax, part in self._panels(table, [x], 1.6):
            for rows, look, offset in self._each_series(part):
                at = rows[x] * math.exp(apart * offset) if log else rows[x] + apart * offset
                self._points(ax, rows, at, look, on="y")
                ax.plot(at, values(rows[self.column]), color=look["color"], linewidth=1)
                if isinstance(self.guide, str):
                    ax.plot(at, rows[self.guide].replace(np.inf, np.nan), **_GUIDE)
        marked = ticks[:: math.ceil(len(ticks) / 6)]
        ax.set_xscale("log" if log else "linear")  # the panels share their axes
        ax.set_xticks(marked, [show(tick, ",g") for tick in marked])
        ax.set_xticks([], minor=True)
        return self._finish(on="y", x=figure_text(label(x), 90))

    @cached_property
    def _series(self) -> dict[str, dict[str, Any]]:
        """The colour and marker of each series, by its name."""
        names = [where(rows.iloc[0], self.hue) for rows in split(self.table, self.hue)]
        places = map([*self.order, *names].index, names)
        return {
            name: {"color": _COLOURS[k % len(_COLOURS)], "marker": _MARKERS[k % len(_MARKERS)]}
            for name, k in zip(names, places, strict=True)
        }

    def _each_series(self, part: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Any, float]]:
        """Its rows, its look, and an offset within ±0.5 that keeps it apart from the others."""
        for rows in split(part, self.hue):
            name = where(rows.iloc[0], self.hue)
            place = list(self._series).index(name)
            yield rows, self._series[name], (place + 0.5) / len(self._series) - 0.5

    def _panels(
        self, table: pd.DataFrame, used: Sequence[str], height: float
    ) -> Iterator[tuple[Axes, pd.DataFrame]]:
        """Start the figure, and yield each panel with its rows."""
        others = [key for key in self.keys if key not in (*used, *self.hue)]
        by = varying(table, others)
        parts = list(split(table, by))
        self.caption += notes(table, "Open points") + throughout(table, others)
        if len(parts) > MOST_PANELS:
            self.caption += f" The first {MOST_PANELS} of {len(parts)} panels."
            parts = parts[:MOST_PANELS]
        across = len(parts)
        if across > 3:  # the last key runs across if it fits, so that each column has one meaning
            count = table[by[-1]].nunique(dropna=False)
            across = count if count <= 5 else 4
        self._figure = canvas.new_figure(DPI)
        axes = canvas.panels(self._figure, [height] * len(parts), across, shared=True)
        for ax, part in zip(axes, parts, strict=True):
            said = filter(None, (phrase(key, part[key].iloc[0]) for key in by))
            lines = (textwrap.fill(figure_text(text, 60), 84 // across) for text in said)
            canvas.title(ax, ("\n" if across > 2 else ", ").join(lines))
            yield ax, part

    def _points(self, ax: Axes, rows: pd.DataFrame, at: Any, look: Any, on: str) -> None:
        """Estimates and their intervals along the axis `on`. A row with a note is an open point."""
        value, lower, upper = np.array([(e.value, e.lower, e.upper) for e in rows[self.column]]).T
        bars, x, y = (ax.hlines, value, at) if on == "x" else (ax.vlines, at, value)
        if self.scale == "log":
            ax.set(**{f"{on}scale": "log"})
        bars(at, lower, upper, color=look["color"], linewidth=1)
        faces = np.where(rows.get("note", "") == "", look["color"], ["white"] * len(rows))
        ax.scatter(x, y, 15, faces, marker=look["marker"], edgecolors=look["color"], zorder=3)

    def _finish(self, on: str, x: str = "") -> Chart:
        """Add grid lines, labels and the legend. `on` is the axis of the estimates."""
        for ax in self._figure.axes:
            ax.grid(axis="x" if on == "x" else "y", color="0.9")
            ax.set_axisbelow(True)
            if isinstance(self.guide, int | float):
                (ax.axvline if on == "x" else ax.axhline)(self.guide, **_GUIDE)
        axis, text = ax.xaxis if on == "x" else ax.yaxis, label(self.column)
        if self.scale == "share":
            ax.set(**{f"{on}ticks": [0, 0.5, 1], f"{on}lim": (-0.06, 1.06)})
        elif self.scale == "log":
            canvas.log_ticks(axis, np.array(axis.get_view_interval()))
            text += " (log scale)" if on == "x" else "\n(log scale)"
        legend: canvas.Legend = {
            figure_text(name, 60): canvas.key(markersize=4.5, linewidth=1, **look)
            for name, look in self._series.items()
        }
        canvas.finish(self._figure, legend, *((text, "") if on == "x" else (x, text)))
        return Chart(self.name, self.caption, self._figure)
