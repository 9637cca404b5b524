"""The final fit, with all that is needed to check its optimality without solving again."""

from dataclasses import dataclass, replace

import numpy as np

from asymlasso import solver
from asymlasso.errors import InputError
from asymlasso.sample import Sample, ties
from asymlasso.selection.fitter import Fitter
from asymlasso.selection.threads import one_blas_thread
from asymlasso.selection.tuning import Tuning
from asymlasso.selection.weights import Weights, equal_weights, weights_at
from asymlasso.settings import Settings

_NONE = np.empty(0)  # stands for a term that the fit does not have


@dataclass(frozen=True)
class Fit:
    coef: np.ndarray
    intercept: float
    lam: float
    fusion: float
    refit: bool  # whether `coef` is the unpenalised refit of `blocks`, or the penalised fit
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
    path, solved = fitter.fit(weights, lam, fitter.splits[0], name)
    coef, intercept = fitter.to_user(path.coef[0], path.intercept[0])
    optional = (_NONE if w is None else w for w in (weights.fusion, weights.l1, weights.ridge))
    links, l1, ridge = optional
    return Fit(
        coef=coef,
        intercept=float(intercept),
        lam=lam,
        fusion=fusion,
        refit=False,
        gap=float(path.gap[0]),
        blocks=fitter.models.of(path.coef[0] if lam else np.arange(len(coef)) + 1.0).blocks,
        penalised_coef=coef,
        penalised_intercept=float(intercept),
        group_weights=weights.group,
        fusion_weights=links,
        l1_weights=l1,
        ridge_weights=ridge,
        dual=solved.dual(),
        refit_dual=_NONE,
    )


@one_blas_thread
def fit_final(sample: Sample, weights: Weights, tuning: Tuning, settings: Settings) -> Fit:
    """The penalised fit at the chosen lambda and, if tuning says so, the chosen model's refit."""
    if not tuning.adaptive:
        settings = settings.model_copy(update={"penalty": "lasso"})
    fitter, lam, fusion = Fitter(sample, None, settings), float(tuning.lam), float(tuning.fusion)
    used = weights_at(fitter, weights if tuning.adaptive else equal_weights(fitter), 0, fusion, lam)
    fit = _fit(fitter, used, lam, fusion, "final fit")
    if not tuning.refit:
        return fit
    model = fitter.models.create(tuning.kept, ties(tuning.blocks))
    if not fitter.can_refit(model, fitter.splits[0]):
        raise InputError(
            f"too few rows to refit {model.size} coefficients: raise lam, or do not refit"
        )
    constraints = fitter.models.constraints(model.blocks, model.kept)
    # From a cold start: where there are several minimisers, the model alone decides among them.
    refit = _fit(fitter, constraints, 0.0, 0.0, "final refit")
    return replace(
        fit,
        coef=refit.coef,
        intercept=refit.intercept,
        refit=True,
        gap=max(fit.gap, refit.gap),
        blocks=model.blocks,
        refit_dual=refit.dual,
    )


def _tying(sample: Sample, tied: np.ndarray, settings: Settings) -> Fitter:
    """With a scaling under which these ties hold in the user's units."""
    if not (tied.any() or settings.fused):
        return Fitter(sample, None, settings)
    return Fitter(replace(sample, linked=tied), None, settings.model_copy(update={"fused": True}))


@one_blas_thread
def fit_blocks(sample: Sample, blocks: np.ndarray, settings: Settings) -> Fit:
    """The unpenalised fit with the given zeros and ties: for the true ones, the oracle."""
    blocks = np.asarray(blocks)
    fitter = _tying(sample, ties(blocks), settings)
    fit = _fit(fitter, fitter.models.constraints(blocks), 0.0, 0.0, "unpenalised fit")
    return replace(fit, blocks=blocks)


@one_blas_thread
def certify(sample: Sample, fit: Fit, settings: Settings) -> float:
    """The fit's gap, recomputed from its coefficients, weights and dual point."""
    fitter = Fitter(sample, None, settings)
    if fit.lam == 0 and not fit.refit:  # the scaling that `fit_blocks` chose, or one as good
        fitter = _tying(sample, ties(fit.blocks), settings)

    def gap(
        weights: solver.Weights, lam: float, coef: np.ndarray, b0: float, dual: np.ndarray
    ) -> float:
        problem, scaling = fitter.problem(weights, fitter.splits[0]), fitter.scaling
        checker, lam = solver.solver_at(problem, lam, settings.tol, settings.max_iter)
        return checker.gap_of(lam, scaling.from_user(coef), b0 + coef @ scaling.centre, dual)

    optional = (
        w if len(w) else None for w in (fit.fusion_weights, fit.l1_weights, fit.ridge_weights)
    )
    weights = solver.Weights(sample.groups, fit.group_weights, *optional)
    found = gap(weights, float(fit.lam), fit.penalised_coef, fit.penalised_intercept, fit.dual)
    if not fit.refit:
        return max(found, gap(weights, float(fit.lam), fit.coef, fit.intercept, fit.dual))
    constraints = fitter.models.constraints(fit.blocks, fit.coef != 0)
    return max(found, gap(constraints, 0.0, fit.coef, fit.intercept, fit.refit_dual))
