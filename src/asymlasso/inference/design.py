"""The design matrix of a selected model: dropped groups are left out, and tied ones are summed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from asymlasso.sample import Sample
from asymlasso.selection import Fit
from asymlasso.selection.scaling import positions
from asymlasso.settings import Settings

_RANK = 1e-9  # standardised columns with a smaller singular value are linearly dependent
_ALIASED = 1e-6  # a contrast with a larger share in their null space cannot be estimated
_INVOLVED = 0.01  # of the largest coefficient in a linear dependence: smaller ones are not named


def _svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values, and all right singular vectors as rows."""
    try:
        return np.linalg.svd(matrix)[1:]
    except np.linalg.LinAlgError:  # the fast driver can fail on many equal singular values
        _, values, vectors = linalg.svd(matrix, lapack_driver="gesvd")
        return values, vectors


@dataclass(frozen=True)
class ModelDesign:
    """The terms are (intercept, *columns). Rows of weight 0 are left out."""

    basis: np.ndarray  # rows x parameters, orthonormal under the sample weights
    standardised: np.ndarray  # terms x standardised columns: from their coefficients to the terms
    whiten: np.ndarray  # standardised columns x parameters: these columns times it are the basis
    rows: np.ndarray  # for each term, in how many rows its column, with those tied to it, is not 0
    null: np.ndarray  # a column for each combination of the standardised columns that is 0

    @cached_property
    def to_terms(self) -> np.ndarray:
        """The terms of the model `basis @ b` are `to_terms @ b`."""
        return np.asarray(self.standardised @ self.whiten)

    @property
    def free(self) -> np.ndarray:
        """For each term, whether the model estimates it."""
        return np.asarray(self.standardised.any(axis=1))

    def fewest_rows(self, contrasts: np.ndarray) -> np.ndarray:
        """For each contrast, the rows of the rarest level among the terms that weigh most in it.
        For a continuous column, that is all rows."""
        size = np.abs(contrasts) * self.free
        main = size >= size.max(axis=1, keepdims=True) / 2
        return np.asarray(np.where(main, self.rows, np.inf).min(axis=1))

    def aliased(self, contrasts: np.ndarray) -> np.ndarray:
        """For each contrast of the terms, whether equally good fits give it different values."""
        c = contrasts @ self.standardised
        return np.linalg.norm(c @ self.null, axis=1) > _ALIASED * np.linalg.norm(c, axis=1)

    def aliased_with(self, contrast: np.ndarray) -> np.ndarray:
        """For each term, whether it makes up for a change in this aliased, or nearly aliased,
        contrast."""
        axes = self.null if self.aliased(contrast[None])[0] else self.whiten
        change = np.abs(axes @ (contrast @ self.standardised @ axes))
        return np.asarray(self.standardised[:, change > _INVOLVED * change.max()].any(axis=1))

    def unit_change(self, contrasts: np.ndarray) -> np.ndarray:
        """The change in each contrast that moves the fit by about 1, if no other term makes up for
        it. For one coefficient, it is 1 over the standard deviation of its column."""
        return np.asarray(
            np.linalg.norm(contrasts @ self.standardised, axis=1) * len(self.basis) ** 0.5
        )

    def hypothesis(self, terms: np.ndarray) -> np.ndarray:
        """Orthonormal contrasts of the parameters that are 0 if the given terms are."""
        own = self.standardised[terms].any(axis=0)
        values, vectors = _svd(self.null[own].T)
        estimable = vectors[np.count_nonzero(values > _ALIASED) :]
        columns = self.standardised[terms][:, own]  # orthogonal: a term is in only one of them
        contrasts = estimable @ (columns / np.sum(columns**2, axis=0)).T
        return np.linalg.qr((contrasts @ self.to_terms[terms]).T).Q.T


def _parameters(sample: Sample, fit: Fit, settings: Settings) -> np.ndarray:
    """A matrix of 0 and 1, columns x parameters: which parameter each coefficient is."""
    block, position = fit.blocks[sample.groups], positions(sample.groups)
    # A tie pads the shorter group with zeros, which then hold for the longer one too.
    shortest = np.full(len(block) + 1, len(block))
    np.minimum.at(shortest, fit.blocks, np.bincount(sample.groups))
    free = (block >= 0) & (position < shortest[block])
    if settings.l1_ratio:
        free &= (fit.coef != 0) | sample.unpenalised[sample.groups]
    key = np.where(free, block * len(block) + position, -1)
    return (key[:, None] == np.unique(key[free])).astype(float)


def model_design(sample: Sample, fit: Fit, settings: Settings) -> ModelDesign:
    """`sample` has no rows of weight 0."""
    s, centred = sample.sample_weight, settings.fit_intercept
    share = _parameters(sample, fit, settings)
    used = share.any(axis=1)
    Z = sample.X[:, used] @ share[used]
    varies = (Z[0] * centred != Z).any(axis=0)
    Z, share = Z[:, varies], share[:, varies]
    rows = np.append(len(Z), share @ np.count_nonzero(Z, axis=0))
    mean = s @ Z / s.sum() * centred
    Z -= mean
    standardised = np.vstack([-mean, share])
    if centred:
        Z = np.column_stack([np.ones(len(Z)), Z])
        standardised = np.column_stack([np.arange(len(standardised)) == 0, standardised])
    norms = np.sqrt(np.einsum("i,ik,ik->k", s, Z, Z))
    Z /= norms
    standardised /= norms
    values, vectors = _svd(np.asarray(np.linalg.qr(Z * np.sqrt(s)[:, None], mode="r")))
    rank = np.count_nonzero(values > _RANK)
    whiten = vectors[:rank].T / values[:rank]
    return ModelDesign(Z @ whiten, standardised, whiten, rows, vectors[rank:].T)
