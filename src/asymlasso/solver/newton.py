"""The Newton system (X' diag(h) X + M) d = rhs, solved in the smaller of its two spaces.

M is banded, and band[i, i - j] holds M[i, j] for j <= i. Its rows follow the working set.
"""

import math
from collections.abc import Callable

import numpy as np

from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.gram import Gram, update_gram
from asymlasso.solver.linalg import (
    add,
    assign,
    clear,
    correlate,
    cross_product,
    dot,
    factorise,
    solve_factorised,
    solve_in_place,
    subtract_fit,
)
from asymlasso.solver.types import Data

# From this many rows, and this many columns for each, conjugate gradients beat forming Z'Z.
_ITERATIVE_ROWS, _ITERATIVE_RATIO = 100, 3
# The rows of Z that the preconditioner keeps: this many for each column, or this share of all.
_KEPT, _KEPT_SHARE = 1.2, 1 / 5
_ERROR = 0.02  # of the residual, relative to s. It bounds that of d, in the Hessian's norm
_MOST_ITERATIONS = 60


@kernel
def _factorise_band(band: np.ndarray, least: np.ndarray) -> None:
    """Cholesky in place. M - diag(least) is positive semidefinite, which bounds each pivot."""
    for i in range(len(band)):
        reach = min(i, band.shape[1] - 1)
        while reach > 0 and band[i, reach] == 0:
            reach -= 1
        for lag in range(reach, 0, -1):
            earlier = band[i - lag]
            overlap = dot(band[i][lag + 1 : reach + 1], earlier[1:])
            band[i, lag] = (band[i, lag] - overlap) / earlier[0]
        left = band[i][1 : reach + 1]
        band[i, 0] = math.sqrt(max(band[i, 0] - dot(left, left), least[i], 1e-14 * band[i, 0]))


@kernel
def _whiten(
    Z: np.ndarray,
    d: np.ndarray,
    rhs: np.ndarray,
    X: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    roots: np.ndarray,
    band: np.ndarray,
) -> None:
    """With the band as L: set Z = inv(L) X' sqrt(h), replace d by inv(L) d, and add Z'd to rhs."""
    for a in range(len(Z)):
        column, z, inverse = X[columns[a]], Z[a], 1 / band[a, 0]
        for i in range(len(z)):
            z[i] = column[rows[i]] * roots[i] * inverse
        d[a] *= inverse
        for lag in range(1, min(a + 1, band.shape[1])):
            if band[a, lag] != 0:
                add(z, Z.dtype.type(-band[a, lag] * inverse), Z[a - lag])
                d[a] -= band[a, lag] * inverse * d[a - lag]
        add(rhs, d[a], z)


@kernel
def _cholesky(s: np.ndarray, Z: np.ndarray, S: np.ndarray) -> bool:
    """Replace s by inv(I + Z'Z) s. S is room to work in."""
    cross_product(S, Z)
    for i in range(len(s)):
        S[i, i] += 1
    return solve_in_place(S, s)


@routine
def _precondition(S: np.ndarray, Z: np.ndarray) -> bool:
    """Set S to the Cholesky factor of about I + Z'Z: exact in the longest rows of Z, and with
    just the diagonal of the others. False if it is singular."""
    m, k = Z.shape
    lengths, diagonal, cutoff, count = np.empty(m), np.zeros(k, Z.dtype), 0.0, 0
    for a in range(m):
        lengths[a] = dot(Z[a], Z[a])
        cutoff = max(cutoff, lengths[a])
    while count < max(_KEPT * k, _KEPT_SHARE * m) and 1e-9 < cutoff < np.inf:
        cutoff, count = 0.8 * cutoff, 0
        for a in range(m):
            count += lengths[a] > cutoff
    longest, count = np.empty((count, k)), 0
    for a in range(m):
        z = Z[a]
        if lengths[a] > cutoff:
            assign(longest[count], z)
            count += 1
        else:
            for i in range(k):
                diagonal[i] += z[i] * z[i]
    cross_product(S, longest)
    for i in range(k):
        S[i, i] += 1 + diagonal[i]
    return factorise(S, k)


