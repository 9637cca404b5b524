"""Averages over independent replications, each with its standard error and 95% interval."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

Z = float(special.ndtri(0.975))  # the normal quantile of a 95% interval


@dataclass(frozen=True)
class Estimate:
    """NaN stands for what cannot be estimated, such as the standard error of one replication."""

    value: float = math.nan
    se: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    decimals: int | None = None  # None: as many as the standard error supports

    @classmethod
    def normal(cls, value: float, se: float) -> "Estimate":
        return cls(value, se, value - Z * se, value + Z * se)

    def __str__(self) -> str:
        """The value, and the standard error in brackets, rounded to the same place."""
        if not math.isfinite(self.value):
            return "–"
        known = math.isfinite(self.se)
        size = float(f"{max(abs(self.value), self.se if known else 0):.3g}")
        if self.decimals is not None:
            forms = (f".{self.decimals}f",) * 2
        elif size and not 1e-4 <= size < 1e5:
            forms = ".2e", ".1e"
        else:
            # Three digits of the value, unless the second of the standard error comes sooner.
            places = 2 - math.floor(math.log10(size or 1))
            if known and self.se:
                places = min(places, 1 - math.floor(math.log10(self.se)))
            forms = (f".{max(places, 0)}f",) * 2
        se = f" ({self.se:{forms[1]}})" if known else ""
        return f"{self.value:z{forms[0]}}{se}".replace("-", "−")


def mean(values: ArrayLike, decimals: int | None = None) -> Estimate:
    """The mean of the values that are not NaN, with Student's interval."""
    x = np.asarray(values, float)
    x = x[~np.isnan(x)]
    if len(x) < 2:
        return Estimate(x[0] if len(x) else math.nan, decimals=decimals)
    value, se = x.mean(), x.std(ddof=1) / math.sqrt(len(x))
    margin = special.stdtrit(len(x) - 1, 0.975) * se
    return Estimate(value, se, value - margin, value + margin, decimals)


def mean_share(shares: ArrayLike) -> Estimate:
    """The mean of a share that each replication has. Its interval stays between 0 and 1."""
    estimate = mean(shares, decimals=2 if np.size(shares) < 200 else 3)
    lower, upper = np.clip([estimate.lower, estimate.upper], 0, 1)
    return replace(estimate, lower=lower, upper=upper)


def share(events: ArrayLike) -> Estimate:
    """The share of true events, with Wilson's interval, which has a width even if all agree."""
    if np.isnan(np.asarray(events, float)).all():
        return Estimate()
    wilson = stats.binomtest(int(np.sum(events)), np.size(events)).proportion_ci(method="wilson")
    return replace(mean_share(events), lower=wilson.low, upper=wilson.high)


def median(values: ArrayLike) -> Estimate:
    """The interval is from order statistics, and the standard error is its width over 2 Z."""
    x = np.asarray(values, float)
    if len(x) < 2:
        return Estimate(*x)
    reach = min(Z / 2 / math.sqrt(len(x)), 0.5)
    lower, value, upper = np.quantile(x, [0.5 - reach, 0.5, 0.5 + reach])
    return Estimate(value, (upper - lower) / (2 * Z), lower, upper)


def _exp(log: Estimate) -> Estimate:
    with np.errstate(over="ignore"):
        value, lower, upper = np.exp([log.value, log.lower, log.upper])
    return Estimate(value, value * log.se, lower, upper)


def ratio(above: ArrayLike, below: ArrayLike = 1.0, power: float = 1.0) -> Estimate:
    """(mean of `above` / mean of `below`) ** power, for pairs of values that are not negative.

    The delta method works on the logarithm, so the interval stays above 0.
    """
    a, b = np.broadcast_arrays(np.asarray(above, float), np.asarray(below, float))
    if not b.mean() > 0:
        return Estimate()
    if a.mean() == 0:
        return mean(a)
    return _exp(mean(power * (np.log(a.mean() / b.mean()) + a / a.mean() - b / b.mean())))


def typical_ratio(above: ArrayLike, below: ArrayLike) -> Estimate:
    """The geometric mean of the paired ratios, which exists even where the means do not."""
    a, b = np.asarray(above, float), np.asarray(below, float)
    positive = (a > 0) & (b > 0)  # a fit of an all-zero truth can be exact
    return _exp(mean(np.log(a[positive] / b[positive])))


def log_slope(x: ArrayLike, estimates: list[Estimate]) -> Estimate:
    """The least squares slope of log(estimate) on log(x), for independent estimates."""
    if len(estimates) < 2 or not all(each.value > 0 for each in estimates):
        return Estimate()
    values, errors = np.array([(each.value, each.se) for each in estimates]).T
    centred = np.log(x) - np.log(x).mean()
    weights = centred / (centred @ centred)
    slope = Estimate.normal(weights @ np.log(values), math.hypot(*(weights * errors / values)))
    return replace(slope, decimals=3)
