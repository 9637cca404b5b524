"""The paragraphs that answer a study's question. The first goes into the report's findings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from asymlasso.report.estimates import mean
from asymlasso.report.exhibits import axes
from asymlasso.report.measures import defined, split, summarise, values
from asymlasso.report.scores import Scores
from asymlasso.report.words import is_papers, joined, label, phrase, show, varying, where


def _whose(rows: pd.DataFrame, keys: Sequence[str]) -> str:
    """The words that follow a number: " for “Default”", " at q = 2", both or neither."""
    first = rows.iloc[0]
    method = f" for “{first['method']}”" if "method" in keys else ""
    setting = where(first, [key for key in keys if key != "method"])
    return method + (f" at {setting}" if setting else "")


def _shares(fits: pd.DataFrame, by: Sequence[str], measure: str = "exact") -> str:
    """The measure's mean for each value of `by`, as in "96% for “Default” and 72% for “Other”"."""
    by = varying(fits, by)
    return joined(f"{own[measure].mean():.0%}{_whose(own, by)}" for own in split(fits, by))


def _median(fits: pd.DataFrame, keys: Sequence[str], measure: str) -> float:
    """The median of a measure over the settings in which it is defined."""
    rows = defined(summarise(fits, keys, [measure]), measure)
    return pd.Series(values(rows[measure])).median()


def _accuracy(
    scores: Scores, fits: pd.DataFrame, measure: str = "oracle_ratio", other: str = "the oracle"
) -> str:
    by = varying(fits, scores.variant)
    ratios = {_whose(own, by): _median(own, scores.keys, measure) for own in split(fits, by)}
    said = [f"{ratio:.2f}{whose}" for whose, ratio in ratios.items() if np.isfinite(ratio)]
    if not said:
        return ""
    return f"Relative to {other}, the mean squared error is {joined(said)} (median over settings)."


def _sweep(own: pd.DataFrame, key: str) -> str:
    """Whether a swept setting matters for one method's recovery, and its best value."""
    shares, name = own.pivot_table("exact", "replication", key), own["method"].iloc[0]
    best, worst, count = shares.mean().idxmax(), shares.mean().idxmin(), shares.shape[1]
    gain, pairs = mean(shares[best] - shares[worst]), max(count * (count - 1) / 2, 1)
    if not gain.value > gain.se * stdtrit(len(shares) - 1, 1 - 0.025 / pairs):  # Bonferroni
        return f"For “{name}”, {label(key)} makes no clear difference to exact recovery."
    return (
        f"“{name}” selects best at {phrase(key, best)}, with {shares[best].mean():.0%} exact "
        f"recovery against {shares[worst].mean():.0%} at {phrase(key, worst)}."
    )


def selection(scores: Scores) -> Iterator[str]:
    fits = scores.selecting
    swept = [key for key in axes(scores) if key in scores.about["sweep"]]
    for key in swept:
        yield " ".join(_sweep(own, key) for own in split(fits.dropna(subset=key), ["method"]))
    if swept:
        return  # the shares would list every value of the sweep
    text = (
        "Over all settings, the share of fits that select exactly the true groups is "
        f"{_shares(fits, scores.variant)}."
    )
    theirs = fits[fits["name"].isin([m["name"] for m in scores.about["methods"] if is_papers(m)])]
    if theirs["name"].nunique() > 1:
        rows = summarise(theirs, scores.keys, ["exact"])
        best = np.mean([values(own["exact"]).max() for own in split(rows, scores.cell)])
        text += f" At its best tuning in each setting, the papers' estimator reaches {best:.0%}."
    yield text
    yield _accuracy(scores, fits)


