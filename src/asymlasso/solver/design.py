"""The data as the kernels take them: one copy, with the free columns projected out of the rest.

Sample weights become row factors, since s rho(r) = rho(s^(1/q) r).
"""

import numpy as np
from numba import types
from scipy.linalg import blas, lapack

from asymlasso.solver.compiled import entry
from asymlasso.solver.penalty import Reduction
from asymlasso.solver.types import SKETCH_NORM, Data

_ROUNDING = 1e-8  # residuals this small beside the spread of y are a perfect fit
_RANK = 1e-11  # a column is a combination of others if they leave this share of its norm
ANY_MATRIX = types.Array(types.float64, 2, "A", readonly=True, aligned=False)


@entry
def gather(out: np.ndarray, X: np.ndarray, rows: np.ndarray, target: np.ndarray) -> None:
    """Add column k of X to out[target[k]], unless that is negative."""
    tile = 64 if X.strides[0] > X.strides[1] else len(rows)  # so that reading X stays in cache
    for start in range(0, len(rows), tile):
        some = rows[start : start + tile]
        for k in range(len(target)):
            if target[k] >= 0:
                column = out[target[k]][start:]
                for i in range(len(some)):
                    column[i] += X[np.uint64(some[i]), k]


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


@entry
def coarsen(X: np.ndarray, norms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shadow and the sketch of `Data`."""
    shadow, sketch = np.empty(X.shape, np.float32), np.empty(X.shape, np.int16)
    for k in range(len(X)):
        x, single, short, factor = X[k], shadow[k], sketch[k], SKETCH_NORM / norms[k]
        for i in range(len(x)):
            single[i], short[i] = x[i], np.int32(np.rint(x[i] * factor))
    return shadow, sketch


def _cholesky(products: np.ndarray) -> np.ndarray | None:
    """The lower factor, unless forming the products has cost too many digits."""
    factor, failed = lapack.dpotrf(products.T, lower=False, clean=True)
    accurate = not failed and (factor.diagonal() ** 2 > 1e-6 * products.diagonal()).all()
    return factor.T if accurate else None


def orthonormaliser(columns: np.ndarray) -> np.ndarray:
    """A T whose T @ columns is an orthonormal basis of their span. It ignores columns of zeros."""
    count, rows = columns.shape
    if count <= rows and (factor := _cholesky(columns @ columns.T)) is not None:
        return lapack.dtrtri(factor, lower=True)[0]
    norms = np.linalg.norm(columns, axis=1)
    inverse = np.divide(1, norms, out=np.zeros(count), where=norms > 0)
    triangle = np.linalg.qr(columns.T, mode="r") if rows > count else columns.T
    _, values, vectors = np.linalg.svd(triangle * inverse, full_matrices=False)
    rank = (values > _RANK).sum()
    T = vectors[:rank] / values[:rank, None] * inverse
    if rank < np.count_nonzero(norms):  # of the many such T, the one that gives least-norm fits
        span = np.linalg.qr((vectors[:rank] * norms).T).Q * (norms > 0)[:, None]
        T = T @ span @ span.T
    return T


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


class Design:
    """The columns of `data` are the intercept, a basis of the free ones, and the penalised ones."""

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray,
        reduction: Reduction,
        intercept: bool,
        tau: float,
        q: float,
    ) -> None:
        self.reduction, self.intercept = reduction, int(intercept)
        self.rows = rows = sample_weight.nonzero()[0]
        self.factor = factor = (sample_weight[rows] * (len(rows) / sample_weight.sum())) ** (1 / q)
        self._norm = np.sqrt(factor @ factor)
        shifts, own, shift = reduction.shifts, reduction.own, reduction.shift
        matrix = np.zeros((shifts + reduction.penalised + 2, len(rows)))
        gather(matrix[1 + shifts :], X, rows, own)
        if shifts:
            gather(matrix[1:], X, rows, shift)
        matrix[-1] = y = y[rows]
        self._centres, squares = weigh(matrix[1:], factor, intercept)

        # y is scaled by a spread that outliers do not inflate.
        size = np.abs(y - _median(y) if intercept else y)
        self.scale = _median(size) or float(size.mean()) or 1.0
        matrix[-1] /= self.scale
        self.ordinary = float(np.minimum(size, 100 * self.scale).sum() / (size.sum() or 1.0)) or 1.0

        rest = matrix[1 + shifts :]
        self._basis, self._along = np.empty((0, shifts)), np.empty((len(rest), 0))
        if shifts:
            self._basis = orthonormaliser(matrix[1 : 1 + shifts])
        rank = len(self._basis)
        if rank:
            basis = matrix[1 + shifts - rank : 1 + shifts]
            basis[:] = self._basis @ matrix[1 : 1 + shifts]
            self._along = rest @ basis.T
            blas.dgemm(-1.0, basis.T, self._along.T, 1.0, rest.T, overwrite_c=True)
            left = np.einsum("ki,ki->k", rest, rest)
            spanned = left <= _RANK**2 * squares[shifts:]  # only rounding is left of these
            rest[:-1][spanned[:-1]] = 0.0
            squares[shifts:] = np.where(spanned, squares[shifts:], left)
        free = rank + self.intercept
        self._matrix = matrix = matrix[1 + shifts - free :]
        matrix[: self.intercept] = factor / self._norm
        squares = np.concatenate([np.ones(free), squares[shifts:-1]])
        squares[squares == 0] = 1.0
        floor = len(rows) * _ROUNDING**q
        wide = len(squares) > 2 * len(rows) and 1e-40 < squares.min() <= squares.max() < 1e40
        norms = np.sqrt(squares)
        shadow, sketch = coarsen(matrix[: -1 if wide else 0], norms)
        self.data = Data(
            matrix[:-1], shadow, sketch, len(rows), matrix[-1], tau, q, free, norms, floor
        )

    def compress(self) -> np.ndarray | None:
        """Swap the rows for the few of a Cholesky factor, which are as good for least squares.
        Returns the columns' products, or None if that would be inaccurate."""
        products = self._matrix @ self._matrix.T
        if (factor := _cholesky(products)) is None:
            return None
        self._matrix = np.ascontiguousarray(factor)
        self.data = self.data._replace(X=self._matrix[:-1], depth=1, y=self._matrix[-1])
        return products

    def restore(self, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The user's coefficients and intercepts, from rows of the kernels' ones, in place."""
        free, reduction = self.data.free, self.reduction
        b *= self.scale
        own = b[:, free:-1]
        shift = b[:, self.intercept : free] + self.scale * self._along[-1] - own @ self._along[:-1]
        shift = shift @ self._basis
        coef = b[:, free:].take(reduction.own, axis=1)  # -1 takes the ground
        if reduction.shifts:
            coef += np.hstack([shift, b[:, -1:]]).take(reduction.shift, axis=1)
        if not self.intercept:
            return coef, np.zeros(len(b))
        centres = self._centres
        fitted_centre = shift @ centres[: reduction.shifts] + own @ centres[reduction.shifts : -1]
        return coef, b[:, 0] / self._norm + centres[-1] - fitted_centre

    def reduce(self, coef: np.ndarray) -> np.ndarray:
        """The kernels' coefficients of the penalised columns, from the user's."""
        own = self.reduction.own
        b = np.zeros(len(self.data.X) + 1)
        b[self.data.free + own[own >= 0]] = coef[own >= 0] / self.scale
        return b
