"""The condensed simplex tableau of r + X b = y, and how it follows the working set.

Variable i < n is the residual r_i, and variable n + k the coefficient b_k times its column's norm.
Each costs its value times one of two slopes, by its sign. n of them are basic: they follow from the
others, which are 0 at a vertex. As nonbasic variable j rises by 1, the basic ones fall by T[j].
"""

import math
from typing import NamedTuple

import numpy as np

from asymlasso.solver.compiled import inline, kernel, routine
from asymlasso.solver.linalg import add_combinations, assign, clear, correlate, dot, subtract_fit
from asymlasso.solver.memory import aligned, whole_lines
from asymlasso.solver.types import Data, Point, Task

# A basic variable of 0 gets a tiny, irregular value. No two kinks then coincide, and every pivot
# descends, so that ties cannot make the method cycle.
_TINY = 1e-18
_NOISE = 1e-12  # relative to y: a smaller value is a 0 that has been rounded
_DRIFT = 1e-9  # relative to y: the error at which a tableau is built again


class Tableau(NamedTuple):
    room: np.ndarray  # for T. Memory is only touched as it is used
    size: np.ndarray  # one number: how many variables are nonbasic, or -1 before it is built
    basic: np.ndarray
    value: np.ndarray  # per basic variable; never 0
    nonbasic: np.ndarray
    offset: np.ndarray  # per nonbasic variable: its value, which only a warm start makes non-zero


def empty_tableau(columns: int, rows: int) -> Tableau:
    room, size = aligned(columns * whole_lines(rows), np.float64), np.array([-1])
    basic, nonbasic = np.empty(rows, np.int64), np.empty(columns, np.int64)
    return Tableau(room, size, basic, np.empty(rows), nonbasic, np.empty(columns))


@kernel
def forget(tableau: Tableau) -> None:
    tableau.size[0] = -1


@routine
def matrix(tableau: Tableau, n: int) -> np.ndarray:
    """T, with each row padded with zeros to whole cache lines."""
    shape = len(tableau.nonbasic), whole_lines(n)
    return tableau.room[: shape[0] * shape[1]].reshape(shape)


@inline
def jitter(i: int) -> float:
    """Between 1 and 2, with no pattern that a column could share."""
    return 1 + ((i + 1) * (i + 40503) * 2654435761 >> 11 & 0xFFFFF) / 0x100000


@inline
def on_side(value: float, side: float, i: int) -> float:
    """The value, if it has the sign of `side`; else a perturbed 0 of that sign."""
    return value if value * math.copysign(1.0, side) > 0 else math.copysign(_TINY * jitter(i), side)


@routine
def _express(out: np.ndarray, tableau: Tableau, X: np.ndarray, columns: np.ndarray) -> None:
    """For each of these columns x, the values of the basic variables for which r + X b = x."""
    n, m = X.shape[1], tableau.size[0]
    entries = np.empty((len(columns), m))
    for a in range(len(columns)):
        x, values = X[columns[a]], out[a]
        clear(values)
        for i in range(n):
            values[i] = x[tableau.basic[i]] if tableau.basic[i] < n else 0.0
        for j in range(m):
            entries[a, j] = x[tableau.nonbasic[j]] if tableau.nonbasic[j] < n else 0.0
    add_combinations(out, entries, matrix(tableau, n)[:m])


