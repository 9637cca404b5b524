"""Which fits can test a theorem, and the verdict that their Monte Carlo intervals give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from asymlasso.report.estimates import Estimate
from asymlasso.report.words import About, is_papers, show

ENOUGH = 200  # replications; with fewer there is no verdict
HELD, UNDECIDED, NOT_REACHED, CONTRADICTED = "held", "undecided", "not reached", "contradicted"
# A limit is contradicted if the study's growth of n closes clearly less than this share of the gap.
_STALLED = 0.1


def exponent_range(gamma: float, growth: float, fused: bool) -> tuple[float, float]:
    """The open range of a in lambda = C n^-a, for p = O(n^growth). docs/report.md derives it."""
    upper = (1 - growth) * (1 + gamma) / 2
    return (1 + growth) / 2, min(upper, 1) if fused else upper


def _unmet(method: About, fit: pd.Series) -> str:
    own = dict(fit) | method["settings"]  # a swept setting is a column of the fits
    if not is_papers(method) or own["lam"] != "rate" or fit["fused"] != (fit["q"] == 1):
        return "the fit is not a paper's estimator at the theory's rate"
    if pd.isna(fit["limit_error"]) or not fit["moments_hold"] or fit["pilot_replaced"]:
        return "the design or its errors break an assumption"
    a = 1 / 2 + own["gamma"] / 4 if pd.isna(own["rate_exponent"]) else own["rate_exponent"]
    lower, upper = exponent_range(own["gamma"], fit["growth"], fit["fused"])
    return "" if lower < a < upper else f"a = {a:g} breaks {lower:g} < a < {upper:g}"


def unmet_conditions(fits: pd.DataFrame, about: About) -> pd.Series:
    """For each fit, the first condition of the theorems that it breaks, or ""."""
    methods = {method["name"]: method for method in about["methods"]}
    keys = ["design", "errors", "n", "q", "method", *about["options"], *about["sweep"]]
    unmet = pd.Series("", fits.index)
    for _, alike in fits.groupby(keys, dropna=False):
        first = alike.iloc[0]
        unmet[alike.index] = _unmet(methods[first["method"]], first)
    return unmet


@dataclass(frozen=True)
class Range:
    """The values of a measure that bear a claim out."""

    lowest: float = -math.inf
    highest: float = math.inf

    def __str__(self) -> str:
        lowest, highest = show(float(self.lowest)), show(float(self.highest))
        if math.isinf(self.highest):
            return f"at least {lowest}"
        return f"at most {highest}" if math.isinf(self.lowest) else f"from {lowest} to {highest}"

    def judge(self, last: Estimate, first: Estimate, limit: bool) -> tuple[str, str]:
        """The verdict on one cell, and its trend, from estimates at the largest and smallest n."""
        if self.lowest <= last.lower and last.upper <= self.highest:
            return HELD, ""
        below = last.upper < self.lowest
        if not (below or last.lower > self.highest):
            return UNDECIDED, ""
        if not limit:
            return CONTRADICTED, ""
        gap = self.lowest - last.value if below else last.value - self.highest
        # From the intervals' widths, since a share of 0 or 1 has a standard error of 0.
        margin = math.hypot(last.upper - last.lower, first.upper - first.lower) / 2
        progress = (last.value - first.value) * (1 if below else -1)
        if progress > margin:
            return NOT_REACHED, "approaching"
        if progress + margin < _STALLED * gap:
            return CONTRADICTED, ""
        return NOT_REACHED, "no clear trend"


def overall(verdicts: Sequence[str], limit: bool, some_constant: bool) -> str:
    """A claim's verdict from its cells'. `some_constant`: all held at one constant of lambda."""
    found = set(verdicts) - {""}
    if not found:
        return "no verdict" if verdicts else "not tested"
    if CONTRADICTED in found:
        return "held in part" if HELD in found and not limit else CONTRADICTED
    if some_constant or found == {HELD}:
        return HELD
    if NOT_REACHED in found:
        return NOT_REACHED
    return "held where decided" if HELD in found else UNDECIDED
