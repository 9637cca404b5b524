"""One problem, with the warm start that carries over from each lambda to the next."""

import copy
import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types

from asymlasso.loss import mean_loss, psi
from asymlasso.solver.certificate import compute_bounds, relative_gap
from asymlasso.solver.columns import ANY_MATRIX, gather
from asymlasso.solver.continuation import Run, empty_history
from asymlasso.solver.design import DesignMatrix
from asymlasso.solver.eigenbases import empty_bases
from asymlasso.solver.gram import empty_gram, full_gram
from asymlasso.solver.lagrangian import follow_by_lagrangian
from asymlasso.solver.penalty import Weights
from asymlasso.solver.proximal_newton import follow_by_proximal_newton
from asymlasso.solver.screen import with_integers
from asymlasso.solver.simplex import follow_by_simplex, is_linear
from asymlasso.solver.tableau import empty_tableau
from asymlasso.solver.types import Accuracy, Point, WorkingSet

_LOCK = threading.Lock()
_HUGE = 1e100  # a lambda at which every penalised coefficient is 0
_EXACT = 1e-13  # the gap to aim for where precision is cheap
_SMOOTH_Q = 1.25  # below this the loss is too nearly kinked for a quadratic model
# Entries of X times lambdas, from which one call may take seconds. Proximal Newton is far quicker.
_LONG, _LONG_SMOOTH = 2e6, 2e8
_MANY_LAMBDAS = 20  # from which a copy of X in 16 bits pays. On wide data it always does
_TIED = 1e-9  # a smaller residual, in units of the spread of y, is 0

Start = tuple[np.ndarray, float]  # coefficients and an intercept


@functools.cache
def _prepare() -> None:
    """Once in each process, before the first kernel runs."""
    reals, whole = types.float64[::1], types.int64[::1]
    gather.compile((types.float64[:, ::1], ANY_MATRIX, reals, whole, reals, whole))
    gather.disable_compile()  # one version serves every layout of X


def compile_kernels() -> None:
    """Fill the disk cache for every kind of fit. Else each fit compiles what it needs."""
    for size, q, weight in ((2, 1.0, 1.0), (2, 1.0, 0.0), (2, 2.0, 1.0), (20, 2.0, 1.0)):
        weights = Weights(np.zeros(size, np.int64), np.array([weight]))
        problem = Problem(np.eye(6, size), np.arange(6.0), np.ones(6), weights, 0.5, q, True)
        Solver(problem, 1e-6, 100).solve(np.ones(1))


def _quantile(values: np.ndarray, weights: np.ndarray, tau: float) -> float:
    """The least value at which the weights add up to the share tau of their sum."""
    order = values.argsort()
    sums = weights[order].cumsum()
    return values[order[sums.searchsorted(tau * sums[-1] * (1 - 1e-11))]]


