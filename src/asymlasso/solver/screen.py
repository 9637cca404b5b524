"""g = X'u on all columns, for the certificate, while reading as little of X as it can.

Outside the working set, and without fusion, an upper bound on |g| proves as much as g itself.
"""

import math

import numpy as np

from asymlasso.solver.certificate import separable_excess
from asymlasso.solver.compiled import entry, kernel, routine
from asymlasso.solver.linalg import assign, correlate, dot
from asymlasso.solver.memory import aligned, padded_like
from asymlasso.solver.types import Data, Penalty, Point, WorkingSet

# In 16 bits, no run of this many rows has a norm much above the largest integer. By Cauchy and
# Schwarz, the product of two runs then fits in 32 bits, and is exact.
_RUN, _LARGEST = 512, 32767


@kernel
def _to_integers(out: np.ndarray, x: np.ndarray) -> float:
    """Round x to whole multiples of a unit, and return that unit."""
    square = 1e-300
    for start in range(0, len(x), _RUN):
        square = max(square, dot(x[start : start + _RUN], x[start:]))
    factor = _LARGEST / math.sqrt(square)
    for i in range(len(x)):
        out[i] = np.int32(np.rint(x[i] * factor))
    return 1 / factor


@entry
def _round(X16: np.ndarray, units: np.ndarray, X: np.ndarray) -> None:
    for k in range(len(X)):
        units[k] = _to_integers(X16[k], X[k])


def with_integers(data: Data) -> Data:
    """With a copy of X in 16 bits, unless it has one, or X is only a Cholesky factor."""
    p, n = data.X.shape
    if len(data.X16) or data.depth < n:
        return data
    X16, units = padded_like(data.X, np.int16), np.empty(p)
    _round(X16, units, data.X)
    return data._replace(X16=X16, units=units)


@kernel
def _bound_by_drift(data: Data, point: Point, last: np.ndarray) -> None:
    """From g for the `last` u, without X: |x'u| <= |c x'last| + ||x|| ||u - c last||."""
    c, square = dot(point.u, last) / max(dot(last, last), 1e-300), 0.0
    for i in range(len(last)):
        square += (point.u[i] - c * last[i]) ** 2
    for k in range(len(data.norms)):
        point.g[k] = abs(c * point.g[k]) + math.sqrt(square) * data.norms[k]


@kernel
def _integer_dot(x: np.ndarray, u: np.ndarray) -> int:
    total = 0
    for start in range(0, len(u), _RUN):
        a, b, part = x[start:], u[start : start + _RUN], np.int32(0)
        for i in range(len(b)):
            part = np.int32(part + a[i] * b[i])
        total += int(part)
    return total


@routine
def _bound_by_integers(data: Data, point: Point, columns: np.ndarray) -> None:
    """Rounding moves an entry by at most half its unit, and so a vector by `slip` units."""
    u, slip = aligned(data.X16.shape[1], np.int16), math.sqrt(len(point.u)) / 2
    unit = _to_integers(u, point.u)
    size = math.sqrt(dot(point.u, point.u)) + unit * slip
    for k in columns:
        error = slip * (data.units[k] * size + unit * data.norms[k])
        point.g[k] = abs(_integer_dot(data.X16[k], u)) * data.units[k] * unit + error


@kernel
def _doubtful(
    columns: np.ndarray,
    data: Data,
    penalty: Penalty,
    lam: float,
    point: Point,
    every: WorkingSet,
    cutoff: float,
) -> int:
    """Move to the front the columns whose scores reach the cutoff. Returns their number."""
    separable_excess(data, penalty, lam, point, every.blocks, 0.0)
    count = np.int64(0)
    for k in columns:
        columns[count] = k
        count += not point.score[k] < cutoff
    return int(count)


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
        outside, count = np.empty(len(every.columns), np.int64), np.int64(0)
        for k in every.columns:
            outside[count] = k
            count += work.place[k] < 0
        _bound_by_drift(data, point, last)
        count = _doubtful(outside[:count], data, penalty, lam, point, every, cutoff)
        if len(data.X16) and count:
            _bound_by_integers(data, point, outside[:count])
            count = _doubtful(outside[:count], data, penalty, lam, point, every, cutoff)
        correlate(point.g, data.X, data.depth, outside[:count], point.u)
    correlate(point.g, data.X, data.depth, work.columns if cutoff > 0 else every.columns, point.u)
    assign(last, point.u)
