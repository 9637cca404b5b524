"""Estimates of the loss's curvature E[psi'(e)], row by row, from a fit's residuals."""

import numpy as np
from scipy.special import ndtri

from asymlasso.loss import psi


def _window(r: np.ndarray, parameters: int) -> float:
    """The half-width around 0 that holds Hall and Sheather's share of the residuals."""
    n = len(r)
    z = ndtri(np.clip(np.mean(r < 0), 1 / n, 1 - 1 / n))
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    share = 2 * (1.96**2 * 1.5 * density**2 / (2 * z**2 + 1) / n) ** (1 / 3)
    size = np.sort(np.abs(r))
    width = size[min(int(share * n) + 2 * parameters, n - 1)]
    return width if width > 1e-9 * size[-1] else size[size > 1e-9 * size[-1]][0]


def curvatures(r: np.ndarray, parameters: int, tau: float, q: float) -> np.ndarray:
    if q >= 2 or not r.any():
        return q * (q - 1) * np.where(r < 0, 1 - tau, tau) * np.abs(r) ** max(q - 2, 0)
    # psi' is infinite at 0, so take its mean over a window.
    width = _window(r, parameters) * (1 + 1e-9)  # so that it holds the residual on its edge
    # A fit near q = 1 sets one residual to 0 for each parameter, which crowds the window. Noise in
    # the estimate makes up for about half of that.
    crowding = (2 - q) * parameters / (2 * max(np.sum(np.abs(r) < width), parameters))
    return (1 - crowding) * (psi(r + width, tau, q) - psi(r - width, tau, q)) / (2 * width)
