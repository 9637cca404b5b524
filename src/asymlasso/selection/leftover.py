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
SIGN = 0.05  # the p-value below which a closer look is worth its time
_MOST_LEVERAGE = 0.9  # beyond this, a residual says nothing of its row's variance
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


def _components(here: Quadratic, left: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, ...]:
    """The principal components of what a model leaves of some columns, the largest first: their
    variances, and the coefficients of Z that give each a variance of 1."""
    scaling, model = here.refit.fitter.scaling, here.model
    explained = here.regression[left]
    if len(left) <= here.refit.n:
        products = gram(scaling, left)[:, left] - explained @ model.merged(here.rows.T)[left].T
        values, vectors = np.linalg.eigh(products / np.outer(scale, scale))
    else:
        z = scaling.Z[:, left] - model.merged(scaling.Z[:, model.columns]) @ explained.T
        z *= np.outer(np.sqrt(scaling.share), 1 / scale)
        values, vectors = np.linalg.eigh(z @ z.T)
        vectors = z.T @ vectors / np.sqrt(np.maximum(values, 1e-300))
    # The other half of the degrees of freedom estimates the errors' variance.
    count = min(int(np.sum(values > _RANK * values[-1])), (here.refit.n - here.refit.spent) // 2)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    coefficients = np.zeros((len(model.kept), count))
    coefficients[left] = vectors / np.outer(scale, np.sqrt(values))
    coefficients[model.columns] -= (explained.T @ coefficients[left])[model.parameter]
    return values, coefficients


def leftover_p_value(refit: Refit) -> float | None:
    """For a refit to all rows. None if there is no sign of signal, even taking the rows as
    independent and their variances as equal."""
    fitter, model, rows = refit.fitter, refit.model, refit.fitter.splits[0]
    whole = fitter.models.create(model.blocks[fitter.models.groups] >= 0, model.tied)
    if whole != model and fitter.can_refit(whole, rows):
        # The question is about groups, not the columns that a sparse-group fit drops within them.
        refit = Refit(fitter, whole, rows, refit.unit, (refit.beta, refit.intercept))
    here, u, free = Quadratic(refit, refit.model), refit.slopes, refit.n - refit.spent
    variance = here.partial_scores()[1]
    left = np.flatnonzero(variance < np.inf)
    if not (len(left) and u.any() and free > 1):
        return None
    values, coefficients = _components(here, left, np.sqrt(variance[left]))
    slopes = refit.scores @ coefficients / refit.n  # of u on the components
    shares = slopes**2 * refit.n / (u @ u)
    counts = np.append(np.ones(len(values)), free - len(values))

    def chance(weights: np.ndarray, unequal: float = 1.0, effect: float = 1.0) -> float:
        # Dependence moves variance from the rest to the components; unequal variances hardly do.
        ratio = weights @ shares / unequal / max(effect - shares.sum(), _RANK)
        return chance_above_zero(np.append(weights, -ratio), counts)

    def p_value(weights: np.ndarray) -> float:
        z = (refit.fitter.scaling.Z @ coefficients).T
        leverage = np.minimum(refit.weights * np.sum(z**2, axis=0) / refit.n, _MOST_LEVERAGE)
        noise = (u - refit.weights * (slopes @ z)) / np.sqrt(1 - leverage)
        [unequal], [effect] = refit.inflation((z * np.sqrt(weights)[:, None])[None], noise)
        return chance(weights, unequal, effect)

    tests = values, np.ones(len(values))
    if len(tests) * min(map(chance, tests)) > SIGN:
        return None
    return min(len(tests) * min(map(p_value, tests)), 1.0)
