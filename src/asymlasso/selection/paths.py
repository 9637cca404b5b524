"""Paths of penalised fits, and how far down the grid of lambdas they have to go."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asymlasso.selection.fitter import Estimate, Fitter
from asymlasso.selection.folds import Split
from asymlasso.solver import Path, Solver, Weights

_SMALLEST = 1e-12  # of lambda, as a share of the first: what follows is rounding
_FLAT = 1e-3  # a fall in lambda over which no change means that none will come
_SAME, _WORSE = 1 + 1e-4, 1.05  # ratios of two criteria


class Grid(NamedTuple):
    """The shares 1, step, step^2, ... of the first lambda."""

    step: float
    patience: int  # how many points it goes past the least criterion
    shortest: int  # it has at least this many points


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

    def extend(self, lambdas: np.ndarray, start: Estimate | None = None) -> None:
        if callable(self.weights) or not lambdas.all():
            for lam in lambdas:
                self._append(self.fitter.fit(self._weights(lam), lam, self.split, self.name)[0])
        elif len(lambdas):
            if len(self.lambdas) and "solver" not in vars(self):
                start = self.beta[-1], self.intercept[-1]
            self._append(self.fitter.certified(self.solver.solve(lambdas, start), self.name))

    def release(self) -> None:
        """Free the solver's copy of the data. A further `extend` makes a new one."""
        vars(self).pop("solver", None)

    def _append(self, path: Path) -> None:
        self.lambdas = np.concatenate([self.lambdas, path.lambdas])
        self.beta = np.concatenate([self.beta, path.coef])
        self.intercept = np.concatenate([self.intercept, path.intercept])
        self.gap = np.concatenate([self.gap, path.gap])


def first_least(criterion: np.ndarray) -> int:
    """The first point that is as good as the least. On many rows, the rest differ by chance."""
    return int(np.argmax(criterion <= _SAME * criterion.min()))


def descend(
    evaluate: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], grid: Grid
) -> np.ndarray:
    """The criterion on as much of the grid as is needed.

    `evaluate` takes the next grid points. For each, it returns the criterion and the share of the
    possible parameters that have entered the model.
    """
    (criterion, entered), (step, patience, length) = np.empty((2, 0)), grid
    while True:
        values, shares = evaluate(step ** np.arange(len(criterion), length))
        criterion, entered = np.append(criterion, values), np.append(entered, shares)
        best, full = first_least(criterion), entered[-1] >= 1
        # A short flat stretch proves nothing while groups are still to enter: one very strong
        # group makes such a stretch.
        points = patience if full else round(np.log(_FLAT) / np.log(step))
        flat = length > points and criterion[-points:].max() <= _SAME * criterion[-points:].min()
        worse = full or entered[-2] > entered[best] or criterion[-1] > _WORSE * criterion[best]
        if flat or (worse and best < length - patience) or step**length < _SMALLEST:
            return criterion
        length += patience + 1