@routine
def cover(tableau: Tableau, task: Task, point: Point) -> None:
    """Make the tableau's columns those of the working set. A new tableau starts at the point."""
    data, place, n = task.data, task.work.place, len(point.r)
    T = matrix(tableau, n)
    present, fresh = np.zeros(len(place)), tableau.size[0] < 0 or task.last_resort
    for variable in tableau.basic[: 0 if fresh else n]:
        if variable >= n:
            present[variable - n] = 1
            fresh |= place[variable - n] < 0
    for j in range(tableau.size[0]):
        fresh |= tableau.offset[j] != 0
    if fresh:
        clear(present)
        tableau.size[0] = 0
        for i in range(n):
            side = point.r[i] if abs(point.r[i]) > _NOISE else point.u[i] - (data.tau - 0.5)
            tableau.basic[i], tableau.value[i] = i, on_side(point.r[i], side, i)
    for j in range(tableau.size[0] - 1, -1, -1):
        k, last = tableau.nonbasic[j] - n, tableau.size[0] - 1
        if k >= 0 and place[k] >= 0:
            present[k] = 1
        elif k >= 0:
            assign(T[j], T[last])
            tableau.nonbasic[j], tableau.offset[j] = tableau.nonbasic[last], tableau.offset[last]
            tableau.size[0] = last
    m, count = tableau.size[0], 0
    for k in task.work.columns:
        if not present[k]:
            tableau.nonbasic[m + count] = k
            count += 1
    _express(T[m : m + count], tableau, data.X, tableau.nonbasic[m : m + count])
    for j in range(m, m + count):
        k, edge = tableau.nonbasic[j], T[j]
        factor = 1 / data.norms[k]
        for i in range(n):
            edge[i] *= factor
        tableau.nonbasic[j], tableau.offset[j] = n + k, fresh * point.b[k] * data.norms[k]
    tableau.size[0] += count


@kernel
def _read_fit(point: Point, tableau: Tableau, data: Data, columns: np.ndarray, zero: float) -> None:
    n = len(point.r)
    clear(point.b)
    for i in range(n):
        k = tableau.basic[i] - n
        if k >= 0 and (k < data.free or abs(tableau.value[i]) > zero):
            point.b[k] = tableau.value[i] / data.norms[k]
    for j in range(tableau.size[0]):
        k = tableau.nonbasic[j] - n
        if k >= 0:
            point.b[k] = tableau.offset[j] / data.norms[k]
    assign(point.r, data.y)
    subtract_fit(point.r, data.X, data.depth, columns, point.b)


@routine
def read_primal(point: Point, tableau: Tableau, data: Data, columns: np.ndarray) -> bool:
    """Set b and r, with one step of iterative refinement against X itself.
    Returns whether the tableau is still accurate."""
    n, unit, drift = len(point.r), 1.0, 0.0
    _read_fit(point, tableau, data, columns, 0.0)
    for i in tableau.nonbasic[: tableau.size[0]]:
        if i < n:
            unit, drift = max(unit, abs(data.y[i])), max(drift, abs(point.r[i]))
    refined = np.empty((1, whole_lines(n)))
    _express(refined, tableau, point.r.reshape(1, n), np.zeros(1, np.int64))
    for i in range(n):
        old = tableau.value[i]
        new = refined[0, i] + old * (tableau.basic[i] >= n)
        tableau.value[i] = on_side(new, new if abs(new) > _NOISE * unit else old, i)
    _read_fit(point, tableau, data, columns, _NOISE * unit * math.sqrt(n))
    return drift <= _DRIFT * unit


@routine
def read_dual(
    point: Point, tableau: Tableau, task: Task, slope: np.ndarray, price: np.ndarray
) -> None:
    """Set u to the loss's slope on the basic rows. On the others it is their price, refined so that
    X'u is the penalty's slope on the basic columns."""
    data, n, error = task.data, len(point.u), np.zeros(len(slope))
    T = matrix(tableau, n)
    for i in range(n):
        if tableau.basic[i] < n:
            point.u[tableau.basic[i]] = data.tau - (slope[i] < 0)
    for j in range(tableau.size[0]):
        if tableau.nonbasic[j] < n:
            point.u[tableau.nonbasic[j]] = price[j]
    correlate(point.g, data.X, data.depth, task.work.columns, point.u)
    for i in range(n):
        k = tableau.basic[i] - n
        if k >= 0:
            error[i] = slope[i] - point.g[k] / data.norms[k]
    for j in range(tableau.size[0]):
        if tableau.nonbasic[j] < n:
            point.u[tableau.nonbasic[j]] += dot(error, T[j])
