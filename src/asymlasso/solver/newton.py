"""The Newton system (X' diag(h) X + M) d = rhs, solved in the smaller of its two spaces.

M is banded, and band[i, i - j] holds M[i, j] for j <= i. Its rows follow the working set.
"""

import math

import numpy as np

from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.gram import Gram, update_gram
from asymlasso.solver.linalg import add, assign, cross_product, dot, solve_in_place
from asymlasso.solver.types import Data


@kernel
def _factorise(band: np.ndarray, least: np.ndarray) -> None:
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


@routine
def _solve_over_rows(
    X: np.ndarray,
    columns: np.ndarray,
    h: np.ndarray,
    band: np.ndarray,
    least: np.ndarray,
    d: np.ndarray,
) -> bool:
    """Woodbury's identity: with M = LL', Z = inv(L) X' sqrt(h) and w = inv(L) rhs,
    d = inv(L') (w - Z inv(I + Z'Z) Z'w). Only rows with h > 0 take part."""
    m, k = len(columns), 0
    rows, roots = np.empty(len(h), np.uint64), np.empty(len(h))
    for i in range(len(h)):
        if h[i] > 0:
            rows[k], roots[k] = i, math.sqrt(h[i])
            k += 1
    _factorise(band, least)
    Z, S = np.empty((m, k + 1)), np.empty((k + 1, k + 1))  # w rides along as Z's last column
    for a in range(m):
        column, z = X[columns[a]], Z[a]
        for i in range(k):
            z[i] = column[rows[i]] * roots[i]
        z[k] = d[a]
        for lag in range(1, min(a + 1, band.shape[1])):
            if band[a, lag] != 0:
                add(z, -band[a, lag], Z[a - lag])
        inverse = 1 / band[a, 0]
        for i in range(k + 1):
            z[i] *= inverse
    cross_product(S, Z)
    for i in range(k):
        S[i, i] += 1
    s = S[k][:k]
    if not solve_in_place(S, s):
        return False
    for a in range(m):
        d[a] = Z[a, k] - dot(s, Z[a])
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
        return _solve_over_rows(data.X, columns, h, band, least, d)
    update_gram(gram, data.X, columns, h, 0.0 if data.q == 1 or data.q == 2 else 0.2)
    assign(h, gram.h)
    return _solve_over_columns(gram, columns, band, d)
