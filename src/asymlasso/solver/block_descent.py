"""Block coordinate descent on a quadratic model of the loss, plus a penalty without fusion.

Every few sweeps are extrapolated by Anderson's method, as in Bertrand and Massias (2021).
"""

import math

import numpy as np

from asymlasso.solver.certificate import penalty_value
from asymlasso.solver.compiled import inline, kernel, routine
from asymlasso.solver.eigenbases import Eigenbases
from asymlasso.solver.linalg import add, assign, solve_in_place
from asymlasso.solver.quadratic import Quadratic, downhill, downhill_block, move, move_block, rise
from asymlasso.solver.types import Penalty, WorkingSet

_MEMORY = 4  # sweeps between two extrapolations


@inline
def _size(z: np.ndarray, values: np.ndarray, ridge: float, t: float, size: float) -> float:
    """The norm of the x that minimises sum_a (values_a + ridge) x_a^2 / 2 - z'x + t ||x||, for
    ||z|| > t > 0, by Newton's method from a guess. x_a is z_a / (values_a + ridge + t / size)."""
    for _ in range(50):
        total = slope = 0.0
        for a in range(len(values)):
            inverse = 1 / ((values[a] + ridge) * size + t)
            total += (z[a] * inverse) ** 2
            slope += (z[a] * inverse) ** 2 * (values[a] + ridge) * inverse
        step = total * (math.sqrt(total) - 1) / slope
        size = max(size + step, 0.0)
        if abs(step) <= 1e-2 * size:  # the next sweep refines it
            break
    return size


@inline
def _minimise_block(
    x: np.ndarray,
    z: np.ndarray,
    b: np.ndarray,
    Q: np.ndarray,
    values: np.ndarray,
    l1: np.ndarray,
    lam: float,
    weight: float,
    ridge: float,
) -> float:
    """Replace x, the block's negative gradient at b, by its minimiser. z is room to work in.
    Returns the mean of the block's curvatures."""
    d, size, pull, trace = np.uint64(len(b)), 0.0, 0.0, 0.0
    for a in range(d):
        along = target = 0.0
        for k in range(d):
            along += Q[a * d + k] * b[k]
            target += Q[a * d + k] * x[k]
        target += values[a] * along
        z[a] = math.copysign(max(abs(target) - lam * l1[a], 0.0), target)
        size, pull, trace = size + along**2, pull + z[a] ** 2, trace + values[a]
    t, ridge = lam * weight, lam * ridge
    if pull <= t**2:
        for k in range(d):
            x[k] = 0.0
    else:
        stiffness = ridge + (t / _size(z, values, ridge, t, math.sqrt(size)) if t else 0.0)
        for a in range(d):
            z[a] /= values[a] + stiffness
        for k in range(d):
            total = 0.0
            for a in range(d):
                total += Q[a * d + k] * z[a]
            x[k] = total
    return trace / d


@kernel
def _sweep(
    penalty: Penalty,
    lam: float,
    model: Quadratic,
    bases: Eigenbases,
    blocks: np.ndarray,
    b: np.ndarray,
    x: np.ndarray,
    z: np.ndarray,
    steps: np.ndarray,
) -> tuple[float, float]:
    """Update each block once. Returns how far they were from optimal: as the objective gained, and
    as the largest squared change of a gradient relative to its block's weight."""
    gain = worst = 0.0
    for j in blocks:
        k, end, weight = penalty.blocks[j], penalty.blocks[j + 1], penalty.block_weight[j]
        if end == k + 1:  # soft thresholding, without a block's overhead
            curvature = bases.values[k]
            target = downhill(model, k) + curvature * b[k]
            pull = max(abs(target) - lam * (weight + penalty.l1[k]), 0.0)
            new = (
                math.copysign(pull, target) / (curvature + lam * penalty.ridge[k]) if pull else 0.0
            )
            square = (new - b[k]) ** 2
            if square > 0:
                move(model, k, new - b[k])
            b[k] = new
        else:
            Q, values, l1 = bases.vectors[bases.start[j] :], bases.values[k:end], penalty.l1[k:end]
            block, square = b[k:end], 0.0
            downhill_block(x, model, k, end - k)
            curvature = _minimise_block(x, z, block, Q, values, l1, lam, weight, penalty.ridge[k])
            for a in range(len(block)):
                steps[a], square, block[a] = x[a] - block[a], square + (x[a] - block[a]) ** 2, x[a]
            if square > 0:
                move_block(model, k, steps[: len(block)])
        gain += curvature * square
        radius = lam * (weight + penalty.l1[k])
        if curvature**2 * square > worst * radius**2 and radius > 0:
            worst = curvature**2 * square / radius**2
    return gain, worst


@routine
def _extrapolate(
    penalty: Penalty,
    lam: float,
    model: Quadratic,
    work: WorkingSet,
    past_b: np.ndarray,
    past_state: np.ndarray,
    b: np.ndarray,
) -> None:
    """Anderson's extrapolation from the last sweeps, kept only if it lowers the model."""
    m, products, mix = past_b.shape[1], np.empty((_MEMORY, _MEMORY)), np.empty(_MEMORY)
    for i in range(_MEMORY):
        mix[i] = 1.0
        for j in range(i + 1):
            total = 0.0
            for a in range(m):
                total += (past_b[i + 1, a] - past_b[i, a]) * (past_b[j + 1, a] - past_b[j, a])
            products[i, j] = total
    if not solve_in_place(products, mix):
        return
    step, change, total = np.zeros(m), np.zeros(len(model.state)), 0.0
    for i in range(_MEMORY):
        total += mix[i]
    for i in range(_MEMORY):  # as differences from the last sweep, which rounding spares
        for a in range(m):
            step[a] += mix[i] / total * (past_b[i + 1, a] - past_b[_MEMORY, a])
        for a in range(len(change)):
            change[a] += mix[i] / total * (past_state[i + 1, a] - model.state[a])
    before = penalty_value(penalty, b, work)
    for a, k in enumerate(work.columns):
        b[k] += step[a]
    if rise(model, work.columns, step, change) < lam * (before - penalty_value(penalty, b, work)):
        add(model.state, 1.0, change)
    else:
        for a, k in enumerate(work.columns):
            b[k] = past_b[_MEMORY, a]


@routine
def minimise_model(
    penalty: Penalty,
    lam: float,
    model: Quadratic,
    bases: Eigenbases,
    work: WorkingSet,
    b: np.ndarray,
    small_gain: float,
    small_change: float,
    enough: float,
    budget: int,
) -> int:
    """Sweep until a sweep changes little, or gains only the share `enough` of the first, or the
    budget is spent. Returns the number of sweeps."""
    m = len(work.columns)
    past_b, past_state = np.empty((_MEMORY + 1, m)), np.empty((_MEMORY + 1, len(model.state)))
    x, z, steps, first_gain = np.empty(m), np.empty(m), np.empty(m, np.float32), 0.0
    for sweep in range(budget):
        gain, worst = _sweep(penalty, lam, model, bases, work.blocks, b, x, z, steps)
        first_gain = max(first_gain, gain)
        if (gain <= small_gain and worst <= small_change**2) or not gain > enough * first_gain:
            return sweep + 1
        i = sweep % (_MEMORY + 1)
        assign(past_state[i], model.state)
        for a, k in enumerate(work.columns):
            past_b[i, a] = b[k]
        if i == _MEMORY and sweep + 1 < budget:
            _extrapolate(penalty, lam, model, work, past_b, past_state, b)
    return budget
