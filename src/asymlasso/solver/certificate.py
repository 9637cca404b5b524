"""The duality gap. Any (u, mu) with X'u = A'mu + z and ||mu_t|| <= lam weight_t proves that

    optimum >= u'y - sum_i rho*(u_i) - sum_k z_k^2 / (2 lam ridge_k),   z = 0 without a ridge.

The solvers only suggest u and mu. This module makes them feasible, and so trusts neither.
"""

import math

import numpy as np

from asymlasso.solver.compiled import entry, kernel
from asymlasso.solver.linalg import add, clear, dot
from asymlasso.solver.rows import box_excess, conjugate, loss
from asymlasso.solver.types import Data, Penalty, Point

_ROUNDING = 1e-13  # of an inner product, relative to the two norms


@kernel
def penalty_value(penalty: Penalty, b: np.ndarray) -> float:
    total = 0.0
    for t in range(len(penalty.weight)):
        square = 0.0
        for e in range(penalty.terms[t], penalty.terms[t + 1]):
            square += (b[penalty.plus[e]] - b[penalty.minus[e]]) ** 2
        if square > 0:
            total += penalty.weight[t] * math.sqrt(square)
    for k in range(len(penalty.ridge)):
        total += penalty.ridge[k] * b[k] ** 2 / 2
    return total


@kernel
def objective(data: Data, penalty: Penalty, lam: float, b: np.ndarray, r: np.ndarray) -> float:
    return loss(r, data.tau, data.q) + lam * penalty_value(penalty, b)


@kernel
def term_norm(penalty: Penalty, t: int, mu: np.ndarray) -> float:
    square = 0.0
    for e in range(penalty.terms[t], penalty.terms[t + 1]):
        square += mu[e] ** 2
    return math.sqrt(square)


@kernel
def _push(penalty: Penalty, e: int, amount: float, mu: np.ndarray, rest: np.ndarray) -> None:
    """Add to mu on one edge, keeping rest + A'mu as it is."""
    mu[e] += amount
    rest[penalty.plus[e]] -= amount
    rest[penalty.minus[e]] += amount


@kernel
def _balance(
    data: Data, penalty: Penalty, lam: float, point: Point, place: np.ndarray, rest: np.ndarray
) -> float:
    """Change mu so that g = A'mu + rest, where rest is 0 unless a ridge can take it.

    What rounding alone can cause in g is let pass, or no tiny lambda could be certified. Returns
    what that is worth at b.
    """
    mu, rounding, worth = point.mu, _ROUNDING * math.sqrt(dot(point.u, point.u)), 0.0
    clear(rest)
    if penalty.separable:
        clear(mu)
    else:
        for e in range(len(mu)):
            guess, mu[e] = mu[e], 0.0
            if place[penalty.plus[e]] >= 0 or place[penalty.minus[e]] >= 0:
                _push(penalty, e, guess, mu, rest)
    for k in range(data.free, len(penalty.ridge)):
        error = rest[k] + point.g[k] if place[k] >= 0 else 0.0
        passed = min(max(error, -rounding * data.norms[k]), rounding * data.norms[k])
        rest[k] = error - passed
        worth += passed * point.b[k]
    for t in range(
        penalty.first_l1, len(penalty.weight)
    ):  # each l1 term takes what it has room for
        e, room = penalty.terms[t], lam * penalty.weight[t]
        if point.b[penalty.plus[e]] != 0 and not penalty.separable:
            continue
        _push(penalty, e, min(max(mu[e] + rest[penalty.plus[e]], -room), room) - mu[e], mu, rest)
    for k in penalty.tree:  # and the remainder flows to the ground
        e = penalty.tree_edge[k]
        ridge_takes_it = penalty.ridge[k] > 0 and point.b[k] != 0 and not penalty.separable
        if e >= 0 and rest[k] != 0 and not ridge_takes_it:
            _push(penalty, e, rest[k] if penalty.plus[e] == k else -rest[k], mu, rest)
    return worth


@kernel
def _score(penalty: Penalty, ratio: np.ndarray, score: np.ndarray) -> None:
    """For each column, the largest ratio of a term on its way to the ground."""
    for i in range(len(penalty.tree)):
        k = penalty.tree[len(penalty.tree) - 1 - i]
        e = penalty.tree_edge[k]
        if e < 0:
            score[k] = np.inf
        else:
            score[k] = max(
                ratio[penalty.edge_term[e]], score[penalty.plus[e] + penalty.minus[e] - k]
            )


@kernel
def _ridge_cost(
    penalty: Penalty, lam: float, point: Point, ratio: np.ndarray, rest: np.ndarray
) -> float:
    """Shrink each mu_t into its ball, and pay for the difference with the ridge's dual variable."""
    for e in range(len(point.mu)):
        excess = ratio[penalty.edge_term[e]]
        if excess > 1:
            _push(penalty, e, point.mu[e] * (1 / excess - 1), point.mu, rest)
    cost = 0.0
    for k in penalty.tree:
        cost += rest[k] ** 2 / (2 * lam * penalty.ridge[k])
    return cost


@entry
def bounds(
    data: Data, penalty: Penalty, lam: float, point: Point, place: np.ndarray
) -> tuple[float, float]:
    """The objective at point.b, and a lower bound on the optimum. Updates point.mu and point.score.

    Columns with a negative `place` are left out of the problem; g must be X'u on the others.
    """
    rest, ratio = np.empty(len(point.b)), np.empty(len(penalty.weight))
    excess, cost = 1.0, _balance(data, penalty, lam, point, place, rest)
    for t in range(len(ratio)):
        ratio[t] = term_norm(penalty, t, point.mu) / (lam * penalty.weight[t])
        excess = max(excess, ratio[t])
    _score(penalty, ratio, point.score)
    if len(penalty.tree) and penalty.ridge[-1] > 0:
        excess, cost = 1.0, cost + _ridge_cost(penalty, lam, point, ratio, rest)

    u = point.u.copy()
    for k in range(data.free):  # leaves X'u as it is on the penalised columns
        add(u, -point.g[k], data.X[k])
    if data.q == 1:
        excess = max(excess, box_excess(u, data.tau))
    else:
        cost += conjugate(u, 1 / excess, data.tau, data.q)
    lower = dot(u, data.y) / excess - cost
    return objective(data, penalty, lam, point.b, point.r), lower if lower > 0 else 0.0


@entry
def relative_gap(upper: float, lower: float, floor: float) -> float:
    gap = (upper - lower) / max(upper, floor)
    return max(gap, 0.0) if gap <= 1 else 1.0  # an objective that overflowed proves nothing
