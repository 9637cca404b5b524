"""Confidence intervals for contrasts, and the rules for when the data cannot support one."""

import numpy as np
from scipy.special import ndtri, stdtrit

from asymlasso.inference.dependence import Dependence
from asymlasso.inference.sandwich import Sandwich
from asymlasso.inference.scores import score_bounds

FEWEST_UNITS = 2.5  # clusters or periods: a variance from under 3 of them is no estimate
FEWEST_ROWS = 4.5  # the range of 4 rows holds their median only 7 times in 8
# With this many effective rows beyond the fit, Wald's interval is as good as the inverted test's.
PLENTY = 150
_FAR_TAIL = 10  # with n * min(tau, 1 - tau) below this, a few large errors decide a fit with q > 1
# Rows with under this share of the typical influence are passed over, if together they have under
# this share of the variance: they would cross the fit only absurdly far away.
_SLIGHT = 0.1
_SPARE = 0.2  # of a typical row's influence: how far a score must be able to pass its limit
_BIASED = 2.0  # in simulations, this measure of the bias means half a standard error
_ROUNDING = 1e-7  # relative: so that a bound at a tied value of y holds that value
_CHUNK = 4_000_000  # entries of the influence matrix that are held at a time


def _far_tail(sandwich: Sandwich) -> bool:
    return (
        min(sandwich.settings.tau, 1 - sandwich.settings.tau) * len(sandwich.residuals) < _FAR_TAIL
    )


def tail_share(sandwich: Sandwich) -> float:
    """The share of rows that count as lying on the thinner side of the fit. For q > 1 all rows bear
    on the fit by their size, and more of them count."""
    tau, q = sandwich.settings.tau, sandwich.settings.q
    share = min(tau, 1 - tau)
    return share if _far_tail(sandwich) else min(share ** (1 / q), 0.5)


def rows_beyond(sandwich: Sandwich) -> int:
    """How many rows lie above the fit, or below it for tau under 0.5."""
    r = sandwich.residuals
    return int(np.count_nonzero(r > 0 if sandwich.settings.tau >= 0.5 else r < 0))


def _rests_on(number: float, noun: str) -> str:
    count = max(round(number), 1)
    return f"it rests on only {count} {noun.format('s' * (count > 1))}"


def _too_few(sandwich: Sandwich, rows: float) -> str:
    """The reason for a contrast with this effective number of rows that no test can bound."""
    tail = f", too few for this tau (rows beyond the fit, in all: {rows_beyond(sandwich)})"
    return _rests_on(rows, "row{}") + tail * bool(
        rows >= FEWEST_ROWS and tail_share(sandwich) < 0.5
    )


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

    Skewed errors make a t statistic too often large on one side. For q > 1 that side's limit gains
    the first term of the Cornish-Fisher expansion (Johnson, 1978). That expansion is rough, so
    the other side loses only half of it, at most half of t, and far in a tail nothing.
    """
    degrees = np.full(z.shape[1], sandwich.degrees)
    if not sandwich.known_variance:
        degrees = np.minimum(degrees, np.maximum(sandwich.dependence.effective_units(z) - 1, 2))
    t, skew = stdtrit(degrees, (1 + level) / 2), np.zeros(z.shape[1])
    if sandwich.settings.q > 1:
        skew = _skewness(z) * _skewness(sandwich.psi) * np.sqrt(len(z))
    shifts = np.outer(skew.clip(-1, 1) * (2 * t**2 + 1) / 6, (-1, 1))
    losses = 0 if _far_tail(sandwich) else np.maximum(shifts, -t[:, None]) / 2
    return np.asarray(t[:, None] + np.maximum(shifts, losses))


def _biased(sandwich: Sandwich, z: np.ndarray) -> np.ndarray:
    """For each column of influences, whether its bias is too large for an interval. A fit with many
    parameters falls short of the tail, in each row by an amount that grows with its leverage."""
    basis, tail = sandwich.design.basis, tail_share(sandwich)
    leverage = sandwich.sample.sample_weight * np.einsum("ik,ik->i", basis, basis)
    deviation = np.sqrt(tail * (1 - tail) * np.sum(z**2, axis=0))
    return np.asarray(np.abs(leverage @ z) * (0.5 - tail) > _BIASED * deviation)


def _unsupported(
    sandwich: Sandwich, contrasts: np.ndarray, z: np.ndarray, level: float
) -> np.ndarray:
    """For each contrast, why the design cannot support an interval, or ""."""
    reasons = np.full(len(contrasts), "", object)
    reasons[_biased(sandwich, z)] = "with this many coefficients, it is biased at this tau"
    if sandwich.dependence.unit is not None:
        units = sandwich.dependence.effective_units(z)
        few = units < FEWEST_UNITS
        reasons[few] = [_rests_on(count, sandwich.dependence.noun) for count in units[few]]
    # The test must have room in the contrast as a whole, and in the rows of a level by themselves.
    rows, own = Dependence().effective_units(z), sandwich.design.fewest_rows(contrasts)
    for counts, (up, down, power) in ((rows, _sums(z)), (own, (own, 0 * own, own))):
        few = ~_can_reject(up, down, power, tail_share(sandwich), ndtri((1 + level) / 2))
        reasons[few] = [_too_few(sandwich, count) for count in counts[few]]
    return reasons


def _inverted(
    sandwich: Sandwich, contrast: np.ndarray, wald: np.ndarray, rows: float
) -> np.ndarray:
    """The two margins of the inverted score test, given Wald's."""
    linear = (sandwich.settings.tau, sandwich.settings.q) == (0.5, 2)  # the two kinds then agree
    if linear or (rows * tail_share(sandwich) >= PLENTY and not sandwich.tied):
        return wald
    reach = np.array(score_bounds(sandwich, contrast, wald, rows))
    # With ties a bound is a value of y, often the estimate itself, which would read as certainty.
    return np.maximum(reach * (1 + _ROUNDING), wald) if sandwich.tied else reach


def interval_margins(
    sandwich: Sandwich, contrasts: np.ndarray, errors: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """For contrasts of the terms with these standard errors: how far each interval reaches below
    and above the estimate, and why it is withheld, or ""."""
    reach, withheld = np.empty((len(contrasts), 2)), np.full(len(contrasts), "", object)
    c, step = contrasts @ sandwich.design.to_terms, _CHUNK // len(sandwich.residuals) + 1
    for part in np.split(np.arange(len(c)), range(step, len(c), step)):
        z = sandwich.plain_influence(c[part])
        z /= np.abs(z).max(axis=0)
        withheld[part] = _unsupported(sandwich, contrasts[part], z, level)
        reach[part] = _critical_values(sandwich, z, level) * errors[part, None]
        for i, rows in zip(part, Dependence().effective_units(z), strict=True):
            if not withheld[i]:
                reach[i] = _inverted(sandwich, c[i], reach[i], rows)
                withheld[i] = _too_few(sandwich, rows) if np.isinf(reach[i]).any() else ""
    return reach, withheld
