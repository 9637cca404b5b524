"""The summary in plain text: what `asymlasso fit` prints, and the estimator's `describe`."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from asymlasso.results.analysis import Analysis
from asymlasso.results.result import Result
from asymlasso.results.text import plain_text
from asymlasso.results.wording import TUNING, counted, findings, named

_WIDTH = 100
_MOST_GROUPS, _MOST_TERMS = 30, 25


def describe(analysis: Analysis, level: float = 0.95) -> str:
    notes = (
        line for note in findings(analysis, level) for line in _wrap(note, first="- ", later="  ")
    )
    parts = [_heading(analysis), _groups(analysis), _performance(analysis), ["Notes", *notes]]
    shown = analysis.thinned()[0].results
    blocks = [*parts, *(_coefficients(analysis, result, level) for result in shown)]
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


def _wrap(text: str, first: str = "", later: str = "") -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=first, subsequent_indent=later)


def _number(value: float) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _p(value: float) -> str:
    return "" if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _aligned(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """A table without its empty columns. The first is set to the left."""
    cells = [[heading, *values] for heading, values in columns.items() if any(values)]
    padded = [
        [(cell.rjust if k else cell.ljust)(max(map(len, column))) for cell in column]
        for k, column in enumerate(cells)
    ]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def _heading(analysis: Analysis) -> Iterator[str]:
    sample, q, counts = analysis.sample, analysis.results[0].settings.q, analysis.counts
    kind = {1.0: "Quantile", 2.0: "Expectile"}.get(q, "Lq-quantile")
    taus = named((f"{tau:.4g}" for tau in analysis.taus), 20)
    yield from _wrap(
        f"{kind} regression (q = {q:g}) of {plain_text(analysis.response)}, tau = {taus}"
    )
    for what, count in (counts or {"rows": len(sample.y)}).items():
        yield f"{count:>9,} {plain_text(what, 200)}"
    yield f"{sample.X.shape[1]:>9,} columns in {counted(len(sample.labels), 'group')}"
    if 2 * counts.get("rows dropped for missing values", 0) > counts.get("rows read", 0):
        yield "Warning: most rows were dropped. Consider leaving out the emptiest columns."


def _groups(analysis: Analysis) -> Iterator[str]:
    labels, ranking, several = analysis.sample.labels, analysis.ranking, len(analysis.taus) > 1
    yield f"Selected groups ({len(ranking):,} of {len(labels):,})"
    shown, (thinned, cut) = ranking[:_MOST_GROUPS], analysis.thinned()
    columns = {"group": [plain_text(labels[group], 30) for group in shown]}
    for result in thinned.results:
        sizes, tests = result.importance[shown], result.inference.joint_p_values()[shown]
        if several:
            columns[f"tau = {result.tau:.4g}"] = [
                f"{size:.3g} ({_p(p)})".removesuffix(" ()") if kept else "-"
                for size, p, kept in zip(sizes, tests, result.selected[shown], strict=True)
            ]
        else:
            columns |= {"importance": list(map(_number, sizes)), "p_joint": list(map(_p, tests))}
    columns["p_equal"] = list(map(_p, analysis.p_equal[shown]))
    yield from _aligned(columns)
    if len(ranking) > len(shown):
        yield f"and {len(ranking) - len(shown):,} more"
    dropped = np.setdiff1d(range(len(labels)), ranking)
    yield from _wrap("Dropped: " + named((labels[g] for g in dropped), _MOST_GROUPS), later="    ")
    if len(shown):
        text = (
            "Importance is the standard deviation of what a group adds to the fitted values. "
            "p_joint tests that all of its coefficients are 0"
        )
        if several:
            text = f'Each cell is importance (p_joint), or "-" if not selected. {text}'
            text += ", and p_equal that they are the same at every tau"
        yield from _wrap(f"{text}.{cut.replace('τ', 'tau')}")


def _performance(analysis: Analysis) -> Iterator[str]:
    table = analysis.performance()
    lines = []
    for part, name in (("cv", "cross-validated"), ("test", "test"), ("train", "training")):
        for row in table[table[f"{part}_loss"].notna()].to_dict("records"):
            losses = _number(row[f"{part}_loss"]), _number(row[f"{part}_null_loss"])
            lines.append((name, f"{row['tau']:.4g}", *losses, f"{row[f'{part}_level']:.3f}"))
    headings = "rows", "tau", "loss", "without groups", "share below fit"
    yield "Loss, and the quantile level attained"
    yield from _aligned(dict(zip(headings, zip(*lines, strict=True), strict=True)))
    for level, coverage, width, rows in analysis.interval_coverage().to_numpy():
        yield (
            f"The {level:.0%} prediction intervals hold {coverage:.1%} of the {rows:,.0f} test "
            f"rows. Their mean width is {_number(width)}."
        )


def _coefficients(analysis: Analysis, result: Result, level: float) -> Iterator[str]:
    settings, fit, table = result.settings, result.fit, result.table(level)
    yield f"Coefficients at tau = {result.tau:.4g}, with {100 * level:g}% intervals"
    how = [f"lambda = {fit.lam:.4g}, {TUNING.get(str(settings.lam), 'as given')}"]
    if settings.fused:
        how.append(f"fusion = {fit.fusion:.3g}")
    if fit.refit:
        how.append("refitted without penalty")
    elif fit.lam == 0:
        how.append("no penalty")
    else:
        is_plain = result.tuning and not result.tuning.adaptive
        how.append(f"shrunken by the {'plain group LASSO' if is_plain else 'penalty'}")
    yield "; ".join([*how, f"gap {fit.gap:.1e}"])
    if runs := [f"{run[0]} to {run[-1]}" for run in result.blocks if len(run) > 1]:
        yield from _wrap(f"Tied: {named(runs, _MOST_GROUPS)}", later="    ")

    # The intercept has the index -1. If not all terms fit, those of important groups come first.
    groups, splines = np.append(analysis.sample.groups, -1), np.append(analysis.in_spline, False)
    selected = table.index[table["selected"]]
    plain = selected[~splines[selected]]
    importance = np.append(result.importance, np.inf)[groups[plain]]
    shown = table.loc[np.sort(plain[np.argsort(-importance, kind="stable")[:_MOST_TERMS]])]
    columns = {"term": [plain_text(term) for term in shown["term"]]}
    for name in ("estimate", "std_error", "lower", "upper", "rows"):
        columns[name] = list(map(_number, shown[name]))
    columns["lower"] = list(np.where(shown["withheld"] != "", "withheld", columns["lower"]))
    for name, values in analysis.resampled.items():
        by_group = np.append(values[analysis.taus.index(result.tau)], np.nan)
        columns[name] = list(map(_p, by_group[groups[shown.index]]))
    pairs = zip(shown["group"], shown["term"], strict=True)
    columns["group"] = ["" if str(g) in term else plain_text(g, 20) for g, term in pairs]
    yield from _aligned(columns)
    if rest := len(selected) - len(shown):
        curves = " Read a spline from its effect curve." if len(plain) < len(selected) else ""
        yield f"and {counted(rest, 'more term')} in the table of coefficients.{curves}"
