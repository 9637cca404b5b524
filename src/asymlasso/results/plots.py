"""Figures of one data set's fit. Each function draws on the axes or figure that it is given."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asymlasso.results.text import figure_text
from asymlasso.sample import Sample

if TYPE_CHECKING:
    from asymlasso.selection import Tuning

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GREY = "#999999"
MOST_NAMED, MOST_LINES, MOST_TERMS, MOST_PANELS = 12, 200, 50, 16


def _candidates(tuning: "Tuning", ax: Axes) -> np.ndarray:
    """Set up the lambda axis, and return the candidates with the chosen fusion, in order."""
    rows = np.flatnonzero((tuning.fusions == tuning.fusion) & (tuning.lambdas > 0))
    note = "dashed: chosen" if tuning.adaptive else "not used: the pilot predicted better"
    ax.set(xscale="log", xlabel=rf"$\lambda$ ({note})")
    if tuning.adaptive:
        ax.axvline(tuning.lam, color="black", linestyle="--", linewidth=1)
    ax.spines[["top", "right"]].set_visible(False)
    return rows[np.argsort(tuning.lambdas[rows])]


def plot_path(sample: Sample, tuning: "Tuning", ax: Axes) -> None:
    """Each group's contribution to the fit, which is free of its columns' units, against lambda."""
    rows = _candidates(tuning, ax)
    lambdas, coef = tuning.lambdas[rows], tuning.coef[rows]
    sizes = {}
    for group in np.unique(sample.groups[coef.any(axis=0)]):
        mine = sample.groups == group
        covariance = np.cov(sample.X[:, mine].T, ddof=0, aweights=sample.sample_weight)
        variance = np.sum(coef[:, mine] @ np.atleast_2d(covariance) * coef[:, mine], axis=1)
        sizes[sample.labels[group]] = np.sqrt(variance.clip(0))
    chosen = (np.abs(lambdas - tuning.lam) if tuning.adaptive else tuning.criterion[rows]).argmin()
    order = sorted(sizes, key=lambda label: -sizes[label][chosen])[:MOST_LINES]
    named = [label for label in order if sizes[label][chosen] > 0][:MOST_NAMED]
    named.sort(key=sample.labels.index)
    lines, names = [], [figure_text(label, 28) for label in named]
    for k, label in enumerate(named):
        style = "-" if k < len(COLOURS) else "-."
        lines += ax.plot(lambdas, sizes[label], style, color=COLOURS[k % len(COLOURS)], zorder=3)
    if rest := [sizes[label] for label in order if label not in named]:
        lines += ax.plot(lambdas, np.transpose(rest), color=GREY, linewidth=0.7)[:1]
        names.append("other groups")
    if lines:
        ax.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set_ylabel("standard deviation of the group's contribution")


def plot_tuning(tuning: "Tuning", ax: Axes, lam: str | float = "cv") -> None:
    """The criterion that the setting `lam` names against lambda, with the size of each model."""
    rows = _candidates(tuning, ax)
    rows = rows[np.isfinite(tuning.criterion[rows])]
    lambdas, values, error = (
        x[rows] for x in (tuning.lambdas, tuning.criterion, tuning.standard_error)
    )
    ax.fill_between(lambdas, values - error, values + error, color=COLOURS[0], alpha=0.2, lw=0)
    ax.plot(lambdas, values, "o-", color=COLOURS[0], markersize=3)
    if lam == "cv" and values.max() > 10 * values.min() > 0:
        ax.set_yscale("log")
    criterion = {"bic": "BIC", "ebic": "extended BIC"}.get(str(lam), "cross-validated loss")
    ax.set_ylabel(criterion + (" ± standard error" if np.any(error > 0) else ""))
    top, marked = ax.secondary_xaxis("top"), rows[:: len(rows) // 10 + 1]
    top.set_xticks(tuning.lambdas[marked], [f"{size:.0f}" for size in tuning.size[marked]])
    top.minorticks_off()
    top.set_xlabel("number of coefficients")


def strongest(table: pd.DataFrame, most: int, by: str = "term") -> pd.Index:
    """The terms or groups furthest from 0 in standard errors at any tau, in the table's order."""
    distance = (table["estimate"] / table["std_error"]).abs().fillna(0)
    largest = distance.groupby(table[by], sort=False).max()
    return largest.index[largest.index.isin(largest.nlargest(most).index)]


