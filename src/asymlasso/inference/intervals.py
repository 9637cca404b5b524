"""Confidence intervals for contrasts, and the rules for when the data cannot support one."""

import numpy as np
from scipy.special import stdtrit

from asymlasso.inference.sandwich import Sandwich
from asymlasso.inference.scores import score_bound

FEWEST_UNITS = 4.5  # a level needs 5 rows: the range of 4 holds their median only 7 times in 8
# With this many effective rows beyond the fit, Wald's interval is as good as the inverted test's.
PLENTY = 150
_CHUNK = 4_000_000  # entries of the influence matrix that are held at a time
_MATTERS = 0.1  # a row with less of the typical influence crosses the fit only absurdly far away


def tail_share(sandwich: Sandwich) -> float:
    """The share of rows that are expected on the thinner side of the fit."""
    if sandwich.settings.q == 1:
        return min(sandwich.settings.tau, 1 - sandwich.settings.tau)
    return float(min(np.mean(sandwich.residuals >= 0), np.mean(sandwich.residuals <= 0)))


def _bounded(z: np.ndarray, tau: float, critical: np.ndarray) -> np.ndarray:
    """For each column of influences, whether a sign test can reject on both sides: it cannot if
    even with every row on one side of the fit, the score stays within its critical value."""
    power = np.sum(z**2, axis=0)
    matters = z**2 * power > _MATTERS**2 * np.sum((z**2) ** 2, axis=0)
    up, down = (
        np.sum(z, axis=0, where=matters & (z > 0)),
        -np.sum(z, axis=0, where=matters & (z < 0)),
    )
    room = np.minimum(tau * up + (1 - tau) * down, (1 - tau) * up + tau * down)
    return room > critical * np.sqrt(tau * (1 - tau) * power)


def too_few_beyond(sandwich: Sandwich) -> str:
    count = rows_beyond(sandwich)
    rows = "1 row lies" if count == 1 else f"{count} rows lie"
    return f"too few of its rows are in the tail ({rows} beyond the fit in all)"


def rows_beyond(sandwich: Sandwich) -> int:
    """How many rows lie above the fit, or below it for tau under 0.5."""
    r = sandwich.residuals
    return int(np.count_nonzero(r > 0 if sandwich.settings.tau >= 0.5 else r < 0))


def support(
    sandwich: Sandwich, contrasts: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each contrast: the critical value, the effective number of units beyond the fit, and why
    it can have no interval ("" if it can). None of this needs another fit."""
    critical, beyond = np.zeros((2, len(contrasts)))
    reasons, tail = np.full(len(contrasts), "", object), tail_share(sandwich)
    noun, step = sandwich.dependence.noun, max(_CHUNK // len(sandwich.residuals), 1)
    for start in range(0, len(contrasts), step):
        part = slice(start, start + step)
        z = sandwich.influence(contrasts[part])
        z /= np.abs(z).max(axis=0)
        units = sandwich.dependence.effective_units(z)
        degrees = sandwich.degrees if sandwich.known_variance else units - 1
        critical[part] = stdtrit(np.clip(degrees, 1, sandwich.degrees), (1 + level) / 2)
        beyond[part] = tail * np.sum(z**2, axis=0) ** 2 / np.sum((z**2) ** 2, axis=0)
        normal = stdtrit(sandwich.degrees, (1 + level) / 2)
        reasons[part][~_bounded(z, tail, normal)] = too_few_beyond(sandwich)
        for i in np.flatnonzero(units < FEWEST_UNITS):
            count = max(round(units[i]), 1)
            plural = "" if count == 1 else "es" if noun == "stretch" else "s"
            reasons[start + i] = f"it rests on about {count} {noun}{plural}"
    return critical, beyond, reasons


def margins(
    sandwich: Sandwich, contrasts: np.ndarray, wald: np.ndarray, beyond: np.ndarray
) -> np.ndarray:
    """How far each interval reaches below and above the estimate, given Wald's margin."""
    reach, settings = np.array([wald, wald]), sandwich.settings
    if (settings.tau, settings.q) != (0.5, 2):  # there, the two kinds of interval are the same
        for i in np.flatnonzero((wald > 0) & (sandwich.tied | (beyond < PLENTY))):
            reach[:, i] = [score_bound(sandwich, sign * contrasts[i], wald[i]) for sign in (-1, 1)]
    return reach
