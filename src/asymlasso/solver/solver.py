"""One problem, with the warm start that carries over from each lambda to the next."""

import copy
import functools
import sys
import threading
from dataclasses import dataclass

import numpy as np
from numba import types

from asymlasso.loss import mean_loss
from asymlasso.solver.bases import empty_bases
from asymlasso.solver.certificate import bounds, relative_gap
from asymlasso.solver.columns import ANY_MATRIX, gather
from asymlasso.solver.compiled import CACHE
from asymlasso.solver.design import Design
from asymlasso.solver.gram import empty_gram, full_gram
from asymlasso.solver.homotopy import empty_history, follow
from asymlasso.solver.penalty import Reduction, Weights
from asymlasso.solver.types import Accuracy, Point, WorkingSet

_LOCK = threading.Lock()
_HUGE = 1e100  # a lambda at which every penalised coefficient is 0
_EXACT = 1e-13  # the gap to aim for where precision is cheap


@functools.cache
def _prepare() -> None:
    """Once in each process, before the first kernel runs."""
    if not any(CACHE.glob("*follow*.nbi")):
        print(
            "asymlasso: compiling the solver; this happens once, in under a minute", file=sys.stderr
        )
    reals, whole = types.float64[::1], types.int64[::1]
    gather.compile((types.float64[:, ::1], ANY_MATRIX, reals, whole, reals, whole))
    gather.disable_compile()  # one version serves every layout of X


def compile_kernels() -> None:
    """Fill the disk cache, which the first fit would otherwise do."""
    weights = Weights(np.arange(2), np.ones(2))
    for q in (1.0, 2.0):  # least squares prepares its data in another way
        problem = Problem(np.eye(6, 2), np.arange(6.0), np.ones(6), weights, 0.5, q, True)
        Solver(problem, 1e-6, 100).solve(np.ones(1))


@dataclass(frozen=True)
class Problem:
    """The objective of `solve_path`, on arrays that have been checked."""

    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray
    weights: Weights
    tau: float
    q: float
    fit_intercept: bool


@dataclass(frozen=True)
class Path:
    """One row per lambda. `gap` is a proven bound on (objective - optimum) / objective."""

    lambdas: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    gap: np.ndarray
    converged: np.ndarray
    iterations: np.ndarray  # Newton steps


