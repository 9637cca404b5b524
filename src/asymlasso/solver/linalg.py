"""Dense linear algebra for kernels: short loops, and scipy's BLAS and LAPACK in place.

Matrices are row-major, so Fortran sees each one transposed: its upper triangle is our lower.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from asymlasso.solver.compiled import kernel, routine

_N, _T, _U, _V = map(ord, "NTUV")
_CHUNK = 2048  # rows at a time, so that the vector that all columns meet stays in cache


def _fortran(library: str, name: str) -> Any:
    """A routine that takes a tuple of arguments by reference. Linked by name, to be cacheable."""
    symbol = f"asymlasso_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = []
        for kind, value in zip(
            signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True
        ):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            elif isinstance(kind, types.Float):
                pointer = cgutils.alloca_once_value(builder, value)
            else:
                pointer = cgutils.alloca_once_value(builder, builder.trunc(value, ir.IntType(32)))
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)

    return intrinsic(lambda _, arguments: (types.none(arguments), generate))


_dgemm, _dsyrk = _fortran("blas", "dgemm"), _fortran("blas", "dsyrk")
_ssyrk, _spotrf = _fortran("blas", "ssyrk"), _fortran("lapack", "spotrf")
_dpotrf, _dsyev = _fortran("lapack", "dpotrf"), _fortran("lapack", "dsyev")


@kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """In the precision of a."""
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * a.dtype.type(b[i])
    return total


@kernel
def add(out: np.ndarray, factor: float, a: np.ndarray) -> None:
    """out += factor * a."""
    for i in range(len(out)):
        out[i] += factor * a[i]


@kernel
def assign(out: np.ndarray, a: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = a[i]


@kernel
def clear(out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0.0


@kernel
def correlate(g: np.ndarray, X: np.ndarray, depth: int, columns: np.ndarray, u: np.ndarray) -> None:
    """g = X'u on the given columns. X and depth are as in `Data`."""
    for k in columns:
        g[k] = 0.0
    for start in range(0, len(u), 16 * _CHUNK):
        for k in columns:
            rows = slice(start, min(start + 16 * _CHUNK, k + depth))
            g[k] += dot(u[rows], X[k][rows])


@kernel
def subtract_fit(
    r: np.ndarray, X: np.ndarray, depth: int, columns: np.ndarray, b: np.ndarray
) -> None:
    """r -= X b on the given columns."""
    for start in range(0, len(r), _CHUNK):
        for k in columns:
            if b[k] != 0:
                rows = slice(start, min(start + _CHUNK, k + depth))
                add(r[rows], -b[k], X[k][rows])


@kernel
def add_product(C: np.ndarray, A: np.ndarray, B: np.ndarray, depth: int) -> None:
    """C[:, :len(B)] += A[:, :depth] B[:, :depth]'."""
    _dgemm((_T, _N, len(B), len(A), depth, 1.0, B, B.shape[1], A, A.shape[1], 1.0, C, C.shape[1]))


@kernel
def cross_product(C: np.ndarray, A: np.ndarray) -> None:
    """The lower triangle of C = A'A."""
    _dsyrk((_U, _N, A.shape[1], len(A), 1.0, A, A.shape[1], 0.0, C, C.shape[1]))


@routine
def factorise_outer(C: np.ndarray, A: np.ndarray) -> bool:
    """Set C to the Cholesky factor of AA', in single precision. False if that is singular."""
    m, n, info = len(A), A.shape[1], np.zeros(1, np.int32)
    if m:
        _ssyrk((_U, _T, m, n, np.float32(1), A, n, np.float32(0), C, m))
        _spotrf((_U, m, C, m, info))
    return info[0] == 0


@kernel
def solve_factorised(A: np.ndarray, x: np.ndarray) -> None:
    for i in range(len(x)):
        x[i] = (x[i] - dot(x[:i], A[i])) / A[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= A[i, i]
        add(x[:i], -x[i], A[i])


@routine
def solve_in_place(A: np.ndarray, x: np.ndarray) -> bool:
    """Solve by Cholesky, from the lower triangle of A's leading block. False if it is singular."""
    info = np.zeros(1, np.int32)
    if len(x):
        _dpotrf((_U, len(x), A, A.shape[1], info))
    solve_factorised(A, x)
    return info[0] == 0


@routine
def diagonalise(A: np.ndarray, values: np.ndarray) -> None:
    """Replace the flat symmetric matrix A by its eigenvectors, one after the other."""
    d = len(values)
    work = np.empty(34 * d)
    _dsyev((_V, _U, d, A, d, values, work, len(work), np.empty(1, np.int32)))
