"""The simplex method for q = 1 with penalties on single coefficients or none: a linear program.

As in Barrodale and Roberts (1973), one step passes every kink up to the least objective on its
edge. The edge is the steepest of a batch of candidates, and the rest of the tableau catches up with
all of a batch's pivots in one matrix product: the multiple pricing of Orchard-Hays (1968). The
tableau carries over from each lambda to the next.
"""

import math
from typing import NamedTuple

import numpy as np

from asymlasso.solver.borrowed import borrow
from asymlasso.solver.compiled import entry, inline, kernel, routine
from asymlasso.solver.continuation import Run, follow
from asymlasso.solver.linalg import add_combinations, assign, clear, dot
from asymlasso.solver.memory import aligned, whole_lines
from asymlasso.solver.preprocessing import heavily_tied, preprocessed
from asymlasso.solver.tableau import (
    Tableau,
    cover,
    forget,
    jitter,
    matrix,
    on_side,
    read_dual,
    read_primal,
)
from asymlasso.solver.types import DEAR, FAILED, Penalty, Point, Task

_ROUNDING = 1e-14  # of a price, relative to the norms of its two factors
_LEAST_PIVOT = 1e-11  # relative to the edge's length: a smaller entry is a rounded 0
# Pivoting takes tau this much lower. Of several minimisers it then ends at the lowest fit, whatever
# its start and its rounding errors. The dual point is that of the true tau.
_TILT = 1e-11
_BATCH = 24  # candidates, whose edges should fit in the processor's cache
_STALE = 0.5  # a batch ends below this share of the steepness that it took to get into it
_HORIZON = 20  # a step is about the rate over the curvature, and seldom this many times longer


def is_linear(penalty: Penalty) -> bool:
    """Whether the penalty is a weighted sum of absolute coefficients."""
    grouped = penalty.block_weight @ (penalty.blocks[1:] - penalty.blocks[:-1] - 1)
    return penalty.separable and not grouped and not penalty.ridge.any()


class Costs(NamedTuple):
    T: np.ndarray
    slope: np.ndarray  # per basic variable: of its cost
    jump: np.ndarray  # how much that slope rises at 0
    low: np.ndarray  # per nonbasic variable: its slopes below and above 0
    high: np.ndarray
    price: np.ndarray  # T[j]'slope. The vertex is optimal if all lie between low and high
    length: np.ndarray  # the squared length of its edge


@kernel
def _price(costs: Costs) -> None:
    slope = costs.slope
    for j in range(len(costs.price)):
        edge, price, length = costs.T[j], 0.0, 1.0
        for i in range(len(slope)):
            price, length = price + edge[i] * slope[i], length + edge[i] * edge[i]
        costs.price[j], costs.length[j] = price, length


@routine
def _costs(tableau: Tableau, task: Task) -> Costs:
    data, penalty, n, m = task.data, task.penalty, len(task.data.y), tableau.size[0]
    radius = np.zeros(len(data.X))
    for j in task.work.blocks:
        for k in range(penalty.blocks[j], penalty.blocks[j + 1]):
            radius[k] = task.lam * (penalty.block_weight[j] + penalty.l1[k]) / data.norms[k]
    T, slope = matrix(tableau, n), aligned(whole_lines(n), np.float64)
    costs = Costs(T, slope, np.empty(n), np.empty(m), np.empty(m), np.empty(m), np.empty(m))
    for i in range(n + m):
        variable = tableau.basic[i] if i < n else tableau.nonbasic[i - n]
        if variable < n:
            high = data.tau - _TILT * (1 + jitter(variable) / 100)
            low = high - 1
        else:
            low, high = -radius[variable - n], radius[variable - n]
        if i < n:
            slope[i], costs.jump[i] = high if tableau.value[i] > 0 else low, high - low
        else:
            costs.low[i - n], costs.high[i - n] = low, high
    _price(costs)
    return costs


@inline
def _rates(tableau: Tableau, costs: Costs, j: int) -> tuple[float, float]:
    """At which the objective falls as nonbasic variable j moves up, and as it moves down."""
    up = costs.price[j] - (costs.high[j] if tableau.offset[j] >= 0 else costs.low[j])
    down = (costs.low[j] if tableau.offset[j] <= 0 else costs.high[j]) - costs.price[j]
    return up, down


