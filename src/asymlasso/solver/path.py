"""The solver's public face: arrays in, certified coefficients out."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import fields, replace
from functools import lru_cache
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from asymlasso.checks import check_data, check_weights, code_groups
from asymlasso.errors import GapWarning, InputError
from asymlasso.solver.penalty import Weights
from asymlasso.solver.solver import Path, Problem, Solver, Start


def solver_at(problem: Problem, lam: float, tol: float, max_iter: int) -> tuple[Solver, float]:
    """A precise solver for one lambda, and the lambda to give it: 0 is a problem of its own."""
    if lam == 0:
        problem, lam = replace(problem, weights=problem.weights.at_zero()), 1.0
    return Solver(problem, tol, max_iter, precise=True), lam


@lru_cache(256)
def _no_penalty(columns: int) -> Weights:
    return Weights(np.zeros(columns, np.int64), np.zeros(1))


def fit_unpenalised(
    X: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray,
    tau: float,
    q: float,
    fit_intercept: bool,
    tol: float,
    max_iter: int,
    start: Start | None = None,
) -> Path:
    """The fit of all columns, as a path of one row. Collinear ones get the least norm."""
    problem = Problem(X, y, sample_weight, _no_penalty(X.shape[1]), tau, q, fit_intercept)
    # Least squares is exact at once: it needs no start and, without a dual point, no copy of X.
    iterative = (tau, q) != (0.5, 2)
    solver = Solver(problem, tol, max_iter, precise=iterative)
    path = solver.solve(np.ones(1), start if iterative else None)
    return replace(path, lambdas=np.zeros(1))


def _check_number(name: str, value: float, low: float, high: float, allowed: str) -> None:
    if not (isinstance(value, Real) and low <= value < high):
        raise InputError(f"{name} = {value!r}: should be {allowed}")


def solve_path(
    X: ArrayLike,
    y: ArrayLike,
    groups: Iterable[Hashable] | None,
    tau: float = 0.5,
    q: float = 2.0,
    lambdas: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    fusion_weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
    tol: float = 1e-6,
    l1_weights: ArrayLike | None = None,
    ridge: float = 0.0,
    max_iter: int = 1000,
) -> Path:
    """For each lambda, minimise over the intercept b0 and the coefficients b

        sum_i s_i rho(y_i - b0 - x_i'b) / sum_i s_i
          + lambda * (sum_j w_j ||b_j|| + sum_j v_j ||b_j - b_(j-1)||
                      + sum_k l_k |b_k| + ridge / 2 * ||b||^2),

    where rho(u) = |tau - 1(u < 0)| |u|^q. Nothing is scaled behind the scenes.

    Parameters
    ----------
    groups : one label of any kind per column. Groups rank by first appearance.
    lambdas : in any order. Default: 50 values from lambda_max down to lambda_max / 100.
    weights : w, one per group (default 1). 0 leaves a group unpenalised; infinity drops it.
    fusion_weights : v, one per neighbouring pair (default 0). Infinity ties the pair.
        The shorter of two groups is padded with zeros.
    sample_weight : s, one per row (default 1).
    tol : the relative duality gap to reach.
    l1_weights : l, one per column (default 0).
    max_iter : the most Newton steps for one lambda on one working set.

    Returns
    -------
    A `Path` with one row per lambda, in the order given. Zeros and ties are exact. Where a gap is
    above `tol`, `converged` is False and a `GapWarning` is raised.
    """
    tiny = np.finfo(float).tiny
    _check_number("tau", tau, tiny, 1, "strictly between 0 and 1")
    _check_number("q", q, 1, np.inf, "a finite number, 1 or more")
    _check_number("tol", tol, tiny, 1, "strictly between 0 and 1")
    _check_number("ridge", ridge, 0, np.inf, "a finite number, 0 or more")
    _check_number("max_iter", max_iter, 1, np.inf, "1 or more")
    X, y, sample_weight = check_data(X, y, sample_weight)
    codes, labels = code_groups(groups, X.shape[1])
    if fusion_weights is not None:
        pairs = len(labels) - 1
        fusion_weights = check_weights("fusion_weights", fusion_weights, pairs, "pair of groups", 0)
    if l1_weights is not None:
        l1_weights = check_weights("l1_weights", l1_weights, len(codes), "column", 0)
    weights = check_weights("weights", weights, len(labels), "group", 1.0)
    ridges = np.full(len(codes), float(ridge)) if ridge else None
    penalty = Weights(codes, weights, fusion_weights, l1_weights, ridges)
    problem = Problem(X, y, sample_weight, penalty, tau, q, bool(fit_intercept))

    if lambdas is None:
        solver = Solver(problem, tol, max_iter)
        path = solver.solve(solver.lambda_max() * 0.01 ** (np.arange(50) / 49))
    else:
        lambdas = np.atleast_1d(lambdas)
        if lambdas.size == 0:
            raise InputError("lambdas is empty: should hold at least one value")
        lambdas = check_weights("lambdas", lambdas, lambdas.size, "fit", 0, finite=True)
        path = _solve_in_any_order(problem, lambdas, tol, max_iter)
    if not path.converged.all():
        worst = path.gap.argmax()
        message = (
            f"{(~path.converged).sum()} of {len(path.gap)} fits did not reach tol = {tol:g}: "
            f"the gap is {path.gap[worst]:.2g} at lambda = {path.lambdas[worst]:.6g}"
        )
        warnings.warn(message, GapWarning, stacklevel=2)
    return path


def _solve_in_any_order(problem: Problem, lambdas: np.ndarray, tol: float, max_iter: int) -> Path:
    negated, index = np.unique(-lambdas, return_inverse=True)
    positive, parts = -negated[negated < 0], []
    if len(positive):
        parts.append(Solver(problem, tol, max_iter).solve(positive))
    if negated[-1] == 0:
        solver, lam = solver_at(problem, 0.0, tol, max_iter)
        parts.append(replace(solver.solve(np.array([lam])), lambdas=np.zeros(1)))
    return Path(*(np.concatenate([getattr(p, f.name) for p in parts])[index] for f in fields(Path)))
