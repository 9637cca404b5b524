"""X' diag(h) X on the columns that were needed so far, updated only for rows whose h has moved."""

from typing import NamedTuple

import numpy as np

from asymlasso.solver.compiled import entry, kernel, routine
from asymlasso.solver.linalg import add_product, clear, pick
from asymlasso.solver.memory import aligned, whole_lines

_PANEL, _STRIP = 512, 48  # rows of X, and rows of the matrix, for one matrix product


class Gram(NamedTuple):
    matrix: np.ndarray  # the lower triangle of the leading size x size block is in use
    size: np.ndarray  # one number
    version: np.ndarray  # one number, which counts the changes of h
    columns: np.ndarray  # per slot of the matrix
    slot: np.ndarray  # per column, or -1
    h: np.ndarray


def empty_gram(shape: tuple[int, int], real: type) -> Gram:
    """Room for a few times as many columns as rows. Memory is only touched as it is used.
    Single precision is twice as fast, and is enough for a matrix that is never factorised."""
    columns, rows = shape
    room = min(columns, max(4 * rows, 256))
    slots = np.empty(room, np.int64)
    # A stride of an odd number of cache lines keeps a column's entries apart in the cache.
    stride = whole_lines(room) | 16
    matrix = aligned(room * stride, real).reshape(room, stride)
    size, version = np.zeros((2, 1), np.int64)
    return Gram(matrix, size, version, slots, np.full(columns, -1), np.zeros(rows))


def full_gram(products: np.ndarray, rows: int) -> Gram:
    """For least squares, where h is 1 and X'X is at hand: the leading block of `products`."""
    p = len(products) - 1
    gram = empty_gram((p, rows), np.float32)._replace(columns=np.arange(p), slot=np.arange(p))
    gram.matrix[:, :p], gram.h[:], gram.size[0] = products[:p, :p], 1.0, p
    mirror(gram.matrix, 0, p)
    return gram


@kernel
def forget(gram: Gram) -> None:
    for a in range(gram.size[0]):
        gram.slot[gram.columns[a]] = -1
    gram.size[0] = 0


@routine
def _accumulate(gram: Gram, X: np.ndarray, rows: np.ndarray, h: np.ndarray, first: int) -> None:
    """Add the given rows' share of X' diag(h) X to the lower triangle, from slot `first` on."""
    m, width = gram.size[0], min(len(rows), _PANEL)
    real = gram.matrix.dtype
    panel, weighted = np.empty((m, width), real), np.empty((_STRIP, width), real)
    for start in range(0, len(rows), _PANEL):
        some, factors = rows[start : start + _PANEL], h[start : start + _PANEL]
        pick(panel, X, gram.columns[:m], some)
        for top in range(first, m, _STRIP):
            end = min(top + _STRIP, m)
            for a in range(top, end):
                column, out = panel[a], weighted[a - top]
                for i in range(len(some)):
                    out[i] = column[i] * factors[i]
            add_product(gram.matrix[top:end], weighted[: end - top], panel[:end], len(some))


@entry
def mirror(matrix: np.ndarray, first: int, m: int) -> None:
    """Copy rows `first` to m into the upper triangle."""
    for top in range(first, m, 16):
        end = min(top + 16, m)
        for c in range(end):
            for a in range(max(top, c + 1), end):
                matrix[c, a] = matrix[a, c]


@routine
def update_gram(gram: Gram, X: np.ndarray, columns: np.ndarray, h: np.ndarray, slack: float) -> int:
    """Cover the columns, with gram.h within a relative `slack` of h.
    Returns the first slot whose row has changed."""
    rows, amounts = np.empty(len(h), np.int64), np.empty(len(h), gram.matrix.dtype)
    moved = curved = missing = 0
    for i in range(len(h)):
        rows[moved], amounts[moved] = i, h[i] - gram.h[i]
        moved += abs(h[i] - gram.h[i]) > slack * min(h[i], gram.h[i])
        curved += h[i] > 0
    for k in columns:
        missing += gram.slot[k] < 0
    if moved >= 0.8 * curved or gram.size[0] + missing > len(gram.columns):
        forget(gram)
    known = gram.size[0]
    first = known
    gram.version[0] += known == 0 or moved > 0
    if known == 0:
        for i in range(len(h)):
            gram.h[i] = h[i]
    elif moved:
        first = np.int64(0)
        _accumulate(gram, X, rows[:moved], amounts[:moved], first)
        for i in rows[:moved]:
            gram.h[i] = h[i]

    m = known
    for k in columns:
        if gram.slot[k] < 0:
            gram.slot[k], gram.columns[m] = m, k
            m += 1
    if m > known:
        gram.size[0], curved = m, 0
        for a in range(known, m):
            clear(gram.matrix[a][:m])
        for i in range(len(h)):
            rows[curved], amounts[curved] = i, gram.h[i]
            curved += gram.h[i] > 0
        _accumulate(gram, X, rows[:curved], amounts[:curved], known)
    return first
