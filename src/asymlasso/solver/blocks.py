"""Block coordinate descent on a quadratic model of the loss, plus a penalty without fusion.

The model is known by its Hessian, the Gram matrix, and by c, its negative gradient at b, which is
kept in the order of the Gram matrix's slots.
"""

import math
from typing import NamedTuple

import numpy as np

from asymlasso.solver.certificate import penalty_value
from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.gram import Gram
from asymlasso.solver.linalg import add, assign, clear, diagonalise, solve_in_place
from asymlasso.solver.types import Penalty, WorkingSet

_MEMORY = 5  # sweeps between two extrapolations


class Bases(NamedTuple):
    """For each block, orthonormal vectors in which its Hessian is nearly diagonal."""

    start: np.ndarray  # per block: where its vectors start, one after the other
    vectors: np.ndarray
    values: np.ndarray  # per column: that diagonal
    version: np.ndarray  # per block: that of the Gram matrix when they were checked, or -1


def empty_bases(blocks: np.ndarray) -> Bases:
    start = np.zeros(len(blocks), np.int64)
    np.cumsum((blocks[1:] - blocks[:-1]) ** 2, out=start[1:])
    return Bases(start, np.empty(start[-1]), np.empty(blocks[-1]), np.full(len(blocks), -1))


@kernel
def _still_diagonal(
    H: np.ndarray, s: int, Q: np.ndarray, values: np.ndarray, work: np.ndarray
) -> bool:
    """Set `values` to the diagonal of Q'HQ, and tell whether the rest of it is small."""
    d, off = len(values), 0.0
    for a in range(d):
        for k in range(d):
            work[k] = 0.0
            for i in range(d):
                work[k] += H[s + k, s + i] * Q[a * d + i]
        for c in range(a + 1):
            entry = 0.0
            for k in range(d):
                entry += work[k] * Q[c * d + k]
            if c == a:
                values[a] = max(entry, 1e-12 * values[-1])
            else:
                off += entry**2 / (values[a] * values[c])
    return off < 0.2


@routine
def refresh_bases(bases: Bases, penalty: Penalty, gram: Gram, work: WorkingSet) -> None:
    H, scratch = gram.matrix, np.empty(len(work.columns))
    for j in work.blocks:
        k, d = penalty.blocks[j], penalty.blocks[j + 1] - penalty.blocks[j]
        s, Q, values = gram.slot[k], bases.vectors[bases.start[j] :], bases.values[k : k + d]
        version, bases.version[j] = bases.version[j], gram.version[0]
        if version == gram.version[0]:
            continue
        if d == 1 or _has_l1(penalty, k, d):  # the axes, with values that bound the Hessian
            clear(Q[: d * d])
            for a in range(d):
                Q[a * d + a], values[a] = 1.0, 0.0
                for c in range(d):
                    values[a] += abs(H[s + a, s + c])
        elif version < 0 or not _still_diagonal(H, s, Q, values, scratch):
            for a in range(d):
                assign(Q[a * d : a * d + d], H[s + a][s:])
            diagonalise(Q, values)
        for a in range(d):
            values[a] = max(values[a], 1e-12 * values[-1], 1e-200)


@kernel
def _has_l1(penalty: Penalty, k: int, d: int) -> bool:
    total = 0.0
    for a in range(d):
        total += penalty.l1[k + a]
    return total > 0


@kernel
def _shrink(z: np.ndarray, values: np.ndarray, ridge: float, t: float, size: float) -> None:
    """Replace z by the x that minimises sum_a (values_a + ridge) x_a^2 / 2 - z'x + t ||x||.

    For ||z|| > t it is x_a = size z_a / ((values_a + ridge) size + t), where size = ||x|| is found
    by Newton's method from the given guess.
    """
    if t == 0:
        size = 1.0
    else:
        for _ in range(50):
            total = slope = 0.0
            for a in range(len(z)):
                inverse = 1 / ((values[a] + ridge) * size + t)
                total += (z[a] * inverse) ** 2
                slope += (z[a] * inverse) ** 2 * (values[a] + ridge) * inverse
            step = total * (math.sqrt(total) - 1) / slope
            size = max(size + step, 0.0)
            if abs(step) <= 1e-2 * size:  # the next sweep refines it
                break
    for a in range(len(z)):
        z[a] *= size / ((values[a] + ridge) * size + t)


