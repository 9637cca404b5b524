"""The look that all figures share: colours, panels, ticks and the legend."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GREY = "#999999"
WIDTH = 7.5  # inches

Legend = dict[str, Artist]  # what each label stands for


def key(colour: Any = "black", **style: Any) -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], color=colour, **style)


def tau_colours(taus: Sequence[float]) -> np.ndarray:
    """From dark to light as tau grows, so that the order shows in grey print too."""
    if len(taus) == 1:
        return to_rgba_array(COLOURS[0])
    return colormaps["plasma"](0.78 * np.argsort(np.argsort(taus)) / (len(taus) - 1))


def tau_legend(taus: Sequence[float]) -> Legend:
    pairs = sorted(zip(taus, tau_colours(taus), strict=True), key=lambda pair: pair[0])
    return {f"τ = {tau:.4g}": key(colour, linewidth=3) for tau, colour in pairs}


def offsets(taus: Sequence[float]) -> np.ndarray:
    """For each tau, a shift that keeps its marks apart from the others' on one row."""
    return 0.7 * ((np.argsort(np.argsort(taus)) + 0.5) / len(taus) - 0.5)


def panels(figure: Figure, heights: Sequence[float], across: int = 1) -> Iterator[Axes]:
    """Size the figure, and add a panel for each of the `heights`, in inches."""
    across = min(across, len(heights))
    rows = [max(heights[k : k + across]) for k in range(0, len(heights), across)]
    figure.set_size_inches(WIDTH, sum(rows))
    grid = figure.add_gridspec(len(rows), across, height_ratios=rows)
    for k in range(len(heights)):
        ax = figure.add_subplot(grid[k])
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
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
    shade = {"color": "0.95", "linewidth": 0, "zorder": 0, "transform": ax.get_yaxis_transform()}
    edges = np.add.outer(stripes, [-0.5, 0.5, np.nan]).ravel()
    ax.fill_betweenx(edges, 0, 1, **shade)


def log_ticks(axis: Axis, values: np.ndarray) -> None:
    """Plain numbers on a log axis. Matplotlib's own labels are mathematics, which is slow."""
    decades = np.log10(values.max() / values.min())
    if decades >= 1:
        axis.set_major_locator(LogLocator(subs=(1, 3) if decades < 2 else (1,), numticks=5))
    else:
        axis.set_major_locator(MaxNLocator(3))
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_ticks([], minor=True)


def _tick(value: float, _: int) -> str:
    return f"{value:.7g}".replace("-", "−")


def say(ax: Axes, text: str) -> None:
    """Put a sentence in place of a plot."""
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()


def finish(figure: Figure, legend: Legend, x: str = "", y: str = "") -> Figure:
    """Add shared axis labels and the legend below them, and fit the panels in, once.

    A layout engine would measure every label three times for each file, which takes longer than
    a small fit.
    """
    width, height = figure.get_size_inches()
    below = 0.0
    if legend:
        em = figure.text(0, 0, "").get_fontsize() / 72
        widest = em * (4.5 + 0.62 * max(map(len, legend)))
        columns = math.ceil(len(legend) / math.ceil(len(legend) / max(1, width // widest)))
        box = figure.legend(
            list(legend.values()), list(legend), loc="lower center", ncols=columns, frameon=False
        )
        below = box.get_window_extent().height / figure.dpi + em / 2
    figure.set_size_inches(width, height := height + below + 0.3 * bool(x))
    if x:
        figure.supxlabel(x, y=(below + 0.03) / height, fontsize="medium")
    if y:
        figure.supylabel(y, x=0.01, y=(1 + below / height) / 2, fontsize="medium")
    TightLayoutEngine(pad=0.6, rect=(0, below / height, 1, 1)).execute(figure)
    return figure
