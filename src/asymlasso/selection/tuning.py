"""The choice of lambda, of the ratio of fusion, and of the model."""

from dataclasses import dataclass, replace

import numpy as np

from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection.criteria import paired_error
from asymlasso.selection.curve import Curve, criterion
from asymlasso.selection.fitter import Estimate, Fitter
from asymlasso.selection.leftover import leftover_p_value
from asymlasso.selection.likelihood import Refit, error_rate
from asymlasso.selection.model import Model
from asymlasso.selection.paths import FoldPath
from asymlasso.selection.pilot import Pilots, is_cross_validated, pivotal_pilot
from asymlasso.selection.stepwise import Stepwise
from asymlasso.selection.threads import each, one_blas_thread
from asymlasso.selection.weights import Weights, equal_weights
from asymlasso.settings import Settings

FUSIONS = (0.25, 1.0, 4.0)
APART = 2.0  # paired standard errors within which cross-validation does not tell two fits apart
LEFTOVER = 1 / 3  # of the error rate: a false shrunken fit holds many null groups, not one


@dataclass(frozen=True)
class Tuning:
    """A row for each candidate, and the choice."""

    lambdas: np.ndarray
    fusions: np.ndarray
    criterion: np.ndarray
    standard_error: np.ndarray  # the one that the rule uses; NaN without cross-validation
    size: np.ndarray  # the number of parameters
    fold_loss: np.ndarray  # a row for each fold
    gap: np.ndarray  # the largest over the folds
    coef: np.ndarray  # the penalised path on all rows
    chosen: int  # the candidate
    lam: float
    fusion: float
    adaptive: bool  # False if the path is the plain group LASSO's, which predicted better
    refit: bool
    blocks: np.ndarray  # the model to refit, as in Fit
    kept: np.ndarray  # its columns
    held_out: np.ndarray  # each row's residual under the choice made without its fold, or NaN


def _fusions(sample: Sample, settings: Settings) -> tuple[float, ...]:
    if not (settings.fused and sample.linked.any()) or settings.lam == 0:
        return (0.0,)
    if settings.fusion != "auto":
        return (settings.fusion,)
    return (1.0,) if settings.lam == "rate" else FUSIONS


def _cross_validates(sample: Sample, settings: Settings) -> bool:
    given = not isinstance(settings.lam, str)
    return settings.lam == "cv" or (given and len(_fusions(sample, settings)) > 1)


def needs_folds(sample: Sample, settings: Settings) -> bool:
    return _cross_validates(sample, settings) or is_cross_validated(sample, settings)


def _refits(settings: Settings) -> bool:
    if settings.refit != "auto":
        return settings.refit
    return settings.lam in ("bic", "ebic") or (settings.lam == "cv" and not settings.ridge)


class _Candidates:
    """The curves of all ratios of fusion, and the candidates that the rule allows."""

    def __init__(self, fitter: Fitter, weights: Weights, refit: bool, jobs: int) -> None:
        self.fitter, ratios = fitter, _fusions(fitter.sample, fitter.settings)
        self.curves = curves = [Curve(fitter, weights, ratio, refit, jobs) for ratio in ratios]
        self.places = [(curve, i) for curve in curves for i in range(len(curve.size))]
        self.size = np.concatenate([curve.size for curve in curves])
        self.criterion = values = criterion(curves)
        self.best, share = int(values.argmin()), curves[0].share
        losses, fold = [row for curve in curves for row in curve.losses], curves[0].fold
        totals = np.bincount(fold, share) * (len(fitter.splits) > 1)
        sums = np.transpose([np.bincount(fold, share * row) for row in losses])
        self.fold_loss = sums[totals > 0] / totals[totals > 0, None]

        rule = fitter.settings.cv_rule if len(self.fold_loss) > 1 else None
        self.error, margin = np.full(len(values), np.nan), np.zeros(1)
        if rule == "paired":
            self.error = np.array([paired_error(row, losses[self.best], share) for row in losses])
            margin = APART * self.error
        elif rule:
            self.error = self.fold_loss.std(axis=0, ddof=1) / np.sqrt(len(self.fold_loss))
            margin = self.error[self.best] * (rule == "1se")
        # Refits of one model differ by rounding, and so do fits that are perfect.
        rounding = 1e-9 * values[self.best] + 1e-12 * values[0]
        self.allowed = values <= values[self.best] + margin + rounding
        self.allowed[self.best] = True

    def first(self, order: np.ndarray) -> int:
        """The allowed candidate that comes first in this order, and then by its criterion."""
        return int(np.lexsort((self.criterion.astype(np.float32), order, ~self.allowed))[0])

    def tuning(self, chosen: int, refit: bool, adaptive: bool = True) -> Tuning:
        curves, (curve, i) = self.curves, self.places[chosen]
        model = self.fitter.models.of(curve.paths[0].beta[i])
        held_out = np.full(len(self.fitter.sample.y), np.nan)
        for k, (_, scorer) in enumerate(curve.scored if len(curve.paths) > 1 else ()):
            held_out[scorer.rows] = curve.residuals(k, slice(i, i + 1))[0]
        return Tuning(
            lambdas=np.concatenate([each.paths[0].lambdas for each in curves]),
            fusions=np.array([each.fusion for each, _ in self.places]),
            criterion=self.criterion,
            standard_error=self.error,
            size=self.size,
            fold_loss=self.fold_loss,
            gap=np.concatenate([np.max([p.gap for p in each.paths], axis=0) for each in curves]),
            coef=self.fitter.scaling.to_user(np.vstack([each.paths[0].beta for each in curves])),
            chosen=chosen,
            lam=float(curve.paths[0].lambdas[i]),
            fusion=curve.fusion,
            adaptive=adaptive,
            refit=refit,
            blocks=model.blocks,
            kept=model.kept,
            held_out=held_out,
        )


