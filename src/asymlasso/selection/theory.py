"""What the theory predicts for an error law: anything with `pdf` and `support`, as scipy's have."""

from collections.abc import Callable
from typing import Any

from asymlasso.errors import InputError


def _sides(law: Any, power: float) -> tuple[float, float]:
    """E[|e|^power 1(e < 0)] and E[|e|^power 1(e > 0)], for power > -1."""
    from scipy.integrate import quad  # slow to import, and no fit needs it

    def side(density: Callable[[float], float], start: float, end: float) -> float:
        if end <= start:
            return 0.0
        if start > 0:
            return float(quad(lambda x: x**power * density(x), start, end)[0])
        near = min(end, 1.0)  # where the power may be singular
        return float(quad(density, 0, near, weight="alg", wvar=(power, 0))[0]) + side(
            density, near, end
        )

    low, high = law.support()
    return side(lambda x: law.pdf(-x), max(-high, 0), -low), side(law.pdf, max(low, 0), high)


def tau_from_law(law: Any, q: float) -> float:
    """Eq. (15): the tau at which the law's Lq-quantile is 0. It needs E|e|^(q-1) to be finite."""
    below, above = _sides(law, q - 1)
    if not (below > 0 and above > 0):
        raise InputError("tau cannot be chosen from an error law that does not take both signs")
    return below / (below + above)


def limit_variance(law: Any, tau: float, q: float) -> float:
    """The k in sqrt(n) (b - beta) -> N(0, k inverse(Upsilon)), for a law whose Lq-quantile is 0."""
    if q == 1:
        return float(tau * (1 - tau) / law.pdf(0) ** 2)
    below, above = _sides(law, 2 * q - 2)
    variance = (1 - tau) ** 2 * below + tau**2 * above
    below, above = _sides(law, q - 2)
    return variance / ((q - 1) * ((1 - tau) * below + tau * above)) ** 2