def plot_coefficients(sample: Sample, table: pd.DataFrame, ax: Axes, level: float = 0.95) -> None:
    """Selected coefficients with intervals. `table` is a summary that ends with the columns."""
    table = table.tail(sample.X.shape[1]).reset_index(drop=True)
    selected = table[table["selected"] & table["estimate"].ne(0)]
    shown = selected[selected["term"].isin(strongest(selected, MOST_TERMS))]
    if shown.empty:
        ax.text(0.5, 0.5, "No group is selected.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return
    # Columns in very different units cannot share an axis; tied ones must look equal.
    X = sample.X[:, shown.index]
    spread = np.where(np.isin(X, (0, 1)).all(axis=0), 1, X.std(axis=0))
    rescale = spread.max() > 10 * spread.min() and "block" not in table
    estimate, lower, upper = shown[["estimate", "lower", "upper"]].to_numpy().T * (
        spread if rescale else 1
    )
    rows = np.arange(len(shown))
    colours = [COLOURS[run % 2] for run in pd.factorize(shown["group"])[0]]
    if shown["group"].is_unique:
        colours = [COLOURS[0]] * len(shown)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(rows, lower, upper, colors=colours)
    ax.scatter(estimate, rows, color=colours, s=18, zorder=3)
    ax.set_yticks(rows, [figure_text(term) for term in shown["term"]])
    ax.set_ylim(len(shown) - 0.5, -0.5)
    label = f"coefficient and {100 * level:g}% interval"
    if rescale:
        label += "\nper standard deviation, except for columns of 0 and 1"
    if len(shown) < len(selected):
        label += f"\nthe {len(shown)} clearest of {len(selected):,} selected terms"
    ax.set_xlabel(label)
    ax.spines[["top", "right"]].set_visible(False)


def coefficients_height(table: pd.DataFrame) -> float:
    """The inches that `plot_coefficients` needs to keep its labels apart."""
    return 1.6 + 0.2 * min(table["selected"].sum(), MOST_TERMS)


def plot_taus(table: pd.DataFrame, figure: Figure, level: float = 0.95) -> None:
    """A panel for each term selected at some tau. `table` is a summary of several tau."""
    selected = table[table["selected"]]
    terms = strongest(selected, MOST_PANELS)
    across = max(1, min(4, len(terms)))
    down = max(1, -(-len(terms) // across))
    figure.set_size_inches(max(6, 2.6 * across), 1 + 2 * down)
    for k, term in enumerate(terms):
        ax = figure.add_subplot(down, across, k + 1)
        rows = table[table["term"] == term].sort_values("tau")
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.vlines(rows["tau"], rows["lower"], rows["upper"], color=COLOURS[0])
        ax.plot(rows["tau"], rows["estimate"], color=COLOURS[0], linewidth=1)
        faces = np.where(rows["selected"], COLOURS[0], "white")
        ax.scatter(rows["tau"], rows["estimate"], 22, faces, edgecolors=COLOURS[0], zorder=3)
        ax.set_title(figure_text(term, 28), fontsize="medium")
        ax.spines[["top", "right"]].set_visible(False)
    note = r"$\tau$ (open points: not selected)"
    if len(terms) < (count := selected["term"].nunique()):
        note += f"; the {len(terms)} clearest of {count:,} terms"
    figure.supxlabel(note if len(terms) else "No group is selected.", fontsize="medium")
    figure.supylabel(f"coefficient and {100 * level:g}% interval", fontsize="medium")
