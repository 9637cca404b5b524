"""The look of every figure, and the two that most are: dots and curves, with intervals.

Both take a table with an Estimate in each row, and the keys that identify a row. Whichever keys
are not on an axis or in the legend make the panels, so any config can be drawn.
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

from asymlasso.report.estimates import minus
from asymlasso.report.words import label, phrase, show, throughout, varying, where
from asymlasso.results.canvas import COLOURS
from asymlasso.results.text import figure_text

WIDTH = 6.7  # inches: a full line of a printed page
MOST_PANELS = 24
GUIDE: dict[str, Any] = {"color": "0.35", "linestyle": "--", "linewidth": 0.7, "zorder": 1}
_MARKERS = "osD^vPX"  # a shape for each colour, so that grey print loses nothing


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
        self.figure.savefig(folder / f"{self.name}.png", dpi=220, metadata={"Software": None})
        self.figure.set_layout_engine("none")  # laid out once is enough
        self.figure.savefig(folder / f"{self.name}.pdf", metadata={"CreationDate": None})
        return {"figure": self.name, "caption": self.caption}


class Grid:
    """A panel for each value of the keys that are not `used`, and a legend for `hue`."""

    def __init__(
        self,
        table: pd.DataFrame,
        keys: Sequence[str],
        used: Sequence[str],
        hue: str | None,
        height: float = 1.7,
        share_y: bool = True,
        most_across: int = 4,
    ) -> None:
        by = varying(table, [key for key in keys if key not in (*used, hue)])
        self.note = throughout(table, [key for key in keys if key not in (*used, hue)])
        parts = [part for _, part in table.groupby(by, observed=True)] if by else [table]
        if len(parts) > MOST_PANELS:
            self.note += f" The first {MOST_PANELS} of {len(parts)} panels."
        self.parts = parts[:MOST_PANELS]
        # The last key runs across if it fits, so that each column has one meaning.
        last = table[by[-1]].nunique() if by else 1
        across = last if last <= most_across else min(len(self.parts), most_across)
        down = math.ceil(len(self.parts) / across)
        size = WIDTH if across > 1 else 0.75 * WIDTH, 0.8 + height * down
        self.figure = Figure(size, layout="constrained")
        grid = self.figure.subplots(down, across, sharex=True, sharey=share_y, squeeze=False)
        self.axes: list[Axes] = list(grid.flat)[: len(self.parts)]
        for k in range(len(self.parts), grid.size):
            grid.flat[k].remove()
            self.axes[k - across].tick_params(labelbottom=True)
        for ax, part in self:
            ax.set_title(_title(part.iloc[0], by, 84 // across))
        self.hue, self.colours, self.markers = hue, {}, {}
        if hue:
            column = table[hue].astype("category")
            for k, value in enumerate(column.cat.categories):
                if (column == value).any():
                    self.colours[value] = COLOURS[k % len(COLOURS)]
                    self.markers[value] = _MARKERS[k % len(_MARKERS)]

    def __iter__(self) -> Iterator[tuple[Axes, pd.DataFrame]]:
        return zip(self.axes, self.parts, strict=True)

    def series(self, part: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, str, str, float]]:
        """Each hue's rows, colour and marker, and an offset within ±0.5 that keeps them apart."""
        for k, (value, colour) in enumerate(self.colours.items()):
            if len(rows := part[part[self.hue] == value]):
                yield rows, colour, self.markers[value], (k + 0.5) / len(self.colours) - 0.5

    def chart(self, name: str, caption: str, x: str, y: str, markers: bool = True) -> Chart:
        y = textwrap.fill(y, int(12 * self.figure.get_figheight()))
        if len(self.axes) == 1:
            self.axes[0].set(xlabel=x, ylabel=y)
        else:
            self.figure.supxlabel(x)
            if y:
                self.figure.supylabel(y, multialignment="center")
        if self.hue:
            handles = [
                Line2D([], [], color=colour, marker=self.markers[value] if markers else "", ms=4)
                for value, colour in self.colours.items()
            ]
            names = [figure_text(phrase(self.hue, value)) for value in self.colours]
            across = max(1, int(13 * self.figure.get_figwidth()) // (max(map(len, names)) + 7))
            self.figure.legend(
                handles, names, loc="outside upper center", ncols=across, frameon=False
            )
        return Chart(name, caption + self.note, self.figure)


def _title(row: pd.Series, keys: Sequence[str], width: int) -> str:
    """Lines break between the keys, rather than inside one."""
    phrases = [figure_text(phrase(key, row[key]), width + 2) for key in keys]
    glued = ", ".join(each.replace(" ", "\N{NO-BREAK SPACE}") for each in phrases)
    return textwrap.fill(glued, width, break_long_words=False, break_on_hyphens=False)


def _numbers(rows: pd.DataFrame, measure: str) -> np.ndarray:
    return np.array([(each.value, each.lower, each.upper) for each in rows[measure]]).T


def _points(ax: Axes, rows: pd.DataFrame, x: Any, y: Any, colour: str, marker: str) -> None:
    """Open where the fit breaks the moment assumption, or drops the term."""
    full = np.ones(len(rows), bool)
    for column in {"moments_hold", "selected"} & set(rows):
        full &= rows[column].to_numpy(bool)
    if (shown := np.isfinite(x) & np.isfinite(y)).any():
        looks = {"marker": marker, "s": 14, "edgecolor": colour, "linewidth": 0.8, "zorder": 3}
        faces = np.where(full, colour, "white")[shown]
        sns.scatterplot(x=x[shown], y=y[shown], facecolor=faces, ax=ax, **looks)


def _scale(axis: Axis, scale: str, guide: float | None) -> None:
    """`scale` is "linear", "log" or "share". Call this after drawing."""
    ax, name = axis.axes, axis.axis_name  # type: ignore[attr-defined]
    if guide is not None:
        (ax.axvline if name == "x" else ax.axhline)(guide, **GUIDE)
    axis.grid(True)
    if scale == "share":
        ax.set(
            **{
                f"{name}lim": (-0.06, 1.06),
                f"{name}ticks": [0, 0.5, 1] if name == "x" else np.arange(5) / 4,
            }
        )
    elif scale == "log":
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda v, _: minus(f"{v:zg}")))


