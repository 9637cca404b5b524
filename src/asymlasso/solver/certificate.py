"""The duality gap. Any (u, mu) with X'u = A'mu + z and ||mu_t|| <= lam weight_t proves that

    optimum >= u'y - sum_i rho*(u_i) - sum_k z_k^2 / (2 lam ridge_k),   z = 0 without a ridge.

The solvers only suggest u and mu. This module makes them feasible, and so trusts neither.
"""

import math

import numpy as np

from asymlasso.solver.borrowed import borrow
from asymlasso.solver.compiled import entry, kernel
from asymlasso.solver.fused_dual import fused_excess
from asymlasso.solver.linalg import add, assign, dot
from asymlasso.solver.loss import box_excess, conjugate, loss
from asymlasso.solver.types import Data, Penalty, Point, WorkingSet

# What rounding alone can cause in X'u, relative to the norms. It is let pass, and charged at b:
# otherwise no tiny lambda could be certified.
_ROUNDING = 1e-13


@kernel
def penalty_value(penalty: Penalty, b: np.ndarray, work: WorkingSet) -> float:
    """For a b that is 0 outside the working set."""
    total = 0.0
    if penalty.separable:
        for j in work.blocks:
            start, end, square = np.uint64(penalty.blocks[j]), np.uint64(penalty.blocks[j + 1]), 0.0
            for k in range(start, end):
                square += b[k] ** 2
            if square != 0:  # on wide data, few blocks are
                total += penalty.block_weight[j] * math.sqrt(square)
                for k in range(start, end):
                    total += penalty.ridge[k] * b[k] ** 2 / 2 + penalty.l1[k] * abs(b[k])
        return total
    for k in work.columns:
        total += penalty.ridge[k] * b[k] ** 2 / 2
    for t in range(len(penalty.weight)):
        square = 0.0
        for e in range(penalty.terms[t], penalty.terms[t + 1]):
            square += (b[penalty.plus[e]] - b[penalty.minus[e]]) ** 2
        total += penalty.weight[t] * math.sqrt(square)
    return total


@kernel
def objective(
    data: Data, penalty: Penalty, lam: float, b: np.ndarray, r: np.ndarray, work: WorkingSet
) -> float:
    return loss(r, data.tau, data.q) + lam * penalty_value(penalty, b, work)


@kernel
def separable_excess(
    data: Data, penalty: Penalty, lam: float, point: Point, blocks: np.ndarray, rounding: float
) -> tuple[float, float]:
    """As `fused_excess`, but the best mu is known: l1 terms take what fits, groups the rest."""
    excess, cost = 1.0, 0.0
    for j in blocks[data.free :]:
        start, end = np.uint64(penalty.blocks[j]), np.uint64(penalty.blocks[j + 1])
        radius, square, unrounded, ratio = lam * penalty.block_weight[j], 0.0, 0.0, 0.0
        for k in range(start, end):
            unrounded += max(abs(point.g[k]) - lam * penalty.l1[k], 0.0) ** 2
            pull = abs(point.g[k]) - rounding * data.norms[k]
            square += max(pull - lam * penalty.l1[k], 0.0) ** 2
            if radius == 0 and pull > 0:
                ratio = max(ratio, pull / (lam * penalty.l1[k]))
        if radius > 0:
            ratio = math.sqrt(square) / radius
        needed = max(math.sqrt(unrounded) - radius, 0.0)  # of the allowance for rounding
        for k in range(start, end):
            point.score[k] = ratio
            cost += min(rounding * data.norms[k], needed) * abs(point.b[k])
        if penalty.ridge[start] > 0:
            cost += max(math.sqrt(square) - radius, 0.0) ** 2 / (2 * lam * penalty.ridge[start])
        else:
            excess = max(excess, ratio)
    return excess, cost


@kernel
def bounds(
    data: Data, penalty: Penalty, lam: float, point: Point, work: WorkingSet
) -> tuple[float, float]:
    """The objective at point.b, and a lower bound on the optimum. Sets point.score.

    Columns outside the working set are left out of the problem; g must be X'u on the others.
    """
    rounding = _ROUNDING * math.sqrt(dot(point.u, point.u))
    if penalty.separable:
        excess, cost = separable_excess(data, penalty, lam, point, work.blocks, rounding)
    else:
        excess, cost = fused_excess(data, penalty, lam, point, work.place, rounding)
        for k in work.columns[data.free :]:
            cost += rounding * data.norms[k] * abs(point.b[k])
    u = data.spare[0]
    assign(u, point.u)
    for k in range(data.free):  # leaves X'u as it is on the penalised columns
        add(u, -point.g[k], data.X[k])
    value = dot(u, data.y)
    if data.q == 1:
        excess = max(excess, box_excess(u, data.tau))
        value = min(value, dot(point.u, data.y))  # they differ only on preprocessing's few rows
    else:
        cost += conjugate(u, 1 / excess, data.tau, data.q)
    lower = value / excess - cost
    upper = objective(data, penalty, lam, point.b, point.r, work)
    return upper, lower if lower > 0 else 0.0


@entry
def compute_bounds(
    data: Data, penalty: Penalty, lam: float, point: Point, work: WorkingSet
) -> tuple[float, float]:
    """`bounds`, for calls from Python."""
    return bounds(borrow(data), borrow(penalty), lam, borrow(point), borrow(work))


@entry
def relative_gap(upper: float, lower: float, floor: float) -> float:
    gap = (upper - lower) / max(upper, floor)
    return max(gap, 0.0) if gap <= 1 else 1.0  # an objective that overflowed proves nothing
