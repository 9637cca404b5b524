"""A path on a geometric grid of lambdas, extended for as long as its best point may lie ahead."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from asymlasso.selection.fitter import Fitter
from asymlasso.solver import Path, Solver, Weights

CHUNK = 3  # grid points at a time
_SMALLEST = 1e-12  # of lambda, as a share of the first
_FLAT = 1e-3  # a fall in lambda over which no change means that none will come
_LARGE = 5e6  # entries of X from which on solvers, each with a copy, are not kept between chunks


class Trail:
    """The fits that leave out the rows `out`. `weights` may depend on lambda."""

    def __init__(
        self,
        fitter: Fitter,
        weights: Weights | Callable[[float], Weights],
        out: np.ndarray | None,
        name: str,
    ) -> None:
        self.fitter, self.weights, self.out, self.name = fitter, weights, out, name
        self._solver: Solver | None = None
        self.lambdas, self.intercept, self.gap = np.empty((3, 0))
        self.beta = np.empty((0, len(fitter.sample.groups)))

    def _weights(self, lam: float) -> Weights:
        return self.weights(lam) if callable(self.weights) else self.weights

    def solver(self) -> Solver:
        if self._solver is None:
            weights = self._weights(np.inf)
            settings = self.fitter.settings
            self._solver = Solver(
                self.fitter.problem(weights, self.out), settings.tol, settings.max_iter
            )
        return self._solver

    def extend(self, lambdas: np.ndarray) -> None:
        if callable(self.weights) or lambdas[0] == 0:
            for lam in lambdas:
                path, _ = self.fitter.fit(self._weights(lam), lam, self.out, self.name)
                self._append(replace(path, lambdas=np.array([lam])))
        else:
            self._append(self.fitter.solve(self.solver(), lambdas, self.name))
        if self.fitter.sample.X.size > _LARGE:
            self._solver = None

    def _append(self, path: Path) -> None:
        self.lambdas, self.gap = (
            np.append(self.lambdas, path.lambdas),
            np.append(self.gap, path.gap),
        )
        self.beta = np.vstack([self.beta, path.coef])
        self.intercept = np.append(self.intercept, path.intercept)


def far_enough(criteria: np.ndarray, size: np.ndarray, step: float, patience: int) -> bool:
    """Whether the grid, which falls by the factor `step`, has passed the least of the criteria.

    A short flat stretch proves nothing while groups are still to enter: one very strong group makes
    one. `size` is the share of the candidate columns that each fit uses.
    """
    criteria = np.atleast_2d(criteria)
    least = criteria.min(axis=0)
    best, length, full = least.argmin(), len(least), size[-1] >= 1
    points = patience if full else round(np.log(_FLAT) / np.log(step))
    last = criteria[:, -points:]
    flat = length > points and (last.max(axis=1) <= last.min(axis=1) * (1 + 1e-4)).all()
    worse = full or size[-1] > size[best] or least[-1] > 1.05 * least[best]
    return bool(flat or (worse and best < length - patience) or step**length < _SMALLEST)
