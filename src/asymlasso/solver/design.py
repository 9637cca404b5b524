"""The data as the kernels take them: one copy, with the free columns projected out of the rest."""

import math

import numpy as np
from scipy.linalg import blas, lapack, svd

from asymlasso.solver.columns import CHUNK, RANK, Source
from asymlasso.solver.compiled import entry
from asymlasso.solver.linalg import cholesky
from asymlasso.solver.memory import padded_like
from asymlasso.solver.penalty import Reduction
from asymlasso.solver.types import Data

_ROUNDING = 1e-8  # residuals this small beside the spread of y are a perfect fit


def _single(X: np.ndarray) -> np.ndarray:
    single = padded_like(X, np.float32)
    single[:, : X.shape[1]] = X
    return single


@entry
def _leverages(X: np.ndarray, norms: np.ndarray) -> np.ndarray:
    total = np.zeros(X.shape[1])
    for k in range(len(X)):
        x, factor = X[k], len(total) / len(X) / norms[k] ** 2
        for i in range(len(x)):
            total[i] += factor * x[i] ** 2
    for i in range(len(total)):
        total[i] = math.sqrt(total[i])
    return total


def orthonormaliser(columns: np.ndarray) -> np.ndarray:
    """A T whose T @ columns is an orthonormal basis of their span. It ignores columns of zeros."""
    count, rows = columns.shape
    if count <= rows:
        triangle, accurate = cholesky(columns @ columns.T)
        if accurate:
            return lapack.dtrtri(triangle, lower=True)[0]
    norms = np.linalg.norm(columns, axis=1)
    inverse = np.divide(1, norms, out=np.zeros(count), where=norms > 0)
    triangle = np.linalg.qr(columns.T, mode="r") if rows > count else columns.T
    try:
        _, values, vectors = np.linalg.svd(triangle * inverse, full_matrices=False)
    except np.linalg.LinAlgError:  # LAPACK's fast driver can fail on many equal singular values
        _, values, vectors = svd(triangle * inverse, full_matrices=False, lapack_driver="gesvd")
    rank = (values > RANK).sum()
    T = vectors[:rank] / values[:rank, None] * inverse
    if rank < np.count_nonzero(norms):  # of the many such T, the one that gives least-norm fits
        span = np.linalg.qr((vectors[:rank] * norms).T).Q * (norms > 0)[:, None]
        T = T @ span @ span.T
    return T


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