def _log_ticks(axis: Axis) -> None:
    """Round numbers, few enough for a narrow panel, however many decades it spans."""
    decades = np.ptp(np.log10(axis.get_view_interval()))
    if decades < 0.7:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    else:
        subs = (1, 2, 5) if decades < 1.5 else (1, 3) if decades < 2.2 else (1,)
        axis.set_major_locator(LogLocator(subs=subs, numticks=5))


def dots(
    table: pd.DataFrame,
    keys: Sequence[str],
    measure: str,
    along: Sequence[str],
    hue: str,
    scale: str = "linear",
    guide: float | None = None,
) -> Grid:
    """The measure across, and a line of the panel for each value of the keys `along`."""
    along = varying(table, along) or list(along[:1])
    table = table.sort_values(along, kind="stable")
    lines = table.drop_duplicates(along)
    table = table.assign(line=table.groupby(along, observed=True).ngroup())
    height = 0.35 + len(lines) * min(0.07 + 0.06 * table[hue].nunique(), 0.4)
    grid = Grid(table, keys, along, hue, max(height, 0.9), most_across=5)
    grid.axes[0].set_xscale("log" if scale == "log" else "linear")
    for ax, part in grid:
        for rows, colour, marker, offset in grid.series(part):
            (value, lower, upper), y = _numbers(rows, measure), rows["line"] + 0.7 * offset
            ax.hlines(y, lower, upper, color=colour, linewidth=0.9)
            _points(ax, rows, value, y.to_numpy(), colour, marker)
        for line in range(1, len(lines), 2):
            ax.axhspan(line - 0.5, line + 0.5, color="0.96", linewidth=0, zorder=0)
        _scale(ax.xaxis, scale, guide)
        ax.tick_params(axis="y", length=0)
    names = [figure_text(where(row, along), 36) for _, row in lines.iterrows()]
    grid.axes[0].set_yticks(range(len(lines)), names)
    grid.axes[0].set_ylim(len(lines) - 0.5, -0.5)
    if scale == "log":
        _log_ticks(grid.axes[0].xaxis)
    return grid


def curves(
    table: pd.DataFrame,
    keys: Sequence[str],
    measure: str,
    x: str,
    hue: str,
    scale: str = "linear",
    guide: float | None = None,
    apart: float = 0.08,  # the share of the axis over which series are moved apart
    **panels: Any,
) -> Grid:
    """The measure against a numeric key, which is on a log scale if it is n or a positive gamma."""
    grid = Grid(table.sort_values(x, kind="stable"), keys, [x], hue, **panels)
    ticks = np.unique(table[x]).astype(float)
    log = x in ("n", "gamma") and ticks[0] > 0
    reach = apart * (np.ptp(np.log(ticks) if log else ticks) or 0.1)
    for ax, part in grid:
        ax.set(xscale="log" if log else "linear", yscale="log" if scale == "log" else "linear")
        for rows, colour, marker, offset in grid.series(part):
            value, lower, upper = _numbers(rows, measure)
            at = rows[x].to_numpy(float)
            at = at * math.exp(reach * offset) if log else at + reach * offset
            ax.vlines(at, lower, upper, color=colour, linewidth=0.9)
            ax.plot(at, value, color=colour, linewidth=0.9)
            _points(ax, rows, at, value, colour, marker)
    marked = ticks[:: math.ceil(len(ticks) / 5)]
    for ax in grid.axes:
        _scale(ax.yaxis, scale, guide)
        ax.set_xticks(marked, list(map(show, marked)))
        ax.xaxis.set_minor_locator(NullLocator())
        if scale == "log":
            _log_ticks(ax.yaxis)
    return grid


def axis_label(measure: str, scale: str = "linear") -> str:
    return label(measure) + (" (log\N{NO-BREAK SPACE}scale)" if scale == "log" else "")
