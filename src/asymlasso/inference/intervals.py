"""Confidence intervals for contrasts, and the rules for when the data cannot support one."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from asymlasso.inference.dependence import Dependence
from asymlasso.inference.sandwich import Sandwich
from asymlasso.inference.scores import score_bounds

FEWEST_UNITS = 2.5  # clusters or stretches: a variance from under 3 of them is no estimate
FEWEST_ROWS = 4.5  # the range of 4 rows holds their median only 7 times in 8
# With this many effective rows beyond the fit, Wald's interval is as good as the inverted test's.
PLENTY = 150
_FAR_TAIL = 10  # with n * min(tau, 1 - tau) below this, a few large errors decide a fit with q > 1
# Rows with under this share of the typical influence are passed over, if together they have under
# this share of the variance: they would cross the fit only absurdly far away.
_SLIGHT = 0.1
_SPARE = 0.2  # of a typical row's influence: how far a score must be able to pass its limit
_ROUNDING = 1e-7  # in Wald margins
_CHUNK = 4_000_000  # entries of the influence matrix that are held at a time


class Support(NamedTuple):
    """What the data hold for each contrast."""

    critical: np.ndarray  # contrasts x 2: the score's limits below and above, in standard errors
    rows: np.ndarray  # the effective number of rows that it rests on
    withheld: np.ndarray  # why there can be no interval, or ""


def tail_share(sandwich: Sandwich) -> float:
    """The share of rows that count as lying on the thinner side of the fit."""
    r, nominal = sandwich.residuals, min(sandwich.settings.tau, 1 - sandwich.settings.tau)
    if sandwich.settings.q == 1 or nominal * len(r) < _FAR_TAIL:
        return nominal
    return float(max(min(np.mean(r >= 0), np.mean(r <= 0)), nominal))


def rows_beyond(sandwich: Sandwich) -> int:
    """How many rows lie above the fit, or below it for tau under 0.5."""
    r = sandwich.residuals
    return int(np.count_nonzero(r > 0 if sandwich.settings.tau >= 0.5 else r < 0))


def _rests_on(number: float, noun: str) -> str:
    count = max(round(number), 1)
    return f"it rests on only {count} {noun.format('s' * (count > 1))}"


def too_few(sandwich: Sandwich, rows: float) -> str:
    """The reason for a contrast with this effective number of rows that no test can bound."""
    tail = f", too few for this tau (rows beyond the fit, in all: {rows_beyond(sandwich)})"
    return _rests_on(rows, "row{}") + tail * bool(rows >= FEWEST_ROWS)


def _can_reject(
    up: np.ndarray, down: np.ndarray, power: np.ndarray, tau: float, critical: float
) -> np.ndarray:
    """Whether a sign test can reject on both sides, given the sums of the rows' positive, negative
    and squared influences, in units of a typical one. It cannot if, even with every row on one side
    of the fit, the score stays within its critical value."""
    room = np.minimum(tau * up + (1 - tau) * down, (1 - tau) * up + tau * down)
    return np.asarray(room > critical * np.sqrt(tau * (1 - tau) * power) + _SPARE)


def _sums(z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those that `_can_reject` takes, for each column of influences."""
    z = z / np.sqrt(np.sum((z**2) ** 2, axis=0) / np.sum(z**2, axis=0))
    power, slight = np.sum(z**2, axis=0), np.abs(z) < _SLIGHT
    z[slight & (np.sum(z**2, axis=0, where=slight) < _SLIGHT * power)] = 0.0
    return z.clip(min=0).sum(axis=0), -z.clip(max=0).sum(axis=0), power


def _skewness(values: np.ndarray) -> np.ndarray:
    """Of the sum of each column, for terms of mean 0."""
    return np.asarray(np.sum(values**2 * values, axis=0) / np.sum(values**2, axis=0) ** 1.5)


def _critical_values(sandwich: Sandwich, z: np.ndarray, level: float) -> np.ndarray:
    """Student's t, with Satterthwaite's degrees of freedom where the variance is estimated.

    Skewed errors make a t statistic too often large on one side. For q > 1 that side's limit gets
    the first term of the Cornish-Fisher expansion (Johnson, 1978).
    """
    degrees = np.full(z.shape[1], sandwich.degrees)
    if not sandwich.known_variance:
        degrees = np.minimum(degrees, np.maximum(sandwich.dependence.effective_units(z) - 1, 2))
    t, skew = stdtrit(degrees, (1 + level) / 2), np.zeros(z.shape[1])
    if sandwich.settings.q > 1:
        skew = _skewness(z) * _skewness(sandwich.psi) * np.sqrt(len(z))
    return np.column_stack([t + (side * skew).clip(0, 1) * (2 * t**2 + 1) / 6 for side in (-1, 1)])


def _support(sandwich: Sandwich, contrasts: np.ndarray, level: float) -> Support:
    z = sandwich.plain_influence(contrasts @ sandwich.design.to_terms)
    z /= np.abs(z).max(axis=0)
    withheld = np.full(len(contrasts), "", object)
    if sandwich.dependence.unit is not None:
        units = sandwich.dependence.effective_units(z)
        few = units < FEWEST_UNITS
        withheld[few] = [_rests_on(count, sandwich.dependence.noun) for count in units[few]]
    # The test must have room in the contrast as a whole, and in the rows of a level by themselves.
    test = tail_share(sandwich), stdtrit(sandwich.degrees, (1 + level) / 2)
    rows, own = Dependence().effective_units(z), sandwich.design.fewest_rows(contrasts)
    for counts, sums in ((rows, _sums(z)), (own, (own, 0 * own, own))):
        few = ~_can_reject(*sums, *test)
        withheld[few] = [too_few(sandwich, count) for count in counts[few]]
    return Support(_critical_values(sandwich, z, level), rows, withheld)


def support(sandwich: Sandwich, contrasts: np.ndarray, level: float) -> Support:
    """For contrasts of the terms that the model does not hold at 0."""
    chunks = min(len(contrasts), len(contrasts) * len(sandwich.residuals) // _CHUNK + 1)
    parts = [_support(sandwich, part, level) for part in np.array_split(contrasts, chunks)]
    return Support(*map(np.concatenate, zip(*parts, strict=True)))


def margins(sandwich: Sandwich, contrast: np.ndarray, wald: np.ndarray, rows: float) -> np.ndarray:
    """How far the interval reaches below and above the estimate, given Wald's two margins."""
    linear = (sandwich.settings.tau, sandwich.settings.q) == (0.5, 2)  # the two kinds then agree
    if linear or not wald.all() or (rows * tail_share(sandwich) >= PLENTY and not sandwich.tied):
        return wald
    # A bound at a tied value of y belongs to the interval, and rounding must not push it out.
    return np.array(score_bounds(sandwich, contrast, wald, rows)) + sandwich.tied * _ROUNDING * wald
