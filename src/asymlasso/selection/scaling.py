"""Standardisation, so that the penalty depends neither on units nor on how a term is coded."""

from typing import ClassVar
from weakref import WeakValueDictionary

import numpy as np

from asymlasso.sample import Sample, chained
from asymlasso.settings import Settings

CHUNK = 2048  # rows at a time, so that a pass over them stays in the processor's cache
_RANK = 1e-12  # of the largest eigenvalue: a direction of a group below this is rounding


def positions(groups: np.ndarray) -> np.ndarray:
    """Each column's position within its group."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    return order.argsort() - (sizes.cumsum() - sizes)[groups]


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
    """The standardised columns Z = (X - centre) T. Their coefficients are called beta.

    Columns get variance 1, and mean 0 if there is an intercept. Fused neighbours share one scale,
    so that ties hold in the user's units. Factors and other bases are orthonormalised, unless
    single coefficients are penalised.
    """

    _in_use: ClassVar[WeakValueDictionary[tuple[int, ...], "Scaling"]] = WeakValueDictionary()

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> "Scaling":
        """Stages, and fits at several tau, share one Z for as long as any of them holds it."""
        s = settings
        key = id(sample), s.standardize, s.fit_intercept, s.fused, s.l1_ratio > 0
        return cls._in_use.get(key) or cls._in_use.setdefault(key, cls(sample, settings))

    def __init__(self, sample: Sample, settings: Settings) -> None:
        self.sample, groups = sample, sample.groups
        self.linked = sample.linked & settings.fused
        self.share = share = sample.sample_weight / sample.sample_weight.sum()
        # Measured from one of its own rows, a constant column is exactly 0.
        origin = sample.X[share.argmax()] * settings.fit_intercept
        self.Z: np.ndarray = np.empty(sample.X.shape, order="F")
        Z = self.Z
        for start in range(0, len(Z), CHUNK):
            Z[start : start + CHUNK] = sample.X[start : start + CHUNK]
            Z[start : start + CHUNK] -= origin  # apart: a plain copy changes layout much faster
        mean = share @ Z * settings.fit_intercept
        Z -= mean
        self.centre = origin + mean
        variance = np.einsum("ik,ik,i->k", Z, Z, share)
        self.varies = variance > 0
        self.dimension = np.bincount(groups, self.varies)  # of each group
        self.size = np.ones(len(sample.labels))  # what each group's penalty is multiplied by
        self._scale = np.ones(len(groups))
        self._rotations: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        if settings.standardize:
            self._standardise(variance, rotate=not settings.l1_ratio)
        self.variance = variance / self._scale**2  # of each column of Z
        for columns, _, _ in self._rotations:
            self.variance[columns] = share @ Z[:, columns] ** 2
        self.cache: dict[object, np.ndarray] = {}  # for gram.py

    def _standardise(self, variance: np.ndarray, rotate: bool) -> None:
        sample, groups, Z = self.sample, self.sample.groups, self.Z
        if self.linked.any():
            chain = np.append(0, np.cumsum(~self.linked))[groups]
            _, shared = np.unique(chain * len(groups) + positions(groups), return_inverse=True)
            variance = (np.bincount(shared, variance) / np.bincount(shared))[shared]
        self._scale = np.sqrt(np.where(variance > 0, variance, 1.0))
        Z /= self._scale
        self.dimension = np.bincount(groups, variance > 0)
        bases = (sample.basis | _indicator_groups(sample)) & ~chained(self.linked)
        for j in np.flatnonzero(bases & (self.dimension > 1) & rotate):
            columns = ((groups == j) & self.varies).nonzero()[0]
            values, vectors = np.linalg.eigh(Z[:, columns].T * self.share @ Z[:, columns])
            rank = values > _RANK * values[-1]
            roots, vectors, self.dimension[j] = np.sqrt(values[rank]), vectors[:, rank], rank.sum()
            whiten, colour = vectors / roots @ vectors.T, vectors * roots @ vectors.T
            Z[:, columns] = Z[:, columns] @ whiten
            self._rotations.append((columns, whiten, colour))
        self.size = np.sqrt(np.maximum(self.dimension, 1))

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
