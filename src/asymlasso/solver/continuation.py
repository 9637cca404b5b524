"""Predictor-corrector continuation over falling lambdas, with working sets.

For each lambda: extrapolate the earlier solutions, let a method improve that point on a working set
of blocks, check the duality gap on all columns, and add the blocks that violate it. The working set
starts with the blocks that were close to entering at the last lambda, much as under the strong
rules of Tibshirani et al. (2012).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from asymlasso.solver.borrowed import borrow
from asymlasso.solver.certificate import bounds, objective, relative_gap
from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.linalg import assign, clear, dot, mean_distance, subtract_fit
from asymlasso.solver.loss import loss, typical_residual
from asymlasso.solver.screen import correlate_all
from asymlasso.solver.types import DEAR, FAILED, Accuracy, Data, Penalty, Point, Task, WorkingSet

_NEW_COLUMNS = 200  # that may join a working set at once, beyond doubling it
_FURTHEST = 1.5  # extrapolation, in multiples of the last step in lambda
_WORSE = 1.02  # a prediction is used unless it raises the objective by this factor
_USUAL_STRIDE = 0.1  # in log lambda: that of the default grid
_LEAST_DISTANCE = 1e-3  # a prediction is never trusted to be closer than this
_PERFECT = 1e-6  # a smaller mean loss, in units of the spread of y, is taken for a perfect fit
_FINER = 1e-3  # each retry of a nearly perfect fit takes its residuals to be this much smaller
_RETRIES = 2  # of a method on the same working set
# How far below 1 a block's score may be for it to join. The margin doubles when a dear solve has to
# be repeated, and else decays. On wide data a wide margin would let in thousands of columns.
_LEAST_MARGIN, _MOST_MARGIN, _WIDE_MARGIN, _MARGIN_DECAY = 0.04, 0.5, 0.05, 0.9


class History(NamedTuple):
    lambdas: np.ndarray  # the last three that were solved, the latest first
    b: np.ndarray  # the prediction for the latest, the solutions at the earlier two, and spare room
    r: np.ndarray  # their residuals
    u: np.ndarray  # the dual point at which all columns were last checked
    working: np.ndarray  # per block
    room: WorkingSet  # for those blocks
    miss: np.ndarray  # one number: the last prediction's error, per unit of log lambda
    margin: np.ndarray  # one number


def empty_history(blocks: np.ndarray, rows: int) -> History:
    working = np.zeros(len(blocks) - 1, bool)
    lambdas, miss, margin = np.full(3, np.inf), np.array([0.5]), np.array([_WIDE_MARGIN])
    b, r = np.zeros((4, blocks[-1] + 1)), np.zeros((3, rows))
    room = WorkingSet(*np.empty((3, blocks[-1] + 1), np.int64))
    return History(lambdas, b, r, np.zeros(rows), working, room, miss, margin)


class Run(NamedTuple):
    """A problem, how far it has been solved, and room for a result at each of the next lambdas."""

    data: Data
    penalty: Penalty
    every: WorkingSet
    point: Point
    history: History
    accuracy: Accuracy
    lambdas: np.ndarray
    b: np.ndarray
    gaps: np.ndarray
    steps: np.ndarray


@routine
def _admit(working: np.ndarray, blocks: np.ndarray, score: np.ndarray, cutoff: float) -> bool:
    """Add the blocks with the highest scores above the cutoff. Returns whether there were any."""
    best, room = np.zeros(len(working)), _NEW_COLUMNS
    for j in range(len(working)):
        for k in range(blocks[j], blocks[j + 1]):
            room += working[j]
            if not working[j]:
                best[j] = max(best[j], score[k])
    while cutoff < 1e300:  # raise the cutoff for as long as too many pass it
        higher, count = max(cutoff * 1.05, 1e-200), 0
        for j in range(len(working)):
            count += (best[j] > higher) * (blocks[j + 1] - blocks[j]) * (best[j] < np.inf)
        if count <= room:
            break
        cutoff = higher
    added = False
    for j in range(len(working)):
        if best[j] > cutoff:
            working[j] = added = True
    return added


@kernel
def _dismiss(working: np.ndarray, data: Data, penalty: Penalty, b: np.ndarray) -> None:
    """Keep only the free and the non-zero blocks. With fusion, zeros may still need their links."""
    for j in range(len(working)):
        working[j] = j < data.free or (working[j] and not penalty.separable)
        for k in range(penalty.blocks[j], penalty.blocks[j + 1]):
            working[j] |= b[k] != 0


@kernel
def _list_blocks(room: WorkingSet, working: np.ndarray, starts: np.ndarray) -> tuple[int, int]:
    """Write the working set to the start of `room`. Returns its numbers of blocks and columns."""
    blocks, columns, place = room.blocks, room.columns, room.place
    place[-1] = -1
    count = m = np.int64(0)
    for j in range(len(working)):
        blocks[count] = j
        count += working[j]
        for k in range(starts[j], starts[j + 1]):
            columns[m], place[k] = k, m if working[j] else -1
            m += working[j]
    return int(count), int(m)


@kernel
def _extrapolate(past: np.ndarray, now: np.ndarray, ahead: float, back: float) -> None:
    """Predict `now` plus a multiple of its step, less one of the step before. Then record it."""
    out, last, earlier = past[0], past[1], past[2]
    for i in range(len(out)):
        out[i] = now[i] + ahead * (now[i] - last[i]) - back * (last[i] - earlier[i])
        last[i], earlier[i] = now[i], last[i]


@kernel
def _predict(run: Run, lam: float) -> None:
    """Continue the non-zero coefficients along their line, unless that is clearly worse.
    At q = 2 the path is smooth enough for a parabola."""
    data, penalty, point, history = run.data, run.penalty, run.point, run.history
    last, earlier, earliest = history.lambdas[0], history.lambdas[1], history.lambdas[2]
    history.lambdas[0], history.lambdas[1], history.lambdas[2] = lam, last, earlier
    ahead = min((last - lam) / (earlier - last), _FURTHEST) if last < earlier < np.inf else 0.0
    curved = data.q == 2 and 0 < ahead < _FURTHEST and earlier < earliest < np.inf
    bend = ahead * (earlier - lam) / (earliest - last) if curved else 0.0
    back = bend * (earlier - last) / (earliest - earlier) if curved else 0.0
    # Corrections: a zero stays 0, and a coefficient that has just left 0 follows a line.
    extra = history.b[3]
    clear(extra)
    for k in range(len(extra)):
        change, previous = point.b[k] - history.b[1, k], history.b[1, k] - history.b[2, k]
        if point.b[k] == 0 or history.b[2, k] == 0:
            extra[k] = back * previous - (bend if point.b[k] else ahead + bend) * change
    _extrapolate(history.b, point.b, ahead + bend, back)
    _extrapolate(history.r, point.r, ahead + bend, back)  # linear in b, so X is hardly needed
    b, r = history.b[0], history.r[0]
    subtract_fit(r, data.X, data.depth, run.every.columns, extra)
    for k in range(len(b)):
        b[k] = b[k] + extra[k] if point.b[k] else 0.0
    before = objective(data, penalty, lam, point.b, point.r, run.every)
    if objective(data, penalty, lam, b, r, run.every) < _WORSE * before:
        assign(point.b, b)
        assign(point.r, r)
    else:
        assign(r, point.r)


@kernel
def _perfect(r: np.ndarray, q: float) -> bool:
    return q == 1 and loss(r, 0.5, 1.0) < _PERFECT * len(r)


@kernel
def _gap(run: Run, lam: float) -> float:
    upper, lower = bounds(run.data, run.penalty, lam, run.point, run.every)
    return relative_gap(upper, lower, run.data.floor)


@kernel
def _solve(
    improve: Callable[..., Any], workspace: Any, run: Run, i: int, ratio: float, stride: float
) -> bool:
    """Predict and correct the solution at the i-th lambda, which is `ratio` times the one that the
    scores refer to, and about `stride` away on the log scale. False if the method has failed."""
    data, penalty, point, history = run.data, run.penalty, run.point, run.history
    lam, accuracy, working, margin = run.lambdas[i], run.accuracy, history.working, history.margin
    most_margin = _WIDE_MARGIN if penalty.separable and len(data.X32) else _MOST_MARGIN
    _dismiss(working, data, penalty, point.b)
    _admit(working, penalty.blocks, point.score, ratio * (1 - margin[0]))
    margin[0] = max(_MARGIN_DECAY * margin[0], _LEAST_MARGIN)
    _predict(run, lam)
    spread = typical_residual(point.r, data.q)
    distance = min(max(history.miss[0] * stride, _LEAST_DISTANCE), 1.0)
    # A perfect fit stays optimal as lambda falls. With a smaller gap it also stays certified.
    aim = accuracy.aim / 10 if _perfect(point.r, data.q) else accuracy.aim
    needed = Accuracy(aim, accuracy.tol, accuracy.max_iter, accuracy.stop)
    retries, last_resort, room = 0, False, history.room
    while True:
        count, m = _list_blocks(room, working, penalty.blocks)
        work = WorkingSet(room.blocks[:count], room.columns[:m], room.place)
        task = borrow(Task(data, penalty, lam, work, needed, spread, distance, last_resort))
        outcome, steps = improve(task, point, workspace)
        run.steps[i] += steps
        cutoff = min(ratio, 1 - _USUAL_STRIDE) * (1 - margin[0])  # what the next lambda will admit
        cutoff *= penalty.separable  # with fusion, bounds on g will not do
        correlate_all(data, penalty, lam, point, task.work, run.every, history.u, cutoff)
        gap = run.gaps[i] = _gap(run, lam)
        if gap <= accuracy.aim or outcome == FAILED or accuracy.stop[0]:
            break
        if _admit(working, penalty.blocks, point.score, 1.0):
            if outcome == DEAR:
                margin[0] = min(2 * margin[0], most_margin)
                _admit(working, penalty.blocks, point.score, 1 - margin[0])
            continue
        good_enough = outcome == DEAR and gap <= accuracy.tol
        if good_enough or retries == _RETRIES or run.steps[i] >= accuracy.max_iter:
            break
        retries += 1
        spread = _FINER * spread if _perfect(point.r, data.q) else spread
        last_resort = retries == _RETRIES and gap > accuracy.tol
    history.miss[0] = mean_distance(point.r, history.r[0]) / (spread * stride)
    return gap <= accuracy.aim or (gap <= accuracy.tol and outcome != FAILED)


@kernel
def follow(improve: Callable[..., Any], workspace: Any, run: Run) -> int:
    """Solve for each lambda in turn with `improve(task, point, workspace)`, which returns an
    outcome and a number of steps. Stops after a failure. Returns how many came before that."""
    penalised, last = run.point.b[run.data.free :], run.history.lambdas
    for i, lam in enumerate(run.lambdas):
        ratio, stride, solved = 1.0, 1.0, False
        # The null model, and at q = 1 a perfect fit, may hold for this lambda too.
        settled = _perfect(run.point.r, run.data.q) or dot(penalised, penalised) == 0
        if last[0] < np.inf and settled:
            run.gaps[i], last[0] = _gap(run, lam), lam
            stride, solved = _USUAL_STRIDE + run.gaps[i], run.gaps[i] <= run.accuracy.aim
        elif last[0] < np.inf:
            ratio = lam / last[0]
            stride = abs(math.log(ratio)) or _USUAL_STRIDE
        solved = solved or _solve(improve, workspace, run, i, ratio, stride)
        assign(run.b[i], run.point.b)
        if not solved or run.accuracy.stop[0]:
            return i
    return len(run.lambdas)
