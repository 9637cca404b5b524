"""g = X'u on all columns, for the certificate, while reading as little of X as it can.

Outside the working set, and without fusion, an upper bound on |g| proves as much as g itself.
"""

import math

import numpy as np

from asymlasso.solver.certificate import separable_excess
from asymlasso.solver.compiled import kernel, routine
from asymlasso.solver.linalg import assign, correlate, dot
from asymlasso.solver.memory import aligned
from asymlasso.solver.types import INT16_NORM, Data, Penalty, Point, WorkingSet

_SINGLE = 2.0**-24  # the relative error of single precision


@kernel
def _bound_by_drift(data: Data, point: Point, last: np.ndarray) -> None:
    """From g for the `last` u, without X: |x'u| <= |c x'last| + ||x|| ||u - c last||."""
    c, square = dot(point.u, last) / max(dot(last, last), 1e-300), 0.0
    for i in range(len(last)):
        square += (point.u[i] - c * last[i]) ** 2
    for k in range(len(data.norms)):
        point.g[k] = abs(c * point.g[k]) + math.sqrt(square) * data.norms[k]


@routine
def _bound_by_int16(data: Data, point: Point, columns: np.ndarray) -> None:
    size = max(math.sqrt(dot(point.u, point.u)), 1e-150)
    unit = aligned(data.X16.shape[1], np.float32)
    for i in range(len(point.u)):
        unit[i] = point.u[i] / size
    correlate(point.g, data.X16, len(unit), columns, unit)
    # The most that rounding to 16 bits, and summing in single precision, can change it.
    error = math.sqrt(len(unit)) / 2 / INT16_NORM + 2 * _SINGLE * (len(unit) + 2)
    for k in columns:
        point.g[k] = (abs(point.g[k]) / INT16_NORM + error) * size * data.norms[k]


@routine
def correlate_all(
    data: Data,
    penalty: Penalty,
    lam: float,
    point: Point,
    work: WorkingSet,
    every: WorkingSet,
    last: np.ndarray,
    cutoff: float,
) -> None:
    """Bring g up to date, from the `last` u. With a `cutoff` above 0 it may be a bound outside the
    working set: a close one, unless it leaves the column's score below the cutoff."""
    if cutoff > 0:
        _bound_by_drift(data, point, last)
        separable_excess(data, penalty, lam, point, every.blocks, 0.0)
        doubtful, count = np.empty(len(every.columns), np.int64), np.int64(0)
        for k in every.columns:
            doubtful[count] = k
            count += work.place[k] < 0 and not point.score[k] < cutoff
        if len(data.X16):
            _bound_by_int16(data, point, doubtful[:count])
        else:
            correlate(point.g, data.X, data.depth, doubtful[:count], point.u)
    correlate(point.g, data.X, data.depth, work.columns if cutoff > 0 else every.columns, point.u)
    assign(last, point.u)