def _start(fitter: Fitter, path: FoldPath, i: int, other: Model | None) -> tuple[Model, Estimate]:
    """The i-th model on the path, or the last before it that leaves two rows for each parameter,
    joined with another."""
    for beta in (*path.beta[i::-1], 0 * path.beta[0]):
        model = fitter.models.union([fitter.models.of(beta), *filter(None, [other])])
        if 2 * model.size < np.count_nonzero(fitter.row_weights(path.split.train)):
            break
    return model, (beta, path.intercept[i])


def _centre(fitter: Fitter, path: FoldPath, i: int) -> Refit | None:
    """The tested model at tau = 0.5, where the data usually hold the most information."""
    settings = fitter.settings
    if settings.tau == 0.5 or not settings.fit_intercept:
        return None
    central = Fitter(fitter.sample, fitter.folds, settings.model_copy(update={"tau": 0.5}))
    beta, intercept, _, _ = pivotal_pilot(central, central.splits[0], generosity=1.0)
    model, _ = _start(central, path, i, central.models.of(beta))
    return Stepwise(central, central.splits[0]).run(model, (beta, intercept))


def _tested(candidates: _Candidates, refit: bool, jobs: int) -> tuple[Tuning, Refit]:
    """Search from the best candidate: on all rows, and in each fold to validate that."""
    fitter, models = candidates.fitter, candidates.fitter.models
    curve, i = candidates.places[candidates.best]
    centre = _centre(fitter, curve.paths[0], i)

    def search(k: int) -> Refit:
        start = _start(fitter, curve.paths[k], i, centre and centre.model)
        return Stepwise(fitter, fitter.splits[k], centre and centre.beta).run(*start)

    found, *in_folds = each(search, range(len(fitter.splits) if refit else 1), jobs)
    on_path = [
        models.of(curve.paths[0].beta[i]) if allowed else found.model
        for (curve, i), allowed in zip(candidates.places, candidates.allowed, strict=True)
    ]
    apart = [
        np.sum(m.kept != found.model.kept) + np.sum(m.tied != found.model.tied) for m in on_path
    ]
    tuning = candidates.tuning(candidates.first(np.array(apart)), refit)
    if refit:
        for split, fit in zip(fitter.splits[1:], in_folds, strict=True):
            tuning.held_out[split.test] = fit.residuals[split.test]
        tuning = replace(tuning, blocks=found.model.blocks, kept=found.model.kept)
    return tuning, found


def _plain(fitter: Fitter, jobs: int) -> Tuning:
    """The plain group LASSO at its cross-validated minimum."""
    settings = fitter.settings.model_copy(update={"penalty": "lasso", "cv_rule": "min"})
    plain = Fitter(fitter.sample, fitter.folds, settings)
    candidates = _Candidates(plain, equal_weights(plain), False, jobs)
    return candidates.tuning(candidates.first(candidates.size), refit=False, adaptive=False)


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
    validates, refit = _cross_validates(sample, settings), _refits(settings)
    if validates and folds is None:
        raise InputError("cross-validation needs folds")
    fitter = Fitter(sample, folds if validates else None, settings)
    tests = settings.lam == "cv" and settings.cv_rule == "paired"
    with np.errstate(invalid="ignore"):  # infinite losses have no standard error
        candidates = _Candidates(fitter, weights, refit and not tests, jobs)
    if not tests:
        return candidates.tuning(candidates.first(candidates.size), refit)
    tuning, found = _tested(candidates, refit, jobs)
    if (
        settings.refit != "auto"
        or not refit
        or leftover_p_value(found) > LEFTOVER * error_rate(fitter)
    ):
        return tuning
    shrunken = candidates.tuning(candidates.best, refit=False)
    del candidates  # and with it a copy of the data for each fold
    if (settings.penalty, settings.pilot) == ("adaptive", "group_lasso"):
        shrunken = _plain(fitter, jobs)
    share = fitter.scaling.share
    return min(tuning, shrunken, key=lambda t: fitter.losses(np.nan_to_num(t.held_out)) @ share)
