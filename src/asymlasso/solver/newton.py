"""The Newton system (X' diag(h) X + M) d = rhs, solved in the smaller of its two spaces.

M is banded, and band[i, i - j] holds M[i, j] for j <= i. Its rows follow the working set.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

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
    pick,
    solve_factorised,
    solve_in_place,
    subtract_fit,
)
from asymlasso.solver.types import Data

# From this many rows, and this many columns for each, conjugate gradients beat forming Z'Z.
_ITERATIVE_ROWS, _ITERATIVE_RATIO = 100, 3
# The rows of Z that the preconditioner keeps: this many for each column, or this share of all.
_KEPT, _KEPT_SHARE = 2.2, 1 / 4
_ERROR = 0.02  # of the residual, relative to s. It bounds that of d, in the Hessian's norm
_MOST_ITERATIONS = 60
# Z has k columns. A row this much longer than its k-th longest would drown that one in single
# precision, as the rows of fused blocks do.
_GRADED = 1e4


class Curved(NamedTuple):
    """The working set's columns on the rows with h > 0. Few of those change from step to step, and
    reading them side by side is several times faster than picking them out of X."""

    X: np.ndarray  # a row for each column, and a place in it for each of `rows`
    rows: np.ndarray  # -1 where a place is empty


@routine
def empty_curved(data: Data, columns: int) -> Curved:
    places = len(data.y) if len(data.X32) else 0
    curved = Curved(np.empty((columns, places), np.float32), np.empty(places, np.int64))
    for a in range(places):
        curved.rows[a] = -1
    return curved


@routine
def _update(curved: Curved, X: np.ndarray, columns: np.ndarray, h: np.ndarray, k: int) -> None:
    """Put the k rows with h > 0 in the first places, and move as few as possible."""
    rows, unplaced, changed, count, i = curved.rows, h.copy(), np.empty(k, np.int64), 0, 0
    for place in range(len(rows)):
        if place < k and rows[place] >= 0 and h[rows[place]] > 0:
            unplaced[rows[place]] = 0.0
        else:
            rows[place] = -1
    for place in range(k):
        if rows[place] < 0:
            while not unplaced[i] > 0:
                i += 1
            rows[place], changed[count], unplaced[i] = i, place, 0.0
            count += 1
    for a in range(len(columns)):
        column, out = X[columns[a]], curved.X[a]
        for c in range(count):
            out[changed[c]] = column[rows[changed[c]]]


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
    roots: np.ndarray,
    band: np.ndarray,
) -> None:
    """With the band as L: set Z = inv(L) X' sqrt(h), replace d by inv(L) d, and add Z'd to rhs."""
    for a in range(len(Z)):
        column, z, inverse = X[a], Z[a], 1 / band[a, 0]
        factor = Z.dtype.type(inverse)
        for i in range(len(z)):
            z[i] = column[i] * roots[i] * factor
        d[a] *= inverse
        for lag in range(1, min(a + 1, band.shape[1])):
            if band[a, lag] != 0:
                add(z, Z.dtype.type(-band[a, lag] * inverse), Z[a - lag])
                d[a] -= band[a, lag] * inverse * d[a - lag]
        add(rhs, d[a], z)


@routine
def _cholesky(s: np.ndarray, Z: np.ndarray) -> bool:
    """Replace s by inv(I + Z'Z) s."""
    S = np.empty((len(s), len(s)))
    cross_product(S, Z)
    for i in range(len(s)):
        S[i, i] += 1
    return solve_in_place(S, s)


@kernel
def _cutoff(lengths: np.ndarray, wanted: float) -> float:
    """A length that about this many exceed."""
    cutoff, count = 0.0, 0
    for a in range(len(lengths)):
        cutoff = max(cutoff, lengths[a])
    while count < wanted and 1e-9 < cutoff < np.inf:
        cutoff, count = 0.8 * cutoff, 0
        for a in range(len(lengths)):
            count += lengths[a] > cutoff
    return cutoff


@routine
def _add_rows(
    S: np.ndarray, Z: np.ndarray, lengths: np.ndarray, low: float, high: float, real: type
) -> None:
    """Add to S the cross products of the rows of Z with lengths in a range, computed as `real`."""
    count = 0
    rows: np.ndarray = np.empty(Z.shape, real)
    products: np.ndarray = np.empty(S.shape, real)
    for a in range(len(Z)):
        if low < lengths[a] <= high:
            assign(rows[count], Z[a])
            count += 1
    if count:
        cross_product(products, rows[:count])
        for i in range(len(S)):
            add(S[i][: i + 1], 1.0, products[i])


@routine
def _precondition(S: np.ndarray, Z: np.ndarray) -> bool:
    """Set S, which is 0, to the Cholesky factor of about I + Z'Z: with the longest rows of Z, and
    just the diagonal of the others. False if it is singular."""
    m, k = Z.shape
    lengths, diagonal = np.empty(m), np.zeros(k, Z.dtype)
    for a in range(m):
        lengths[a] = dot(Z[a], Z[a])
    cutoff = _cutoff(lengths, max(_KEPT * k, _KEPT_SHARE * m))
    huge = _GRADED * _cutoff(lengths, float(k))
    _add_rows(S, Z, lengths, cutoff, huge, np.float32)
    _add_rows(S, Z, lengths, huge, np.inf, np.float64)
    for a in range(m):
        z = Z[a]
        for i in range(k * (lengths[a] <= cutoff)):
            diagonal[i] += z[i] * z[i]
    for i in range(k):
        S[i, i] += 1 + diagonal[i]
    return factorise(S, k)


@routine
def _conjugate_gradients(s: np.ndarray, Z: np.ndarray) -> bool:
    """As `_cholesky`, by preconditioned conjugate gradients. False if they are slow."""
    S = np.zeros((len(s), len(s)))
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
    rows: np.ndarray,
    h: np.ndarray,
    band: np.ndarray,
    d: np.ndarray,
    solve_inner: Callable[..., bool],
) -> bool:
    """Woodbury's identity: with M = LL', Z = inv(L) X' sqrt(h) and w = inv(L) rhs,
    d = inv(L') (w - Z inv(I + Z'Z) Z'w). X holds the `rows` with h > 0, and `band` holds L.
    Z has the precision of X. That only perturbs X: its products are in double precision."""
    m, k = len(X), len(rows)
    Z, roots, s, w = np.empty((m, k), X.dtype), np.empty(k, X.dtype), np.zeros(k), d.copy()
    for i in range(k):
        roots[i] = math.sqrt(h[rows[i]])
    _whiten(Z, w, s, X, roots, band)
    if k and not solve_inner(s, Z):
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
    curved: Curved,
    h: np.ndarray,
    band: np.ndarray,
    least: np.ndarray,
    d: np.ndarray,
) -> bool:
    """Replace the right side d by the solution, and h by the curvature that was used."""
    m, k, rows = len(columns), np.int64(0), np.empty(len(h), np.int64)
    for i in range(len(h)):
        if h[i] > 0:
            rows[k] = i
            k += 1
    renewed = k if data.q == 1 else k / 5  # about how many rows of the Gram matrix a step changes
    if m > len(gram.columns) or (
        not over_columns and k * k * (m + k / 3) < m * m * (renewed + m / 3)
    ):
        _factorise_band(band, least)
        if len(data.X32) and k >= _ITERATIVE_ROWS and m >= _ITERATIVE_RATIO * k:
            _update(curved, data.X32, columns, h, k)
            if _solve_over_rows(curved.X, curved.rows[:k], h, band, d, _conjugate_gradients):
                return True
        X = np.empty((m, k))
        pick(X, data.X, columns, rows[:k])
        return _solve_over_rows(X, rows[:k], h, band, d, _cholesky)
    update_gram(gram, data.X, columns, h, 0.0 if data.q == 1 or data.q == 2 else 0.2)
    assign(h, gram.h)
    return _solve_over_columns(gram, columns, band, d)
