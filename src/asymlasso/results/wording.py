"""The summary that `fit` prints."""

import textwrap

import numpy as np
import pandas as pd

from asymlasso.loss import mean_loss
from asymlasso.results.analysis import Analysis
from asymlasso.results.result import INTERCEPT, Result
from asymlasso.results.text import plain_text
from asymlasso.selection import attained_level, fit_blocks

_MOST_ROWS = 60
_CHOSEN_BY = {
    "cv": "chosen by cross-validation",
    "bic": "chosen by BIC",
    "ebic": "chosen by extended BIC",
    "rate": "from the theory's rate",
}


def findings(analysis: Analysis) -> list[str]:
    """What a reader must know to read the tables rightly, as whole sentences."""
    found = ["The intervals assume independent rows and a correct selection."]
    coding = analysis.coding
    if coding and any(len(reduced) > 1 and any(reduced) for reduced in coding.reduced):
        found.append("Interactions are centred: main effects hold at the other variables' means.")
    return found


def describe(data: Analysis, table: pd.DataFrame, level: float) -> str:
    results = data.results
    counts = (f"{count:>9,} {plain_text(what, 200)}" for what, count in data.counts.items())
    lines = [f"Response: {plain_text(data.response)}", *counts]
    lines.append(f"{data.sample.X.shape[1]:>9,} columns in {len(data.sample.labels):,} groups")
    lost = data.counts.get("rows dropped for missing values", 0)
    if 2 * lost > data.counts["rows read"]:
        lines.append("Warning: most rows were dropped. Consider --ignore for the emptiest columns.")
    for result in results:
        lines += ["", *_describe_fit(data, result), ""]
        lines += _coefficients(table[table["selected"] & table["tau"].eq(result.settings.tau)])
    selected = {group for result in results for group in result.selected_groups}
    if data.coding and (references := data.coding.references(selected)):
        lines += ["", *_names("Reference levels", references)]
    notes = " ".join(findings(data))
    return "\n".join([*lines, "", *textwrap.wrap(notes, 100), ""])


def _names(title: str, names: list[str]) -> list[str]:
    shown = ", ".join(plain_text(name, 60) for name in names[:_MOST_ROWS]) or "none"
    more = f" and {len(names) - _MOST_ROWS:,} more" if names[_MOST_ROWS:] else ""
    return textwrap.wrap(f"{title}: {shown}{more}", 100, subsequent_indent="    ")


def _number(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _describe_fit(data: Analysis, result: Result) -> list[str]:
    settings, fit, sample = result.settings, result.fit, result.sample
    tau, q = settings.tau, settings.q
    kind = {1.0: "Quantile", 2.0: "Expectile"}.get(q, "Lq-quantile")
    how = [f"lambda = {fit.lam:.4g}, {_CHOSEN_BY.get(str(settings.lam), 'as given')}"]
    if settings.fused:
        how.append(f"fusion = {fit.fusion:.3g}")
    how += ["refitted without penalty" if fit.refit else "penalised estimates"]
    lines = [f"{kind} at tau = {tau:.4g}, q = {q:g}", "; ".join([*how, f"gap {fit.gap:.1e}"])]
    if settings.penalty != "lasso" and result.tuning and not result.tuning.adaptive:
        lines.append("The plain group LASSO predicted clearly better, and is used.")

    chosen = [str(group) for group in result.selected_groups]
    lines += _names(f"Selected ({len(chosen):,} of {len(sample.labels):,})", chosen)
    dropped = [str(g) for g, block in zip(sample.labels, fit.blocks, strict=True) if block < 0]
    lines += _names("Dropped", dropped)
    if settings.fused:
        runs = (block for block in result.blocks if len(block) > 1)
        lines += _names("Tied", [f"{run[0]} to {run[-1]}" for run in runs])

    empty = fit_blocks(sample, np.full(len(sample.labels), -1), settings)
    for name, rows in (("Training", sample), ("Test", data.test)):
        if rows is not None:
            fitted, weights = rows.X @ fit.coef + fit.intercept, rows.sample_weight
            loss = mean_loss(rows.y - fitted, tau, q, weights)
            base = mean_loss(rows.y - empty.intercept, tau, q, weights)
            lines.append(
                f"{name} loss {loss:.4g}, against {base:.4g} with no groups; attained quantile "
                f"level {attained_level(rows.y, fitted, weights):.3f}"
            )
    return lines


def _coefficients(table: pd.DataFrame) -> list[str]:
    shown = table.head(_MOST_ROWS)
    text = shown.drop(columns=["group", "term", "selected", "block", "tau"], errors="ignore")
    text = text.map(_number)
    if not all(group in term for group, term in zip(shown["group"], shown["term"], strict=True)):
        groups = shown["group"].replace(INTERCEPT, "")
        text["group"] = groups.mask(groups.duplicated(), "").map(plain_text)
    text.index = pd.Index(shown["term"].map(plain_text).tolist())
    lines = [line.rstrip() for line in text.to_string(col_space=10).splitlines()]
    if len(table) > _MOST_ROWS:
        lines.append(f"and {len(table) - _MOST_ROWS:,} more terms in coefficients.csv")
    return lines if len(table) else []
