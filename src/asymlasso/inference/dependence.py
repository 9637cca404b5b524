"""The variance of a sum over rows that are independent, clustered or serially dependent."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

_MOST_PERSISTENT = 0.98  # the bandwidth of a larger autocorrelation would be unbounded
# If each bandwidth counts as an independent period, Student's t has about the critical values of
# Kiefer and Vogelsang's (2005) fixed-b limit. From q = 2 on, a period is longer by this share, for
# the correlation at lags beyond the bandwidth. The signs that count at q = 1 have almost none.
_CUT_OFF = 0.25
_EXACT = 1 - 1e-6  # with this leverage, a residual is 0 whatever the response


@dataclass(frozen=True)
class Dependence:
    """`unit` numbers the sets of rows that are about independent of each other: the clusters, or
    periods of a series. It is None if the rows themselves are."""

    unit: np.ndarray | None = None
    bandwidth: int = 0  # of Bartlett's kernel, which is 1 more than the lags; 0 without a series

    @classmethod
    def of_series(cls, rows: int, bandwidth: int, q: float) -> "Dependence":
        periods = max(int(rows / (bandwidth * (1 + _CUT_OFF * min(q - 1, 1)))), 1)
        return cls(np.arange(rows) * periods // rows, bandwidth)

    @property
    def kind(self) -> str:
        if self.unit is None:
            return "heteroscedasticity-robust"
        if self.bandwidth:
            return f"HAC, {self.bandwidth - 1} lag{'s' * (self.bandwidth != 2)}"
        return f"cluster-robust, {self.unit.max() + 1} clusters"

    @property
    def noun(self) -> str:
        """What a unit is called, with a place for the plural's s."""
        return "independent period{} of the series" if self.bandwidth else "cluster{}"

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum of the rows in each unit."""
        if self.unit is None:
            return values
        n = len(self.unit)
        return sparse.csc_array((np.ones(n), self.unit, np.arange(n + 1))) @ values

    def root(self, scores: np.ndarray) -> np.ndarray:
        """An R whose R'R is the covariance of the sum of the rows of `scores`."""
        if not self.bandwidth:
            return self.totals(scores)
        # Newey and West (1987): two rows share (bandwidth - their distance) of the moving windows.
        padding = (self.bandwidth, self.bandwidth - 1), (0, 0)
        running = np.pad(scores, padding).cumsum(axis=0)
        return (running[self.bandwidth :] - running[: -self.bandwidth]) / np.sqrt(self.bandwidth)

    def corrected(self, residuals: np.ndarray, hat: np.ndarray, power: float) -> np.ndarray:
        """Residuals with the fit's pull towards 0 undone. The hat matrix is `hat @ hat.T`.
        Independent ones are divided by (1 - leverage)^power: 1/2 is HC2, and 1 is HC3."""
        n, k = hat.shape
        if self.bandwidth:
            return residuals * np.sqrt(n / (n - k))
        if self.unit is not None:
            return _cr2(residuals, hat, self.unit)
        leverage = np.einsum("ik,ik->i", hat, hat)
        typical = np.sqrt(residuals @ residuals / (n - k))
        return np.where(
            leverage < _EXACT, residuals / (1 - leverage.clip(0, _EXACT)) ** power, typical
        )

    def effective_units(self, z: np.ndarray) -> np.ndarray:
        """For each column of z: how many units of equal influence would estimate the variance of
        z'e as well (Satterthwaite). For the mean of m rows, it is m."""
        shares = self.totals(z**2)
        return shares.sum(axis=0) ** 2 / np.maximum((shares**2).sum(axis=0), np.finfo(float).tiny)

    def joint_units(self, z: np.ndarray) -> float:
        """The same for the covariance matrix of all columns (Pustejovsky and Tipton, 2018)."""
        z, m = np.linalg.qr(z).Q, z.shape[1]
        traces = np.sum(self.totals(np.sum(z**2, axis=1)) ** 2)
        if self.unit is None:
            return float(m * (m + 1) / (2 * traces))
        squares = sum(np.sum(self.totals(column[:, None] * z) ** 2) for column in z.T)
        return float(m * (m + 1) / (traces + squares))


def effective_rows(z: np.ndarray) -> np.ndarray:
    """`effective_units`, with each row as a unit."""
    return Dependence().effective_units(z)


def _cr2(residuals: np.ndarray, hat: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Bell and McCaffrey (2002): (I - H_gg)^(-1/2) times the residuals of each cluster g."""
    result, sizes = residuals.copy(), np.bincount(cluster)
    order = np.argsort(cluster, kind="stable")
    for size in np.unique(sizes):  # clusters of one size are done at once
        rows = order[sizes[cluster[order]] == size].reshape(-1, size)
        Q, R = np.linalg.qr(hat[rows])
        leverages, V = np.linalg.eigh(R @ R.transpose(0, 2, 1))
        U = Q @ V  # the eigenvectors of H_gg
        gain = np.where(leverages < _EXACT, (1 - leverages.clip(0, _EXACT)) ** -0.5 - 1, 0.0)
        along = np.einsum("gik,gi->gk", U, residuals[rows])
        result[rows] += np.einsum("gik,gk->gi", U, gain * along)
    return result


def bandwidth(scores: np.ndarray) -> int:
    """sqrt(2 rho n / (1 - rho^2)), for the largest lag-1 autocorrelation rho of any column. This
    is the rate that suits tests (Sun, Phillips and Jin, 2008): longer than suits estimation."""
    power = np.einsum("ik,ik->k", scores, scores)
    lagged = np.einsum("ik,ik->k", scores[1:], scores[:-1])
    rho = min(np.max(lagged[power > 0] / power[power > 0], initial=0), _MOST_PERSISTENT)
    return int(np.sqrt(2 * rho / (1 - rho**2) * len(scores))) + 1
