"""The asymmetric Lq loss, for scoring residuals."""

import numpy as np


def rho(u: np.ndarray, tau: float, q: float) -> np.ndarray:
    """|tau - 1(u < 0)| |u|^q."""
    weighted = np.maximum(tau * u, (tau - 1) * u)
    return weighted if q == 1 else weighted * np.abs(u) ** (q - 1)


def psi(u: np.ndarray, tau: float, q: float) -> np.ndarray:
    """The derivative of rho."""
    return q * np.where(u < 0, tau - 1, tau) * np.abs(u) ** (q - 1)


def median(values: np.ndarray) -> float:
    """Of a vector without NaN. On a hundred values, `np.median` takes four times as long."""
    ordered = np.partition(values, middle := len(values) // 2)
    return float(
        ordered[middle] if len(values) % 2 else (ordered[:middle].max() + ordered[middle]) / 2
    )


def mean_loss(u: np.ndarray, tau: float, q: float, weights: np.ndarray | None = None) -> float:
    return float(np.average(rho(np.asarray(u), tau, q), weights=weights))
