"""The figures that `fit` writes."""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asymlasso.results import plots
from asymlasso.results.analysis import Analysis
from asymlasso.results.result import Result

_MOST_PANELS = 5


def _panels(
    figure: Figure, shown: list[Result], heights: list[float]
) -> Iterator[tuple[Result, Axes]]:
    figure.set_size_inches(7.5, sum(heights))
    panels = figure.subfigures(len(shown), squeeze=False, height_ratios=heights)
    for result, panel in zip(shown, panels.flat, strict=True):
        panel.suptitle(rf"$\tau$ = {result.settings.tau:g}, $q$ = {result.settings.q:g}")
        yield result, panel.subplots()


def figures(analysis: Analysis, level: float = 0.95) -> Iterator[tuple[str, str, Figure]]:
    """The name, caption and figure of each that applies."""
    results, figures = analysis.results, {}
    table = analysis.summary(level)

    def new(name: str) -> Figure:
        return figures.setdefault(name, Figure(layout="constrained"))

    spread = np.unique(np.linspace(0, len(results) - 1, _MOST_PANELS).round().astype(int))
    shown = [results[k] for k in spread]
    heights = [plots.coefficients_height(result.table(level)) for result in shown]
    for result, ax in _panels(new("coefficients"), shown, heights):
        plots.plot_coefficients(result.sample, result.table(level), ax, level)
    if searched := [result for result in shown if result.has_path]:
        for result, ax in _panels(new("path"), searched, [4.5] * len(searched)):
            plots.plot_path(result.sample, result.tuning, ax)
        for result, ax in _panels(new("cv"), searched, [4.5] * len(searched)):
            plots.plot_tuning(result.tuning, ax, result.settings.lam)
    if len(results) > 1:
        plots.plot_taus(table, new("taus"), level)
    for name, figure in figures.items():
        yield name, name, figure


def draw(analysis: Analysis, level: float, folder: Path) -> None:
    """Write each figure as PNG and PDF."""
    with warnings.catch_warnings(record=True) as caught:  # one for each letter that a font lacks
        for name, _, figure in figures(analysis, level):
            figure.savefig(folder / f"{name}.png", dpi=150)
            figure.set_layout_engine("none")  # laid out once is enough
            figure.savefig(folder / f"{name}.pdf")
    if caught:
        print(f"asymlasso: warning, in the figures: {caught[0].message}", file=sys.stderr)
