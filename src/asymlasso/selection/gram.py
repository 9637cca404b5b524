"""Cross products of the standardised columns, each computed once for all folds and stages."""

import numpy as np

from asymlasso.selection.scaling import CHUNK, Scaling

_WHOLE = 600  # columns up to which the whole Gram matrix costs less than several parts of it
_PIVOT = 1e-6  # a Cholesky factor with a smaller pivot has lost too many digits to stand for rows


def _by_fold(scaling: Scaling, folds: np.ndarray) -> np.ndarray:
    """The weighted cross products of (1, Z, y - its mean) within each fold."""
    if (key := folds.tobytes()) not in scaling.cache:
        Z, y, root = scaling.Z, scaling.sample.y, np.sqrt(scaling.share)
        y = y - scaling.share @ y
        products = np.zeros((folds.max() + 1, Z.shape[1] + 2, Z.shape[1] + 2))
        for start in range(0, len(y), CHUNK):
            part = slice(start, start + CHUNK)
            columns = np.vstack([np.ones(len(y[part])), Z[part].T, y[part]])
            columns *= root[part]
            for k, total in enumerate(products):
                own = columns.compress(folds[part] == k, axis=1) if len(products) > 1 else columns
                total += own @ own.T
        scaling.cache[key], scaling.cache["whole"] = products, products.sum(axis=0)[1:-1, 1:-1]
    return scaling.cache[key]


def gram(scaling: Scaling, columns: np.ndarray) -> np.ndarray:
    """The given rows of Z' diag(share) Z."""
    Z, cache = scaling.Z, scaling.cache
    if "whole" not in cache and Z.shape[1] <= _WHOLE:
        _by_fold(scaling, np.zeros(len(Z), np.int8))
    if "whole" in cache:
        return cache["whole"][columns]
    if new := [k for k in columns.tolist() if k not in cache]:
        cache |= zip(new, Z[:, new].T * scaling.share @ Z, strict=True)
    return np.reshape([cache[k] for k in columns.tolist()], (len(columns), Z.shape[1]))


def compress(
    scaling: Scaling, folds: np.ndarray, left_out: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Two more rows than columns, of Z and y, with the means and cross products of the rows
    outside one fold. Least squares cannot tell them apart. None if they would be inaccurate."""
    parts = _by_fold(scaling, folds)
    products = parts[np.arange(len(parts)) != left_out].sum(axis=0)
    try:
        rows = np.linalg.cholesky(products).T
    except np.linalg.LinAlgError:
        return None
    if np.any(rows.diagonal() ** 2 <= _PIVOT * products.diagonal()):
        return None
    # A Householder reflection turns the intercept's column, (c, 0, ..., 0), into a constant one.
    normal = np.eye(1, len(rows))[0] - len(rows) ** -0.5
    rows = rows - np.outer(normal, normal @ rows) * (2 / (normal @ normal))
    rows /= rows[0, 0]
    return np.asfortranarray(rows[:, 1:-1]), rows[:, -1] + scaling.share @ scaling.sample.y
