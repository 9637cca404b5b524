"""The sentences that answer a study's question. The first paragraph goes into the findings."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from asymlasso.report.estimates import mean
from asymlasso.report.exhibits import axes
from asymlasso.report.measures import defined, split, summarise, values
from asymlasso.report.scores import Scores
from asymlasso.report.words import is_papers, label, listing, phrase, show, varying, where

_OVER = {"oracle_ratio": "the oracle's", "unfused_ratio": "that without fusion"}


def _who(scores: Scores, fits: pd.DataFrame, own: pd.DataFrame) -> str:
    """What tells the variant `own` from the others among `fits`."""
    keys = varying(fits, scores.variant)
    said = where(own.iloc[0], keys)
    return f" for “{said}”" if "method" in keys else said and f" at {said}"


def _ranking(scores: Scores, fits: pd.DataFrame, measure: str = "exact") -> str:
    """Each method's share over all its fits, the best first."""
    parts = sorted(split(fits, scores.variant), key=lambda own: -own[measure].mean())
    return listing(f"{own[measure].mean():.0%}{_who(scores, fits, own)}" for own in parts)


def _accuracy(scores: Scores, fits: pd.DataFrame, measure: str = "oracle_ratio") -> str:
    parts = split(defined(summarise(fits, scores.keys, [measure]), measure), scores.variant)
    said = [f"{np.median(values(own[measure])):.2f}{_who(scores, fits, own)}" for own in parts]
    opening = f"In the median setting, the squared error over {_OVER[measure]} is"
    return f"{opening} {listing(said)}." if said else ""


def _sweep(own: pd.DataFrame, key: str) -> str:
    """Whether a swept setting matters for one method's recovery, and its best value."""
    shares, name = own.pivot_table("exact", "replication", key), own["method"].iloc[0]
    best, worst, count = shares.mean().idxmax(), shares.mean().idxmin(), shares.shape[1]
    gain, pairs = mean(shares[best] - shares[worst]), max(count * (count - 1) / 2, 1)
    if not gain.value > gain.se * stdtrit(len(shares) - 1, 1 - 0.025 / pairs):  # Bonferroni
        return f"For “{name}”, {label(key)} makes no clear difference to exact recovery."
    return (
        f"“{name}” selects best at {phrase(key, best)}, with {shares[best].mean():.0%} exact "
        f"recovery against {shares[worst].mean():.0%} at {show(worst)}."
    )


def selection(scores: Scores) -> Iterator[str]:
    fits = scores.selecting
    swept = [key for key in axes(scores) if key in scores.about["sweep"]]
    for key in swept:
        yield " ".join(_sweep(own, key) for own in split(fits.dropna(subset=key), ["method"]))
    if swept:
        return  # a ranking would list every value of the sweep
    text = f"Over all settings, exact recovery of the true groups is {_ranking(scores, fits)}."
    theirs = fits[fits["name"].isin([m["name"] for m in scores.about["methods"] if is_papers(m)])]
    if theirs["name"].nunique() > 1:
        rows = summarise(theirs, scores.keys, ["exact"])
        best = np.mean([values(own["exact"]).max() for own in split(rows, scores.cell)])
        text += f" At its best tuning in each setting, the papers' estimator reaches {best:.0%}."
    yield from (text, _accuracy(scores, fits))


def _against_quantile(fits: pd.DataFrame) -> str:
    """For one method, q and error law: the tau at which it is clearly more and less accurate."""
    sides: dict[str, list[str]] = {"more": [], "less": []}
    for own in split(fits, ["asked_tau"]):
        # Settings may share their random numbers, so a replication is one observation.
        logs = np.log(own[["squared_error", "quantile_error"]].where(lambda errors: errors > 0))
        gains = logs["quantile_error"] - logs["squared_error"]
        gain = mean(gains.groupby(own["replication"]).mean())
        if gain.lower > 0 or gain.upper < 0:
            sides["more" if gain.value > 0 else "less"].append(show(own["asked_tau"].iloc[0]))
    said = [
        f"{side} accurate" + f" at τ = {listing(taus)}" * (len(taus) < fits["asked_tau"].nunique())
        for side, taus in sides.items()
        if taus
    ]
    return " but ".join(said) or "not clearly different"


def comparison(scores: Scores) -> Iterator[str]:
    fits = scores.selecting
    for own in list(split(fits.dropna(subset="quantile_error"), scores.variant))[:1]:
        q, method = own["q"].max(), where(own.iloc[0], scores.variant)
        laws: dict[str, list[object]] = defaultdict(list)
        for law in split(own[own["q"] == q], ["errors"]):
            laws[_against_quantile(law)] += law["errors"].dropna().tolist()[:1] or ["its own"]
        said = "; ".join(
            f"under {listing(names)} errors it is {how}" for how, names in laws.items()
        )
        loss = "expectile loss" if q == 2 else f"loss with q = {q:g}"
        yield f"The {loss} against the quantile loss, both fitted by “{method}”: {said}."
    by_q = (f"{own['exact'].mean():.0%} at q = {own['q'].iloc[0]:g}" for own in split(fits, ["q"]))
    yield f"Over all settings and methods, exact recovery is {listing(by_q)}."


def location_scale(scores: Scores) -> Iterator[str]:
    said = (
        f"At τ = {listing(map(show, own['asked_tau'].unique().sort_values()))}, "
        f"{own['true_size'].iloc[0]} groups are true, with exact recovery {_ranking(scores, own)}."
        for own in split(scores.selecting, ["true_size"])
    )
    yield from (" ".join(said), _accuracy(scores, scores.selecting))


def theory(scores: Scores) -> Iterator[str]:
    fits, n = scores.selecting, scores.fits["n"].max()
    last = fits[fits["n"] == n]
    yield f"At n = {n:,}, exact recovery of the true groups is {_ranking(scores, last)}."
    said = " ".join(
        f"No theorem covers {listing(f'“{name}”' for name in own['method'].unique())} where {why}."
        for why, own in fits[fits["unmet"] != ""].groupby("unmet")
    )
    yield from (_accuracy(scores, last), said or "All fits meet the theorems' conditions.")


def fusion(scores: Scores) -> Iterator[str]:
    fused = scores.fits.dropna(subset="blocks_exact")
    if len(fused):
        said = (
            f"{_ranking(scores, own, 'blocks_exact')} at n = {own['n'].iloc[0]:,}"
            for own in split(fused, ["n"])
        )
        gain = _accuracy(scores, fused, "unfused_ratio")
        yield f"With fusion, exact recovery of the groups and ties is {listing(said)}. {gain}"
    yield from selection(scores)
