"""The loss's expected curvature E[psi'(e_i)] in each row. At q = 1, the error's density."""

import numpy as np

from asymlasso.inference.scale import fit_scale
from asymlasso.loss import psi
from asymlasso.selection.likelihood import hall_sheather

# A row's curvature is a weighted mean of its own and of the scale model's. The two weigh the same
# if the window holds this many residuals for each parameter. So a rare level takes its density from
# the model, and a large level from its own rows.
_POOLED = 10.0


def _crowding(r: np.ndarray, parameters: int, below: float, q: float) -> np.ndarray:
    """For each row, the share of its contribution to the density that is discounted.

    A fit at q = 1 passes through one row for each parameter. These residuals of 0 would make the
    density look too high, so they are discounted: fully in a far tail, and by two thirds at the
    median, where the fit's own error spreads the other residuals and lowers the density again.
    The discount fades as (2 - q)^3. Simulations chose the two thirds and the cube.
    `below` is the share of rows below the fit.
    """
    share = min((2 - q) ** 3, 1 - 4 * below * (1 - below) / 3)
    size = np.abs(r)
    nearest = size <= np.partition(size, parameters - 1)[parameters - 1]  # more, if y has ties
    return np.asarray(nearest * share * parameters / np.count_nonzero(nearest))


def curvatures(
    basis: np.ndarray, weights: np.ndarray, r: np.ndarray, tau: float, q: float, step: float
) -> np.ndarray:
    """Positive, for residuals r that are not all 0. Below q = 2, psi' is infinite at 0, and is
    averaged over a window around 0, as in Powell's (1991) estimate. The window is at least as
    wide as `step`, the distance between tied values of y."""
    n, k = basis.shape
    if q >= 2:
        h = q * (q - 1) * np.where(r < 0, 1 - tau, tau) * np.abs(r) ** (q - 2)
        return np.maximum(h, 1e-6 * h.mean())
    sigma = fit_scale(basis, weights, r).sigma
    u = r / sigma
    size = np.sort(np.abs(u))
    below = np.clip(np.mean(r < 0) + np.mean(r == 0) / 2, 1 / n, 1 - 1 / n)
    inside = min(int(2 * hall_sheather(n, below) * n) + 1 + k, n)
    width = max(size[inside - 1], size[size > 0][0], step / 2) * (1 + 1e-6)  # with its edge's row
    h = (psi(u + width, tau, q) - psi(u - width, tau, q)) / (2 * width)
    h *= 1 - _crowding(r, k, below, q)
    leverage = weights * np.einsum("ik,ik->i", basis, basis)
    pooled = _POOLED * leverage / (_POOLED * leverage + inside / n)
    return (pooled * h.mean() + (1 - pooled) * h) * sigma ** (q - 2)
