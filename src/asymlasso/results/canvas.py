"""The look of all figures, also the report's: colours, panels, ticks and the legend."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator
from matplotlib.transforms import Bbox

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GREY = "#999999"
WIDTH, _PAD = 7.5, 0.08  # inches
_LEGEND_COLUMNS = 4
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

Legend = dict[str, Artist]  # what each label stands for


def style() -> AbstractContextManager[None]:
    """A context in which figures look the same whatever a user's matplotlibrc says."""
    return matplotlib.style.context(["default", {"font.size": 9}])


def new_figure(dpi: int) -> Figure:
    """An empty figure for a file, which pyplot does not hold on to."""
    figure = FigureCanvasAgg(Figure(dpi=dpi)).figure
    figure.set_layout_engine("none")  # `finish` places the panels
    return figure


def key(color: Any = "black", **look: Any) -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], color=color, **look)


def tau_colours(taus: Sequence[float]) -> np.ndarray:
    """A colour for each tau, from dark to light, so that the order shows in grey print too."""
    if len(taus) == 1:
        return to_rgba_array(COLOURS[0])
    return colormaps["plasma"](0.78 * np.argsort(np.argsort(taus)) / (len(taus) - 1))


def tau_legend(taus: Sequence[float]) -> Legend:
    pairs = sorted(zip(taus, tau_colours(taus), strict=True), key=lambda pair: pair[0])
    return {f"τ = {tau:.4g}": key(colour, linewidth=3) for tau, colour in pairs}


def offsets(taus: Sequence[float]) -> np.ndarray:
    """For each tau, a shift that keeps its marks apart from the others' on one row."""
    return 0.7 * ((np.argsort(np.argsort(taus)) + 0.5) / len(taus) - 0.5)


