"""Whether the columns that a model leaves out carry signal together, though none passes its test.

Two score tests share the level. The global test of Goeman, van de Geer and van Houwelingen (2006)
sums those columns' squared scores, and has the most power against many small effects. The F test of
their leading principal components finds effects that nearly cancel, as in spectra.
"""

import numpy as np
from scipy.special import ndtr

from asymlasso.selection.gram import gram
from asymlasso.selection.likelihood import Refit
from asymlasso.selection.quadratic import Quadratic

_BISECTIONS = 50
_RANK = 1e-12  # of the largest eigenvalue: a component below this is rounding


def chance_above_zero(weights: np.ndarray, counts: np.ndarray) -> float:
    """P(sum of weight * chi-squared(count) > 0), by Kuonen's (1999) saddlepoint approximation.
    A chance above about a half is given as 1."""
    if weights.max() <= 0 or weights @ counts >= 0:
        return float(weights.max() > 0)
    low, high = 0.0, 1 / (2 * weights.max())
    for _ in range(_BISECTIONS):  # for the point at which the cumulant function is least
        ratios = weights / (1 - 2 * (point := (low + high) / 2) * weights)
        low, high = (point, high) if ratios @ counts < 0 else (low, point)
    w = np.sqrt(max(counts @ np.log1p(-2 * point * weights), 1e-12))
    v = point * np.sqrt(2 * counts @ ratios**2)
    return float(ndtr(-w - np.log(v / w) / w)) if w > 0.1 else 1.0


def leftover_p_value(refit: Refit) -> float:
    """For a refit to all rows."""
    scaling, model, u = refit.fitter.scaling, refit.model, refit.slopes
    here = Quadratic(refit, model)
    scores, variance = here.partial_scores()
    left, free = np.flatnonzero(variance < np.inf), refit.n - refit.spent
    if not (len(left) and u.any() and free > 1):
        return 1.0

    # The principal components of what the model leaves of these columns, and their scores.
    cross, scale = model.merged(here.rows.T)[left], np.sqrt(variance[left])
    explained = here.regression[left]
    if len(left) <= refit.n:
        products = (gram(scaling, left)[:, left] - explained @ cross.T) / np.outer(scale, scale)
        values, vectors = np.linalg.eigh(products)
        squares = (scores[left] / scale @ vectors) ** 2
    else:
        z = scaling.Z[:, left] - model.merged(scaling.Z[:, model.columns]) @ explained.T
        z *= np.outer(np.sqrt(scaling.share), 1 / scale)
        values, vectors = np.linalg.eigh(z @ z.T)
        squares = (z @ (scores[left] / scale) @ vectors) ** 2 / np.maximum(values, 1e-300)
    rank = min(int(np.sum(values > _RANK * values[-1])), free)
    values, squares = values[::-1][:rank], squares[::-1][:rank]
    shares = squares / values / refit.n / (u @ u)  # of u, which has `free` dimensions

    def p_value(inflation: float) -> float:
        counts = np.append(np.ones(rank), free - rank)
        tests = values, (np.arange(rank) < free // 2) * 1.0
        chances = (
            chance_above_zero(np.append(w, 0) - w @ shares / inflation, counts) for w in tests
        )
        return min(len(tests) * min(chances), 1.0)

    if (plain := p_value(1.0)) > 0.1:  # inflation can only raise it, and takes a pass over Z
        return plain
    z = scaling.Z[:, left] - model.merged(scaling.Z[:, model.columns]) @ explained.T
    return p_value(np.prod(refit.inflation((z / scale).T[None])))
