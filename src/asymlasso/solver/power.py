"""x^exponent in arithmetic that loops can run in SIMD registers, which the C library's pow is not.

That makes a pass over the rows several times faster for any q. The relative error is about
2e-16 * (1 + |log of the result|).
"""

import math

import numpy as np

from asymlasso.solver.compiled import inline

_MANTISSA = 52  # bits
_ROOT_OF_HALF = np.float64(0.5**0.5).view(np.int64)
_LOG = tuple(2 / math.log(2) / k for k in range(19, 0, -2))  # Taylor coefficients, highest first
_EXP = tuple(math.log(2) ** k / math.factorial(k) for k in range(13, -1, -1))


@inline
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@inline
def _log2(x: float) -> float:
    """With x = 2^k m and m near 1, from log m = 2 atanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _ROOT_OF_HALF) >> _MANTISSA
    m = np.int64(bits - (k << _MANTISSA)).view(np.float64)
    s = (m - 1) / (m + 1)
    return np.int32(k) + s * _polynomial(_LOG, s * s)


@inline
def _exp2(x: float) -> float:
    """At the ends of its range, k gives the bits of 0 and of infinity."""
    x = min(max(x, -1023.0), 1024.0)
    k = np.rint(x)
    return _polynomial(_EXP, x - k) * np.int64((np.int32(k) + 1023) << _MANTISSA).view(np.float64)


@inline
def any_power(x: float, exponent: float) -> float:
    """For x >= 0 and exponent > 0. An x below 2e-308 counts as about that."""
    return _exp2(exponent * _log2(x)) if 0 < x < np.inf else x


@inline
def power(x: float, exponent: float) -> float:
    """The same, and exact for the exponents of q = 1, 1.5, 2 and 3."""
    if exponent == 1:
        return x
    if exponent == 2:
        return x * x
    if exponent == 0.5:
        return math.sqrt(x)
    if exponent == 1.5:
        return x * math.sqrt(x)
    if exponent == 3:
        return x * x * x
    return any_power(x, exponent)
