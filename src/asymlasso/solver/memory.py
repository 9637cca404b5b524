"""Arrays that are cheap for kernels to loop over."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

_LINE = 64  # bytes in a cache line, and in the widest SIMD register


@register_jitable
def whole_lines(count: int) -> int:
    """Rounded up to whole cache lines of single precision, which loops take with no remainder."""
    return (count + 15) // 16 * 16


@register_jitable
def _from_line(room: np.ndarray, count: int) -> np.ndarray:
    skip = (_LINE - np.int64(room.ctypes.data) % _LINE) // room.itemsize
    return room[skip : skip + count]


@register_jitable
def aligned(count: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no SIMD access straddles two."""
    return _from_line(np.zeros(count + _LINE, dtype), count)


def padded_like(X: np.ndarray, dtype: Any) -> np.ndarray:
    """Aligned room for a copy of X, with each row followed by zeros up to whole cache lines."""
    p, n = len(X), whole_lines(X.shape[1])
    room = _from_line(np.empty(p * n + _LINE, dtype), p * n).reshape(p, n)
    room[:, X.shape[1] :] = 0
    return room
