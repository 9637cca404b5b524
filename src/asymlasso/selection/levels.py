"""The level tau: choosing it by eq. (15) of the first paper, and reading fits at several."""

import numpy as np
from numpy.typing import ArrayLike

from asymlasso.errors import InputError


def tau_from_errors(errors: ArrayLike, q: float, weights: np.ndarray | None = None) -> float:
    """The tau at which the errors' Lq-quantile is 0: E[|e|^(q-1) 1(e < 0)] / E[|e|^(q-1)]."""
    errors = np.asarray(errors, float)
    size = np.abs(errors) ** (q - 1) * (1.0 if weights is None else weights)
    below, above = size[errors < 0].sum(), size[errors > 0].sum()
    if not (below > 0 and above > 0):
        raise InputError("tau cannot be chosen from errors that are not of both signs")
    return float(below / (below + above))


def attained_level(y: ArrayLike, fitted: ArrayLike, weights: np.ndarray | None = None) -> float:
    """The quantile level that a fit attains: the share of y below it, ties counting half."""
    residuals = np.asarray(y) - np.asarray(fitted)
    rounding = max(1e-8 * np.abs(residuals).mean(), 1e-13 * np.abs(np.asarray(y)).mean())
    tied = np.abs(residuals) <= rounding
    return float(np.average(np.where(tied, 0.5, residuals < 0), weights=weights))


def rearrange(predictions: np.ndarray, taus: ArrayLike) -> np.ndarray:
    """Sort each row, a column for each tau, into the order of the taus: no two then cross."""
    return np.sort(predictions, axis=1)[:, np.argsort(np.argsort(taus))]
