"""Score tests, and intervals by inverting them. At q = 1 these are the rank-score tests of
Gutenbrunner, Jureckova, Koenker and Portnoy (1993), which need no estimate of the density's size.

The score for a contrast is sum_i z_i psi(r_i), where z is its influence and r are the residuals of
the best fit that gives it the value under test. It is on the scale of the contrast itself, and has
the sandwich's variance.
"""

from collections.abc import Callable

import numpy as np

from asymlasso.inference.sandwich import Sandwich, balanced_psi, exact_zeros
from asymlasso.inference.support import tail_share
from asymlasso.loss import psi
from asymlasso.solver import fit_unpenalised

_PLENTY = 150  # effective rows beyond the fit, with which an estimate is close to normal
_FAR = 40.0  # times Wald's margin: a bound that is further away counts as infinite
_FAR_LINEAR = 4.0  # the same for a linear expansion, which is not to be trusted further out
_NEWTON_STEPS = 4  # for `_yielding_psi`: enough for an error under 0.01
_PRECISION = 1e-9  # of a bound, in margins
# Rows x parameters^2. In a larger model the other parameters follow a contrast by their linear
# expansion, since two fits for each term would take too long.
_REFIT_WORK = 2e7


def wald_suffices(sandwich: Sandwich, rows: float) -> bool:
    """Whether Wald's test is as good as the score test, for a contrast of these effective rows."""
    return rows * tail_share(sandwich) >= _PLENTY and not sandwich.tied


def _refits(sandwich: Sandwich) -> bool:
    n, k = sandwich.design.basis.shape
    return n * k**2 <= _REFIT_WORK


def _solve(X: np.ndarray, y: np.ndarray, weights: np.ndarray, sandwich: Sandwich) -> np.ndarray:
    if X.shape[1] == 0:
        return np.empty(0)
    s = sandwich.settings
    return np.asarray(fit_unpenalised(X, y, weights, s.tau, s.q, False, s.tol, s.max_iter).coef[0])


def _yielding_psi(r: np.ndarray, give: np.ndarray, tau: float, q: float) -> np.ndarray:
    """psi of a row once the fit has followed it. r is its residual from a fit without it, and the
    fit moves towards it by `give` for each unit of psi. So this solves w = psi(r - give * w)."""
    if q >= 2:  # give is 0
        return psi(r, tau, q)
    size, slope = np.abs(r), q * np.where(r < 0, 1 - tau, tau)
    with np.errstate(divide="ignore", invalid="ignore"):
        w = np.fmin(slope * size ** (q - 1), size / give)  # exact at q = 1, and else too large
        for _ in range(_NEWTON_STEPS if q > 1 else 0):
            u = (w / slope) ** (1 / (q - 1))
            w -= np.nan_to_num((u + give * w - size) / (give + u / (w * (q - 1))))
    return np.asarray(np.sign(r) * w)


def _linear_scores(
    sandwich: Sandwich, contrasts: np.ndarray, far: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from steps in the contrasts, of up to `far`, to the fall in their scores. It makes
    no new fit: the other parameters follow the contrasts by their linear expansion."""
    tau, q, r = sandwich.settings.tau, sandwich.settings.q, sandwich.residuals
    directions = sandwich.bread @ contrasts.T
    z = sandwich.design.basis @ directions
    moves = z @ np.linalg.inv(contrasts @ directions)
    # A new fit would also follow each row a little, through the other parameters. Near q = 1 this
    # matters: without it, all rows on the fit would change sign at the smallest step.
    others = np.maximum(sandwich.row_variance - np.sum(z * moves, axis=1), 0)
    give = max(2 - q, 0) * sandwich.sample.sample_weight * others
    # A fit without the row also moves further there, by 1 / (1 - leverage). Allowing for all of
    # that makes intervals in a tail too short, and simulations chose the square root.
    moves /= np.sqrt(1 - np.minimum(give * sandwich.curvature, 0.5))[:, None]
    z *= sandwich.sample.sample_weight[:, None]
    rows = (np.abs(r) <= np.abs(moves) @ far) | (q > 1)  # at q = 1, only rows that cross count
    before, give, moves, z = sandwich.psi[rows], give[rows], moves[rows], z[rows]
    left_out = r[rows] + give * before
    return lambda steps: (before - _yielding_psi(left_out - moves @ steps, give, tau, q)) @ z


def _linear_bounds(
    sandwich: Sandwich, contrast: np.ndarray, margins: np.ndarray, far: float
) -> list[float]:
    from scipy.optimize import brentq  # slow to import, and most fits have no need of it

    scores = _linear_scores(sandwich, contrast[None], np.array([far]))

    def excess(step: float, limit: float) -> float:
        return float(scores(np.array([np.sign(limit) * step]))[0] / limit - 1) if step else -1.0

    def bound(limit: float) -> float:
        if excess(far, limit) <= 0:
            return np.inf
        return float(brentq(excess, 0, far, (limit,), xtol=_PRECISION * abs(limit), maxiter=500))

    return [bound(-margins[0]), bound(margins[1])]


def _rank_bound(sandwich: Sandwich, contrast: np.ndarray, margin: float, far: float) -> float:
    """At q = 1, how far the contrast can rise before its score reaches the margin, from one fit.

    The score is proportional to the Lagrange multiplier t of the constraint that fixes the
    contrast. So the bound minimises loss - t * contrast. The solver is given that last term as the
    quantile loss of one more row, whose columns are the contrast and whose response is far above.
    """
    t = margin / (contrast @ sandwich.bread @ contrast)
    length = np.linalg.norm(contrast) / np.sqrt(len(contrast) / len(sandwich.residuals))
    X = np.vstack([sandwich.design.basis, contrast / length])  # as long as a typical row
    weights = np.append(sandwich.sample.sample_weight, t * length / sandwich.settings.tau)
    bound = contrast @ _solve(X, np.append(sandwich.residuals, far / length), weights, sandwich)
    return float(bound) if bound < 0.99 * far else np.inf


def score_bounds(
    sandwich: Sandwich, contrast: np.ndarray, margins: np.ndarray, rows: float
) -> list[float]:
    """How far below and above its estimate the contrast can be, before its score exceeds these two
    margins. It is infinite if the score never does. The contrast rests on `rows` rows."""
    # A bound can be a whole step of a tied y, which is about sqrt(rows) margins.
    unit = margins.max() * (np.sqrt(rows) if sandwich.tied else 1)
    if sandwich.settings.q > 1 or not _refits(sandwich):
        return _linear_bounds(sandwich, contrast, margins, _FAR_LINEAR * unit)
    sides = zip((-contrast, contrast), margins, strict=True)
    return [_rank_bound(sandwich, side, margin, _FAR * unit) for side, margin in sides]


def null_scores(sandwich: Sandwich, contrasts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The scores for the hypothesis that these orthonormal contrasts have these values."""
    estimate = contrasts @ sandwich.parameters - values
    if not _refits(sandwich):
        return -_linear_scores(sandwich, contrasts, np.abs(estimate))(-estimate)
    basis, s = sandwich.design.basis, sandwich.sample.sample_weight
    others = basis @ np.linalg.qr(contrasts.T, mode="complete").Q[:, len(contrasts) :]
    r = sandwich.residuals + basis @ (estimate @ contrasts)
    r = exact_zeros(r - others @ _solve(others, r, s, sandwich), sandwich.sample.y)
    signs = balanced_psi(others, s, r, sandwich.settings.tau, sandwich.settings.q)
    return np.asarray(signs @ sandwich.influence(contrasts))