class Solver:
    """Solves a problem for positive lambdas, best given in falling order, over any number of calls.

    `precise` goes on towards a gap of 0 while that is easy, and keeps the dual point available.
    """

    def __init__(self, problem: Problem, tol: float, max_iter: int, precise: bool = False) -> None:
        with _LOCK:
            _prepare()
        self.problem, self.tol, self.max_iter = problem, float(tol), int(max_iter)
        tau, q = float(problem.tau), float(problem.q)
        self._reduction = Reduction(problem.weights)
        arrays = problem.X, problem.y, problem.sample_weight
        p, n = self._reduction.shifts + self._reduction.penalised, np.count_nonzero(arrays[-1])
        compress = (tau, q) == (0.5, 2) and not precise and p + 1 < min(n / 1.5, 2000)
        design = Design(*arrays, self._reduction, problem.fit_intercept, tau, q, compress)
        self._design, products = design, design.products
        self._data = design.data
        self._penalty = self._reduction.penalty(design.data.free, design.scale)
        self._unit = n * design.scale ** (1 - q)  # the kernels' lambda for the user's lambda of 1
        # A few huge residuals must not hide an inaccurate fit of the others.
        self._aim = min(tol, max(_EXACT, 0.0 if precise else tol * design.ordinary**q))

        p, n = self._data.X.shape
        self._gram = empty_gram(p, n) if products is None else full_gram(products, n)
        self._bases = empty_bases(self._penalty.blocks)
        self._history = empty_history(self._penalty.blocks, n)
        self._every = WorkingSet(
            np.arange(len(self._penalty.blocks) - 1), np.arange(p), np.arange(p + 1)
        )
        b, g, score = np.zeros((3, p + 1))
        self._point = Point(
            b, np.zeros(n), np.zeros(n), g, np.zeros(len(self._penalty.plus)), score
        )

    def _follow(self, lambdas: np.ndarray, aim: float) -> tuple[np.ndarray, ...]:
        steps = np.zeros(len(lambdas), np.int64)
        b, gaps = np.empty((len(lambdas), len(self._point.b))), np.empty(len(lambdas))
        accuracy = Accuracy(aim, self.tol, self.max_iter)
        state = self._point, self._history, self._gram, self._bases
        follow(self._data, self._penalty, self._every, lambdas, *state, accuracy, b, gaps, steps)
        return b, gaps, steps

    def _bounds(self, lam: float, point: Point) -> tuple[float, float]:
        return bounds(self._data, self._penalty, lam, point, self._every)

    @functools.cached_property
    def lambda_bound(self) -> float:
        """A lambda at which the null model is optimal, by its dual point: at least lambda_max."""
        data, point = self._data, self._point
        if self.problem.fit_intercept and data.q < 2:  # start at the quantile, not at the mean
            ones, k = data.X[0], int(data.tau * len(data.y))
            point.b[0] = np.partition(data.y / ones, k)[k]
            if data.q == 1 and data.free == 1:  # which is the fit already, or close to it
                self._history.miss[0] = 0.0
        point.r[:] = data.y - point.b[0] * data.X[0] if data.free else data.y
        self._follow(np.array([_HUGE]), _EXACT)
        probe = point._replace(mu=np.zeros_like(point.mu), score=np.zeros_like(point.score))
        self._bounds(1 / _HUGE, probe)
        bound = probe.score[probe.score < np.inf].max() / _HUGE
        if bound == 0:  # a ridge alone, or nothing to explain: any scale will do
            bound = np.abs(point.g[data.free :]).max() or 1.0
        self._tied = data.q == 1 and (np.abs(point.r) < 1e-9).sum() > data.free
        return float(bound / self._unit)

    def lambda_max(self) -> float:
        """The least lambda at which no penalised coefficient is needed. Call it before `solve`.

        Where the null model has many dual points (fusion, l1 terms, ties in y at q = 1), it is
        found by bisection, to within 2%.
        """
        high, penalty = self.lambda_bound, self._penalty
        if penalty.separable and penalty.first_l1 == len(penalty.weight) and not self._tied:
            return high
        low, null = 0.0, copy.deepcopy((self._point, self._history))
        while low < 0.98 * high and high > 1e-9 * self.lambda_bound:
            lam = (low * high) ** 0.5 or high / 2
            b, *_ = self._follow(np.array([lam * self._unit]), self._aim)
            if b[0, self._data.free :].any():
                low = lam
            else:
                high, null = lam, (self._point, self._history)
            self._point, self._history = copy.deepcopy(null)
        return high if low else self.lambda_bound

    def solve(self, lambdas: np.ndarray) -> Path:
        self.lambda_bound  # noqa: B018  (every path starts from the null model)
        b, gaps, steps = self._follow(np.minimum(lambdas * self._unit, _HUGE), self._aim)
        return Path(lambdas, *self._design.restore(b), gaps, gaps <= self.tol, steps)

    def dual(self) -> np.ndarray:
        """The last solution's dual point: an entry for each row, then one for each of `Edges`."""
        u, mu = np.zeros(len(self.problem.y)), np.zeros(len(self._reduction.edges.plus))
        u[self._design.rows] = self._point.u * self._design.scale ** (self._data.q - 1)
        mu[self._reduction.kept] = self._point.mu / self._unit
        return np.concatenate([u, mu])

    def gap_of(self, lam: float, coef: np.ndarray, intercept: float, dual: np.ndarray) -> float:
        """The gap of any coefficients, by any dual point, without solving."""
        problem, design, data = self.problem, self._design, self._data
        n = len(problem.y)
        u = dual[:n][design.rows] / design.scale ** (data.q - 1)
        mu, g = dual[n:][self._reduction.kept] * self._unit, np.append(data.X @ u, 0.0)
        point = Point(design.reduce(coef), data.y.copy(), u, g, mu, np.zeros_like(g))
        _, lower = self._bounds(lam * self._unit, point)
        residuals = problem.y - problem.X @ coef - intercept
        penalty = self._reduction.edges.value(coef)
        if problem.weights.ridge is not None:
            penalty += problem.weights.ridge @ coef**2 / 2
        objective = mean_loss(residuals, data.tau, data.q, problem.sample_weight) + lam * penalty
        return relative_gap(float(objective * self._unit / design.scale), lower, data.floor)
