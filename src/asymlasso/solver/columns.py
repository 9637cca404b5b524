"""The user's X and y, centred and weighted, with a row of the result for each column.

The order is the intercept, the free columns, the penalised ones, and y. Sample weights become row
factors, since s rho(r) = rho(s^(1/q) r).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import types

from asymlasso.solver.compiled import entry
from asymlasso.solver.linalg import add, add_outer, cholesky, dot
from asymlasso.solver.penalty import Reduction
from asymlasso.solver.spare import empty_matrix

ANY_MATRIX = types.Array(types.float64, 2, "A", readonly=True, aligned=False)
RANK = 1e-11  # a column is a combination of others if they leave this share of its norm
CHUNK = 2304  # rows that are copied at a time, where a copy of all can be avoided


@entry
def gather(
    out: np.ndarray,
    X: np.ndarray,
    origin: np.ndarray,
    rows: np.ndarray,
    factor: np.ndarray,
    target: np.ndarray,
) -> None:
    """Set out[j] to the sum of the columns k of factor * (X - origin) whose target[k] is j."""
    tile = 256 if X.strides[0] > X.strides[1] else len(rows)  # so that reading X stays in cache
    for start in range(0, len(rows), tile):
        some, factors = rows[start : start + tile], factor[start:]
        begun, unbroken = np.zeros(len(out), np.bool_), some[-1] - some[0] == len(some) - 1
        for k in range(len(target)):
            if target[k] >= 0:
                column, more, zero = out[target[k]][start:], begun[target[k]], origin[k]
                x = X[some[0] :, k]
                for i in range(len(some)):  # an unbroken run of rows can use SIMD
                    value = (x[np.uint64(i if unbroken else some[i] - some[0])] - zero) * factors[i]
                    column[i] = column[i] + value if more else value
                begun[target[k]] = True


@entry
def _centre(matrix: np.ndarray, intercept: int) -> tuple[np.ndarray, np.ndarray]:
    """Take the intercept's row out of the others. Returns how much, and the squares left."""
    along, squares = np.zeros(len(matrix) - intercept), np.empty(len(matrix) - intercept)
    for k in range(len(along)):
        x = matrix[intercept + k]
        if intercept:
            along[k] = dot(x, matrix[0])
            add(x, -along[k], matrix[0])
        squares[k] = dot(x, x)
    return along, squares


class Columns(NamedTuple):
    matrix: np.ndarray
    means: np.ndarray  # of X - origin and y, for the rows of the matrix after the intercept
    squares: np.ndarray  # their squared norms
    products: np.ndarray | None = None  # if compressed: the lower triangle of matrix @ matrix.T


@dataclass(frozen=True)
class Source:
    X: np.ndarray
    origin: np.ndarray  # a row of X: measured from it, a constant column is exactly 0
    rows: np.ndarray  # those with weight
    y: np.ndarray  # on these rows
    factor: np.ndarray
    norm: float  # of the factors
    reduction: Reduction
    intercept: int  # 0 or 1

    def _gathered(self, part: slice) -> np.ndarray:
        rows, factor, reduction = self.rows[part], self.factor[part], self.reduction
        size = self.intercept + reduction.shifts + reduction.penalised + 1
        matrix = empty_matrix(size, len(rows))
        columns = matrix[self.intercept :]
        if reduction.shifts:
            gather(columns, self.X, self.origin, rows, factor, reduction.shift)
        gather(columns[reduction.shifts :], self.X, self.origin, rows, factor, reduction.own)
        matrix[: self.intercept], matrix[-1] = factor / self.norm, factor * self.y[part]
        return matrix

    def constant(self, squares: np.ndarray) -> np.ndarray:
        """Which centred columns, with these squared norms, hold only their level's rounding."""
        reduction, level = self.reduction, (RANK * self.norm * self.origin) ** 2
        shifts = np.bincount(reduction.shift + 1, level, reduction.shifts + 1)
        own = np.bincount(reduction.own + 1, level, reduction.penalised + 2)  # and y
        return squares <= np.concatenate([shifts[1:], own[1:]])

    def copied(self) -> Columns:
        matrix = self._gathered(slice(None))
        along, squares = _centre(matrix, self.intercept)
        return Columns(matrix, along / self.norm, squares)

    def compressed(self) -> Columns | None:
        """The few rows of a Cholesky factor, which are as good as all rows for least squares.
        None if they would be inaccurate. X is never copied whole."""
        size = self.intercept + self.reduction.shifts + self.reduction.penalised + 1
        products = np.zeros((size, size))
        for start in range(0, len(self.rows), CHUNK):
            add_outer(products, 1.0, self._gathered(slice(start, start + CHUNK)))
        triangle, accurate = cholesky(products)
        if not accurate:
            return None
        first, along = self.intercept, np.zeros((size, 1))
        if first:  # the factorisation has centred the rest: its first column tells by how much
            along[1:, 0], triangle[1:, 0], products[1:, 0] = triangle[1:, 0], 0.0, 0.0
            add_outer(products, -1.0, along)
        squares = products.diagonal()[first:].copy()
        return Columns(triangle, along[first:, 0] / self.norm, squares, products)