@routine
def _conjugate_gradients(s: np.ndarray, Z: np.ndarray, S: np.ndarray) -> bool:
    """As `_cholesky`, by preconditioned conjugate gradients. False if they are slow."""
    if not _precondition(S, Z):
        return False
    left, direction, product, last = s.copy(), np.zeros(len(s)), np.empty(len(s)), np.inf
    along, rows = np.empty(len(Z)), np.empty(len(Z), np.int64)
    for a in range(len(Z)):
        rows[a] = a
    clear(s)
    for _ in range(_MOST_ITERATIONS):
        assign(product, left)
        solve_factorised(S, product)
        size = dot(left, product)
        for i in range(len(s)):
            direction[i] = product[i] + size / last * direction[i]
            product[i] = -direction[i]
        for a in range(0, len(Z), 8):  # a few rows at a time, which stay in cache
            correlate(along, Z, len(s), rows[a : a + 8], direction)
            subtract_fit(product, Z, len(s), rows[a : a + 8], along)
        length, last = -size / dot(direction, product), size
        add(s, length, direction)
        add(left, length, product)
        if dot(left, left) <= _ERROR**2 * dot(s, s):
            return True
    return False


@routine
def _solve_over_rows(
    X: np.ndarray,
    columns: np.ndarray,
    h: np.ndarray,
    band: np.ndarray,
    d: np.ndarray,
    real: type,
    solve_inner: Callable[..., bool],
) -> bool:
    """Woodbury's identity: with M = LL', Z = inv(L) X' sqrt(h) and w = inv(L) rhs,
    d = inv(L') (w - Z inv(I + Z'Z) Z'w). Only rows with h > 0 take part, and `band` holds L.
    Z is stored as `real`. That only perturbs X: its products are in double precision."""
    m, k = len(columns), 0
    rows, roots = np.empty(len(h), np.uint64), np.empty(len(h))
    for i in range(len(h)):
        if h[i] > 0:
            rows[k], roots[k] = i, math.sqrt(h[i])
            k += 1
    Z: np.ndarray = np.empty((m, k), real)
    S, s, w = np.empty((k, k)), np.zeros(k), d.copy()
    _whiten(Z, w, s, X, columns, rows, roots, band)
    if k and not solve_inner(s, Z, S):
        return False
    for a in range(m):
        d[a] = w[a] - dot(s, Z[a])
    for a in range(m - 1, -1, -1):
        d[a] /= band[a, 0]
        for lag in range(1, min(a + 1, band.shape[1])):
            d[a - lag] -= band[a, lag] * d[a]
    return True


@routine
def _solve_over_columns(gram: Gram, columns: np.ndarray, band: np.ndarray, d: np.ndarray) -> bool:
    m = len(columns)
    H, slots = np.empty((m, m)), np.empty(m, np.uint64)
    for a in range(m):
        slots[a] = gram.slot[columns[a]]
        row = H[a]
        for c in range(a + 1):
            row[c] = gram.matrix[max(slots[a], slots[c]), min(slots[a], slots[c])]
        for lag in range(min(a + 1, band.shape[1])):
            row[a - lag] += band[a, lag]
    return solve_in_place(H, d)


@routine
def solve_newton(
    data: Data,
    columns: np.ndarray,
    over_columns: bool,
    gram: Gram,
    h: np.ndarray,
    band: np.ndarray,
    least: np.ndarray,
    d: np.ndarray,
) -> bool:
    """Replace the right side d by the solution, and h by the curvature that was used."""
    m, k = len(columns), 0
    for i in range(len(h)):
        k += h[i] > 0
    renewed = k if data.q == 1 else k / 5  # about how many rows of the Gram matrix a step changes
    if m > len(gram.columns) or (
        not over_columns and k * k * (m + k / 3) < m * m * (renewed + m / 3)
    ):
        _factorise_band(band, least)
        large = k >= _ITERATIVE_ROWS and m >= _ITERATIVE_RATIO * k
        if large and _solve_over_rows(
            data.X, columns, h, band, d, np.float32, _conjugate_gradients
        ):
            return True
        return _solve_over_rows(data.X, columns, h, band, d, np.float64, _cholesky)
    update_gram(gram, data.X, columns, h, 0.0 if data.q == 1 or data.q == 2 else 0.2)
    assign(h, gram.h)
    return _solve_over_columns(gram, columns, band, d)
