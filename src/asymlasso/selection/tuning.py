"""The choice of lambda, of the ratio of fusion, and of whether to refit."""

from dataclasses import dataclass

import numpy as np

from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection.candidates import Candidates, criterion
from asymlasso.selection.choice import choose
from asymlasso.selection.fitter import Fitter, one_blas_thread
from asymlasso.selection.folds import left_out
from asymlasso.selection.pilot import Pilots, is_penalised
from asymlasso.selection.trail import CHUNK, far_enough
from asymlasso.selection.weights import Weights
from asymlasso.settings import Settings

FUSIONS = (0.25, 1.0, 4.0)
_STEP, _PATIENCE = 0.75, 5


@dataclass(frozen=True)
class Tuning:
    """A row for each candidate, and the choice."""

    lambdas: np.ndarray
    fusions: np.ndarray
    criterion: np.ndarray  # of the refits if `refit`, else of the penalised fits
    standard_error: np.ndarray  # the one that the rule uses; NaN without cross-validation
    size: np.ndarray  # the number of parameters
    fold_loss: np.ndarray  # a row for each fold
    gap: np.ndarray  # the largest over the folds
    coef: np.ndarray  # the penalised path on all rows
    lam: float
    fusion: float
    refit: bool
    adaptive: bool  # False if the pilot itself predicted better, and is the fit


def _fusions(sample: Sample, settings: Settings) -> tuple[float, ...]:
    if not (settings.fused and sample.linked.any()):
        return (0.0,)
    if settings.fusion != "auto":
        return (settings.fusion,)
    return (1.0,) if settings.lam == "rate" else FUSIONS


def _cross_validates(sample: Sample, settings: Settings) -> bool:
    given = not isinstance(settings.lam, str)
    return settings.lam == "cv" or (given and len(_fusions(sample, settings)) > 1)


def needs_folds(sample: Sample, settings: Settings) -> bool:
    return _cross_validates(sample, settings) or is_penalised(sample, settings)


def _refits(settings: Settings) -> tuple[bool, ...]:
    """Whether to score the refits, the penalised fits, or both."""
    if settings.refit != "auto":
        return (settings.refit,)
    if settings.lam == "cv":
        return (False,) if settings.ridge else (True, False)
    return (settings.lam in ("bic", "ebic"),)


def _search(candidates: Candidates, jobs: int) -> None:
    settings, weights = candidates.fitter.settings, candidates.weights
    if settings.lam == "rate":  # midway between the theory's two bounds on the exponent
        n, gamma = np.count_nonzero(candidates.fitter.sample.sample_weight), settings.exponent
        exponent = settings.rate_exponent or (1 / 2 + gamma / 4 if gamma else 1 / 4)
        rate = settings.rate_constant * n**-exponent
        return candidates.extend(
            np.array([rate * weights.spread[0] ** (settings.q - 1 + gamma)]), jobs
        )
    if not isinstance(settings.lam, str):
        return candidates.extend(np.array([settings.lam], float), jobs)
    top, length = candidates.top(), 4 * CHUNK
    while True:
        candidates.extend(top * _STEP ** np.arange(len(candidates.size), length), jobs)
        criteria = np.array([criterion([candidates], refit) for refit in candidates.losses])
        if far_enough(criteria, candidates.progress(), _STEP, _PATIENCE):
            return None
        length += 2 * CHUNK


@one_blas_thread
def select_lambda(
    sample: Sample,
    folds: np.ndarray | None,
    pilots: Pilots,
    weights: Weights,
    settings: Settings,
    jobs: int = 1,
) -> Tuning:
    """Cross-validation scores the fitted loss, with each fold's own weights."""
    fitter, validates = Fitter(sample, settings), _cross_validates(sample, settings)
    if validates and folds is None:
        raise InputError("cross-validation needs folds")
    outs, refits = left_out(folds if validates else None), _refits(settings)
    paths = [
        Candidates(fitter, weights, outs, ratio, True in refits)
        for ratio in _fusions(sample, settings)
    ]
    for path in paths:
        _search(path, jobs)
    with np.errstate(invalid="ignore"):  # infinite losses have no standard error
        scores, i, adaptive = choose(paths, refits, pilots.held_out)
    lambdas = np.concatenate([path.trails[0].lambdas for path in paths])
    fusions = np.concatenate([np.full(len(path.size), path.fusion) for path in paths])
    return Tuning(
        lambdas=lambdas,
        fusions=fusions,
        criterion=scores.criterion,
        standard_error=scores.error,
        size=scores.size,
        fold_loss=scores.fold_loss,
        gap=np.concatenate([np.max([t.gap for t in path.trails], axis=0) for path in paths]),
        coef=fitter.scaling.to_user(np.vstack([path.trails[0].beta for path in paths])),
        lam=float(lambdas[i] if adaptive else pilots.lam[0]),
        fusion=float(fusions[i] if adaptive else fusions.any()),
        refit=scores.refit,
        adaptive=adaptive,
    )
