"""Splitting X'u among terms that overlap, as those of a fused penalty do: g = A'mu + rest."""

import math

import numpy as np

from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.linalg import clear
from asymlasso.solver.types import Data, Penalty, Point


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
def balance(
    data: Data,
    penalty: Penalty,
    lam: float,
    point: Point,
    place: np.ndarray,
    rounding: float,
    rest: np.ndarray,
) -> None:
    """Correct mu so that `rest` is 0, but for rounding and for what a ridge can take."""
    mu = point.mu
    clear(rest)
    for e in range(len(mu)):
        guess, mu[e] = mu[e], 0.0
        if place[penalty.plus[e]] >= 0 or place[penalty.minus[e]] >= 0:
            _push(penalty, e, guess, mu, rest)
    for k in range(data.free, len(penalty.ridge)):
        error = rest[k] + point.g[k] if place[k] >= 0 else 0.0
        rest[k] = math.copysign(max(abs(error) - rounding * data.norms[k], 0.0), error)
    for t in range(penalty.first_l1, len(penalty.weight)):  # l1 terms take what they have room for
        e, room = penalty.terms[t], lam * penalty.weight[t]
        k = penalty.plus[e]
        if point.b[k] == 0 or penalty.separable:
            _push(penalty, e, min(max(mu[e] + rest[k], -room), room) - mu[e], mu, rest)
    for k in penalty.tree:  # and the remainder flows to the ground
        e = penalty.tree_edge[k]
        ridge_takes_it = penalty.ridge[k] > 0 and point.b[k] != 0 and not penalty.separable
        if e >= 0 and rest[k] != 0 and not ridge_takes_it:
            _push(penalty, e, rest[k] if penalty.plus[e] == k else -rest[k], mu, rest)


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


@routine
def fused_excess(
    data: Data, penalty: Penalty, lam: float, point: Point, place: np.ndarray, rounding: float
) -> tuple[float, float]:
    """The factor by which the dual point is infeasible, and the ridge's cost. Sets mu and score."""
    rest, ratio, excess = np.empty(len(point.b)), np.empty(len(penalty.weight)), 1.0
    balance(data, penalty, lam, point, place, rounding, rest)
    for t in range(len(ratio)):
        ratio[t] = term_norm(penalty, t, point.mu) / (lam * penalty.weight[t])
        excess = max(excess, ratio[t])
    _score(penalty, ratio, point.score)
    if len(penalty.tree) and penalty.ridge[-1] > 0:
        return 1.0, _ridge_cost(penalty, lam, point, ratio, rest)
    return excess, 0.0
