"""The loss rho(r) = |tau - 1(r < 0)| |r|^q of each row: value, conjugate, slope and curvature.

With `moreau` > 0, slope and curvature are those of the Moreau envelope
min_t rho(t) + (z - t)^2 / (2 moreau), which is differentiable even for q = 1.
"""

import math

import numpy as np

from asymlasso.solver.compiled import inline, kernel
from asymlasso.solver.power import any_power, power

_BATCH = 128  # rows whose roots are sought together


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
def typical_residual(r: np.ndarray, q: float) -> float:
    """For q < 2, one that a few huge residuals do not decide. Never 0, even in a perfect fit."""
    if q >= 2:
        return max((2 * loss(r, 0.5, q) / len(r)) ** (1 / q), 1e-8)
    spread, cap = np.inf, np.inf
    while True:  # the mean, with residuals capped at 4 times that mean
        total = 0.0
        for i in range(len(r)):
            total += min(abs(r[i]), cap)
        if not 1e-2 < total / len(r) < 0.7 * spread:
            return max(total / len(r), 1e-2)
        spread, cap = total / len(r), 4 * total / len(r)


@inline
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
def _envelope_slopes(u: np.ndarray, z: np.ndarray, moreau: float, tau: float, q: float) -> None:
    """For 1 < q < 2: |u| = q side w, where w^(1/(q-1)) + a w = |z| and a = q side moreau."""
    w, exponent, unsettled = u, 1 / (q - 1), q != 1.5
    for i in range(len(z)):
        a, size = q * _side(z[i], tau) * moreau, abs(z[i])
        if q == 1.5:
            w[i] = 2 * size / (a + math.sqrt(a * a + 4 * size))
        else:
            w[i] = min(any_power(size, q - 1), size / a)
    while unsettled:  # Newton's method descends to the root, since the left side is convex
        unsettled = False
        for i in range(len(z)):
            a, t = q * _side(z[i], tau) * moreau, any_power(w[i], exponent)
            step = w[i] * (t + a * w[i] - abs(z[i])) / (exponent * t + a * w[i] + 1e-300)
            w[i] -= step
            unsettled |= step * exponent > 1e-8 * w[i]
    for i in range(len(z)):
        u[i] = math.copysign(q * _side(z[i], tau) * w[i], z[i])


@kernel
def slopes(u: np.ndarray, z: np.ndarray, moreau: float, tau: float, q: float) -> None:
    if q == 1:
        for i in range(len(z)):
            u[i] = min(max(z[i] / moreau, tau - 1), tau)
    elif moreau == 0:
        for i in range(len(z)):
            u[i] = math.copysign(q * _side(z[i], tau) * power(abs(z[i]), q - 1), z[i])
    else:
        for start in range(0, len(z), _BATCH):
            _envelope_slopes(u[start:], z[start : start + _BATCH], moreau, tau, q)


@kernel
def curvatures(
    h: np.ndarray,
    z: np.ndarray,
    u: np.ndarray,
    guess: np.ndarray,
    moreau: float,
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
                h[i] = 1 / moreau
            else:
                h[i] = 0.0 if target == u[i] else (u[i] - target) / (z[i] - moreau * target)
    elif q == 2:
        for i in range(len(z)):
            h[i] = 2 * _side(z[i], tau)
    elif q > 2:
        for i in range(len(z)):
            h[i] = (q - 1) * u[i] / z[i] if z[i] != 0 else 0.0
    else:
        for i in range(len(z)):  # in a loop of its own, so that both use SIMD
            h[i] = _residual_with_slope(guess[i], tau, q)
        for i in range(len(z)):
            t, change = z[i] - moreau * u[i], u[i] - guess[i]
            secant, tangent = (t - h[i]) / change, t / ((q - 1) * u[i]) if u[i] != 0 else 1.0
            run = secant if abs(change) > 1e-4 * abs(u[i]) else tangent
            h[i] = 1 / (moreau + max(run, 1e-12))
