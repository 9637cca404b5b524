"""Score tests, and intervals by inverting them. At q = 1 these are the rank-score tests of
Gutenbrunner, Jureckova, Koenker and Portnoy (1993), which need no estimate of the density's size.

The score for a contrast is sum_i z_i psi(r_i), where z is its influence and r are the residuals of
the best fit that gives it the value under test. It is on the scale of the contrast itself, and has
the sandwich's variance.
"""

import numpy as np

from asymlasso.inference.sandwich import Sandwich, balanced_psi, exact_zeros
from asymlasso.loss import psi
from asymlasso.solver import solve_path

_FAR = 40.0  # Wald margins: a bound beyond this is no bound
_BISECTIONS = 24
# With more entries in the design, the other parameters follow a contrast by their linear expansion,
# and are not fitted again. Only large samples get here, for which that is accurate.
_REFIT_SIZE = 200_000


def _refits(sandwich: Sandwich) -> bool:
    return sandwich.design.basis.size <= _REFIT_SIZE


def _solve(X: np.ndarray, y: np.ndarray, weights: np.ndarray, sandwich: Sandwich) -> np.ndarray:
    if X.shape[1] == 0:
        return np.empty(0)
    s = sandwich.settings
    path = solve_path(X, y, None, s.tau, s.q, [0.0], None, None, weights, False, s.tol)
    return np.asarray(path.coef[0])


def _score_change(sandwich: Sandwich, z: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """How far the score falls when the fitted values rise by `shift`."""
    tau, q, r = sandwich.settings.tau, sandwich.settings.q, sandwich.residuals
    change = sandwich.psi - np.where(shift == 0, sandwich.psi, psi(r - shift, tau, q))
    if q == 1 and (on := np.count_nonzero(r == 0)):
        # A new fit would pass through as many rows, so only those that are tied beyond that count.
        change[r == 0] *= max(1 - len(sandwich.bread) / on, 0)
    return np.asarray(change @ z)


def _rank_bound(sandwich: Sandwich, contrast: np.ndarray, margin: float) -> float:
    """The score is the Lagrange multiplier of the tested value. So the fit at which it reaches the
    margin minimises loss - t * contrast, and that term is the loss of one more row, far above."""
    t, far = margin / (contrast @ sandwich.bread @ contrast), _FAR * margin
    length = np.linalg.norm(contrast) / np.sqrt(len(contrast) / len(sandwich.residuals))
    X = np.vstack([sandwich.design.basis, contrast / length])
    weights = np.append(sandwich.sample.sample_weight, t * length / sandwich.settings.tau)
    bound = contrast @ _solve(X, np.append(sandwich.residuals, far / length), weights, sandwich)
    return float(bound) if bound < 0.99 * far else np.inf


def _linear_bound(sandwich: Sandwich, contrast: np.ndarray, margin: float) -> float:
    direction = sandwich.bread @ contrast
    moves = sandwich.design.basis @ direction
    z, moves = moves * sandwich.sample.sample_weight, moves / (contrast @ direction)
    low, high = 0.0, _FAR * margin
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        rejected = _score_change(sandwich, z, middle * moves) > margin
        low, high = (low, middle) if rejected else (middle, high)
    return high if high < _FAR * margin else np.inf


def score_bound(sandwich: Sandwich, contrast: np.ndarray, margin: float) -> float:
    """How far above its estimate the contrast can be before its score exceeds `margin`."""
    exact = sandwich.settings.q == 1 and _refits(sandwich)
    return (_rank_bound if exact else _linear_bound)(sandwich, contrast, margin)


def null_scores(sandwich: Sandwich, contrasts: np.ndarray) -> np.ndarray:
    """The scores for the hypothesis that all these orthonormal contrasts are 0."""
    basis, s, z = (
        sandwich.design.basis,
        sandwich.sample.sample_weight,
        sandwich.influence(contrasts),
    )
    directions = sandwich.bread @ contrasts.T
    step = directions @ np.linalg.solve(contrasts @ directions, contrasts @ sandwich.parameters)
    if not _refits(sandwich):
        return -_score_change(sandwich, z, -basis @ step)
    others = basis @ np.linalg.svd(contrasts).Vh[len(contrasts) :].T
    r = sandwich.residuals + basis @ step
    r = exact_zeros(r - others @ _solve(others, r, s, sandwich))
    return balanced_psi(others, s, r, sandwich.settings.tau, sandwich.settings.q) @ z
