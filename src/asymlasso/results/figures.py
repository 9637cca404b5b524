"""The figures of an Analysis, whole: panels, labels, legend and caption.

Each function fills the figure that it is given, and returns the caption. No figure is wider than
7.5 inches, or much higher than 11.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asymlasso.results import canvas, plots, tuning_plots
from asymlasso.results.analysis import Analysis
from asymlasso.results.canvas import Legend
from asymlasso.results.effect_plots import HEIGHT, effect_panels
from asymlasso.results.text import figure_text

MOST_PANELS, MOST_INCHES = 12, 8.5  # the inches are without labels
_TERMS = "What each selected term adds to the fitted value, less its average over the rows."
_CHAINS = "Steps are the coefficients along a fused chain, which are equal within a block."


def groups(analysis: Analysis, figure: Figure, level: float = 0.95) -> str:
    analysis, note = analysis.thinned()
    if not (rows := min(len(analysis.ranking), plots.MOST_ROWS)):
        return _nothing(figure)
    _named_rows(analysis, figure, rows, partial(plots.plot_groups, analysis))
    return (
        "The importance of each selected group: the standard deviation of what it adds to the "
        f"fitted values, in the units of the response.{note}"
    )


def effects(
    analysis: Analysis, figure: Figure, level: float = 0.95, names: Sequence[Any] = ()
) -> str:
    analysis, note = analysis.thinned()
    found = list(islice(effect_panels(analysis, level, names), MOST_PANELS + 1))
    if not found:
        return _nothing(figure)
    across = 2 if len(found) == 4 or any(panel.wide for panel in found[:MOST_PANELS]) else 3
    for count in range(MOST_PANELS, 0, -1):
        # Panels of one height share a row, and keep their order.
        shown = sorted(found[:count], key=lambda panel: -panel.height)
        heights = [panel.height for panel in shown]
        if sum(heights[::across]) <= MOST_INCHES:
            break
    legend: Legend = {}
    first: dict[str, Axes] = {}
    for panel, ax in zip(shown, canvas.panels(figure, heights, across), strict=True):
        if panel.term and first.setdefault(panel.term, ax) is not ax:
            ax.sharex(first[panel.term])
            if panel.kind == "curves":  # shared rows would share their labels, and so their counts
                ax.sharey(first[panel.term])
        legend |= panel.draw(ax)
        canvas.title(ax, panel.title)
    response = figure_text(analysis.response, 30)
    label, caption = f"Effects on {response}, relative to the average row", _TERMS
    if all(panel.kind == "chain" for panel in shown):
        label, caption = "group", _CHAINS
    elif any(panel.kind == "chain" for panel in shown):
        caption += f" {_CHAINS}"
    if len(shown) < len(found):
        label += f": the {'first' if names else 'most important'} terms"
    canvas.finish(figure, legend, x=label)
    return f"{caption} Intervals are pointwise, of level {100 * level:g}%.{note}"


def coefficients(analysis: Analysis, figure: Figure, level: float = 0.95) -> str:
    analysis, note = analysis.thinned()
    rows = plots.most_significant(analysis, level, plots.MOST_ROWS)[0].index.nunique()
    _named_rows(analysis, figure, rows, partial(plots.plot_coefficients, analysis, level))
    return f"The selected coefficients, with {100 * level:g}% intervals.{note}"


def taus(analysis: Analysis, figure: Figure, level: float = 0.95) -> str:
    table, note = plots.most_significant(analysis, level, MOST_PANELS)
    if table.empty:
        return _nothing(figure)
    terms = [rows for _, rows in table.groupby(level=0)]
    legend: Legend = {}
    axes = canvas.panels(figure, [HEIGHT] * len(terms), 2 if len(terms) == 4 else 3)
    for rows, ax in zip(terms, axes, strict=True):
        legend |= plots.plot_against_tau(rows, ax)
    canvas.finish(figure, legend, x=f"τ{note}", y=f"coefficient and {100 * level:g}% interval")
    return f"The selected coefficients against τ, with {100 * level:g}% intervals."


def path(analysis: Analysis, figure: Figure, level: float = 0.95) -> str:
    named = tuning_plots.named_groups(analysis.results)
    note = _each_tau(
        analysis, figure, "importance", lambda r, ax: tuning_plots.plot_path(r, named, ax)
    )
    return (
        "The importance of each group in the penalised fit, against λ. The dots are the model that "
        f"was returned: a refit undoes the shrinkage, and may differ by a group.{note}"
    )


def cv(analysis: Analysis, figure: Figure, level: float = 0.95) -> str:
    name = tuning_plots.criterion_name(analysis.results[0])
    note = _each_tau(analysis, figure, name, tuning_plots.plot_criterion)
    return f"The {name} against λ.{note}"


def _named_rows(analysis: Analysis, figure: Figure, rows: int, plot: Callable[..., Legend]) -> None:
    [ax] = canvas.panels(figure, [plots.rows_height(rows, len(analysis.taus))])
    legend, label = plot(ax), ax.get_xlabel()
    ax.set_xlabel("")  # beside long names, the panel may be narrower than its label
    canvas.finish(figure, legend, x=label)


def _each_tau(analysis: Analysis, figure: Figure, y: str, plot: Callable[..., Legend]) -> str:
    searched = [result for result in analysis.results if result.has_path]
    analysis, note = replace(analysis, results=searched).thinned()
    count = len(analysis.results)
    legend: Legend = {}
    axes = canvas.panels(figure, [2.8 if count == 1 else 1.9] * count, 2 if count == 4 else 3)
    for result, ax in zip(analysis.results, axes, strict=True):
        legend |= plot(result, ax)
        canvas.title(ax, f"τ = {result.tau:.4g}")
    canvas.finish(figure, legend, x="λ", y=y)
    return note


def _nothing(figure: Figure) -> str:
    [ax] = canvas.panels(figure, [0.5])
    canvas.say(ax, plots.NOTHING)
    canvas.finish(figure, {})
    return plots.NOTHING


_FIGURES: dict[str, Callable[[Analysis, Figure, float], str]] = {
    draw.__name__: draw for draw in (groups, effects, coefficients, taus, path, cv)
}
NAMES = tuple(_FIGURES)


def figures(
    analysis: Analysis, level: float = 0.95, names: Iterable[str] = NAMES, dpi: int = 150
) -> Iterator[tuple[str, str, Figure]]:
    """The name, caption and figure of each that applies."""
    searched = any(result.has_path for result in analysis.results)
    applies = {"taus": len(analysis.results) > 1, "path": searched, "cv": searched}
    for name in names:
        if applies.get(name, True):
            figure = canvas.new_figure(dpi)
            yield name, _FIGURES[name](analysis, figure, level), figure
