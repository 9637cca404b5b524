"""Dependence between rows: noticing it, and how much it inflates the variance of a score."""

import numpy as np
from scipy.special import ndtri

from asymlasso.sample import Sample

_LEVEL = 0.001  # the chance that independent rows are taken for a time series
_MOST_ROWS = 2000  # enough to notice an autocorrelation of 0.07, below which none matters
_STRETCH = 20  # rows over which a function of a sorted column is close to a parabola
_SORTED = 0.05  # values are sorted, perhaps within a few groups, if this share of steps goes back


def _is_sorted(values: np.ndarray) -> bool:
    up, down = np.sum(values[1:] > values[:-1]), np.sum(values[1:] < values[:-1])
    return bool(min(up, down) <= _SORTED * (up + down))


def _has_smooth_column(X: np.ndarray) -> bool:
    """Whether a column keeps its direction, as a sorted one and its powers and splines do."""
    up, down = X[1:] > X[:-1], X[1:] < X[:-1]
    moves, turns = (up | down).sum(axis=0), (up[1:] != up[:-1]).sum(axis=0)
    monotone = up.any(axis=0) != down.any(axis=0)
    return bool(np.any(monotone | (turns < 2 * _SORTED * moves)))


def _residuals(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of least squares on the columns closest to y, with at least three rows for each."""
    X, y = X - X.mean(axis=0), y - y.mean()
    norms = np.sqrt(np.einsum("ik,ik->k", X, X))
    norms[norms == 0] = np.inf
    closest = np.argsort(-np.abs(y @ X) / norms, kind="stable")[: len(y) // 3]
    X = X[:, closest] / norms[closest]
    return y - X @ np.linalg.solve(X.T @ X + 1e-10 * np.eye(len(closest)), y @ X)


def is_serial(sample: Sample) -> bool:
    """Whether neighbouring rows are dependent, by the lag-1 autocorrelation of residuals' ranks.

    Sorting makes independent rows look dependent. So rows that are sorted by the response never
    count, and where they may be sorted by a column, a local trend is taken out first.
    """
    X, y = sample.X[:_MOST_ROWS], sample.y[:_MOST_ROWS]
    if len(y) < _STRETCH or _is_sorted(y):
        return False
    r = _residuals(X, y)[None]  # a row for each stretch that is ranked by itself
    expected = 0.0
    if _has_smooth_column(X):
        r = r[0, : r.size // _STRETCH * _STRETCH].reshape(-1, _STRETCH)
        parabolas = np.linalg.qr(np.vander(np.arange(_STRETCH), 3)).Q
        r = r - r @ parabolas @ parabolas.T
        expected = -np.sum(parabolas[1:] * parabolas[:-1]) / (_STRETCH - 3)
    if r.std() <= 1e-6 * y.std():  # a perfect fit leaves only rounding
        return False
    ranks = r.argsort().argsort() - (r.shape[1] - 1) / 2
    # The median passes over the few stretches in which a parabola fits the trend badly.
    autocorrelation = np.median(
        np.sum(ranks[:, 1:] * ranks[:, :-1], axis=1) / (ranks[0] @ ranks[0])
    )
    deviation = np.sqrt((np.pi / 2 if len(r) > 2 else 1) / r.size)
    return bool(autocorrelation > expected + ndtri(1 - _LEVEL) * deviation)


def copies(sample: Sample) -> float:
    """How often the typical row occurs, where rows are exact copies, as after resampling.

    Equal rows of discrete columns are no copies: their responses would not always be equal too.
    """
    rows = np.flatnonzero(sample.sample_weight)[:_MOST_ROWS]
    fingerprints = np.einsum("ik,k->i", sample.X[rows], np.sin(np.arange(sample.X.shape[1]) + 1))
    _, first, kind = np.unique(fingerprints, return_index=True, return_inverse=True)
    y = sample.y[rows]
    return float(np.bincount(kind)[kind].mean()) if np.all(y == y[first][kind]) else 1.0


def _autocorrelations(values: np.ndarray) -> np.ndarray:
    """At each lag, pooled over the rows of `values`."""
    length = 2 ** (2 * values.shape[1]).bit_length()
    power = np.sum(np.abs(np.fft.rfft(values, length)) ** 2, axis=0)
    covariances = np.fft.irfft(power, length)[: values.shape[1]]
    return covariances / covariances[0]


def design_effect(sample: Sample, z: np.ndarray, u: np.ndarray, rows: np.ndarray) -> float:
    """The variance of the scores z'u over what it would be for independent rows; at least 1.

    It multiplies the correlations of z and of u between rows, as Moulton's (1986) factor does for
    clusters and Bartlett's (1946) formula for a time series. That varies much less from sample to
    sample than a sandwich estimate, so that tests keep their power.
    z holds one column of the design in each row, and is 0 outside `rows`.
    """
    if sample.cluster is not None and z.any():

        def within(values: np.ndarray) -> float:
            sums = [np.bincount(sample.cluster, column) for column in values]  # type: ignore[arg-type]
            return float(np.sum(np.square(sums)) / np.sum(values**2) - 1)

        pairs = within(rows[None] * 1.0)
        return max(1 + within(z) * within(u[None]) / pairs, 1.0) if pairs else 1.0
    if sample.serial and z.any():
        lags = np.arange(1, len(u) // 4 + 1)
        products = (_autocorrelations(z) * _autocorrelations(u[None]))[lags]
        return max(1 + 2 * (1 - lags / (len(lags) + 1)) @ products, 1.0)
    return 1.0
