"""How candidates are compared: information criteria, and the error of a difference in loss."""

import numpy as np
from scipy.special import gammaln

_OUTLYING = 20  # times the median loss of the null model


def paired_error(losses: np.ndarray, other: np.ndarray, share: np.ndarray) -> float:
    """The standard error of the difference between two fits' mean losses on the same rows."""
    difference = losses - other
    return float(np.linalg.norm(share * (difference - difference @ share)))


def without_outliers(losses: np.ndarray) -> np.ndarray:
    """Less what every candidate leaves of a huge residual, which would flatten BIC's logarithm."""
    least, cap = losses.min(axis=0), _OUTLYING * np.median(losses[0])
    return losses - np.where((least > cap) & (least < np.inf) & (cap > 0), least - cap, 0.0)


def information(
    loss: np.ndarray, size: np.ndarray, n: int, q: float, selected: np.ndarray | None, groups: int
) -> np.ndarray:
    """exp(BIC / n) under the likelihood exp(-rho / scale). It fails beyond n / 2 parameters.

    Given the number of `selected` groups, it is Chen and Chen's (2008) extended BIC.
    """
    cost = size * np.log(n)
    if selected is not None:
        cost += 2 * (gammaln(groups + 1) - gammaln(selected + 1) - gammaln(groups - selected + 1))
    trusted = (size <= n / 2) | (size == size.min())
    return np.where(trusted, loss ** (2 / q) * np.exp(np.where(trusted, cost / n, 0)), np.inf)
