"""Follow falling lambdas: predict each solution, solve on a working set, then check all columns."""

import math
from typing import NamedTuple

import numpy as np

from asymlasso.solver.bases import Bases
from asymlasso.solver.certificate import bounds, penalty_value, relative_gap
from asymlasso.solver.compiled import entry, kernel, routine
from asymlasso.solver.descent import descend
from asymlasso.solver.gram import Gram
from asymlasso.solver.lagrangian import augment
from asymlasso.solver.linalg import assign, dot, subtract_fit
from asymlasso.solver.memory import borrowed
from asymlasso.solver.near import solve_near
from asymlasso.solver.rows import loss
from asymlasso.solver.screen import correlate_all
from asymlasso.solver.types import Accuracy, Data, Penalty, Point, WorkingSet

_DESCENT_FROM_Q = 1.25  # below this the loss is too nearly kinked for a quadratic model


class History(NamedTuple):
    lambdas: np.ndarray  # the last three that were solved, the latest first
    b: np.ndarray  # the prediction for the latest, and the solutions at the earlier two
    r: np.ndarray  # their residuals
    u: np.ndarray  # the dual point at which all columns were last checked
    working: np.ndarray  # per block
    miss: np.ndarray  # one number: the last prediction's error, per unit of log lambda
    margin: np.ndarray  # one number: how far below 1 a block's score may be, for it to be tried
    hard: np.ndarray  # one flag: block descent has failed on this problem


def empty_history(blocks: np.ndarray, rows: int) -> History:
    working = np.zeros(len(blocks) - 1, bool)
    lambdas, miss, margin = np.full(3, np.inf), np.full(1, 0.5), np.full(1, 0.05)
    b, r = np.zeros((3, blocks[-1] + 1)), np.zeros((3, rows))
    return History(lambdas, b, r, np.zeros(rows), working, miss, margin, np.zeros(1, bool))


@routine
def _admit(working: np.ndarray, blocks: np.ndarray, score: np.ndarray, cutoff: float) -> bool:
    """Add the blocks with the highest scores above the cutoff, about doubling the set at most."""
    best, room = np.zeros(len(working)), 200
    for j in range(len(working)):
        for k in range(blocks[j], blocks[j + 1]):
            room += working[j]
            if not working[j]:
                best[j] = max(best[j], score[k])
    while cutoff < 1e300:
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


@routine
def _working_set(working: np.ndarray, starts: np.ndarray) -> WorkingSet:
    blocks, columns = np.empty(len(working), np.int64), np.empty(starts[-1], np.int64)
    place = np.empty(starts[-1] + 1, np.int64)
    place[-1] = -1
    count = m = np.int64(0)
    for j in range(len(working)):
        blocks[count] = j
        count += working[j]
        for k in range(starts[j], starts[j + 1]):
            columns[m], place[k] = k, m if working[j] else -1
            m += working[j]
    return WorkingSet(blocks[:count], columns[:m], place)


@kernel
def _continue(trail: np.ndarray, now: np.ndarray, ahead: float, back: float) -> None:
    """Add `now` to the trail. Predict: add a multiple of its step, less one of the step before."""
    out, last, earlier = trail[0], trail[1], trail[2]
    for i in range(len(out)):
        out[i] = now[i] + ahead * (now[i] - last[i]) - back * (last[i] - earlier[i])
        last[i], earlier[i] = now[i], last[i]


@routine
def _predict(
    data: Data,
    penalty: Penalty,
    lam: float,
    point: Point,
    work: WorkingSet,
    every: WorkingSet,
    history: History,
) -> None:
    """Continue the non-zero coefficients along their line, unless that is clearly worse.
    At q = 2 the path is smooth enough for a parabola."""
    last, earlier, earliest = history.lambdas[0], history.lambdas[1], history.lambdas[2]
    history.lambdas[0], history.lambdas[1], history.lambdas[2] = lam, last, earlier
    ahead = min((last - lam) / (earlier - last), 1.5) if last < earlier < np.inf else 0.0
    curved = data.q == 2 and 0 < ahead < 1.5 and earlier < earliest < np.inf
    bend = ahead * (earlier - lam) / (earliest - last) if curved else 0.0
    back = bend * (earlier - last) / (earliest - earlier) if curved else 0.0
    extra = np.zeros(len(point.b))  # the exceptions: a zero stays, and a newcomer has no bend
    for k in range(len(extra)):
        change, previous = point.b[k] - history.b[1, k], history.b[1, k] - history.b[2, k]
        if point.b[k] == 0 or history.b[2, k] == 0:
            extra[k] = back * previous - (bend if point.b[k] else ahead + bend) * change
    _continue(history.b, point.b, ahead + bend, back)
    _continue(history.r, point.r, ahead + bend, back)  # linear in b, so X is hardly needed
    b, r = history.b[0], history.r[0]
    subtract_fit(r, data.X, data.depth, every.columns, extra)
    for k in range(len(b)):
        b[k] = b[k] + extra[k] if point.b[k] else 0.0
    before = loss(point.r, data.tau, data.q) + lam * penalty_value(penalty, point.b, work)
    if loss(r, data.tau, data.q) + lam * penalty_value(penalty, b, work) < 1.02 * before:
        assign(point.b, b)
        assign(point.r, r)
    else:
        assign(r, point.r)


