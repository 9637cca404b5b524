"""Paths of penalised fits, and how far down the grid of lambdas they have to go."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from asymlasso.selection.fitter import Fitter
from asymlasso.selection.folds import Split
from asymlasso.solver import Path, Solver, Weights

_SMALLEST = 1e-12  # of lambda, as a share of the first: what follows is rounding
_FLAT = 1e-3  # a fall in lambda over which no change means that none will come
_MOST_CELLS = 3e8  # in the folds' copies of the data; with more, only one exists at a time
_SAME, _WORSE = 1 + 1e-4, 1.05  # ratios of two criteria


class FoldPath:
    """The penalised fits to one split's training rows. `weights` may be a function of lambda."""

    def __init__(
        self, fitter: Fitter, weights: Weights | Callable[[float], Weights], split: Split, name: str
    ) -> None:
        self.fitter, self.weights, self.split = fitter, weights, split
        self.name = f"{name}, {split.name}"
        self.lambdas, self.intercept, self.gap = np.empty((3, 0))
        self.beta = np.empty((0, len(fitter.sample.groups)))

    def _weights(self, lam: float) -> Weights:
        return self.weights(lam) if callable(self.weights) else self.weights

    @cached_property
    def solver(self) -> Solver:
        problem = self.fitter.problem(self._weights(np.inf), self.split)
        return Solver(problem, self.fitter.settings.tol, self.fitter.settings.max_iter)

    @cached_property
    def top(self) -> float:
        """A lambda at which the fit is the null model."""
        return self.solver.lambda_bound

    def extend(self, lambdas: np.ndarray) -> None:
        if callable(self.weights) or not lambdas.all():
            for lam in lambdas:
                self._append(self.fitter.fit(self._weights(lam), lam, self.split, self.name)[0])
        elif len(lambdas):
            resumed = len(self.lambdas) and "solver" not in vars(self)
            start = (self.beta[-1], self.intercept[-1]) if resumed else None
            self._append(self.fitter.certified(self.solver.solve(lambdas, start), self.name))
            if self.fitter.sample.X.size * len(self.fitter.splits) > _MOST_CELLS:
                del self.solver

    def _append(self, path: Path) -> None:
        self.lambdas = np.append(self.lambdas, path.lambdas)
        self.beta = np.vstack([self.beta, path.coef])
        self.intercept = np.append(self.intercept, path.intercept)
        self.gap = np.append(self.gap, path.gap)


class Scorer:
    """Residuals on some rows. It copies a column's entries there once, when a fit first uses it."""

    def __init__(self, fitter: Fitter, rows: np.ndarray) -> None:
        self.rows, self._Z, self._y = rows.nonzero()[0], fitter.scaling.Z, fitter.sample.y[rows]
        self._copied = np.zeros(self._Z.shape[1], bool)
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []

    def residuals(self, beta: np.ndarray, intercept: np.ndarray) -> np.ndarray:
        """A row for each row of beta."""
        if len(new := np.flatnonzero(beta.any(axis=0) & ~self._copied)):
            self._parts.append((new, self._Z.T[np.ix_(new, self.rows)]))
            self._copied[new] = True
        residuals = self._y - intercept[:, None]
        for columns, part in self._parts:
            residuals -= beta[:, columns] @ part
        return residuals


def descend(
    evaluate: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], step: float, patience: int
) -> np.ndarray:
    """The criterion on the grid 1, step, step^2, ..., to at least `patience` points past its least.

    `evaluate` takes the next grid points. For each, it returns the criterion and the share of the
    possible parameters that have entered the model.
    """
    criterion, entered = np.empty((2, 0))
    while True:
        length = max(len(criterion), patience + 1) + patience + 1
        values, shares = evaluate(step ** np.arange(len(criterion), length))
        criterion, entered = np.append(criterion, values), np.append(entered, shares)
        best, full = criterion.argmin(), entered[-1] >= 1
        # A short flat stretch proves nothing while groups are still to enter: one very strong
        # group makes such a stretch.
        points = patience if full else round(np.log(_FLAT) / np.log(step))
        flat = length > points and criterion[-points:].max() <= _SAME * criterion[-points:].min()
        worse = full or entered[-1] > entered[best] or criterion[-1] > _WORSE * criterion[best]
        if flat or (worse and best < length - patience) or step**length < _SMALLEST:
            return criterion
