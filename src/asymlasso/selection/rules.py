"""How to choose among scored candidates."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, gammaln

from asymlasso.loss import psi, rho
from asymlasso.selection.curvature import curvatures


class Model(NamedTuple):
    residuals: np.ndarray
    dimensions: np.ndarray  # the number of parameters in each selected group, or block of groups
    subsets: np.ndarray  # in how many ways l1 terms could have left so many


def paired_error(losses: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The standard error of the difference between two fits' mean losses on the same rows."""
    difference = losses - other
    return np.sqrt((difference - (difference @ share)[..., None]) ** 2 @ share**2)


def tested_deviance(
    models: list[Model], best: Model, share: np.ndarray, groups: int, tau: float, q: float
) -> np.ndarray:
    """A score that a group lowers only if it passes a likelihood-ratio test.

    For a null group of d columns, the gain in 2 sum(rho) / dispersion is chi-squared with d degrees
    of freedom, where dispersion = E[psi^2] / E[psi'], here from the best model. Each group pays
    that law's critical value at the level 0.3 / sqrt(n), shared among all the groups.
    """
    r, n, k = best.residuals, len(share), int(best.dimensions.sum())
    if not np.isfinite(r).all():
        return np.zeros(len(models))
    noise = share**2 @ psi(r, tau, q) ** 2 * n / max(n - k - 1, 1)
    dispersion = noise / (share @ curvatures(r, k, tau, q)) if noise > 0 else np.inf
    level = 0.3 / np.sqrt(n) / groups
    deviances = np.array([2 * share @ rho(m.residuals, tau, q) for m in models]) / dispersion
    return deviances + [chdtri(m.dimensions, level / m.subsets).sum() for m in models]


def information(
    loss: np.ndarray,
    size: np.ndarray,
    selected: np.ndarray,
    groups: int,
    n: int,
    q: float,
    extended: bool,
) -> np.ndarray:
    """exp(BIC / n) under the likelihood exp(-rho / scale). It fails beyond n / 2 parameters."""
    cost = size * np.log(n)
    if extended:
        cost += 2 * (gammaln(groups + 1) - gammaln(selected + 1) - gammaln(groups - selected + 1))
    trusted = (size <= n / 2) | (size == size.min())
    return np.where(trusted, loss ** (2 / q) * np.exp(np.where(trusted, cost / n, 0)), np.inf)