@kernel
def _dismiss(working: np.ndarray, data: Data, penalty: Penalty, b: np.ndarray) -> None:
    """Keep only the free and the non-zero blocks. With fusion, zeros may still need their links."""
    for j in range(len(working)):
        working[j] = j < data.free or (working[j] and not penalty.separable)
        for k in range(penalty.blocks[j], penalty.blocks[j + 1]):
            working[j] |= b[k] != 0


@kernel
def _spread(r: np.ndarray, q: float) -> float:
    """A typical residual; for q < 2, one that a few huge residuals do not decide."""
    if q >= 2:
        return max((2 * loss(r, 0.5, q) / len(r)) ** (1 / q), 1e-8)
    spread, cap = np.inf, np.inf
    while True:  # the mean, with residuals capped at 4 times that mean
        total = 0.0
        for i in range(len(r)):
            total += min(abs(r[i]), cap)
        if not 1e-2 < total / len(r) < 0.7 * spread:
            return max(total / len(r), 1e-2)
        spread, cap = total / len(r), 4 * total / len(r)


@entry
def follow(
    data: Data,
    penalty: Penalty,
    every: WorkingSet,
    lambdas: np.ndarray,
    point: Point,
    history: History,
    gram: Gram,
    bases: Bases,
    accuracy: Accuracy,
    coef: np.ndarray,
    gaps: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Solve for each lambda in turn, from the last solution. Fills `coef`, `gaps` and `steps`."""
    data, penalty, every, point = borrowed((data, penalty, every, point))
    history, gram, bases = borrowed((history, gram, bases))
    wide = penalty.separable and len(data.shadow) > 0
    smooth = penalty.separable and data.q >= _DESCENT_FROM_Q
    for i, lam in enumerate(lambdas):
        # lambda_max needs the null model's g exactly.
        rough = penalty.separable and history.lambdas[0] < np.inf
        if history.lambdas[0] == np.inf:
            ratio, stride = 1.0, 1.0
        elif dot(point.b[data.free :], point.b[data.free :]) == 0:
            upper, lower = bounds(data, penalty, lam, point, every)
            gaps[i] = relative_gap(upper, lower, data.floor)
            history.lambdas[0] = lam  # which the scores now refer to
            if gaps[i] <= accuracy.aim:  # the null model still holds
                assign(coef[i], point.b)
                continue
            ratio, stride = 1.0, 0.1 + gaps[i]
        else:
            ratio = lam / history.lambdas[0]
            stride = max(abs(math.log(ratio)), 1e-3)
        _dismiss(history.working, data, penalty, point.b)
        _admit(history.working, penalty.blocks, point.score, ratio * (1 - history.margin[0]))
        history.margin[0] = max(0.9 * history.margin[0], 0.04)
        work = _working_set(history.working, penalty.blocks)
        _predict(data, penalty, lam, point, work, every, history)
        predicted, spread = history.r[0], _spread(point.r, data.q)
        tries = 0
        while True:
            fits = wide or len(work.columns) <= len(gram.columns)
            fast = smooth and fits and not history.hard[0]
            if fast:
                fast, count = descend(data, penalty, lam, point, work, gram, bases, accuracy)
                history.hard[0] = not fast
                steps[i] += count
            distance, near = min(max(history.miss[0] * stride, 1e-3), 1.0), False
            if data.q == 1 and tries == 0:
                near, count = solve_near(
                    data, penalty, lam, point, work, gram, accuracy, spread, distance
                )
                steps[i] += count
            if not (fast or near):
                steps[i] += augment(
                    data, penalty, lam, point, work, gram, accuracy, spread, distance
                )
            cutoff = min(ratio, 0.9) * (1 - history.margin[0])  # about what the next lambda admits
            correlate_all(data, penalty, lam, point, work, every, history.u, cutoff * rough)
            upper, lower = bounds(data, penalty, lam, point, every)
            gaps[i] = relative_gap(upper, lower, data.floor)
            if gaps[i] <= accuracy.aim:
                break
            unproven = gaps[i] > accuracy.tol
            if _admit(history.working, penalty.blocks, point.score, 1.0):
                if not fast:  # solving again is dear, so be more generous from here on
                    history.margin[0] = min(2 * history.margin[0], 0.05 if wide else 0.5)
                    _admit(history.working, penalty.blocks, point.score, 1 - history.margin[0])
                work = _working_set(history.working, penalty.blocks)
            elif tries < 2 and (fast or near or unproven) and steps[i] < accuracy.max_iter:
                tries += 1  # single precision, too few rows or a narrow margin have misled
            elif fast and unproven:
                history.hard[0] = True
            else:
                break
        miss = 0.0
        for row in range(len(predicted)):
            miss += abs(point.r[row] - predicted[row])
        history.miss[0] = miss / (len(predicted) * spread * stride)
        assign(coef[i], point.b)
