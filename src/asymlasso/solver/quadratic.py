"""A quadratic model of the loss, in one of two forms, behind the operations that descent needs.

The model holds the negative gradient g at its centre, and a `state` that follows the coefficients
from there: the change of g, in the order of the Gram matrix's slots; or, with wide data and no Gram
matrix, the change of the rows' slopes u. Only changes are in single precision, so its error shrinks
with the step.
"""

from typing import NamedTuple

import numpy as np

from asymlasso.solver.compiled import inline, kernel, routine
from asymlasso.solver.gram import Gram, forget, mirror, update_gram
from asymlasso.solver.linalg import assign, correlate
from asymlasso.solver.memory import aligned, whole_lines
from asymlasso.solver.types import Data, Point, WorkingSet

_SLACK = 0.5  # a row's curvature in the Gram matrix may be this much out of date, unless q = 2


class Quadratic(NamedTuple):
    wide: bool
    matrix: np.ndarray  # X if wide, else the Gram matrix
    slot: np.ndarray
    version: int  # of the curvature
    h: np.ndarray  # the rows' curvature
    g: np.ndarray
    state: np.ndarray


@routine
def build_model(data: Data, point: Point, work: WorkingSet, gram: Gram, h: np.ndarray) -> Quadratic:
    """The model with slopes point.u, and about the curvature h, which it sets to what it uses."""
    wide = len(data.X32) > 0
    if wide:
        change = total = 0.0
        for i in range(len(h)):
            change, total = change + abs(h[i] - gram.h[i]), total + h[i]
        if change > 0.1 * total:  # the blocks' Hessians are out of date
            forget(gram)
            assign(gram.h, h)
            gram.version[0] += 1
        correlate(point.g, data.X32, data.depth, work.columns, point.u)
    else:
        first = update_gram(gram, data.X, work.columns, h, 0.0 if data.q == 2 else _SLACK)
        mirror(gram.matrix, first, gram.size[0])
        assign(h, gram.h)
        correlate(point.g, data.X, data.depth, work.columns, point.u)
    length = whole_lines(len(h) if wide else gram.size[0])
    single, state = aligned(length * wide, np.float32), aligned(length, np.float32)
    assign(single[: len(h)], h)
    matrix = data.X32 if wide else gram.matrix
    return Quadratic(wide, matrix, gram.slot, gram.version[0], single, point.g, state)


@inline
def downhill(model: Quadratic, k: int) -> float:
    """The negative derivative in coefficient k."""
    if not model.wide:
        return model.g[k] + model.state[model.slot[k]]
    total, x = np.float32(0), model.matrix[k]
    for i in range(len(x)):
        total += model.state[i] * x[i]
    return model.g[k] + total


@inline
def downhill_block(out: np.ndarray, model: Quadratic, first: int, size: int) -> None:
    """The same for a block. Four columns at a time share each read of the state."""
    state, X, g = model.state, model.matrix[first:], model.g[first:]
    fours = size // 4 * 4 * model.wide
    for a in range(0, fours, 4):
        x0, x1, x2, x3 = X[a], X[a + 1], X[a + 2], X[a + 3]
        g0 = g1 = g2 = g3 = np.float32(0)
        for i in range(len(state)):
            g0, g1 = g0 + state[i] * x0[i], g1 + state[i] * x1[i]
            g2, g3 = g2 + state[i] * x2[i], g3 + state[i] * x3[i]
        out[a], out[a + 1] = g[a] + g0, g[a + 1] + g1
        out[a + 2], out[a + 3] = g[a + 2] + g2, g[a + 3] + g3
    for a in range(fours, size):
        out[a] = downhill(model, first + a)


@inline
def _row(model: Quadratic, k: int) -> int:
    return k if model.wide else model.slot[k]


@inline
def move(model: Quadratic, k: int, step: float) -> None:
    """Follow a change of coefficient k."""
    state, h, x, factor = model.state, model.h, model.matrix[_row(model, k)], np.float32(step)
    for i in range(len(state)):
        state[i] -= factor * h[i] * x[i] if model.wide else factor * x[i]


@inline
def move_block(model: Quadratic, first: int, steps: np.ndarray) -> None:
    """The same for a block. Four columns at a time share each write of the state."""
    state, X, h, fours = model.state, model.matrix, model.h, len(steps) // 4 * 4
    for a in range(0, fours, 4):
        x0, x1 = X[_row(model, first + a)], X[_row(model, first + a + 1)]
        x2, x3 = X[_row(model, first + a + 2)], X[_row(model, first + a + 3)]
        s0, s1, s2, s3 = steps[a], steps[a + 1], steps[a + 2], steps[a + 3]
        for i in range(len(state)):
            change = s0 * x0[i] + s1 * x1[i] + s2 * x2[i] + s3 * x3[i]
            state[i] -= h[i] * change if model.wide else change
    for a in range(fours, len(steps)):
        if steps[a] != 0:
            move(model, first + a, steps[a])


@inline
def hessian(model: Quadratic, k: int, other: int) -> float:
    if not model.wide:
        return model.matrix[model.slot[k], model.slot[other]]
    total, x, z = np.float32(0), model.matrix[k], model.matrix[other]
    for i in range(len(x)):
        total += model.h[i] * x[i] * z[i]
    return float(total)


@kernel
def rise(model: Quadratic, columns: np.ndarray, step: np.ndarray, change: np.ndarray) -> float:
    """How much the model rises with a step on the columns, which changes the state by `change`."""
    total, state = 0.0, model.state
    for a, k in enumerate(columns):
        total -= model.g[k] * step[a]
        if not model.wide:
            total -= (state[model.slot[k]] + change[model.slot[k]] / 2) * step[a]
    for i in range(len(state) * model.wide):
        total += (state[i] + change[i] / 2) * change[i] / model.h[i] if change[i] != 0 else 0.0
    return total
