"""The final fit, with all that is needed to check its optimality without solving again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from asymlasso import solver
from asymlasso.errors import InputError
from asymlasso.sample import Sample, ties
from asymlasso.selection.fitter import Fitter, one_blas_thread
from asymlasso.selection.tuning import Tuning
from asymlasso.selection.weights import Weights, plain_weights, weights_at
from asymlasso.settings import Settings

_NONE = np.empty(0)  # stands for a term that the fit does not have


@dataclass(frozen=True)
class Fit:
    coef: np.ndarray
    intercept: float
    lam: float
    fusion: float
    refit: bool  # whether `coef` is the unpenalised refit of the penalised fit's blocks
    gap: float  # the larger of the penalised fit's and the refit's
    blocks: np.ndarray  # per group: -1 if it is dropped, and one number for groups that are tied
    penalised_coef: np.ndarray
    penalised_intercept: float
    group_weights: np.ndarray  # the factors of lambda, for the standardised coefficients
    fusion_weights: np.ndarray
    l1_weights: np.ndarray
    ridge_weights: np.ndarray
    dual: np.ndarray
    refit_dual: np.ndarray


def _fit(fitter: Fitter, weights: solver.Weights, lam: float, fusion: float, name: str) -> Fit:
    path, solved = fitter.fit(weights, lam, None, name)
    coef, intercept = fitter.scaling.to_user(path.coef[0]), float(path.intercept[0])
    optional = (_NONE if w is None else w for w in (weights.fusion, weights.l1, weights.ridge))
    links, l1, ridge = optional
    return Fit(
        coef=coef,
        intercept=intercept,
        lam=lam,
        fusion=fusion,
        refit=False,
        gap=float(path.gap[0]),
        blocks=fitter.blocks(path.coef[0]),
        penalised_coef=coef,
        penalised_intercept=intercept,
        group_weights=weights.group,
        fusion_weights=links,
        l1_weights=l1,
        ridge_weights=ridge,
        dual=solved.dual(),
        refit_dual=_NONE,
    )


def _as_scored(fitter: Fitter, tuning: Tuning, fit: Fit, penalised: Callable[[float], Fit]) -> Fit:
    """The fit with the zeros and ties whose refit was chosen. A block that is tiny within `tol` on
    the path can be 0 in the more precise `fit`; later lambdas with the same model then serve."""

    def pattern(coef: np.ndarray) -> bytes:
        return fitter.pattern(fitter.scaling.from_user(coef))

    onward = np.flatnonzero((tuning.fusions == fit.fusion) & (tuning.lambdas <= fit.lam))
    scored = pattern(tuning.coef[onward[0]])
    later = (float(tuning.lambdas[i]) for i in onward[1:] if pattern(tuning.coef[i]) == scored)
    fits = chain([fit], map(penalised, later))
    return next((found for found in fits if pattern(found.coef) == scored), fit)


@one_blas_thread
def fit_final(sample: Sample, weights: Weights, tuning: Tuning, settings: Settings) -> Fit:
    fitter, fusion = Fitter(sample, settings), float(tuning.fusion)

    def penalised(lam: float) -> Fit:
        adaptive = tuning.adaptive
        used = weights_at(fitter, weights, 0, fusion, lam) if adaptive else plain_weights(fitter)
        return _fit(fitter, used, lam, fusion, "final fit")

    fit = penalised(float(tuning.lam))
    if not tuning.refit:
        return fit
    fit = _as_scored(fitter, tuning, fit, penalised)
    beta = fitter.scaling.from_user(fit.coef)
    if not fitter.can_refit(beta):
        raise InputError(
            f"too few rows to refit {fitter.count(beta)} coefficients: raise lam, or do not refit"
        )
    refit = _fit(fitter, fitter.constraints(fit.blocks, beta), 0.0, 0.0, "final refit")
    gap = max(fit.gap, refit.gap)
    return replace(
        fit, coef=refit.coef, intercept=refit.intercept, refit=True, gap=gap, refit_dual=refit.dual
    )


@one_blas_thread
def fit_blocks(sample: Sample, blocks: np.ndarray, settings: Settings) -> Fit:
    """The unpenalised fit with the given zeros and ties: for the true ones, the oracle."""
    blocks = np.asarray(blocks)
    tied = ties(blocks)
    fitter = Fitter(replace(sample, linked=tied), settings.model_copy(update={"fused": True}))
    fit = _fit(fitter, fitter.constraints(blocks), 0.0, 0.0, "unpenalised fit")
    return replace(fit, blocks=blocks)


@one_blas_thread
def certify(sample: Sample, fit: Fit, settings: Settings) -> float:
    """The fit's gap, recomputed from its coefficients, weights and dual point."""
    if fit.lam == 0 and not fit.refit:  # the scaling that `fit_blocks` chose, or one as good
        tied = np.isinf(fit.fusion_weights) if len(fit.fusion_weights) else sample.linked & False
        sample, settings = replace(sample, linked=tied), settings.model_copy(update={"fused": True})
    fitter = Fitter(sample, settings)

    def gap(
        weights: solver.Weights, lam: float, coef: np.ndarray, b0: float, dual: np.ndarray
    ) -> float:
        problem = fitter.problem(weights)
        checker, lam = solver.solver_at(problem, lam, settings.tol, settings.max_iter)
        return checker.gap_of(lam, fitter.scaling.from_user(coef), b0, dual)

    optional = (
        w if len(w) else None for w in (fit.fusion_weights, fit.l1_weights, fit.ridge_weights)
    )
    weights = solver.Weights(sample.groups, fit.group_weights, *optional)
    found = gap(weights, float(fit.lam), fit.penalised_coef, fit.penalised_intercept, fit.dual)
    if not fit.refit:
        return max(found, gap(weights, float(fit.lam), fit.coef, fit.intercept, fit.dual))
    beta = fitter.scaling.from_user(fit.penalised_coef)
    constraints = fitter.constraints(fitter.blocks(beta), beta)
    return max(found, gap(constraints, 0.0, fit.coef, fit.intercept, fit.refit_dual))
