"""The user's X and y, centred and weighted, with a row of the result for each column.

The order is the intercept, the free columns, the penalised ones, and y. Sample weights become row
factors, since s rho(r) = rho(s^(1/q) r).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import types

from asymlasso.solver.compiled import entry
from asymlasso.solver.linalg import add_outer, cholesky
from asymlasso.solver.penalty import Reduction

ANY_MATRIX = types.Array(types.float64, 2, "A", readonly=True, aligned=False)
_CHUNK = 2304  # rows that are copied at a time, where only their products are kept


@entry
def gather(out: np.ndarray, X: np.ndarray, rows: np.ndarray, target: np.ndarray) -> None:
    """Set out[j] to the sum of the columns k of X whose target[k] is j."""
    tile = 256 if X.strides[0] > X.strides[1] else len(rows)  # so that reading X stays in cache
    for start in range(0, len(rows), tile):
        some, begun = rows[start : start + tile], np.zeros(len(out), np.bool_)
        for k in range(len(target)):
            if target[k] >= 0:
                column, more = out[target[k]][start:], begun[target[k]]
                for i in range(len(some)):
                    column[i] = X[np.uint64(some[i]), k] + (column[i] if more else 0.0)
                begun[target[k]] = True


@entry
def weigh(columns: np.ndarray, factor: np.ndarray, centre: bool) -> tuple[np.ndarray, np.ndarray]:
    """Centre each column if asked, and scale its rows. Returns the centres and squared norms."""
    centres, squares, total = np.zeros(len(columns)), np.empty(len(columns)), 0.0
    for i in range(len(factor)):
        total += factor[i] ** 2
    for k in range(len(columns)):
        x, first, mean, square = columns[k], 0.0, 0.0, 0.0
        if centre:  # relative to the first entry, so that a constant column becomes exactly 0
            first = x[0]
            for i in range(len(x)):
                mean += (x[i] - first) * factor[i] ** 2
            mean /= total
        centres[k] = first + mean
        for i in range(len(x)):
            x[i] = (x[i] - centres[k]) * factor[i]
            square += x[i] ** 2
        squares[k] = square
    return centres, squares


class Columns(NamedTuple):
    matrix: np.ndarray
    centres: np.ndarray  # for the rows of the matrix after the intercept
    squares: np.ndarray  # their squared norms
    products: np.ndarray | None = None  # if compressed: the lower triangle of matrix @ matrix.T


@dataclass(frozen=True)
class Source:
    X: np.ndarray
    rows: np.ndarray  # those with weight
    y: np.ndarray  # on these rows
    factor: np.ndarray
    reduction: Reduction
    intercept: int  # 0 or 1

    def copied(self, part: slice = slice(None)) -> Columns:
        rows, factor, reduction = self.rows[part], self.factor[part], self.reduction
        matrix = np.empty((self.intercept + reduction.shifts + reduction.penalised + 1, len(rows)))
        columns = matrix[self.intercept :]
        if reduction.shifts:
            gather(columns, self.X, rows, reduction.shift)
        gather(columns[reduction.shifts :], self.X, rows, reduction.own)
        columns[-1] = self.y[part]
        matrix[: self.intercept] = factor / np.sqrt(factor @ factor)
        return Columns(matrix, *weigh(columns, factor, bool(self.intercept)))

    def compressed(self) -> Columns | None:
        """The few rows of a Cholesky factor, which are as good as all rows for least squares.
        None if they would be inaccurate. X is never copied whole."""
        size = self.intercept + self.reduction.shifts + self.reduction.penalised + 1
        starts = np.arange(0, len(self.rows), _CHUNK)
        products, means = np.zeros((size, size)), np.zeros((size, len(starts)))
        for c, start in enumerate(starts):
            matrix, means[self.intercept :, c], *_ = self.copied(slice(start, start + _CHUNK))
            add_outer(products, matrix)
        # Each chunk was centred by itself, which leaves out the spread between the chunks.
        roots = np.sqrt(np.add.reduceat(self.factor**2, starts))
        centres, _ = weigh(means[self.intercept :], roots, bool(self.intercept))
        add_outer(products, means)
        if self.intercept:
            products[:, 0], products[0, 0] = 0.0, 1.0
        triangle, accurate = cholesky(products)
        squares = products.diagonal()[self.intercept :].copy()
        return Columns(triangle, centres, squares, products) if accurate else None