def _against_quantile(fits: pd.DataFrame) -> str:
    """The tau at which fits of one q are significantly more or less accurate than at q = 1."""
    sides: dict[str, list[str]] = {"more accurate": [], "less accurate": []}
    for own in split(fits, ["asked_tau"]):
        # Settings may share their random numbers, so a replication is one observation.
        logs = np.log(own[["squared_error", "quantile_error"]].where(lambda errors: errors > 0))
        gains = logs["quantile_error"] - logs["squared_error"]
        gain = mean(gains.groupby(own["replication"]).mean())
        if gain.lower > 0 or gain.upper < 0:
            side = "more accurate" if gain.value > 0 else "less accurate"
            sides[side].append(show(own["asked_tau"].iloc[0]))
    every = fits["asked_tau"].nunique()
    said = [
        side if len(taus) == every else f"{side} at τ = {joined(taus)}"
        for side, taus in sides.items()
        if taus
    ]
    return " but ".join(said) or "not clearly different"


def comparison(scores: Scores) -> Iterator[str]:
    """For the study's first method, a paragraph for each loss, from the largest q down."""
    fits = scores.selecting
    first = next(split(fits.dropna(subset="quantile_error"), scores.variant), fits[:0])
    for own in reversed(list(split(first, ["q"]))):
        laws = defaultdict(list)
        for law in split(own, ["errors"]):
            name = law["errors"].iloc[0]
            laws[_against_quantile(law)].append("the generator's" if pd.isna(name) else name)
        q, method = own["q"].iloc[0], where(own.iloc[0], scores.variant)
        loss = "Expectile loss" if q == 2 else f"Lq loss with q = {q:g}"
        said = (f"Under {joined(names)} errors it is {how}." for how, names in laws.items())
        yield f"{loss} against quantile loss, for “{method}”. {' '.join(said)}"
    yield f"Over all settings and methods, exact recovery is {_shares(fits, ['q'])}."


def location_scale(scores: Scores) -> Iterator[str]:
    said = []
    for own in split(scores.selecting, ["true_size"]):
        taus = joined(map(show, own["asked_tau"].unique().sort_values()))
        shares = _shares(own, [*scores.variant, "q"])
        count = own["true_size"].iloc[0]
        said.append(
            f"At τ = {taus}, {count} groups have an effect, and exact recovery is {shares}."
        )
    yield " ".join(said)
    yield _accuracy(scores, scores.selecting)


def theory(scores: Scores) -> Iterator[str]:
    fits, n = scores.selecting, scores.fits["n"].max()
    last = fits[fits["n"] == n]
    said = [f"At n = {n:,}, exact recovery is {_shares(last, scores.variant)}."]
    across_n = [key for key in scores.keys if key != "n"]
    if np.isfinite(slope := _median(fits, across_n, "slope")):
        predicted = _median(fits, across_n, "predicted_slope")
        said.append(
            f"In the median setting, the slope of log error on log n is {show(slope, '.2f')}, "
            f"where the theory's rate gives at most {show(predicted, '.2f')}."
        )
    is_tied = last["fused"] & (last["true_blocks"] < last["true_size"])
    if np.isfinite(ratio := _median(last[~is_tied], scores.keys, "untied_variance")):
        said.append(f"The estimates' variance is {ratio:.2f} times that of the limit law.")
    if np.isfinite(ratio := _median(last[is_tied], scores.keys, "untied_variance")):
        said.append(f"Where groups are truly tied, it is {ratio:.2f} times that without fusion.")
    yield " ".join(said)
    yield _accuracy(scores, last)
    unmet = [
        f"No theorem covers {joined(f'“{name}”' for name in own['method'].unique())} where {why}."
        for why, own in fits[fits["unmet"] != ""].groupby("unmet")
    ]
    yield " ".join(unmet) or "All fits meet the theorems' conditions."


def fusion(scores: Scores) -> Iterator[str]:
    fused = scores.fits.dropna(subset="blocks_exact")
    if len(fused):
        shares = _shares(fused, [*scores.variant, "n"], "blocks_exact")
        gain = _accuracy(scores, fused, "unfused_ratio", "the fit without fusion")
        yield f"With fusion, exact recovery of the groups and their ties is {shares}. {gain}"
    yield from selection(scores)
