"""Confidence intervals for contrasts: which method each one gets, and its critical values.

An interval's two margins are how far it reaches below and above the estimate. Wald's margins are
the critical values times the standard error.
"""

import numpy as np
from scipy.special import stdtrit

from asymlasso.inference.bootstrap import bootstrap_margins
from asymlasso.inference.dependence import effective_rows
from asymlasso.inference.sandwich import Sandwich
from asymlasso.inference.scores import score_bounds, wald_suffices
from asymlasso.inference.support import can_reject, far_tail, unbounded, unsupported

_MOST_SKEWED = 0.8  # skewness times t. Near 1, Hall's critical value runs away; here it is 1.6 t
_ROUNDING = 1e-7  # relative: so that a bound at a tied value of y holds that value
_CHUNK = 4_000_000  # entries of the influence matrix that are held at a time


def _skewness(values: np.ndarray) -> np.ndarray:
    """The skewness of the sum of each column, whose entries are independent and have mean 0."""
    return np.asarray(np.sum(values**2 * values, axis=0) / np.sum(values**2, axis=0) ** 1.5)


def _critical_values(sandwich: Sandwich, z: np.ndarray, level: float) -> np.ndarray:
    """For each contrast, the critical values of its lower and upper bound. They are Student's t,
    with Satterthwaite's degrees of freedom where the variance is estimated.

    Skewed scores make a t statistic too often large on one side, and too seldom on the other. For
    q > 1, Hall's (1992) cubic transformation corrects both.
    """
    degrees = np.full(z.shape[1], sandwich.degrees)
    if not sandwich.known_variance:
        degrees = np.minimum(degrees, np.maximum(sandwich.dependence.effective_units(z) - 1, 2))
    t = stdtrit(degrees, (1 + level) / 2)[:, None]
    if sandwich.settings.q == 1:
        return np.hstack([t, t])
    skew = np.outer(_skewness(z) * _skewness(sandwich.psi) * np.sqrt(len(z)), (1, -1))
    limit = _MOST_SKEWED / np.maximum(t, 2)
    skew = skew.clip(-limit, limit)
    # This is 3 (root - 1) / skew, in a form that also holds without skew.
    root = np.cbrt(1 + skew * (t - skew / 6))
    corrected = 3 * (t - skew / 6) / (root**2 + root + 1)
    # Far in a tail the skewness is too uncertain to shorten a side.
    return np.asarray(np.maximum(corrected, t if far_tail(sandwich) else t / 2))


def _margins(
    sandwich: Sandwich,
    contrast: np.ndarray,
    wald: np.ndarray,
    rows: float,
    level: float,
    test: bool,
) -> tuple[np.ndarray, bool]:
    """One contrast's margins, and whether they are the bootstrap's. They are infinite if no method
    holds. It rests on so many effective `rows`, and `test` is whether a score test can reject."""
    if sandwich.least_squares or (test and wald_suffices(sandwich, rows)):
        return wald, False
    margins = np.array(score_bounds(sandwich, contrast, wald, rows))
    if not test:  # only the nearer bound can be real
        margins[margins.argmax()] = np.inf
    if bootstrapped := bool(np.isinf(margins).any() and not far_tail(sandwich)):
        # A bound that the test did find assumes less than the bootstrap, so it is never cut.
        found = np.where(np.isinf(margins), 0.0, margins)
        margins = np.maximum(found, bootstrap_margins(sandwich, contrast, level))
    if sandwich.tied:  # a bound is then often the estimate itself, which would read as certainty
        margins = np.maximum(margins * (1 + _ROUNDING), wald)
    return margins, bootstrapped


def interval_margins(
    sandwich: Sandwich, contrasts: np.ndarray, errors: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For contrasts of the terms with these standard errors: how far each interval reaches below
    and above the estimate; why it is withheld, or ""; and whether it is from the bootstrap."""
    count, step = len(contrasts), _CHUNK // len(sandwich.residuals) + 1
    margins, withheld = np.empty((count, 2)), np.full(count, "", object)
    rows, test = np.empty(count), np.empty(count, bool)
    c, own = contrasts @ sandwich.design.to_terms, sandwich.design.fewest_rows(contrasts)
    for part in np.split(np.arange(count), range(step, count, step)):
        z = sandwich.plain_influence(c[part])
        z /= np.abs(z).max(axis=0)
        withheld[part] = unsupported(sandwich, z, own[part])
        margins[part] = _critical_values(sandwich, z, level) * errors[part, None]
        rows[part], test[part] = effective_rows(z), can_reject(sandwich, z, own[part], level)

    bootstrapped = np.zeros(count, bool)
    for i in np.flatnonzero(withheld == ""):
        margins[i], bootstrapped[i] = _margins(sandwich, c[i], margins[i], rows[i], level, test[i])
        if np.isinf(margins[i]).any():
            withheld[i] = unbounded(sandwich, min(rows[i], own[i]))
    return margins, withheld, bootstrapped
