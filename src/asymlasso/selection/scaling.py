"""Standardisation: Z = X T, so that the penalty does not depend on units or on a term's coding.

Nothing is centred, so a fit without an intercept still predicts 0 at x = 0.
"""

import numpy as np

from asymlasso.sample import Sample, chained
from asymlasso.settings import Settings


def positions(groups: np.ndarray) -> np.ndarray:
    """Each column's position within its group."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    return order.argsort() - (sizes.cumsum() - sizes)[groups]


def _deviations(X: np.ndarray, share: np.ndarray, centre: bool) -> np.ndarray:
    """Weighted so that their cross products are covariances. A constant column's are exactly 0."""
    X = X - X[share.argmax()] * centre
    X -= share @ X * centre
    X *= np.sqrt(share)[:, None]
    return X


def _indicator_groups(sample: Sample) -> np.ndarray:
    """Which groups hold at most a single 1 in each row, and otherwise zeros: a factor's dummies."""
    first = sample.X[:20]
    other = np.bincount(sample.groups, ((first != 0) & (first != 1)).any(axis=0))
    found = (other == 0) & (np.bincount(sample.groups) > 1)
    for j in found.nonzero()[0]:
        X = sample.X[:, sample.groups == j]
        found[j] = ((X == 0) | (X == 1)).all() and X.sum(axis=1).max() <= 1
    return found


class Scaling:
    """Columns get variance 1. Fused neighbours share one scale, so that ties hold in the user's
    units. Factors and other bases are orthonormalised, unless single coefficients are penalised.

    `size` is what each group's penalty is multiplied by: the square root of its dimension.
    """

    def __init__(self, sample: Sample, settings: Settings) -> None:
        groups, count = sample.groups, len(sample.labels)
        self.linked = sample.linked & settings.fused
        self.size, self._scale = np.ones(count), np.ones(len(groups))
        kept = sample.X if sample.sample_weight.all() else sample.X[sample.sample_weight > 0]
        self.varies = (kept != kept[0] * settings.fit_intercept).any(axis=0)
        self._rotations: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        if not settings.standardize:
            return
        share = sample.sample_weight / sample.sample_weight.sum()
        deviations = _deviations(sample.X, share, settings.fit_intercept)
        variance = np.einsum("ik,ik->k", deviations, deviations)
        if self.linked.any():
            chain = np.append(0, np.cumsum(~self.linked))[groups]
            _, shared = np.unique(chain * len(groups) + positions(groups), return_inverse=True)
            variance = (np.bincount(shared, variance) / np.bincount(shared))[shared]
        self._scale = np.sqrt(np.where(variance > 0, variance, 1.0))
        dimension = np.bincount(groups, variance > 0)

        alone = ~chained(self.linked)
        bases = (sample.basis | _indicator_groups(sample)) & alone & (dimension > 1)
        for j in () if settings.l1_ratio else bases.nonzero()[0]:
            columns = ((groups == j) & (variance > 0)).nonzero()[0]
            Z = deviations[:, columns] / self._scale[columns]
            values, vectors = np.linalg.eigh(Z.T @ Z)
            rank = values > 1e-12 * values[-1]
            roots, vectors, dimension[j] = np.sqrt(values[rank]), vectors[:, rank], rank.sum()
            self._rotations.append(
                (columns, vectors / roots @ vectors.T, vectors * roots @ vectors.T)
            )
        self.size = np.sqrt(np.maximum(dimension, 1))

    def columns(self, X: np.ndarray) -> np.ndarray:
        Z = X / self._scale
        for columns, whiten, _ in self._rotations:
            Z[:, columns] = Z[:, columns] @ whiten
        return Z

    def to_user(self, beta: np.ndarray) -> np.ndarray:
        """Coefficients of X from those of Z, for one vector or for rows of them."""
        coef = beta.copy()
        for columns, whiten, _ in self._rotations:
            coef[..., columns] = beta[..., columns] @ whiten
        return coef / self._scale

    def from_user(self, coef: np.ndarray) -> np.ndarray:
        beta = coef * self._scale
        for columns, _, colour in self._rotations:
            beta[..., columns] = beta[..., columns] @ colour
        return beta
