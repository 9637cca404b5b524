"""For each block, orthonormal vectors in which its Hessian is nearly diagonal."""

import math
from typing import NamedTuple

import numpy as np

from asymlasso.solver.compiled import routine
from asymlasso.solver.linalg import add_product, assign, clear, diagonalise, dot
from asymlasso.solver.quadratic import Quadratic, hessian
from asymlasso.solver.types import Penalty, WorkingSet


class Eigenbases(NamedTuple):
    start: np.ndarray  # per block: where its vectors start, one after the other
    vectors: np.ndarray
    values: np.ndarray  # per column: that diagonal
    version: np.ndarray  # per block: that of the Gram matrix when they were checked, or -1


def empty_bases(blocks: np.ndarray) -> Eigenbases:
    start = np.zeros(len(blocks), np.int64)
    np.cumsum((blocks[1:] - blocks[:-1]) ** 2, out=start[1:])
    return Eigenbases(start, np.empty(start[-1]), np.empty(blocks[-1]), np.full(len(blocks), -1))


@routine
def _still_diagonal(H: np.ndarray, Q: np.ndarray, values: np.ndarray) -> bool:
    """Set `values` to the diagonal of Q H Q', and tell whether the rest of it is small."""
    d, products = len(values), np.zeros((3, len(values), len(values)))
    QH, rest, square = products[0], products[1], products[2]
    add_product(QH, Q, H, d)
    add_product(rest, QH, Q, d)
    for a in range(d):
        values[a] = max(rest[a, a], 1e-7 * values[-1])
        for c in range(a):
            rest[a, c] = rest[c, a] = rest[a, c] / math.sqrt(values[a] * values[c])
        rest[a, a] = 0.0
    add_product(square, rest, rest, d)
    total = 0.0  # of the fourth powers of its eigenvalues
    for a in range(d):
        total += dot(square[a], square[a])
    return total < 0.08


@routine
def refresh_bases(bases: Eigenbases, penalty: Penalty, model: Quadratic, work: WorkingSet) -> None:
    scratch = np.empty(0)
    for j in work.blocks:
        version, bases.version[j] = bases.version[j], model.version
        if version == bases.version[j]:
            continue
        k, d = penalty.blocks[j], penalty.blocks[j + 1] - penalty.blocks[j]
        if len(scratch) < d * d:
            scratch = np.empty(d * d)
        Q, values = bases.vectors[bases.start[j] : bases.start[j + 1]], bases.values[k : k + d]
        H, l1 = scratch[: d * d], 0.0
        for a in range(d):
            l1 += penalty.l1[k + a]
            for c in range(a + 1):
                H[a * d + c] = H[c * d + a] = hessian(model, k + a, k + c)
        if d == 1 or l1 > 0:  # the axes, with values that bound the Hessian
            clear(Q)
            for a in range(d):
                Q[a * d + a], values[a] = 1.0, 0.0
                for c in range(d):
                    values[a] += abs(H[a * d + c])
        elif version < 0 or not _still_diagonal(H.reshape(d, d), Q.reshape(d, d), values):
            assign(Q, H)
            diagonalise(Q, values)
        for a in range(d):
            values[a] = max(values[a], 1e-7 * values[-1], 1e-200)
