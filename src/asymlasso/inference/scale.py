"""How the size of the residuals varies with the columns: log sigma_i = d_i'g."""

from dataclasses import dataclass

import numpy as np

from asymlasso.loss import median

_STEPS = 8  # of Fisher scoring; a rough fit is enough
_CAP = 4.0  # times sigma_i: a larger residual counts as this large, so that outliers do not rule
# exp() extrapolates badly to a few outlying rows. So log sigma_i stays within _RANGE of its mean,
# unless a _COMMON share of the rows goes further.
_RANGE, _COMMON = 2.0, 0.05


@dataclass(frozen=True)
class Scale:
    """sigma is relative: its logarithm has a mean of about 0."""

    coef: np.ndarray  # of log sigma, on the basis
    limits: tuple[float, float]  # of log sigma
    sigma: np.ndarray
    left_out: np.ndarray  # each row's sigma as if fitted without it, to first order


def fit_scale(basis: np.ndarray, weights: np.ndarray, residuals: np.ndarray) -> Scale:
    """A gamma regression of |residual| with log link, shrunk towards a constant as far as its F
    statistic suggests (James and Stein). Residuals of 0 or NaN say nothing, and are passed over."""
    size, (n, k) = np.abs(residuals), basis.shape
    known = size > 0
    coef, log_sigma = np.zeros(k), np.zeros(n)
    if k == 0 or known.sum() <= k + 1:
        return Scale(coef, (0.0, 0.0), np.ones(n), np.ones(n))
    size, s = size[known], weights[known]
    share = s / s.sum()

    def scores(log_sigma: np.ndarray) -> np.ndarray:
        ratio = size / np.exp(log_sigma[known])
        capped, score = np.minimum(ratio, _CAP * median(ratio)), np.zeros(n)
        score[known] = s * (capped / (capped @ share) - 1)
        return score

    for _ in range(_STEPS):
        coef += scores(log_sigma) @ basis
        log_sigma = basis @ coef
        low, high = np.sort(log_sigma)[[int(_COMMON * n) + 1, -int(_COMMON * n) - 2]]
        log_sigma = log_sigma.clip(min(low, -_RANGE), max(high, _RANGE))
    score, norms = scores(log_sigma), np.einsum("ik,ik->i", basis, basis)
    noise = score**2 @ norms * n / (n - k)  # what coef @ coef would be with a constant scale
    shrinkage = 1 - noise / (coef @ coef) if coef @ coef > noise else 0.0
    own = score * norms / np.maximum(1 - weights * norms, 0.1)
    fitted = shrinkage * log_sigma
    limits = float(fitted.min()), float(fitted.max())
    left_out = np.clip(fitted - shrinkage * own, *limits)
    return Scale(shrinkage * coef, limits, np.exp(fitted), np.exp(left_out))
