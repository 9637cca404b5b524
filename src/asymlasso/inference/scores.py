"""Score tests, and intervals by inverting them. At q = 1 these are the rank-score tests of
Gutenbrunner, Jureckova, Koenker and Portnoy (1993), which need no estimate of the density's size.

The score for a contrast is sum_i z_i psi(r_i), where z is its influence and r are the residuals of
the best fit that gives it the value under test. It is on the scale of the contrast itself, and has
the sandwich's variance.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from asymlasso.inference.density import crowding
from asymlasso.inference.sandwich import Sandwich, balanced_psi, exact_zeros
from asymlasso.loss import psi
from asymlasso.solver import fit_unpenalised

_FAR = 40.0  # Wald margins: a bound beyond this is no bound
# Rows x parameters^2. In a larger model the other parameters follow a contrast by their linear
# expansion, since two fits for each term would take too long.
_REFIT_WORK = 2e7


def _refits(sandwich: Sandwich) -> bool:
    n, k = sandwich.design.basis.shape
    return n * k**2 <= _REFIT_WORK


def _solve(X: np.ndarray, y: np.ndarray, weights: np.ndarray, sandwich: Sandwich) -> np.ndarray:
    if X.shape[1] == 0:
        return np.empty(0)
    s = sandwich.settings
    return np.asarray(fit_unpenalised(X, y, weights, s.tau, s.q, False, s.tol, s.max_iter).coef[0])


def _linear_scores(sandwich: Sandwich, contrasts: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """How far the scores fall when the contrasts rise by given steps, without another fit."""
    tau, q, r = sandwich.settings.tau, sandwich.settings.q, sandwich.residuals
    directions = sandwich.bread @ contrasts.T
    z = sandwich.design.basis @ directions
    moves = z @ np.linalg.inv(contrasts @ directions)
    # A new fit would hold the crowded rows near 0 again, unless they rest on these contrasts alone.
    own = np.sum(z * moves, axis=1) / np.maximum(sandwich.row_variance, np.finfo(float).tiny)
    free = 1 - crowding(r, len(directions), q) * (1 - own)
    z *= (free * sandwich.sample.sample_weight)[:, None]
    return lambda steps: (sandwich.psi - psi(r - moves @ steps, tau, q)) @ z


def _linear_bound(sandwich: Sandwich, contrast: np.ndarray, margin: float) -> float:
    scores = _linear_scores(sandwich, contrast[None])

    def excess(margins: float) -> float:
        return float(scores(np.array([margins * margin]))[0] / margin - 1) if margins else -1.0

    return margin * float(brentq(excess, 0, _FAR, xtol=1e-7)) if excess(_FAR) > 0 else np.inf


def _rank_bound(sandwich: Sandwich, contrast: np.ndarray, margin: float) -> float:
    """The score is the Lagrange multiplier of the tested value. So the fit at which it reaches the
    margin minimises loss - t * contrast, and that term is the loss of one more row, far above."""
    t, far = margin / (contrast @ sandwich.bread @ contrast), _FAR * margin
    length = np.linalg.norm(contrast) / np.sqrt(len(contrast) / len(sandwich.residuals))
    X = np.vstack([sandwich.design.basis, contrast / length])  # as long as a typical row
    weights = np.append(sandwich.sample.sample_weight, t * length / sandwich.settings.tau)
    bound = contrast @ _solve(X, np.append(sandwich.residuals, far / length), weights, sandwich)
    return float(bound) if bound < 0.99 * far else np.inf


def score_bound(sandwich: Sandwich, contrast: np.ndarray, margin: float) -> float:
    """How far above its estimate the contrast can be before its score exceeds `margin`."""
    exact = sandwich.settings.q == 1 and _refits(sandwich)
    return (_rank_bound if exact else _linear_bound)(sandwich, contrast, margin)


def null_scores(sandwich: Sandwich, contrasts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The scores for the hypothesis that these orthonormal contrasts have these values."""
    estimate = contrasts @ sandwich.parameters - values
    if not _refits(sandwich):
        return -_linear_scores(sandwich, contrasts)(-estimate)
    basis, s = sandwich.design.basis, sandwich.sample.sample_weight
    others = basis @ np.linalg.svd(contrasts).Vh[len(contrasts) :].T
    r = sandwich.residuals + basis @ (estimate @ contrasts)
    r = exact_zeros(r - others @ _solve(others, r, s, sandwich))
    signs = balanced_psi(others, s, r, sandwich.settings.tau, sandwich.settings.q)
    return np.asarray(signs @ sandwich.influence(contrasts))
