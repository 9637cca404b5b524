"""What every step needs: certified fits to the standardised sample, or to some of its rows."""

import functools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from asymlasso.errors import ConvergenceError, InputError
from asymlasso.loss import rho
from asymlasso.sample import Sample, ties
from asymlasso.selection.scaling import Scaling, positions
from asymlasso.settings import Settings
from asymlasso.solver import Path, Problem, Solver, Weights, solver_at

P = ParamSpec("P")
T = TypeVar("T")
_threads = functools.cache(ThreadpoolController)


def one_blas_thread(step: Callable[P, T]) -> Callable[P, T]:
    """Folds use the cores better than BLAS does, and results then do not depend on their number."""

    @functools.wraps(step)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        with _threads().limit(limits=1, user_api="blas"):
            return step(*args, **kwargs)

    return limited


def each(function: Callable[[Any], T], items: Iterable[Any], jobs: int) -> list[T]:
    """map, on threads: the solver's kernels release the GIL."""
    if jobs == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(function, items))


class Fitter:
    """Coefficients here, called beta, are those of the standardised columns Z."""

    def __init__(self, sample: Sample, settings: Settings) -> None:
        self.sample, self.settings = sample, settings
        self.scaling = Scaling(sample, settings)
        self.share = sample.sample_weight / sample.sample_weight.sum()
        self._position = positions(sample.groups)

    @functools.cached_property
    def Z(self) -> np.ndarray:
        return self.scaling.columns(self.sample.X)

    def row_weights(self, out: np.ndarray | None) -> np.ndarray:
        """The sample weights, with 0 for the rows left out."""
        weights = self.sample.sample_weight if out is None else self.sample.sample_weight * ~out
        if not weights.any():
            raise InputError("too few rows with a positive sample weight for these folds")
        return weights

    def problem(self, weights: Weights, out: np.ndarray | None = None) -> Problem:
        s = self.settings
        return Problem(
            self.Z, self.sample.y, self.row_weights(out), weights, s.tau, s.q, s.fit_intercept
        )

    def solve(
        self, solver: Solver, lambdas: np.ndarray, name: str, unpenalised: bool = False
    ) -> Path:
        path = solver.solve(lambdas)
        if not path.converged.all():
            i = path.converged.argmin()
            lam = 0.0 if unpenalised else lambdas[i]
            raise ConvergenceError(
                f"the fit did not converge ({name}, lambda = {lam:.6g}): its gap is "
                f"{path.gap[i]:.2g}, above tol = {solver.tol:g}, with max_iter = {solver.max_iter}"
            )
        return path

    def fit(
        self, weights: Weights, lam: float, out: np.ndarray | None, name: str
    ) -> tuple[Path, Solver]:
        """One precise fit."""
        solver, given = solver_at(
            self.problem(weights, out), lam, self.settings.tol, self.settings.max_iter
        )
        return self.solve(solver, np.array([given]), name, lam == 0), solver

    def residuals(self, beta: np.ndarray, intercept: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """One row for each row of beta."""
        used = beta.any(axis=0)
        return (
            self.sample.y[rows] - beta[:, used] @ self.Z[np.ix_(rows, used)].T - intercept[:, None]
        )

    def losses(self, beta: np.ndarray, intercept: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return rho(self.residuals(beta, intercept, rows), self.settings.tau, self.settings.q)

    def counted(self, rows: np.ndarray | None) -> np.ndarray:
        """Those of the rows, by default all, that have a positive sample weight."""
        return (self.share > 0) & (True if rows is None else rows)

    def mean(self, losses: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """The weighted mean over the given rows, which are the last axis."""
        rows = self.counted(rows)
        return losses[..., rows] @ self.share[rows] / self.share[rows].sum()

    def padded(self, beta: np.ndarray) -> np.ndarray:
        """A row for each group, padded with zeros."""
        table = np.zeros((len(self.sample.labels), self._position.max() + 1))
        table[self.sample.groups, self._position] = beta
        return table

    def pattern(self, beta: np.ndarray) -> bytes:
        """The zeros and ties, which decide the refit."""
        return self.blocks(beta).tobytes() + (beta == 0).tobytes()

    def blocks(self, beta: np.ndarray) -> np.ndarray:
        """Each group's block: -1 if it is dropped, and one number for groups that are tied."""
        table = self.padded(beta)
        kept = table.any(axis=1) | self.sample.unpenalised
        tied = self.scaling.linked & (table[1:] == table[:-1]).all(axis=1) & kept[:-1]
        return np.where(kept, np.cumsum(kept & ~np.append(False, tied)) - 1, -1)

    def parameters(self, blocks: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """Each column's free parameter in the model that beta selects, or -1 if it is held at 0."""
        block = blocks[self.sample.groups]
        key = np.where((block >= 0) & (beta != 0), block * len(beta) + self._position, -1)
        return np.unique(np.append(key, -1), return_inverse=True)[1][:-1] - 1

    def count(self, beta: np.ndarray) -> int:
        """How many parameters beta has, with tied coefficients counted once."""
        if not self.scaling.linked.any():
            return int(np.count_nonzero(beta))
        return int(self.parameters(self.blocks(beta), beta).max()) + 1

    def can_refit(self, beta: np.ndarray, out: np.ndarray | None = None) -> bool:
        rows = np.count_nonzero(self.row_weights(out))
        return bool(self.count(beta) + self.settings.fit_intercept < rows)

    def constraints(self, blocks: np.ndarray, beta: np.ndarray | None = None) -> Weights:
        """No penalty, but the blocks' zeros and ties, and the zeros that l1 terms left in beta."""
        tied = ties(blocks)
        l1 = None
        if beta is not None and self.settings.l1_ratio:
            l1 = np.where((beta == 0) & ~self.sample.unpenalised[self.sample.groups], np.inf, 0.0)
        fusion = np.where(tied, np.inf, 0.0) if tied.any() else None
        return Weights(self.sample.groups, np.where(blocks < 0, np.inf, 0.0), fusion, l1)

    def spread(self, values: np.ndarray, out: np.ndarray | None) -> float:
        """The unit of y for settings that need one: a median absolute deviation of the values."""
        if not self.settings.standardize:
            return 1.0
        values = values[self.row_weights(out) > 0]
        deviations = np.abs(values - np.median(values))
        return float(np.median(deviations) or deviations.mean() or 1.0)
