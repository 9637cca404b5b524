"""How lambda was chosen: the path of each group, and the criterion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from asymlasso.errors import InputError
from asymlasso.results.canvas import COLOURS, GREY, Legend, key, log_ticks
from asymlasso.results.result import Result, contributions
from asymlasso.results.text import figure_text
from asymlasso.selection import Tuning

MOST_NAMED, MOST_LINES = 2 * len(COLOURS), 200
_CHOSEN: dict[str, Any] = {"linestyle": "--", "linewidth": 0.9}


def _lambda_axis(result: Result, ax: Axes) -> tuple[Tuning, np.ndarray]:
    """Mark the chosen lambda, and return the candidates with the chosen fusion, in order."""
    if result.tuning is None or not result.has_path:
        raise InputError(
            f"with lam = {result.settings.lam!r} this fit tried one lambda: there is no curve"
        )
    tuning = result.tuning
    rows = np.flatnonzero((tuning.fusions == tuning.fusion) & (tuning.lambdas > 0))
    ax.set_xscale("log")
    log_ticks(ax.xaxis, tuning.lambdas[rows])
    ax.axvline(tuning.lam, color="black", **_CHOSEN)
    return tuning, rows[np.argsort(tuning.lambdas[rows])]


def named_groups(results: Sequence[Result]) -> list[int]:
    """The groups that have a colour of their own, which is then the same at every tau."""
    importance = np.max([result.importance for result in results], axis=0)
    return [g for g in np.argsort(-importance, kind="stable")[:MOST_NAMED] if importance[g] > 0]


def plot_path(result: Result, named: Sequence[int], ax: Axes) -> Legend:
    """Each group's importance against lambda, and in the model that was returned."""
    tuning, rows = _lambda_axis(result, ax)
    lambdas, sizes = tuning.lambdas[rows], contributions(result.sample, tuning.coef[rows])
    legend: Legend = {}
    colours = np.full(len(result.sample.labels), GREY)
    for k, group in enumerate(named):
        colours[group], dashes = COLOURS[k % len(COLOURS)], "-" if k < len(COLOURS) else "-."
        [line] = ax.plot(lambdas, sizes[:, group], dashes, color=colours[group], zorder=3)
        name = figure_text(result.sample.labels[group], 28)
        legend[f"{name} ({k + 1})" if name in legend else name] = line
    others = np.setdiff1d(np.flatnonzero(sizes.any(axis=0)), named)
    if len(others):
        others = others[np.argsort(-sizes[:, others].sum(axis=0))[:MOST_LINES]]
        # One line with breaks draws much faster than many lines.
        x, y = np.append(lambdas, np.nan), np.vstack([sizes[:, others], others * np.nan])
        ax.plot(np.tile(x, len(others)), y.T.ravel(), color=GREY, linewidth=0.6)
        legend["other groups"] = key(GREY, linewidth=0.6)
    kept = np.flatnonzero(result.selected)
    at = np.full(len(kept), tuning.lam)
    ax.scatter(at, result.importance[kept], 24, colours[kept], edgecolors="black", zorder=4)
    returned = key(marker="o", markerfacecolor=GREY, linestyle="")
    return legend | {"chosen λ": key(**_CHOSEN), "returned model": returned}


def criterion_name(result: Result) -> str:
    names = {"bic": "BIC", "ebic": "extended BIC"}
    return names.get(str(result.settings.lam), "cross-validated loss")


def plot_criterion(result: Result, ax: Axes) -> Legend:
    """What tuning minimised against lambda, with the number of coefficients along the top."""
    tuning, rows = _lambda_axis(result, ax)
    rows = rows[np.isfinite(tuning.criterion[rows])]
    lambdas, values, error = (
        x[rows] for x in (tuning.lambdas, tuning.criterion, tuning.standard_error)
    )
    [line] = ax.plot(lambdas, values, "o-", color=COLOURS[0], markersize=2.5, linewidth=1)
    legend: Legend = {criterion_name(result): line}
    if np.any(error > 0):
        paired = " of its difference from the best" if result.settings.cv_rule == "paired" else ""
        legend[f"± standard error{paired}"] = ax.fill_between(
            lambdas, values - error, values + error, color=COLOURS[0], alpha=0.2, linewidth=0
        )
    if result.settings.lam == "cv":
        loss = result.performance()["cv_loss"]
        [legend["returned model"]] = ax.plot(
            tuning.lam, loss, "o", color=GREY, mec="black", zorder=4
        )
        losses = np.append(values, loss if np.isfinite(loss) else [])
        if len(losses) and losses.max() > 10 * losses.min() > 0:
            ax.set_yscale("log")
            log_ticks(ax.yaxis, losses)
    ax.margins(y=0.15)
    place: dict[str, Any] = {"ha": "center", "va": "top", "transform": ax.get_xaxis_transform()}
    for k in rows[:: len(rows) // 5 + 1]:
        ax.text(tuning.lambdas[k], 1, f"{tuning.size[k]:.0f}", color="0.35", **place)
    sizes = key(linestyle="")
    return legend | {"chosen λ": key(**_CHOSEN), "top: number of coefficients": sizes}
