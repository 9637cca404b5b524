"""Likelihood-ratio tests between refits, calibrated to the loss and to the rows' dependence.

If d parameters are truly 0, then leaving them out raises 2 sum(rho) / dispersion by about a
chi-squared variable with d degrees of freedom, where dispersion = E[psi^2] / E[psi'] (Koenker and
Bassett, 1982; Schrader and Hettmansperger, 1980).
"""

import copy
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import betaincinv, ndtri

from asymlasso.loss import psi
from asymlasso.selection.dependence import design_effect
from asymlasso.selection.fitter import Estimate, Fitter
from asymlasso.selection.folds import Split
from asymlasso.selection.model import Model

RATE = 3.0  # the error rate is this over n: it falls, so that selection is consistent
_HIGHEST_RATE = 0.1
UNEQUAL = 2  # standard errors by which a variance must exceed the mean one
_ROUNDING = 1e-7  # of the spread of y: a smaller residual is 0


def error_rate(fitter: Fitter) -> float:
    """The chance that any null group passes its test."""
    return min(RATE / np.count_nonzero(fitter.sample.sample_weight), _HIGHEST_RATE)


@lru_cache(4096)
def critical_value(d: int, degrees: int, level: float) -> float:
    """Of d times an F variable: chi-squared, with a dispersion that is only estimated."""
    rest = betaincinv(degrees / 2, d / 2, level)
    return float(degrees * (1 - rest) / rest) if rest > 0 else np.inf


def hall_sheather(n: int, tau: float) -> float:
    """Hall and Sheather's (1988) bandwidth for the density at a quantile, in units of tau."""
    z = ndtri(tau)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return float((ndtri(0.975) ** 2 * 1.5 * density**2 / (2 * z**2 + 1) / n) ** (1 / 3))


def window(r: np.ndarray, parameters: int) -> tuple[float, int]:
    """The half-width around 0 that holds Hall and Sheather's (1988) share of the residuals, and
    that number of them. It is widened for the residuals that the parameters pull towards 0."""
    n, size = len(r), np.abs(r)
    share = 2 * hall_sheather(n, np.clip(np.mean(r < 0), 1 / n, 1 - 1 / n))
    count = min(int(share * n) + 2 * parameters + 1, n)
    return float(np.partition(size, count - 1)[count - 1] or size[size > 0].min()), count


def curvature(
    r: np.ndarray, weights: np.ndarray, parameters: int, tau: float, q: float
) -> tuple[float, float]:
    """The weighted sum of psi' over the residuals, and the number of rows that it rests on."""
    if q >= 2:
        return q * (q - 1) * weights @ (np.abs(tau - (r < 0)) * np.abs(r) ** (q - 2)), np.inf
    # psi' is infinite at 0, so take its mean over a window, the edge included.
    width, count = window(r, parameters)
    width *= 1 + 1e-9
    total = weights @ (psi(r + width, tau, q) - psi(r - width, tau, q)) / (2 * width)
    # Near q = 1, residuals that the fit or ties in y put into the window are no sign of density.
    inside = int(np.count_nonzero(np.abs(r) < width))
    free = max(inside - (2 - q) * (inside - count + parameters), 1.0)
    return total * free / inside, free / (2 - q) ** 2


