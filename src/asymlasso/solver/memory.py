"""Arrays that are cheap for kernels to loop over and to pass around."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

_LINE = 64  # bytes in a cache line, and in the widest SIMD register


@register_jitable
def whole_lines(count: int) -> int:
    """Rounded up to whole cache lines of single precision, which loops take with no remainder."""
    return (count + 15) // 16 * 16


@register_jitable
def aligned(count: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no SIMD access straddles two."""
    room = np.zeros(count + _LINE, dtype)
    skip = (_LINE - np.int64(room.ctypes.data) % _LINE) // room.itemsize
    return room[skip : skip + count]


def _borrowed(_: Any, value: Any) -> Any:
    """The same tuple, whose arrays have no reference count: the caller must keep them alive.
    Counting takes an eighth of the time of a small least-squares path."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def strip(kind: Any, item: Any) -> Any:
            if hasattr(kind, "types"):  # a tuple
                items = map(strip, kind.types, cgutils.unpack_tuple(builder, item))
                return context.make_tuple(builder, kind, list(items))
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, item)
                array.meminfo = cgutils.get_null_value(array.meminfo.type)
                return array._getvalue()
            return item

        return strip(value, arguments[0])

    return value(value), generate


borrowed: Any = intrinsic(_borrowed)
