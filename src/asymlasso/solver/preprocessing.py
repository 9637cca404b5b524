"""Quantile fits to tall data, on the few rows whose residual could change its sign.

The loss of the other rows is linear in b, so one row, their weighted sum, stands for them all. This
is the preprocessing of Portnoy and Koenker (1997). Far from the solution too many rows are near.
A sample then stands for those, and the sum makes up for the error in its gradient, so that each
round comes several times closer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from asymlasso.solver.borrowed import borrow
from asymlasso.solver.certificate import objective
from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.linalg import assign, correlate, mean_distance, subtract_fit
from asymlasso.solver.types import DEAR, Accuracy, Data, Point, Task

_WIDTH = 5.0  # of the band of near residuals, in multiples of their expected change
_FEWEST, _MOST = 3, 25  # near rows for each column: fewer do not pin the fit, more are sampled
_SPARE_COLUMNS = 16  # added to that count, since rows are cheap where columns are few
_CHEAP = 0.1  # of the rows: solving on these costs less than the passes of one more round
_SAVING = 3  # the reduced problem must have this many times fewer rows to be worth making
_CONTRACTION = 0.25  # the error of a step on a sample, as a share of its length
_GROWTH = 1.5  # of these numbers of rows, after a round that had too few
_OWN_GAP, _MISSED = 0.8, 0.1  # shares of the gap: for the reduced problem, and for changes of sign
_ROUGH = 1e-3  # the gap for a sample, as a share of about what its step gains
_ON_FIT, _MANY_TIES = 1e-6, 2000  # the residual of a row on the fit, and a number of such rows
_ROUNDS, _STEPS_A_ROUND = 30, 100


@kernel
def heavily_tied(r: np.ndarray) -> bool:
    """Whether very many rows lie on the fit, as they do for a count in tall data."""
    count = 0
    for i in range(len(r)):
        count += abs(r[i]) < _ON_FIT
    return count > _MANY_TIES


@kernel
def _band(data: Data, r: np.ndarray, change: float, fewest: int) -> tuple[float, int]:
    """The expected change, raised until enough rows are near, and the number of near rows."""
    for _ in range(_ROUNDS):  # rows of zeros are never near
        count = 0
        for i in range(len(r)):
            count += abs(r[i]) <= _WIDTH * change * data.leverage[i]
        if count >= fewest:
            break
        change *= min(max(fewest / (count + 1), 1.5), 10.0)
    return change, count


@kernel
def _sample(copies: np.ndarray, data: Data, r: np.ndarray, change: float, share: float) -> int:
    """Set how many rows each row stands for, or 0, and return how many are not 0. Below a share
    of 1, the near rows are sampled systematically, in proportion to their squared leverage."""
    count, due = 0, 0.5
    for i in range(len(r)):
        near = abs(r[i]) <= _WIDTH * change * data.leverage[i]
        copies[i], count = near, count + near
    for i in range(len(r) if share < 1 else 0):
        if copies[i]:
            chance = min(share * data.leverage[i] ** 2, 1.0)
            taken = due + chance >= 1
            copies[i] = 1 / chance if taken else 0.0
            count, due = count - (not taken), due + chance - taken
    return count


@routine
def _reduce(
    data: Data, point: Point, columns: np.ndarray, copies: np.ndarray, count: int
) -> tuple[Data, Point, np.ndarray]:
    """The problem and the point on the rows with copies, followed by the sum of the others; and
    those rows."""
    n = count + 1
    side = data.tau if data.tau > 0.5 else data.tau - 1  # the sum's slope
    X, y, r, u = np.empty((len(data.X), n)), np.empty(n), np.empty(n), np.empty(n)
    sums, norms, rows = np.empty(len(X)), np.empty(len(X)), np.empty(n, np.uint64)
    slope, left_out, a = data.spare[2], 0.0, 0
    for i in range(len(copies)):
        slope[i] = (data.tau - (point.r[i] < 0)) * (1 - copies[i])
        left_out += slope[i] * point.r[i] * (copies[i] == 0)
    for i in range(len(copies)):  # in a loop of its own, so that the other can use SIMD
        rows[a] = i
        a += copies[i] > 0
    squares = 0.0
    for a, i in enumerate(rows[:count]):
        y[a], r[a], u[a] = copies[i] * data.y[i], copies[i] * point.r[i], point.u[i]
        squares += copies[i] ** 2
    y[-1], r[-1], u[-1] = left_out / side, left_out / side, side
    correlate(sums, data.X, data.depth, columns, slope)
    for k in columns:
        column, out = data.X[k], X[k]
        for a, i in enumerate(rows[:count]):
            out[a] = copies[i] * column[i]
        out[-1] = sums[k] / side
        y[-1] += out[-1] * point.b[k]
    for k in range(len(X)):
        norms[k] = data.norms[k] * ((squares + 1) / len(copies)) ** 0.5
    unused, same = (data.X32, data.X16, data.units), (data.tau, data.q, data.free)
    few = Data(X, *unused, n, y, *same, norms, data.floor, np.empty((1, n)), data.leverage)
    return few, Point(point.b.copy(), r, u, point.g, point.mu, point.score), rows[:count]


@kernel
def _accept(point: Point, tau: float, trial: Point, r: np.ndarray, rows: np.ndarray) -> float:
    """Move to the solution of the problem on these rows, whose residuals on all rows are r.
    Returns the loss that the sum has missed, on the other rows that have changed their sign."""
    missed = 0.0
    for i in rows:
        point.r[i] = r[i]
    for i in range(len(r)):
        point.u[i] = tau - (point.r[i] < 0)
        missed += abs(r[i]) * (point.u[i] * r[i] < 0)
    for a, i in enumerate(rows):
        point.u[i] = trial.u[a]
    assign(point.b, trial.b)
    assign(point.r, r)
    return missed


@kernel
def _apart(
    improve: Callable[..., Any],
    forget: Callable[..., Any],
    task: Task,
    point: Point,
    workspace: Any,
) -> int:
    """`improve` on other rows than the workspace is for. Returns the number of steps.
    As its arguments, the reduced problem's arrays stay alive while they are borrowed."""
    forget(workspace)
    _, steps = improve(borrow(task), borrow(point), workspace)
    forget(workspace)
    return steps


