"""A better dual point, which saves most of block descent's sweeps.

The gap of the model's slopes u is linear in how far each ||X_j'u|| is from lam w_j, while the fit's
true excess is quadratic in it. Moving u the least that puts all of them on target makes the gap
quadratic too. For wide data that takes one equation for each group, not for each column.
"""

import math

import numpy as np

from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.linalg import (
    add,
    correlate,
    dot,
    factorise_outer,
    solve_factorised,
    substitute,
)
from asymlasso.solver.quadratic import Quadratic
from asymlasso.solver.types import Data, Penalty, Point, WorkingSet


@kernel
def _pull(penalty: Penalty, point: Point, j: int) -> tuple[float, float, bool]:
    """A block's ||X_j'u|| and weight, and whether the first must be lam times the second."""
    start, end, weight = penalty.blocks[j], penalty.blocks[j + 1], penalty.block_weight[j]
    if weight == 0:  # a free column
        return point.g[start], weight, True
    g, b = point.g[start:end], point.b[start:end]
    return math.sqrt(dot(g, g)), weight, dot(b, b) > 0


@kernel
def _misses(
    out: np.ndarray, penalty: Penalty, lam: float, point: Point, blocks: np.ndarray
) -> float:
    """How far each block is from its target. Returns the most, relative to its weight."""
    worst = 0.0
    for a, j in enumerate(blocks):
        pull, weight, bound = _pull(penalty, point, j)
        out[a] = pull - lam * weight if bound else max(pull - lam * weight, 0.0)
        if weight > 0:
            worst = max(worst, abs(out[a]) / (lam * weight))
    return worst


@kernel
def _imbalance(out: np.ndarray, penalty: Penalty, lam: float, point: Point, j: int) -> None:
    """X_j'u less the nearest subgradient of the block's penalty."""
    start, end, radius = penalty.blocks[j], penalty.blocks[j + 1], lam * penalty.block_weight[j]
    b, e, g, l1 = point.b[start:end], out[start:end], point.g[start:end], penalty.l1[start:end]
    size = math.sqrt(dot(b, b))
    for a in range(len(b)):
        if b[a] == 0:
            e[a] = math.copysign(max(abs(g[a]) - lam * l1[a], 0.0), g[a])
        else:
            smooth = (radius / size + lam * penalty.ridge[start]) * b[a]
            e[a] = g[a] - smooth - math.copysign(lam * l1[a], b[a])
    if size == 0 and radius > 0:
        add(e, -min(radius / math.sqrt(dot(e, e)), 1.0), e)


@routine
def polish_square(data: Data, penalty: Penalty, lam: float, point: Point, work: WorkingSet) -> None:
    """Where X is a Cholesky factor, one triangular solve puts all of X'u on target."""
    e = np.zeros(len(data.X))
    for j in work.blocks:
        _imbalance(e, penalty, lam, point, j)
    add(point.g[: len(e)], -1.0, e)
    substitute(data.X, e, work.columns)
    add(point.u[: len(e)], -1.0, e)


@routine
def polish(
    data: Data,
    penalty: Penalty,
    lam: float,
    point: Point,
    work: WorkingSet,
    model: Quadratic,
    precision: float,
) -> None:
    """Improve point.u, and point.g with it, for a penalty on groups alone."""
    n, count = len(point.u), np.int64(0)
    blocks, s = np.empty(len(work.blocks), np.int64), np.empty(len(work.blocks))
    worst = _misses(s, penalty, lam, point, work.blocks)
    for j in work.blocks:  # with the zero groups that the move could push over their bound
        pull, weight, bound = _pull(penalty, point, j)
        blocks[count] = j
        count += bound or pull > lam * weight * (1 - worst)
    if count >= n or worst <= precision:
        return
    blocks, s, root = blocks[:count], s[:count], np.empty(n, np.float32)
    V, M = np.zeros((count, n), np.float32), np.empty((count, count), np.float32)
    for i in range(n):
        root[i] = math.sqrt(model.h[i])
    for a, j in enumerate(blocks):  # the gradient of ||X_j'u||, times sqrt(h)
        row, (pull, weight, _) = V[a], _pull(penalty, point, j)
        for k in range(penalty.blocks[j], penalty.blocks[j + 1]):
            add(row, np.float32(point.g[k] / pull if weight else 1.0), data.X32[k])
        for i in range(n):
            row[i] *= root[i]
    if not factorise_outer(M, V):
        return
    for _ in range(4):  # Newton's method, with the one factorisation
        last, worst = worst, _misses(s, penalty, lam, point, blocks)
        if worst <= precision or worst > last:
            return
        solve_factorised(M, s)
        shift = np.zeros(n, np.float32)
        for a in range(count):
            add(shift, np.float32(s[a]), V[a])
        for i in range(n):
            point.u[i] -= root[i] * shift[i]
        correlate(point.g, data.X32, data.depth, work.columns, point.u)
