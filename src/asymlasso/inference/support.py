"""Whether the data can support an interval for a contrast, and whether a score test can find it.

z holds each row's influence, with a column for each contrast. It comes from the design alone, so
that these decisions do not favour samples in which the errors happened to be small.
"""

import numpy as np
from scipy.special import ndtri

from asymlasso.inference.dependence import effective_rows
from asymlasso.inference.sandwich import Sandwich

FEWEST_ROWS = 5  # the range of 4 rows holds their median only 7 times in 8
FEWEST_UNITS = 3  # clusters or periods: a variance from fewer is no estimate
_ALONE = 0.98  # rows with this leverage, together, decide a part of the fit by themselves
_FAR_TAIL = 10  # rows expected beyond the fit: fewer say too little about the shape of the tail
_BIASED = 2.0  # in simulations, this value of `_bias` goes with a bias of half a standard error
# Rows with under this share of the typical influence do not help a sign test, if together they have
# under this share of the variance: they would cross the fit only absurdly far away.
_SLIGHT = 0.1
_SPARE = 0.2  # of a typical row's influence: by this a score must be able to pass its limit


def far_tail(sandwich: Sandwich) -> bool:
    tau = sandwich.settings.tau
    return round(min(tau, 1 - tau) * len(sandwich.residuals), 6) < _FAR_TAIL


def tail_share(sandwich: Sandwich) -> float:
    """The share of rows that count as lying on the thinner side of the fit. For q > 1 all rows bear
    on the fit by their size, so more of them count, unless a few large errors decide it."""
    tau, q = sandwich.settings.tau, sandwich.settings.q
    share = min(tau, 1 - tau)
    return share if far_tail(sandwich) else min(share ** (1 / q), 0.5)


def rows_beyond(sandwich: Sandwich) -> int:
    """How many rows lie above the fit, or below it for tau under 0.5."""
    r = sandwich.residuals
    return int(np.count_nonzero(r > 0 if sandwich.settings.tau >= 0.5 else r < 0))


def _rests_on(number: float, noun: str) -> str:
    count = max(round(number), 1)
    return f"it rests on only {count} {noun.format('s' * (count > 1))}"


def unbounded(sandwich: Sandwich, rows: float) -> str:
    """The reason for a contrast of so many effective rows, if no method found its bounds."""
    beyond = f"rows beyond the fit, in all: {rows_beyond(sandwich)}"
    return f"{_rests_on(rows, 'row{}')}, too few for this tau ({beyond})"


def _bias(sandwich: Sandwich, z: np.ndarray) -> np.ndarray:
    """A measure of each contrast's bias beside its standard error. A fit with many parameters
    falls short of the tail, in each row by an amount that grows with the row's leverage."""
    basis, tail = sandwich.design.basis, tail_share(sandwich)
    leverage = sandwich.sample.sample_weight * np.einsum("ik,ik->i", basis, basis)
    deviation = np.sqrt(tail * (1 - tail) * np.sum(z**2, axis=0))
    return np.asarray(np.abs(leverage @ z) * (0.5 - tail) / deviation)


def _lone_rows(sandwich: Sandwich, z: np.ndarray) -> np.ndarray:
    """If under FEWEST_ROWS rows hold most of a contrast's variance, and no others can stand in for
    them, their effective number. Else infinity. This finds a rare reference level, which has no
    column of its own, and a row that lies extremely far out."""
    top = np.argsort(np.abs(z), axis=0)[1 - FEWEST_ROWS :]
    main = np.take_along_axis(z, top, axis=0)
    hat = sandwich.design.basis[top.T] * np.sqrt(sandwich.sample.sample_weight[top.T, None])
    alone = np.linalg.eigvalsh(hat @ hat.transpose(0, 2, 1))[:, -1] > _ALONE
    most = np.sum(main**2, axis=0) > np.sum(z**2, axis=0) / 2
    return np.where(alone & most, effective_rows(main), np.inf)


def unsupported(sandwich: Sandwich, z: np.ndarray, own: np.ndarray) -> np.ndarray:
    """For each contrast, why it gets no interval, or "". `own` counts the rows of its level."""
    reasons = np.full(len(own), "", object)
    reasons[_bias(sandwich, z) > _BIASED] = "with this many coefficients, it is biased at this tau"
    if sandwich.dependence.unit is not None:
        units = sandwich.dependence.effective_units(z)
        few = units.round() < FEWEST_UNITS
        reasons[few] = [_rests_on(count, sandwich.dependence.noun) for count in units[few]]
    rows = np.minimum(own, _lone_rows(sandwich, z))
    reasons[rows < FEWEST_ROWS] = [_rests_on(count, "row{}") for count in rows[rows < FEWEST_ROWS]]
    return reasons


def can_reject(sandwich: Sandwich, z: np.ndarray, own: np.ndarray, level: float) -> np.ndarray:
    """For each contrast, whether a sign test can reject on both sides. It cannot if the score stays
    within its critical value even when every row has crossed the fit. This must hold for the
    contrast as a whole, and for the `own` rows of its level by themselves."""
    tail = tail_share(sandwich)
    critical = ndtri((1 + level) / 2) * np.sqrt(tail * (1 - tail))
    z = z / np.sqrt(np.sum((z**2) ** 2, axis=0) / np.sum(z**2, axis=0))  # a typical one is now 1
    variance, slight = np.sum(z**2, axis=0), np.abs(z) < _SLIGHT
    z[slight & (np.sum(z**2, axis=0, where=slight) < _SLIGHT * variance)] = 0.0
    up, down = z.clip(min=0).sum(axis=0), -z.clip(max=0).sum(axis=0)
    largest = np.minimum(tail * up + (1 - tail) * down, (1 - tail) * up + tail * down)
    whole = largest > critical * np.sqrt(variance) + _SPARE
    return np.asarray(whole & (tail * own > critical * np.sqrt(own) + _SPARE))
