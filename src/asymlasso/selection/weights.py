"""From a pilot to the penalty's weights, which apply to the standardised coefficients."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from asymlasso import solver
from asymlasso.sample import Sample, chained
from asymlasso.selection.fitter import Fitter
from asymlasso.selection.folds import Split
from asymlasso.selection.threads import one_blas_thread
from asymlasso.settings import Settings

if TYPE_CHECKING:
    from asymlasso.selection.pilot import Pilots

# The derivative of a concave penalty, as a share of lambda, at a norm of x lambda; and its usual a.
CONCAVE = {
    "scad": (lambda x, a: np.clip((a - x) / (a - 1), 0, 1), 3.7),
    "mcp": (lambda x, a: np.clip(1 - x / a, 0, 1), 3.0),
}


@dataclass(frozen=True)
class Weights:
    """One row for each pilot. Each `_norm` is the pilot's norm of a term, per unit of its size.

    The weights of SCAD and MCP depend on lambda: `weights_at` derives them from the norms.
    """

    group: np.ndarray
    fusion: np.ndarray
    column: np.ndarray
    group_norm: np.ndarray
    fusion_norm: np.ndarray
    column_norm: np.ndarray
    spread: np.ndarray  # of the pilot's residuals


def _times(weights: np.ndarray, factors: np.ndarray | float) -> np.ndarray:
    """Products in which 0 times infinity is 0: a term that is switched off stays off."""
    return np.where((weights == 0) | (factors == 0), 0.0, weights) * np.where(
        weights == 0, 0.0, factors
    )


def _sizes(fitter: Fitter) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights of groups, links and columns before they adapt: 0 where nothing is penalised."""
    size, penalised = fitter.scaling.size, ~fitter.sample.unpenalised
    link = np.maximum(size[:-1], size[1:])
    return size * penalised, link * fitter.scaling.linked, penalised[fitter.sample.groups] * 1.0


def _ridged(fitter: Fitter) -> np.ndarray:
    """The columns that a ridge applies to: all but the controls that no link touches."""
    touched = ~fitter.sample.unpenalised | chained(fitter.scaling.linked)
    return touched[fitter.sample.groups]


def plain_weights(fitter: Fitter) -> solver.Weights:
    """The group LASSO, fused if the fit is."""
    group, fusion, _ = _sizes(fitter)
    return solver.Weights(fitter.sample.groups, group, fusion if fusion.any() else None)


def _unit(fitter: Fitter, values: np.ndarray, split: Split) -> float:
    """The unit of y, for the settings that need one."""
    return fitter.spread(values, split) if fitter.settings.standardize else 1.0


def ridge_weights(fitter: Fitter, split: Split) -> solver.Weights:
    """A ridge alone, heavy enough that its path starts near the null model."""
    ridge = _ridged(fitter) * 30 / _unit(fitter, fitter.sample.y, split)
    return solver.Weights(fitter.sample.groups, np.zeros(len(fitter.sample.labels)), ridge=ridge)


def _weights(fitter: Fitter, betas: np.ndarray) -> Weights:
    """From a pilot for each split."""
    size, tables = fitter.scaling.size, np.array([fitter.models.padded(beta) for beta in betas])
    norms = (
        np.linalg.norm(tables, axis=2) / size,
        np.linalg.norm(np.diff(tables, axis=1), axis=2) / np.maximum(size[:-1], size[1:]),
        np.abs(betas),
    )
    with np.errstate(divide="ignore", over="ignore"):
        group, fusion, column = (
            _times(plain, norm**-fitter.settings.exponent)
            for plain, norm in zip(_sizes(fitter), norms, strict=True)
        )
    residuals = fitter.residuals(betas, np.zeros(len(betas)))
    spread = [_unit(fitter, r, split) for r, split in zip(residuals, fitter.splits, strict=True)]
    return Weights(group, fusion, column, *norms, np.array(spread))


def equal_weights(fitter: Fitter) -> Weights:
    """Those of `penalty="lasso"`, which has no pilot."""
    return _weights(fitter, np.zeros((len(fitter.splits), len(fitter.sample.groups))))


@one_blas_thread
def compute_weights(
    sample: Sample, folds: np.ndarray | None, pilots: "Pilots", settings: Settings
) -> Weights:
    """w_j = ||pilot_j||^-gamma and v_j = ||pilot_j - pilot_(j-1)||^-gamma; 0 gives infinity."""
    fitter = Fitter(sample, folds, settings)
    return _weights(fitter, fitter.scaling.from_user(pilots.coef))


def weights_at(
    fitter: Fitter, weights: Weights, row: int, fusion: float, lam: float
) -> solver.Weights:
    """What the solver multiplies lambda by, for the pilot in the given row."""
    settings, spread = fitter.settings, weights.spread[row]
    if lam == 0:  # no penalty, and so not even an infinite one
        return solver.Weights(fitter.sample.groups, np.zeros(len(fitter.sample.labels)))

    def term(weight: np.ndarray, norm: np.ndarray, share: float) -> np.ndarray:
        if settings.penalty in CONCAVE and share * lam > 0:  # the local linear approximation
            slope, usual = CONCAVE[settings.penalty]
            knot = share * lam * spread ** (2 - settings.q)  # in the units of a coefficient
            return share * weight[row] * slope(norm[row] / knot, settings.concavity or usual)
        return _times(weight[row], share)

    links = term(weights.fusion, weights.fusion_norm, fusion)
    return solver.Weights(
        fitter.sample.groups,
        term(weights.group, weights.group_norm, 1 - settings.l1_ratio),
        links if links.any() else None,
        term(weights.column, weights.column_norm, settings.l1_ratio) if settings.l1_ratio else None,
        _ridged(fitter) * settings.ridge / spread ** (1 + settings.exponent)
        if settings.ridge
        else None,
    )