@routine
def preprocessed(
    improve: Callable[..., Any],
    forget: Callable[..., Any],
    task: Task,
    point: Point,
    workspace: Any,
) -> tuple[int, int]:
    """`improve` on few rows where that is possible, until no other row changes its sign; else on
    all rows. `forget` empties the workspace, which belongs to one set of rows."""
    data, penalty, lam, work, accuracy = task.data, task.penalty, task.lam, task.work, task.accuracy
    copies, r, columns = data.spare[1], data.spare[2], len(work.columns) + _SPARE_COLUMNS
    fewest, most = _FEWEST * columns, _MOST * columns
    change, steps = task.distance * task.spread, 0
    for _ in range(_ROUNDS if data.q == 1 and not task.last_resort else 0):
        if _SAVING * fewest >= len(r) or steps >= accuracy.max_iter or accuracy.stop[0]:
            break
        change, near = _band(data, point.r, change, fewest)
        # Rows on the fit have no one slope for the sum to take, so they cannot be sampled.
        few_enough = near <= max(2 * most, _CHEAP * len(r))
        share = 1.0 if few_enough or heavily_tied(point.r) else most / near
        if near < fewest or _SAVING * share * near > len(r):
            break
        count = _sample(copies, data, point.r, change, share)
        few, trial, rows = _reduce(data, point, work.columns, copies, count)
        # The first round is at the task's own distance. Later ones are up to 100 times closer.
        distance = min(max(change / task.spread, task.distance / 100), 1.0)
        distance = task.distance if share == 1 and steps == 0 else distance
        aim = _OWN_GAP * accuracy.aim if share == 1 else max(_ROUGH * distance**2, accuracy.aim)
        budget = min(accuracy.max_iter - steps, _STEPS_A_ROUND)
        needed = Accuracy(aim, max(aim, _OWN_GAP * accuracy.tol), budget, accuracy.stop)
        reduced = Task(few, penalty, lam, work, needed, task.spread / share, distance, False)
        steps += _apart(improve, forget, reduced, trial, workspace)

        assign(r, data.y)
        subtract_fit(r, data.X, data.depth, work.columns, trial.b)
        moved = mean_distance(r, point.r)
        before = objective(data, penalty, lam, point.b, point.r, work)
        after = objective(data, penalty, lam, trial.b, r, work)
        allowed = _MISSED * accuracy.aim * after
        if share == 1 and after > before * (1 + accuracy.aim):  # the band was far too narrow
            change, most = 3 * change, int(_GROWTH * most)
        elif share < 1 and after > before * (1 - accuracy.aim):  # the sample was too noisy
            change, most = min(2 * change, max(moved / 2, change / 100)), int(_GROWTH * most)
        elif _accept(point, data.tau, trial, r, rows) <= allowed and share == 1:
            return DEAR, steps
        else:  # a step that has left the band is less accurate
            change = _CONTRACTION * moved * (1 if moved < 2 * change else 2)
            fewest = int(_GROWTH * fewest) if share == 1 else fewest
            most = max(most, fewest)
    outcome, more = improve(task, point, workspace)
    return outcome, steps + more
