"""Named tuples of arrays that kernels pass on as one pointer.

numba would pass each field of each array, and count a reference to it. That makes hundreds of
arguments, which are slow to compile. The pointers are to bytes, since the text of a typed one
would spell out the whole tuple at each use.
"""

import hashlib
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Borrowed(types.Type):
    """A pointer to a named tuple on the stack, which holds any inner ones in place."""

    def __init__(self, pointee: Any) -> None:
        self.pointee = pointee
        super().__init__(f"Borrowed_{hashlib.sha256(str(pointee).encode()).hexdigest()[:16]}")


def _is_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple)


@cache
def _size(kind: Any) -> int:
    """In bytes: whole words, which keeps each field aligned."""
    if _is_tuple(kind):
        return sum(map(_size, kind))
    context = cpu_target.target_context
    return -(-context.get_abi_sizeof(context.get_value_type(kind)) // 8) * 8


def _address(builder: Any, pointer: Any, kind: Any, field: int) -> Any:
    offset = sum(map(_size, kind.types[:field]))
    return builder.gep(pointer, [cgutils.intp_t(offset)], inbounds=True)


@register_model(Borrowed)
class _Pointer(models.OpaqueModel):
    def from_argument(self, _: Any, pointer: Any) -> Any:
        """Tell LLVM that no store changes the tuple. Loops need that to use SIMD."""
        pointer.add_attribute("noalias")
        pointer.attributes.dereferenceable = _size(self.fe_type.pointee)
        pointer.attributes.align = 8
        return pointer


@infer_getattr
class _Fields(AttributeTemplate):
    key = Borrowed

    def generic_resolve(self, kind: Borrowed, name: str) -> Any:  # type: ignore[override]
        field = kind.pointee[kind.pointee.fields.index(name)]
        return Borrowed(field) if _is_tuple(field) else field


@lower_getattr_generic(Borrowed)
def _read(context: Any, builder: Any, kind: Borrowed, pointer: Any, name: str) -> Any:
    i = kind.pointee.fields.index(name)
    field, address = kind.pointee[i], _address(builder, pointer, kind.pointee, i)
    if _is_tuple(field):
        return address
    value = builder.load(builder.bitcast(address, context.get_value_type(field).as_pointer()))
    if isinstance(field, types.Array):  # with a constant null as its owner, nothing is counted
        return builder.insert_value(value, cgutils.voidptr_t(None), 0)
    return value


def _in_place(kind: Any) -> Any:
    """The type with each pointer replaced by what it points to."""
    if _is_tuple(kind):
        return types.BaseTuple.from_types(list(map(_in_place, kind)), kind.instance_class)
    return kind.pointee if isinstance(kind, Borrowed) else kind


def _write(builder: Any, kind: Any, value: Any, address: Any) -> None:
    if isinstance(kind, Borrowed):
        cgutils.raw_memcpy(builder, address, value, cgutils.intp_t(_size(kind.pointee)), 1)
    elif _is_tuple(kind):
        for i, field in enumerate(cgutils.unpack_tuple(builder, value)):
            _write(builder, kind[i], field, _address(builder, address, _in_place(kind), i))
    else:
        builder.store(value, builder.bitcast(address, value.type.as_pointer()))


def _borrow(_: Any, kind: Any) -> Any:
    """A pointer to a copy of the tuple, good until the calling function returns or gets here again.
    It keeps no array alive, so the arrays must be that function's arguments, or parts of them."""
    borrowed = Borrowed(_in_place(kind))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = cgutils.alloca_once(builder, cgutils.intp_t, _size(borrowed.pointee) // 8)
        address = builder.bitcast(words, cgutils.voidptr_t)
        _write(builder, kind, arguments[0], address)
        return address

    return borrowed(kind), generate


borrow: Any = intrinsic(_borrow)
