"""How to choose among scored candidates."""

import numpy as np
from scipy.special import gammaln


def paired_error(losses: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The standard error of the difference between two fits' mean losses on the same rows."""
    difference = losses - other
    return np.sqrt((difference - (difference @ share)[..., None]) ** 2 @ share**2)


def simplest(allowed: np.ndarray, size: np.ndarray, criterion: np.ndarray) -> int:
    """The allowed candidate with the fewest parameters, and among those the best."""
    return int(np.lexsort((criterion, size, ~allowed))[0])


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
