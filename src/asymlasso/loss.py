"""The asymmetric Lq loss, for scoring residuals."""

import numpy as np


def rho(u: np.ndarray, tau: float, q: float) -> np.ndarray:
    """|tau - 1(u < 0)| |u|^q."""
    weighted = np.maximum(tau * u, (tau - 1) * u)
    return weighted if q == 1 else weighted * np.abs(u) ** (q - 1)


def psi(u: np.ndarray, tau: float, q: float) -> np.ndarray:
    """The derivative of rho."""
    return q * np.where(u < 0, tau - 1, tau) * np.abs(u) ** (q - 1)


def mean_loss(u: np.ndarray, tau: float, q: float, weights: np.ndarray | None = None) -> float:
    return float(np.average(rho(np.asarray(u), tau, q), weights=weights))
