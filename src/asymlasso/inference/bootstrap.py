"""Intervals for contrasts that rest on too few rows for a score test, such as a level with 15 rows
at tau = 0.9. All 15 lie below the true quantile one time in five, so they cannot bound it.

The other rows can, if the errors of all rows have one shape, whatever their spread. This is the
studentised residual bootstrap, or bootstrap-t. The model is not fitted again: errors are drawn
only for the main rows, which carry the contrast, and the many others add a normal error.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from asymlasso.inference.sandwich import Sandwich, typical_size
from asymlasso.loss import psi
from asymlasso.selection.dependence import design_effect

_DRAWS = 999
_MAIN = 0.25  # of the largest influence: a row with less is not drawn
# To limit time and memory, no more rows are drawn than put 10 beyond the fit, or than 2,000.
_MOST_BEYOND, _MOST_ROWS = 10, 2000
_LEAST_SPREAD = 0.2  # of the typical draw's: where y has ties, a few rows can have no spread at all
_HALVINGS = 16  # enough for a slope to about a thousandth of the errors' spread


def _slopes(y: np.ndarray, x: np.ndarray, weights: np.ndarray, tau: float, q: float) -> np.ndarray:
    """For each row of y, the slope of its fit to a positive x through the origin. It bisects
    arcsinh(slope), so that an outlier in y does not cost precision."""
    ratios, weights = y / x, weights * x**q
    unit = typical_size(ratios) or 1.0
    low, high = np.arcsinh(np.array([ratios.min(axis=1), ratios.max(axis=1)]) / unit)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        too_low = psi(ratios - unit * np.sinh(middle)[:, None], tau, q) @ weights > 0
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.asarray(unit * np.sinh((low + high) / 2))


def _draw(sandwich: Sandwich, x: np.ndarray, main: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw new errors for the `main` rows, whose influence is x times their weight. For each draw:
    what they add to the contrast's error, and their residuals."""
    tau, q, s = sandwich.settings.tau, sandwich.settings.q, sandwich.sample.sample_weight[main]
    law, ones = np.sort(sandwich.left_out / sandwich.sigma), np.ones(len(sandwich.sigma))
    law -= _slopes(law[None], ones, ones, tau, q)  # so that the true contrast is 0
    r = sandwich.sigma[main] * np.random.default_rng(0).choice(law, (_DRAWS, len(main)))
    errors = np.zeros(_DRAWS)
    for sign in (1, -1):  # a level and its reference are fitted apart
        if (rows := sign * x > 0).any():
            slopes = _slopes(r[:, rows], sign * x[rows], s[rows], tau, q)
            errors += sign * slopes * (s[rows] @ x[rows] ** 2)
            r[:, rows] -= np.outer(slopes, sign * x[rows])
    return errors, r


def bootstrap_margins(sandwich: Sandwich, contrast: np.ndarray, level: float) -> np.ndarray:
    """How far the interval reaches below and above the estimate."""
    tau, r, s = sandwich.settings.tau, sandwich.residuals, sandwich.sample.sample_weight
    x = sandwich.design.basis @ contrast
    z, upper, tail = s * x, (1 + level) / 2, min(tau, 1 - tau)
    main = np.argsort(-np.abs(z), kind="stable")[: min(round(_MOST_BEYOND / tail), _MOST_ROWS)]
    main = main[np.abs(z[main]) >= _MAIN * np.abs(z).max()]
    errors, drawn = _draw(sandwich, x[main], main)
    scores = sandwich.influence(contrast[None])[:, 0] * sandwich.noise
    rest = np.linalg.norm(np.delete(scores, main))  # the standard error that the other rows add

    # Studentise: each draw gets a standard error that follows the spread of its own residuals.
    # The last entry is that of the data.
    observed = z**2 @ np.abs(r)
    spreads = np.append(observed + (np.abs(drawn) - np.abs(r[main])) @ z[main] ** 2, observed)
    spreads = np.maximum(spreads / (typical_size(spreads) or 1.0), _LEAST_SPREAD)
    scales = np.hypot(spreads * (errors.std() or 1.0), rest)
    errors += rest * np.random.default_rng(1).standard_normal(_DRAWS)
    margins = np.quantile(errors / scales[:-1], [upper, 1 - upper]) * scales[-1] * (1, -1)

    # The shape of the tail is itself estimated, from the rows beyond the fit.
    margins *= stdtrit(len(r) * tail, upper) / ndtri(upper)
    # The draws were independent, and the rows may not be.
    margins *= np.sqrt(design_effect(sandwich.sample, z[None], r - r.mean(), s > 0))
    if sandwich.tied or spreads[-1] == _LEAST_SPREAD:
        # Tied values have no common shape: 15 counts of 0 do not show that the quantile is 0. So
        # the fits of both a level and its reference may be off by a typical residual of the tail.
        step = typical_size(r[r * (tau - 0.5) >= 0]) or typical_size(r)
        margins = np.maximum(margins, 2 * step * (z @ x) / np.abs(x[main]).max())
    return np.asarray(margins)