@kernel
def _steepest_edge(
    tableau: Tableau, costs: Costs, batch: np.ndarray, least: float
) -> tuple[int, float]:
    """The variable of the batch to move, or -1 if none is steeper than `least`. And the rate at
    which that lowers the objective, beyond rounding, with the sign of the move."""
    noise = _ROUNDING * math.sqrt(dot(costs.slope, costs.slope))
    best, best_rate, steepest = -1, 0.0, max(least, noise) ** 2
    for j in batch:
        up, down = _rates(tableau, costs, j)
        rate = max(up, down, 0.0)
        if rate * rate > steepest * costs.length[j]:
            best, steepest = j, rate * rate / costs.length[j]
            best_rate = math.copysign(rate - noise * math.sqrt(costs.length[j]) / 2, up - down)
    return best, best_rate


@inline
def _earlier(times: np.ndarray, i: int, other: int) -> bool:
    return (times[i] < times[other]) | ((times[i] == times[other]) & (i < other))


@kernel
def _weighted_quantile(
    times: np.ndarray, weights: np.ndarray, rate: float, horizon: float, left: np.ndarray
) -> int:
    """The first kink in time at which the weights add up to the rate, or -1. By quickselect, which
    leaves out the kinks beyond the `horizon` if it can."""
    count, reached = 0, 0.0
    for i in range(len(times)):
        reached += weights[i] * (times[i] <= horizon)
    horizon = horizon if reached > 1.001 * rate else np.inf
    for i in range(len(times)):
        if times[i] <= horizon:
            left[count] = i
            count += weights[i] > 0
    while count:
        middle, total = left[count // 2], 0.0
        for a in range(count):
            total += weights[left[a]] * _earlier(times, left[a], middle)
        beyond = total < rate
        if beyond and total + weights[middle] >= rate:
            return int(np.int64(middle))
        rate -= beyond * (total + weights[middle])
        kept = 0
        for a in range(count):
            i = left[kept] = left[a]
            kept += (_earlier(times, i, middle) != beyond) & (i != middle)
        count = kept
    return -1


@kernel
def _find_kinks(
    times: np.ndarray, weights: np.ndarray, tableau: Tableau, costs: Costs, j: int, sign: float
) -> None:
    """When each basic variable, and last j itself, reaches 0 on j's edge; and how much the
    objective's slope rises there."""
    n, least = len(costs.jump), _LEAST_PIVOT * math.sqrt(costs.length[j])
    edge, value, jump = costs.T[j], tableau.value, costs.jump
    for i in range(n):
        time = value[i] / (sign * edge[i])
        times[i] = time if time > 0 else np.inf
        weights[i] = abs(edge[i]) * jump[i] * ((time > 0) & (abs(edge[i]) > least))
    time = -sign * tableau.offset[j]
    times[n], weights[n] = time, (costs.high[j] - costs.low[j]) * (time > 0)


@kernel
def _move(tableau: Tableau, costs: Costs, j: int, sign: float, times: np.ndarray, p: int) -> None:
    """Go along j's edge to kink p. The variables whose kinks come earlier change their side."""
    n, step = len(costs.jump), sign * times[p]
    edge, value, slope, jump = costs.T[j], tableau.value, costs.slope, costs.jump
    for i in range(n):
        passed = _earlier(times, i, p)
        side = -value[i] if passed else value[i]
        slope[i] += math.copysign(passed * jump[i], side)
        value[i] = on_side(value[i] - step * edge[i], side, i)
    tableau.offset[j] += step


@kernel
def _exchange(tableau: Tableau, costs: Costs, j: int, p: int, sign: float) -> None:
    """Swap the labels, values and costs of nonbasic variable j and basic variable p."""
    low = costs.slope[p] - costs.jump[p] * (tableau.value[p] > 0)
    high = costs.slope[p] + costs.jump[p] * (tableau.value[p] < 0)
    value = on_side(tableau.offset[j], tableau.offset[j] or sign, p)
    costs.slope[p] = costs.high[j] if value > 0 else costs.low[j]
    costs.jump[p], costs.low[j], costs.high[j] = costs.high[j] - costs.low[j], low, high
    tableau.value[p], tableau.offset[j] = value, 0.0
    tableau.basic[p], tableau.nonbasic[j] = tableau.nonbasic[j], tableau.basic[p]


@kernel
def _eliminate(costs: Costs, batch: np.ndarray, j: int, p: int, column: np.ndarray) -> None:
    """One Gauss-Jordan step on T[j, p] for the batch, with its prices and lengths from the same
    pass. With p = n, only those."""
    n, slope, inverse = len(costs.jump), costs.slope, 0.0
    assign(column, costs.T[j])
    if p < n:
        inverse, column[p] = 1 / column[p], -1.0
        clear(costs.T[j])
        costs.T[j, p] = 1.0
    for other in batch:
        edge, factor, price, length = costs.T[other], 0.0, 0.0, 1.0
        if p < n:
            factor, edge[p] = edge[p] * inverse, 0.0
        for i in range(len(column)):
            updated = edge[i] = edge[i] - factor * column[i]
            price, length = price + updated * slope[i], length + updated * updated
        costs.price[other], costs.length[other] = price, length


@routine
def _candidates(tableau: Tableau, costs: Costs, left: np.ndarray) -> tuple[np.ndarray, float]:
    """The nonbasic variables with the steepest edges, and the least steepness among them."""
    m = len(costs.price)
    ascent, ones, batch = np.empty(m), np.empty(m), np.empty(m, np.int64)
    for j in range(m):
        up, down = _rates(tableau, costs, j)
        ascent[j], ones[j] = -max(up, down) / math.sqrt(costs.length[j]), 1.0
    last, count = _weighted_quantile(ascent, ones, float(_BATCH), np.inf, left), 0
    for j in range(m):
        batch[count] = j
        count += last < 0 or not _earlier(ascent, last, j)
    return batch[:count], float(-ascent[last]) if count < m else 0.0


@routine
def _catch_up(
    tableau: Tableau, costs: Costs, batch: np.ndarray, rows: np.ndarray, variables: np.ndarray
) -> None:
    """Apply a batch's pivots to the other edges. The `variables` were basic in the `rows` that it
    pivoted on. An edge's entry for each of them is replaced by that variable's present edge."""
    T, m = costs.T, len(costs.price)
    edges, entries = np.zeros((len(rows), T.shape[1])), np.empty((m, len(rows)))
    for a in range(len(rows)):
        for p in rows:
            edges[a, p] = tableau.basic[p] == variables[a]  # it has become basic again
        for j in batch:
            if tableau.nonbasic[j] == variables[a]:
                assign(edges[a], T[j])
    for j in range(m):
        for a in range(len(rows)):
            entries[j, a], T[j, rows[a]] = T[j, rows[a]], 0.0
    for j in batch:  # these are up to date
        for a in range(len(rows)):
            entries[j, a], T[j, rows[a]] = 0.0, entries[j, a]
    add_combinations(T, entries, edges)
    _price(costs)


@routine
def _simplex(task: Task, point: Point, tableau: Tableau) -> tuple[int, int]:
    """As many pivots as there are columns count as one step: they cost about a Newton step."""
    cover(tableau, task, point)
    n, m, costs = len(point.r), max(tableau.size[0], 1), _costs(tableau, task)
    times, weights, left = np.empty(n + 1), np.empty(n + 1), np.empty(n + m, np.uint64)
    rows, variables = np.empty(_BATCH, np.int64), np.empty(_BATCH, np.int64)
    column, pivots, before = aligned(len(costs.slope), np.float64), 0, -1
    while before < pivots < m * task.accuracy.max_iter and not task.accuracy.stop[0]:
        batch, steepness = _candidates(tableau, costs, left)
        before, count = pivots, 0
        for _ in range(_BATCH):
            j, rate = _steepest_edge(tableau, costs, batch, _STALE * steepness)
            if j < 0:
                break
            sign = math.copysign(1.0, rate)
            _find_kinks(times, weights, tableau, costs, j, sign)
            horizon = _HORIZON * task.spread * abs(rate) / costs.length[j]
            p = _weighted_quantile(times, weights, abs(rate), horizon, left)
            if p < 0:  # only rounding errors can descend without end
                break
            _move(tableau, costs, j, sign, times, p)
            if p < n:
                rows[count], variables[count], first = p, tableau.basic[p], 0
                while rows[first] != p:
                    first += 1
                count += first == count
                _exchange(tableau, costs, j, p, sign)
            _eliminate(costs, batch, j, p, column)
            pivots += 1
        if pivots > before and len(batch) < m:
            _catch_up(tableau, costs, batch, rows[:count], variables[:count])
    read_dual(point, tableau, task, costs.slope, costs.price)
    if not read_primal(point, tableau, task.data, task.work.columns):
        forget(tableau)
    return DEAR, -(-pivots // m)


@kernel
def _improve(task: Task, point: Point, tableau: Tableau) -> tuple[int, int]:
    if heavily_tied(point.r):  # they cost many pivots, but the augmented Lagrangian few steps
        return FAILED, 0
    return preprocessed(_simplex, forget, task, point, tableau)


@entry
def follow_by_simplex(run: Run, tableau: Tableau) -> int:
    return follow(_improve, borrow(tableau), borrow(run))
