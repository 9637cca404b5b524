"""Dense linear algebra for kernels: short loops, and scipy's BLAS and LAPACK in place.

Matrices are row-major, so Fortran sees each one transposed: its upper triangle is our lower.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from asymlasso.solver.compiled import entry, inline, kernel, routine

_N, _T, _U, _V = map(ord, "NTUV")
_CHUNK = 16384  # rows at a time, so that the vector that all columns meet stays in cache


def _fortran(library: str, name: str) -> Any:
    """A routine that takes a tuple of arguments by reference, in the precision of the first array
    among them. Linked by name, to be cacheable."""
    for prefix in "sd":
        address = get_cython_function_address(f"scipy.linalg.cython_{library}", prefix + name)
        binding.add_symbol(f"asymlasso_{prefix}{name}", address)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds, pointers = signature.args[0], []
        real = next(kind.dtype for kind in kinds if isinstance(kind, types.Array))
        for kind, value in zip(kinds, cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                wanted = real if isinstance(kind, types.Float) else types.int32
                value = context.cast(builder, value, kind, wanted)
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        symbol = f"asymlasso_{'s' if real == types.float32 else 'd'}{name}"
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)

    return intrinsic(lambda _, arguments: (types.none(arguments), generate))


_gemm, _syrk = _fortran("blas", "gemm"), _fortran("blas", "syrk")
_potrf, _syevd = _fortran("lapack", "potrf"), _fortran("lapack", "syevd")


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
def mean_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += abs(a[i] - b[i])
    return total / len(a)


@inline
def _four(columns: np.ndarray, a: int) -> tuple[int, int, int, int]:
    """The columns from position a on, with the last repeated if there are too few.
    Memory delivers four columns side by side about twice as fast as one after the other."""
    last = len(columns) - 1
    return (
        columns[a],
        columns[min(a + 1, last)],
        columns[min(a + 2, last)],
        columns[min(a + 3, last)],
    )


@kernel
def pick(out: np.ndarray, X: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> None:
    """Copy these columns of X, on these ascending rows, to the start of each row of `out`."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:  # an unbroken run can use SIMD
        for a, k in enumerate(columns):
            assign(out[a][: len(rows)], X[k][rows[0] :])
        return
    last = len(columns) - 1
    for a in range(0, len(columns), 4):
        k0, k1, k2, k3 = _four(columns, a)
        x0, x1, x2, x3 = X[k0], X[k1], X[k2], X[k3]
        p0, p1 = out[a], out[min(a + 1, last)]
        p2, p3 = out[min(a + 2, last)], out[min(a + 3, last)]
        for i in range(len(rows)):
            row = np.uint64(rows[i])
            p0[i], p1[i], p2[i], p3[i] = x0[row], x1[row], x2[row], x3[row]


@kernel
def correlate(g: np.ndarray, X: np.ndarray, depth: int, columns: np.ndarray, u: np.ndarray) -> None:
    """g = X'u on the given columns, in the precision of u. X and depth are as in `Data`."""
    real = u.dtype.type
    for start in range(0, len(u), _CHUNK):
        for a in range(0, len(columns), 4):
            k0, k1, k2, k3 = _four(columns, a)
            v = u[start : min(start + _CHUNK, k3 + depth)]
            x0, x1, x2, x3 = X[k0][start:], X[k1][start:], X[k2][start:], X[k3][start:]
            g0 = g1 = g2 = g3 = real(0)
            for i in range(len(v)):
                g0, g1 = g0 + v[i] * real(x0[i]), g1 + v[i] * real(x1[i])
                g2, g3 = g2 + v[i] * real(x2[i]), g3 + v[i] * real(x3[i])
            if start:
                g[k0], g[k1], g[k2], g[k3] = g[k0] + g0, g[k1] + g1, g[k2] + g2, g[k3] + g3
            else:
                g[k0], g[k1], g[k2], g[k3] = g0, g1, g2, g3