def _interruptibly(method: Callable[..., int], run: Run, workspace: Any) -> int:
    """Compiled code takes no signals, so it runs on a thread while this one waits for them."""
    limit = _LONG_SMOOTH if method is follow_by_proximal_newton else _LONG
    short = run.data.X.size * len(run.lambdas) < limit
    if short or threading.current_thread() is not threading.main_thread():
        return method(run, workspace)
    method(run._replace(lambdas=run.lambdas[:0]), workspace)  # compiles, where Ctrl-C can stop it
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(method, run, workspace).result()
        except BaseException:
            run.accuracy.stop[0] = True
            raise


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
        self._reduction = problem.weights.reduction
        arrays = problem.X, problem.y, problem.sample_weight
        p, n = self._reduction.shifts + self._reduction.penalised, np.count_nonzero(arrays[-1])
        compress = (tau, q) == (0.5, 2) and not precise and p + 1 < min(n / 1.5, 2000)
        design = DesignMatrix(*arrays, self._reduction, problem.fit_intercept, tau, q, compress)
        self._design = design
        self._data = design.data
        self._penalty = self._reduction.penalty(design.data.free, design.scale)
        self._unit = n * design.scale ** (1 - q)  # the kernels' lambda for the user's lambda of 1
        # A few huge residuals must not hide an inaccurate fit of the others.
        self._aim = min(tol, max(_EXACT, 0.0 if precise else tol * design.ordinary**q))

        p, blocks = len(self._data.X), len(self._penalty.blocks) - 1
        self._every = WorkingSet(np.arange(blocks), np.arange(p), np.arange(p + 1))

    def _begin(self, b: np.ndarray, r: np.ndarray) -> None:
        """Start afresh from b, whose residuals are r, with the fastest method for the problem."""
        data, penalty, products = self._data, self._penalty, self._design.products
        u, g, score = np.zeros(len(r)), np.zeros(len(b)), np.zeros(len(b))
        self._point = Point(b, r, u, g, np.zeros(len(penalty.plus)), score)
        self._history = empty_history(penalty.blocks, len(r))
        self._method: tuple[Any, Any]  # its entry point and its workspace
        if data.q == 1 and is_linear(penalty):
            self._method = follow_by_simplex, empty_tableau(*data.X.shape)
        elif data.q >= _SMOOTH_Q and penalty.separable:
            if products is None:
                gram = empty_gram(data.X.shape, np.float32)
            else:
                gram = full_gram(products, len(r))
            self._method = follow_by_proximal_newton, (gram, empty_bases(penalty.blocks))
        else:
            self._method = follow_by_lagrangian, empty_gram(data.X.shape, np.float64)

    def _follow(self, lambdas: np.ndarray, aim: float) -> tuple[np.ndarray, ...]:
        """Coefficients, gaps and steps. The augmented Lagrangian takes over from any failure."""
        count, done = len(lambdas), 0
        found = np.empty((count, len(self._point.b))), np.empty(count), np.zeros(count, np.int64)
        accuracy = Accuracy(aim, self.tol, self.max_iter, np.zeros(1, bool))
        state = self._data, self._penalty, self._every, self._point, self._history, accuracy
        while done < count:
            method, workspace = self._method
            run = Run(*state, *(array[done:] for array in (lambdas, *found)))
            done += _interruptibly(method, run, workspace)
            if method is follow_by_lagrangian:
                done += 1  # the gap reports it
            elif done < count:
                self._method = follow_by_lagrangian, empty_gram(self._data.X.shape, np.float64)
        return found

    def _start_at_intercept(self) -> np.ndarray:
        """Start from least squares on the free columns, moved to the quantile if that is closer.
        Returns the intercept's column."""
        data, b = self._data, np.zeros(len(self._data.X) + 1)
        ones = data.X[0] if self.problem.fit_intercept else np.zeros(len(data.y))
        if self.problem.fit_intercept and data.q < 2:
            b[0] = _quantile(data.y / ones, ones, data.tau)
        self._begin(b, data.y - b[0] * ones)
        return ones

    def _fit_null_model(self) -> None:
        """The fit of the unpenalised columns alone."""
        ones = self._start_at_intercept()
        data, point = self._data, self._point
        if (data.tau, data.q) == (0.5, 2):  # that is the fit
            point.u[:] = point.r
        elif data.q == 1 and data.free == self.problem.fit_intercept:
            # So it is here. The rows on it share one slope, which makes the slopes add up to 0.
            tied = np.abs(point.r) <= 1e-15 * np.abs(data.y)
            point.u[:] = (data.tau - (point.r < 0)) * ~tied
            point.u[tied] = -(point.u @ ones) / (ones[tied].sum() or 1.0)
        else:
            self._follow(np.array([_HUGE]), _EXACT)
        self._correlate()
        self._history.lambdas[0] = _HUGE

    def _correlate(self) -> None:
        """Set g = X'u on all columns, where the kernels may keep only bounds."""
        self._point.g[:-1], self._history.u[:] = self._data.X @ self._point.u, self._point.u

    def _start_at(self, coef: np.ndarray, intercept: float, lam: float) -> None:
        data, b = self._data, self._design.start(coef, intercept)
        self._begin(b, data.y - b[:-1] @ data.X)
        self._point.u[:] = psi(self._point.r, data.tau, data.q)
        self._correlate()
        if self._reduction.penalised and self._penalty.separable:
            self._bounds(lam, self._point)  # for the scores, which choose the first working set
        self._history.miss[0] = 0.1  # a start is taken to be about this close, beside the residuals

    def _bounds(self, lam: float, point: Point) -> tuple[float, float]:
        return compute_bounds(self._data, self._penalty, lam, point, self._every)

    @functools.cached_property
    def lambda_bound(self) -> float:
        """A lambda at which the null model is optimal, by its dual point: at least lambda_max."""
        self._fit_null_model()
        data, point = self._data, self._point
        probe = point._replace(mu=np.zeros_like(point.mu), score=np.zeros_like(point.score))
        self._bounds(1 / _HUGE, probe)
        bound = probe.score[probe.score < np.inf].max() / _HUGE
        if bound == 0:  # a ridge alone, or nothing to explain: any scale will do
            bound = np.abs(point.g[data.free :]).max() or 1.0
        self._tied = data.q == 1 and (np.abs(point.r) < _TIED).sum() > data.free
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

    def solve(self, lambdas: np.ndarray, start: Start | None = None) -> Path:
        """Go on from the last solution, which at first is the null model, or else from `start`."""
        scaled = np.minimum(lambdas * self._unit, _HUGE)
        if self._penalty.separable and (len(self._data.X32) or len(lambdas) >= _MANY_LAMBDAS):
            self._data = with_integers(self._data)
        if start is not None:
            self._start_at(*start, scaled[0])
        elif not self._reduction.penalised:
            self._start_at_intercept()
        elif not hasattr(self, "_point"):
            self.lambda_bound  # noqa: B018
        b, gaps, steps = self._follow(scaled, self._aim)
        if self._penalty.separable:
            b[:, self._design.null] = 0.0  # columns of zeros. Fused ones follow their neighbours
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
