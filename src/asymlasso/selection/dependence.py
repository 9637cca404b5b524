"""Dependence between rows: noticing it, and how much it inflates the variance of a score."""

import numpy as np
from scipy.special import ndtri

from asymlasso.sample import Sample

_LEVEL = 0.001  # the chance that independent rows are taken for a time series
_MOST_ROWS = 2000  # enough to notice an autocorrelation of 0.07, below which none matters
_STRETCH = 20  # rows over which a function of a sorted column is close to a parabola
_SORTED = 0.05  # values are sorted, perhaps within a few groups, if this share of steps goes back


def _is_sorted(values: np.ndarray) -> bool:
    up, down = np.sum(values[1:] > values[:-1]), np.sum(values[1:] < values[:-1])
    return bool(min(up, down) <= _SORTED * (up + down))


def _has_smooth_column(X: np.ndarray) -> bool:
    """Whether a column keeps its direction, as a sorted one and its powers and splines do."""
    up, down = X[1:] > X[:-1], X[1:] < X[:-1]
    moves, turns = (up | down).sum(axis=0), (up[1:] != up[:-1]).sum(axis=0)
    monotone = up.any(axis=0) != down.any(axis=0)
    return bool(np.any(monotone | (turns < 2 * _SORTED * moves)))


def _residuals(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of least squares on the columns closest to y, with at least three rows for each."""
    X, y = X - X.mean(axis=0), y - y.mean()
    norms = np.sqrt(np.einsum("ik,ik->k", X, X))
    norms[norms == 0] = np.inf
    closest = np.argsort(-np.abs(y @ X) / norms, kind="stable")[: len(y) // 3]
    X = X[:, closest] / norms[closest]
    return y - X @ np.linalg.solve(X.T @ X + 1e-10 * np.eye(len(closest)), y @ X)


def is_serial(sample: Sample) -> bool:
    """Whether neighbouring rows are dependent, by the lag-1 autocorrelation of residuals' ranks.

    Sorting makes independent rows look dependent. So rows that are sorted by the response never
    count, and where they may be sorted by a column, a local trend is taken out first.
    """
    X, y = sample.X[:_MOST_ROWS], sample.y[:_MOST_ROWS]
    if len(y) < _STRETCH or _is_sorted(y):
        return False
    r = _residuals(X, y)[None]  # a row for each stretch that is ranked by itself
    if _has_smooth_column(X):
        r = r[0, : r.size // _STRETCH * _STRETCH].reshape(-1, _STRETCH)
        parabolas = np.linalg.qr(np.vander(np.arange(_STRETCH), 3)).Q
        r = r - r @ parabolas @ parabolas.T
    if r.std() <= 1e-6 * y.std():  # a perfect fit leaves only rounding
        return False
    ranks = r.argsort().argsort() - (r.shape[1] - 1) / 2
    autocorrelation = np.sum(ranks[:, 1:] * ranks[:, :-1]) / np.sum(ranks**2)
    return bool(autocorrelation > ndtri(1 - _LEVEL) / np.sqrt(r.size))