def panels(
    figure: Figure, heights: Sequence[float], across: int = 1, shared: bool = False
) -> Iterator[Axes]:
    """Add a panel for each of the `heights`: inches, without the labels around it.

    `shared` panels have the same axes, and only the outer ones label their ticks.
    """
    across = min(across, len(heights))
    rows = [max(heights[k : k + across]) for k in range(0, len(heights), across)]
    figure.set_size_inches(WIDTH, sum(rows))
    grid = figure.add_gridspec(len(rows), across, height_ratios=rows)
    for k in range(len(heights)):
        first = figure.axes[0] if shared and k else None
        ax = figure.add_subplot(grid[k], sharex=first, sharey=first)
        if shared:
            ax.tick_params(labelleft=k % across == 0, labelbottom=k + across >= len(heights))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(8 if across == 1 else 5, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(FuncFormatter(_tick))
        ax.spines[["top", "right"]].set_visible(False)
        yield ax


def title(ax: Axes, text: str) -> None:
    ax.set_title(text, y=1.0, fontsize="medium")  # without y, each draw measures the whole panel


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label the rows 0, 1, ... from the top, and shade every other one."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    stripes = np.arange(1, len(names), 2)
    edges = np.add.outer(stripes, [-0.5, 0.5, np.nan]).ravel()
    ax.fill_betweenx(edges, 0, 1, color="0.95", lw=0, zorder=0, transform=ax.get_yaxis_transform())


def log_ticks(axis: Axis, values: np.ndarray) -> None:
    """Label a log axis in plain text. Matplotlib's own labels use mathtext, which is slow."""
    decades = np.log10(values.max() / values.min())
    if decades >= 0.7:
        subs = (1, 2, 5) if decades < 1.4 else (1, 3) if decades < 2 else (1,)
        axis.set_major_locator(LogLocator(subs=subs, numticks=6))
    else:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    is_long = decades >= 2 and (values.min() < 1e-3 or values.max() > 1e4)  # as a decimal
    axis.set_major_formatter(FuncFormatter(_power if is_long else _tick))
    axis.set_ticks([], minor=True)


def _power(value: float, _: int) -> str:
    return "10" + str(round(math.log10(value))).translate(_RAISED)


def _tick(value: float, _: int) -> str:
    return f"{value:.7g}".replace("-", "−")


def say(ax: Axes, text: str) -> None:
    """Put a sentence in place of a plot."""
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()


def finish(figure: Figure, legend: Legend, x: str = "", y: str = "") -> Figure:
    """Add shared axis labels and the legend, and place the panels so that every label fits.

    This measures each label once. Matplotlib's constrained layout does so several times, which
    makes a fit's figures 40% slower, and they are most of the time of `asymlasso fit`.
    """
    below = _PAD + _add_legend(figure, legend)
    left, bottom = _PAD, below
    if x:
        x_label = figure.supxlabel(x, fontsize="medium")
        bottom += _inches(x_label)[1] + _PAD / 2
    if y:
        y_label = figure.supylabel(y, x=_PAD / WIDTH, fontsize="medium", ma="center")
        left += _inches(y_label)[0] + _PAD / 2
    height = _place_panels(figure, left, bottom)
    if x:
        x_label.set_y(below / height)
    if y:
        y_label.set_y((1 + bottom / height) / 2)
    return figure


def _inches(artist: Any) -> np.ndarray:
    return artist.get_window_extent().size / artist.figure.dpi


def _add_legend(figure: Figure, legend: Legend) -> float:
    """Put the legend at the foot, in as many columns as fit, and return its height in inches."""
    if not legend:
        return 0.0
    place: dict[str, Any] = {"loc": "lower center", "borderaxespad": 0.2, "frameon": False}
    columns = math.ceil(len(legend) / math.ceil(len(legend) / _LEGEND_COLUMNS))
    while True:
        box = figure.legend(list(legend.values()), list(legend), ncols=columns, **place)
        width, height = _inches(box)
        if width <= WIDTH - 2 * _PAD or columns == 1:
            return float(height)
        box.remove()
        columns -= 1


def _margins(ax: Axes) -> np.ndarray:
    """The inches that a panel's labels take to its left, below, to its right and above."""
    for axis in (ax.xaxis, ax.yaxis):
        if not axis.get_label_text():
            axis.set_label_coords(0, 0)  # or each draw measures the ticks to place it
    boxes = [axis.get_tightbbox(for_layout_only=True) for axis in (ax.xaxis, ax.yaxis)]
    whole = Bbox.union([ax.bbox, *filter(None, boxes)])
    margins = np.abs(np.subtract(whole.extents, ax.bbox.extents)) / ax.figure.dpi
    if ax.get_title():
        margins[3] = _inches(ax.title)[1] + _PAD
    return margins + _PAD


def _place_panels(figure: Figure, left: float, bottom: float) -> float:
    """Share the width among the panels, and make the figure as high as they need."""
    grid = figure.axes[0].get_gridspec()
    assert grid is not None
    margins = np.zeros((grid.nrows, grid.ncols, 4))
    for k, ax in enumerate(figure.axes):
        margins[divmod(k, grid.ncols)] = _margins(ax)
    before, after = margins[:, :, [0, 2]].max(axis=0).T
    under, over = margins[:, :, [1, 3]].max(axis=1).T
    heights = np.array(grid.get_height_ratios())
    width = (WIDTH - left - _PAD - before.sum() - after.sum()) / grid.ncols
    total = bottom + np.sum(under + heights + over)
    xs = left + np.cumsum(before + width + after) - width - after
    ys = total - np.cumsum(over + heights + under) + under
    figure.set_size_inches(WIDTH, total)
    for k, ax in enumerate(figure.axes):
        row, column = divmod(k, grid.ncols)
        ax.set_position((xs[column] / WIDTH, ys[row] / total, width / WIDTH, heights[row] / total))
        if (excess := _inches(ax.title)[0] / (width + _PAD)) > 1:
            ax.title.set_fontsize(float(ax.title.get_fontsize()) / excess)
    return float(total)