class DesignMatrix:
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
        compress: bool,
    ) -> None:
        self.reduction, self.intercept = reduction, int(intercept)
        self.rows = rows = sample_weight.nonzero()[0]
        factor = (sample_weight[rows] * (len(rows) / sample_weight.sum())) ** (1 / q)
        self._norm = np.sqrt(factor @ factor)

        # y is scaled by a spread that outliers do not inflate.
        y = y[rows]
        self._middle = _median(y) if intercept else 0.0
        y -= self._middle
        size = np.abs(y)
        self.scale = _median(size) or float(size.mean()) or 1.0
        self.ordinary = float(np.minimum(size, 100 * self.scale).sum() / (size.sum() or 1.0)) or 1.0

        self._origin = origin = X[rows[factor.argmax()]] * self.intercept
        y /= self.scale
        source = Source(X, origin, rows, y, factor, self._norm, reduction, self.intercept)
        columns = source.compressed() if compress else None
        if columns is None or source.constant(columns.squares).any():
            columns = source.copied()
            constant = source.constant(columns.squares)
            columns.matrix[self.intercept :][constant], columns.squares[constant] = 0.0, 0.0
        matrix, self._means, squares, self.products = columns
        shifts = reduction.shifts
        self._basis, self._along = np.empty((0, shifts)), np.empty((len(squares) - shifts, 0))
        if shifts:
            matrix = self._project(matrix, squares[shifts:])
        free, n = self.intercept + len(self._basis), matrix.shape[1]
        squares = np.concatenate([np.ones(free), squares[shifts:-1]])
        self.null = (squares == 0).nonzero()[0]
        squares[self.null] = 1.0
        wide = len(squares) > 2 * n and 1e-40 < squares.min() <= squares.max() < 1e40
        norms = np.sqrt(squares)
        self.data = Data(
            matrix[:-1],
            X32=_single(matrix[:-1]) if wide else np.empty((0, 0), np.float32),
            X16=np.empty((0, 0), np.int16),
            units=np.empty(0),
            depth=n if self.products is None else max(free, 1),
            y=matrix[-1],
            tau=tau,
            q=q,
            free=free,
            norms=norms,
            floor=float(((_ROUNDING * np.maximum(size / self.scale, 1)) ** q).sum()),
            spare=np.empty((4, n)),
            leverage=_leverages(matrix[:-1], norms) if q == 1 else np.empty(0),
        )

    def _project(self, matrix: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Swap the free columns for a basis, and take it out of the rest and their `squares`."""
        first, end = self.intercept, self.intercept + self.reduction.shifts
        self._basis = orthonormaliser(matrix[first:end])
        rank, rest = len(self._basis), matrix[end:]
        basis = matrix[end - rank : end]
        if rank:
            for start in range(0, matrix.shape[1], CHUNK):  # in place, to spare a copy
                rows = slice(start, start + CHUNK)
                basis[:, rows] = self._basis @ matrix[first:end, rows]
            self._along = rest @ basis.T
            blas.dgemm(-1.0, basis.T, self._along.T, 1.0, rest.T, overwrite_c=True)
            left = np.einsum("ki,ki->k", rest, rest)
            spanned = left <= RANK**2 * squares  # only rounding is left of these
            rest[:-1][spanned[:-1]] = 0.0
            squares[:] = np.where(spanned, squares, left)
        if self.products is not None:
            self.products[end:, end:] -= self._along @ self._along.T
            self.products[:, :end] = np.eye(len(matrix), end)
        matrix[end - rank - first : end - rank] = matrix[:first]
        return matrix[end - rank - first :]

    def restore(self, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The user's coefficients and intercepts, from rows of the kernels' ones, in place."""
        free, reduction = self.data.free, self.reduction
        b *= self.scale
        own = b[:, free:-1]
        shift = b[:, self.intercept : free] + self.scale * self._along[-1] - own @ self._along[:-1]
        shift = shift @ self._basis
        columns = np.where(reduction.own < 0, -1, free + reduction.own)  # -1 takes the ground
        coef = b.take(columns, axis=1)
        if reduction.shifts:
            coef += np.hstack([shift, b[:, -1:]]).take(reduction.shift, axis=1)
        if not self.intercept:
            return coef, np.zeros(len(b))
        means, shifts = self._means, reduction.shifts
        fitted = coef @ self._origin + shift @ means[:shifts] + own @ means[shifts:-1]
        return coef, self._middle + (b[:, 0] / self._norm + self.scale * means[-1] - fitted)

    def start(self, coef: np.ndarray, intercept: float) -> np.ndarray:
        """The inverse of `restore`, for one fit."""
        reduction, free, means = self.reduction, self.data.free, self._means
        b, shift = self.reduce(coef), np.zeros(reduction.shifts + 1)
        own = b[free:-1] * self.scale
        shift[reduction.shift[reduction.own < 0]] = coef[reduction.own < 0]
        if len(self._basis):
            along = np.linalg.lstsq(self._basis.T, shift[:-1])[0] + own @ self._along[:-1]
            b[self.intercept : free] = along / self.scale - self._along[-1]
        if self.intercept:
            level = intercept + coef @ self._origin + np.append(shift[:-1], own) @ means[:-1]
            b[0] = ((level - self._middle) / self.scale - means[-1]) * self._norm
        return b

    def reduce(self, coef: np.ndarray) -> np.ndarray:
        """The kernels' coefficients of the penalised columns, from the user's."""
        own = self.reduction.own
        b = np.zeros(len(self.data.X) + 1)
        b[self.data.free + own[own >= 0]] = coef[own >= 0] / self.scale
        return b