@kernel
def subtract_fit(
    r: np.ndarray, X: np.ndarray, depth: int, columns: np.ndarray, b: np.ndarray
) -> None:
    """r -= X b on the given columns."""
    last = (len(r) - 1) // _CHUNK * _CHUNK
    for start in range(last, -1, -_CHUNK):  # `correlate` goes forwards, and leaves the end in cache
        for a in range(0, len(columns), 4):
            k0, k1, k2, k3 = _four(columns, a)
            b0, b1, b2, b3 = b[k0], b[k1] * (k1 > k0), b[k2] * (k2 > k1), b[k3] * (k3 > k2)
            if b0 != 0 or b1 != 0 or b2 != 0 or b3 != 0:
                v = r[start : min(start + _CHUNK, k3 + depth)]
                x0, x1, x2, x3 = X[k0][start:], X[k1][start:], X[k2][start:], X[k3][start:]
                for i in range(len(v)):
                    v[i] -= b0 * x0[i] + b1 * x1[i] + b2 * x2[i] + b3 * x3[i]


@kernel
def add_product(C: np.ndarray, A: np.ndarray, B: np.ndarray, depth: int) -> None:
    """C[:, :len(B)] += A[:, :depth] B[:, :depth]'."""
    _gemm((_T, _N, len(B), len(A), depth, 1.0, B, B.shape[1], A, A.shape[1], 1.0, C, C.shape[1]))


@kernel
def add_combinations(C: np.ndarray, A: np.ndarray, B: np.ndarray) -> None:
    """C[:len(A)] += A B."""
    n, depth = C.shape[1], len(B)
    _gemm((_N, _N, n, len(A), depth, 1.0, B, n, A, max(depth, 1), 1.0, C, n))


@kernel
def cross_product(C: np.ndarray, A: np.ndarray) -> None:
    """The lower triangle of C = A'A."""
    _syrk((_U, _N, A.shape[1], len(A), 1.0, A, A.shape[1], 0.0, C, C.shape[1]))


@entry
def add_outer(C: np.ndarray, factor: float, A: np.ndarray) -> None:
    """The lower triangle of C += factor * AA'."""
    _syrk((_U, _T, len(A), A.shape[1], factor, A, A.shape[1], 1.0, C, C.shape[1]))


@routine
def factorise(A: np.ndarray, size: int) -> bool:
    """Cholesky in place, on the lower triangle of A's leading block. False if it is singular."""
    info = np.zeros(1, np.int32)
    if size:
        _potrf((_U, size, A, A.shape[1], info))
    return info[0] == 0


@entry
def cholesky(products: np.ndarray) -> tuple[np.ndarray, bool]:
    """The lower factor, and whether forming the products has left it enough digits."""
    triangle = np.empty(products.shape)
    for i in range(len(products)):
        assign(triangle[i][: i + 1], products[i])
        clear(triangle[i][i + 1 :])
    accurate = factorise(triangle, len(triangle))
    for i in range(len(products)):
        accurate &= triangle[i, i] ** 2 > 1e-6 * products[i, i]
    return triangle, accurate


@routine
def factorise_outer(C: np.ndarray, A: np.ndarray) -> bool:
    """Set C to the Cholesky factor of AA'. False if that is singular."""
    if len(A):
        _syrk((_U, _T, len(A), A.shape[1], 1.0, A, A.shape[1], 0.0, C, len(A)))
    return factorise(C, len(A))


@kernel
def substitute(A: np.ndarray, x: np.ndarray, rows: np.ndarray | range) -> None:
    """Solve with the given rows and columns of A's lower triangle, for an x that is 0 elsewhere."""
    for i in rows:
        x[i] = (x[i] - dot(x[:i], A[i])) / A[i, i]


@kernel
def solve_factorised(A: np.ndarray, x: np.ndarray) -> None:
    substitute(A, x, range(len(x)))
    for i in range(len(x) - 1, -1, -1):
        x[i] /= A[i, i]
        add(x[:i], -x[i], A[i])


@routine
def solve_in_place(A: np.ndarray, x: np.ndarray) -> bool:
    """Solve by Cholesky, from the lower triangle of A's leading block. False if it is singular."""
    regular = factorise(A, len(x))
    solve_factorised(A, x)
    return regular


@routine
def diagonalise(A: np.ndarray, values: np.ndarray) -> None:
    """Replace the flat symmetric matrix A by its eigenvectors, one after the other."""
    d = len(values)
    work, whole = np.empty(2 * d * d + 34 * d), np.empty(5 * d + 4, np.int32)
    _syevd((_V, _U, d, A, d, values, work, len(work), whole[1:], len(whole) - 1, whole))
