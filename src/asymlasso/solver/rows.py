"""The loss rho(r) = |tau - 1(r < 0)| |r|^q of each row: value, conjugate, slope and curvature.

With `soft` > 0, slope and curvature are those of the Moreau envelope
min_t rho(t) + (z - t)^2 / (2 soft), which is differentiable even for q = 1.
"""

import math

import numpy as np

from asymlasso.solver.compiled import kernel


@kernel
def power(x: float, exponent: float) -> float:
    """x^exponent, without the cost of pow for the exponents of q = 1, 1.5, 2 and 3."""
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
    return x**exponent


@kernel
def _side(r: float, tau: float) -> float:
    return 1 - tau if r < 0 else tau


@kernel
def loss(r: np.ndarray, tau: float, q: float) -> float:
    total = 0.0
    for i in range(len(r)):
        total += _side(r[i], tau) * power(abs(r[i]), q)
    return total


@kernel
def _residual_with_slope(u: float, tau: float, q: float) -> float:
    """The inverse of rho', for q > 1."""
    return math.copysign(power(abs(u) / (q * _side(u, tau)), 1 / (q - 1)), u)


@kernel
def conjugate(u: np.ndarray, factor: float, tau: float, q: float) -> float:
    """The sum of rho*(factor u) = (1 - 1/q) factor u r, where rho'(r) = factor u. For q > 1."""
    total = 0.0
    for i in range(len(u)):
        total += u[i] * _residual_with_slope(factor * u[i], tau, q)
    return (1 - 1 / q) * factor * total


@kernel
def box_excess(u: np.ndarray, tau: float) -> float:
    """The factor, at least 1, by which u overflows [tau - 1, tau], the domain of rho* for q = 1."""
    low, high = tau - 1, tau
    for i in range(len(u)):
        low, high = min(low, u[i]), max(high, u[i])
    return max(low / (tau - 1), high / tau)


@kernel
def _envelope_root(z: float, a: float, q: float) -> float:
    """The w >= 0 with w^(1/(q-1)) + a w = z, for 1 < q < 2."""
    if q == 1.5:
        return 2 * z / (a + math.sqrt(a * a + 4 * z))
    w, exponent = min(z ** (q - 1), z / a), 1 / (q - 1)
    while w > 0:  # Newton's method descends to the root, since the left side is convex
        t = w**exponent
        step = (t + a * w - z) / (exponent * t / w + a)
        w -= step
        if not step * exponent > 1e-8 * w:
            break
    return w


@kernel
def slopes(u: np.ndarray, z: np.ndarray, soft: float, tau: float, q: float) -> None:
    if q == 1:
        for i in range(len(z)):
            u[i] = min(max(z[i] / soft, tau - 1), tau)
    elif soft == 0:
        for i in range(len(z)):
            u[i] = math.copysign(q * _side(z[i], tau) * power(abs(z[i]), q - 1), z[i])
    else:
        for i in range(len(z)):
            a = q * _side(z[i], tau)
            u[i] = math.copysign(a * _envelope_root(abs(z[i]), a * soft, q), z[i])


@kernel
def curvatures(
    h: np.ndarray,
    z: np.ndarray,
    u: np.ndarray,
    guess: np.ndarray,
    soft: float,
    tau: float,
    q: float,
) -> None:
    """The curvature for Newton's method at z, where the slope is u.

    For q < 2 the tangent misses the kink at 0, and steps overshoot it. The secant to the point
    whose slope is `guess`, the slope that the last step predicted, halves the number of steps.
    """
    if q == 1:
        for i in range(len(z)):
            target = min(max(guess[i], tau - 1), tau)
            if tau - 1 < u[i] < tau:
                h[i] = 1 / soft
            else:
                h[i] = 0.0 if target == u[i] else (u[i] - target) / (z[i] - soft * target)
    elif q == 2:
        for i in range(len(z)):
            h[i] = 2 * _side(z[i], tau)
    elif q > 2:
        for i in range(len(z)):
            h[i] = (q - 1) * u[i] / z[i] if z[i] != 0 else 0.0
    else:
        for i in range(len(z)):
            t, change = z[i] - soft * u[i], u[i] - guess[i]
            if abs(change) > 1e-4 * abs(u[i]):
                run = (t - _residual_with_slope(guess[i], tau, q)) / change
            else:
                run = t / ((q - 1) * u[i]) if u[i] != 0 else 1.0
            h[i] = 1 / (soft + max(run, 1e-12))
