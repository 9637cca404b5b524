"""Quantile fits to tall data, on the few rows whose residual could change its sign.

The loss of the other rows is linear in b, so one row, their weighted sum, stands for them all.
Portnoy and Koenker (1997) did the same for unpenalised fits.
"""

import numpy as np

from asymlasso.solver.certificate import penalty_value
from asymlasso.solver.compiled import kernel, pasted, routine
from asymlasso.solver.gram import Gram, forget
from asymlasso.solver.lagrangian import augment
from asymlasso.solver.linalg import assign, correlate, dot, subtract_fit
from asymlasso.solver.rows import loss
from asymlasso.solver.types import Accuracy, Data, Penalty, Point, WorkingSet

_WIDTH = 5.0  # of the band of near residuals, in multiples of their expected change
_MOST_STEPS = 100


@kernel
def _split(data: Data, r: np.ndarray, width: float, slope: np.ndarray) -> int:
    """Set the loss's slope on the far rows, and 0 on the near ones. Returns how many are near."""
    count = 0
    for i in range(len(r)):
        near = abs(r[i]) <= width * data.leverage[i]
        slope[i] = 0.0 if near else data.tau - (r[i] < 0)
        count += near
    return count


@routine
def _shrink(
    data: Data, point: Point, work: WorkingSet, slope: np.ndarray, rows: np.ndarray
) -> tuple[Data, Point]:
    """The problem and the point on the near `rows`, followed by the sum of the others."""
    n, side = len(rows) + 1, data.tau if data.tau > 0.5 else data.tau - 1
    X, y, r, u = np.empty((len(data.X), n)), np.empty(n), np.empty(n), np.empty(n)
    sums, norms = np.empty(len(X)), np.empty(len(X))
    correlate(sums, data.X, data.depth, work.columns, slope)
    for k in work.columns:
        column, out = data.X[k], X[k]
        for a in range(len(rows)):
            out[a] = column[rows[a]]
        out[-1] = sums[k] / side
    for a, i in enumerate(rows):
        y[a], r[a], u[a] = data.y[i], point.r[i], point.u[i]
    y[-1], r[-1], u[-1] = dot(slope, data.y) / side, dot(slope, point.r) / side, side
    for k in range(len(X)):
        norms[k] = data.norms[k] * (n / len(slope)) ** 0.5
    few = Data(
        X,
        data.shadow,
        data.sketch,
        n,
        y,
        data.tau,
        data.q,
        data.free,
        norms,
        data.floor,
        np.empty((1, n)),
        data.leverage,
    )
    return few, Point(point.b.copy(), r, u, point.g, point.mu, point.score)


@pasted
def solve_near(
    data: Data,
    penalty: Penalty,
    lam: float,
    point: Point,
    work: WorkingSet,
    gram: Gram,
    accuracy: Accuracy,
    spread: float,
    distance: float,
) -> tuple[bool, int]:
    """As `augment`, on ever more rows until no far one changes its sign.
    Returns whether few rows were enough for that, and the number of Newton steps."""
    slope, r, width, steps = data.spare[1], data.spare[2], _WIDTH * distance * spread, 0
    least = 3 * len(work.columns) + 50
    while 3 * least < len(r) and width < 1e3 * spread:  # rows of zeros are never near
        count = _split(data, point.r, width, slope)
        width *= min(max(least / (count + 1), 1.5), 10.0)
        if count < least:
            continue
        if 3 * count > len(r) or steps >= accuracy.max_iter:
            break
        rows, a = np.empty(count + 1, np.uint64), 0
        for i in range(len(r)):
            rows[a] = i
            a += slope[i] == 0
        few, trial = _shrink(data, point, work, slope, rows[:count])
        budget = min(accuracy.max_iter - steps, _MOST_STEPS)
        forget(gram)  # it is over other rows
        steps += augment(
            few,
            penalty,
            lam,
            trial,
            work,
            gram,
            Accuracy(0.8 * accuracy.aim, 0.8 * accuracy.tol, budget),
            spread,
            distance,
        )
        forget(gram)
        assign(r, data.y)
        subtract_fit(r, data.X, data.depth, work.columns, trial.b)
        crossed = 0.0  # the loss that the sum leaves out
        for i in range(len(r)):
            crossed += abs(r[i]) * (slope[i] * r[i] < 0)
        before = loss(point.r, data.tau, 1.0) + lam * penalty_value(penalty, point.b, work)
        after = loss(r, data.tau, 1.0) + lam * penalty_value(penalty, trial.b, work)
        if after <= before * (1 + accuracy.aim):
            assign(point.b, trial.b)
            assign(point.r, r)
            assign(point.u, slope)
            for a in range(count):
                point.u[rows[a]] = trial.u[a]
            if crossed <= 0.1 * accuracy.aim * after:
                return True, steps
    return False, steps