class Refit:
    """A model's unpenalised fit to one split's training rows, with what tests need of it."""

    def __init__(
        self, fitter: Fitter, model: Model, split: Split, unit: float, start: Estimate | None
    ) -> None:
        """`unit` is the spread of y."""
        self.fitter, self.model, self.unit = fitter, model, unit
        self.beta, self.intercept = fitter.refit(model, split, start)
        self.residuals = r = fitter.residuals(self.beta, self.intercept)
        r[np.abs(r) <= _ROUNDING * unit] = 0.0
        weights = fitter.row_weights(split.train)
        self.rows, self.n = weights > 0, int(np.count_nonzero(weights))
        self.weights = weights * (self.n / weights.sum())
        self.loss = float(self.weights @ fitter.losses(r))
        self.spent = model.size + int(fitter.settings.fit_intercept)  # degrees of freedom

    @cached_property
    def slopes(self) -> np.ndarray:
        """Each row's weight times psi. Rows on the loss's kink share what balances the rest."""
        s, r = self.fitter.settings, self.residuals
        slopes, kink = self.weights * psi(r, s.tau, s.q), self.rows & (r == 0)
        if s.q == 1 and kink.any():
            balance = -slopes[~kink].sum() / self.weights[kink].sum() * s.fit_intercept
            slopes[kink] = self.weights[kink] * np.clip(balance, s.tau - 1, s.tau)
        return slopes

    @cached_property
    def scores(self) -> np.ndarray:
        return self.slopes @ self.fitter.scaling.Z

    @cached_property
    def _curvature(self) -> tuple[float, float]:
        s, r = self.fitter.settings, self.residuals[self.rows]
        if not r.any():
            return self.n * (_ROUNDING * self.unit) ** (s.q - 2), np.inf
        return curvature(r, self.weights[self.rows], self.model.size, s.tau, s.q)

    @property
    def curvature(self) -> float:
        return self._curvature[0]

    @cached_property
    def dispersion(self) -> float:
        s = self.fitter.settings
        noise = self.slopes @ self.slopes * self.n / max(self.n - self.spent, 1)
        if s.q == 1:  # where it is known
            noise = s.tau * (1 - s.tau) * (self.weights @ self.weights)
        return max(noise / self.curvature, (_ROUNDING * self.unit) ** s.q)

    @property
    def has_ties(self) -> bool:
        """Whether the fit passes through more rows than its parameters explain, as for counts."""
        return bool(np.sum(self.residuals[self.rows] == 0) > 2 * self.spent)

    def degrees(self, effect: float = 1.0) -> int:
        """Of freedom of the dispersion, if so many rows are worth one independent row."""
        return int(max(min(self.n / effect - self.spent, 2 * self._curvature[1]), 1))

    def smoothed(self, width: float) -> "Refit":
        """The same coefficients under the quantile loss with its kink smoothed over ±width, as in
        He, Pan, Tan and Zhou (2023). The intercept takes one Newton step."""
        new, r, s = copy.copy(self), self.residuals, self.fitter.settings
        inside = np.maximum(width - np.abs(r), 0)
        slopes = self.weights * (s.tau - 0.5 + np.clip(r / width, -1, 1) / 2)
        pull, curvature = slopes.sum() * s.fit_intercept, self.weights @ (inside > 0) / (2 * width)
        new.slopes = slopes - self.weights * pull / self.n
        new.scores, new._curvature = new.slopes @ self.fitter.scaling.Z, (curvature, np.inf)
        new.loss += self.weights @ inside**2 / (4 * width) - pull**2 / (2 * curvature)
        new.dispersion = new.slopes @ new.slopes / curvature
        return new

    def inflation(self, z: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factors by which unequal variances, and dependence, inflate test statistics.

        z[j] holds the columns that test j is about, one in each row. `noise` is the slopes,
        with any effect of those columns taken out.
        """
        z, u = z * self.rows, self.slopes
        if not noise.any():
            return np.ones(len(z)), np.ones(len(z))
        squares = np.einsum("jki,jki->ji", z, z)[:, self.rows] + 1e-150
        energy = noise[self.rows] ** 2
        unequal = squares @ energy / (squares @ self.weights[self.rows]) / energy.mean()
        # Variances count as equal unless Koenker's (1981) test says otherwise.
        error = squares.std(axis=1) / squares.mean(axis=1) * energy.std() / energy.mean()
        unequal[unequal < 1 + UNEQUAL * error / np.sqrt(self.n)] = 1.0
        effect = np.array([design_effect(self.fitter.sample, own, u, self.rows) for own in z])
        effect = np.maximum(effect, self.fitter.copies)
        # A fit absorbs more of dependent errors than of independent ones.
        absorbed = (self.n - self.spent) / np.maximum(self.n - self.spent * effect, self.n / 2)
        return unequal, effect * np.maximum(absorbed, 1.0)