@kernel
def _minimise_block(
    new: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    Q: np.ndarray,
    values: np.ndarray,
    l1: np.ndarray,
    lam: float,
    weight: float,
    ridge: float,
    z: np.ndarray,
) -> None:
    d, size, pull = len(b), 0.0, 0.0
    for a in range(d):
        along = downhill = 0.0
        for k in range(d):
            along += Q[a * d + k] * b[k]
            downhill += Q[a * d + k] * c[k]
        target = downhill + values[a] * along
        z[a] = math.copysign(max(abs(target) - lam * l1[a], 0.0), target)
        size += along**2
        pull += z[a] ** 2
        new[a] = 0.0
    if pull <= (lam * weight) ** 2:
        return
    if d == 1:
        new[0] = (z[0] - math.copysign(lam * weight, z[0])) / (values[0] + lam * ridge)
        return
    _shrink(z[:d], values, lam * ridge, lam * weight, math.sqrt(size))
    for a in range(d):
        for k in range(d):
            new[k] += Q[a * d + k] * z[a]


@kernel
def _sweep(
    penalty: Penalty,
    lam: float,
    gram: Gram,
    bases: Bases,
    blocks: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    new: np.ndarray,
    z: np.ndarray,
) -> tuple[float, float]:
    """Update each block once. Returns how far they were from optimal: as the objective gained, and
    as the largest squared change of a gradient relative to its block's weight."""
    gain = worst = 0.0
    for j in blocks:
        k, end = penalty.blocks[j], penalty.blocks[j + 1]
        s, weight = gram.slot[k], penalty.block_weight[j]
        Q, values, l1 = bases.vectors[bases.start[j] :], bases.values[k:end], penalty.l1[k:end]
        _minimise_block(new, b[k:end], c[s:], Q, values, l1, lam, weight, penalty.ridge[k], z)
        moved = 0.0
        for a in range(end - k):
            step = new[a] - b[k + a]
            if step != 0:
                b[k + a] = new[a]
                add(c, -step, gram.matrix[s + a])
                gain += step**2 * gram.matrix[s + a, s + a]
                moved += (step * gram.matrix[s + a, s + a]) ** 2
        if weight + l1[0] > 0:
            worst = max(worst, moved / (lam * (weight + l1[0])) ** 2)
    return gain, worst


@routine
def _extrapolate(
    penalty: Penalty,
    lam: float,
    gram: Gram,
    past_b: np.ndarray,
    past_c: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
) -> None:
    """Anderson's extrapolation from the last sweeps, kept only if it lowers the model."""
    m, products, mix = len(c), np.empty((_MEMORY, _MEMORY)), np.empty(_MEMORY)
    for i in range(_MEMORY):
        mix[i] = 1.0
        for j in range(i + 1):
            total = 0.0
            for a in range(m):
                total += (past_b[i + 1, a] - past_b[i, a]) * (past_c[j, a] - past_c[j + 1, a])
            products[i, j] = total
    if not solve_in_place(products, mix):
        return
    trial_b, trial_c, total = np.zeros(m), np.zeros(m), 0.0
    for i in range(_MEMORY):
        total += mix[i]
    for i in range(_MEMORY):  # as differences from the last sweep, which rounding spares
        for a in range(m):
            trial_b[a] += mix[i] / total * (past_b[i + 1, a] - past_b[_MEMORY, a])
            trial_c[a] += mix[i] / total * (past_c[i + 1, a] - c[a])
    change = -lam * penalty_value(penalty, b)
    for a in range(m):
        change -= (c[a] + trial_c[a] / 2) * trial_b[a]
        b[gram.columns[a]] += trial_b[a]
    if change + lam * penalty_value(penalty, b) < 0:
        add(c, 1.0, trial_c)
    else:
        for a in range(m):
            b[gram.columns[a]] = past_b[_MEMORY, a]


@routine
def minimise_model(
    penalty: Penalty,
    lam: float,
    gram: Gram,
    bases: Bases,
    blocks: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    small_gain: float,
    small_change: float,
    budget: int,
) -> int:
    """Sweep until a sweep changes little, or the budget is spent. Returns the number of sweeps."""
    m = len(c)
    past_b, past_c = np.empty((_MEMORY + 1, m)), np.empty((_MEMORY + 1, m))
    new, z = np.empty(m), np.empty(m)
    for sweep in range(budget):
        gain, worst = _sweep(penalty, lam, gram, bases, blocks, b, c, new, z)
        if gain <= small_gain and worst <= small_change**2:
            return sweep + 1
        i = sweep % (_MEMORY + 1)
        for a in range(m):
            past_b[i, a], past_c[i, a] = b[gram.columns[a]], c[a]
        if i == _MEMORY and sweep + 1 < budget:
            _extrapolate(penalty, lam, gram, past_b, past_c, b, c)
    return budget
