"""The fits that tuning chooses among, and the record of its choice."""

from dataclasses import dataclass

import numpy as np

from asymlasso.sample import Sample
from asymlasso.selection.criteria import paired_error
from asymlasso.selection.curve import Curve, criterion
from asymlasso.selection.fitter import Fitter
from asymlasso.selection.model import Model
from asymlasso.selection.weights import Weights
from asymlasso.settings import Settings

FUSIONS = (0.25, 1.0, 4.0)
APART = 2.0  # paired standard errors within which cross-validation does not tell two fits apart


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


def fusions(sample: Sample, settings: Settings) -> tuple[float, ...]:
    if not (settings.fused and sample.linked.any()) or settings.lam == 0:
        return (0.0,)
    if settings.fusion != "auto":
        return (settings.fusion,)
    return (1.0,) if settings.lam == "rate" else FUSIONS


class Candidates:
    """The curves of all ratios of fusion, and the candidates that the rule allows."""

    def __init__(self, fitter: Fitter, weights: Weights, refit: bool, jobs: int) -> None:
        self.fitter, ratios = fitter, fusions(fitter.sample, fitter.settings)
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
        rounded = (self.criterion / (self.criterion[0] or 1)).astype(np.float32)
        return int(np.lexsort((rounded, order, ~self.allowed))[0])

    def nearest(self, model: Model) -> int:
        """The allowed candidate with the fewest zeros and ties that differ from a model's."""
        distances = np.zeros(len(self.places))
        for k in self.allowed.nonzero()[0]:
            curve, i = self.places[k]
            own = self.fitter.models.of(curve.paths[0].beta[i])
            distances[k] = np.sum(own.kept != model.kept) + np.sum(own.tied != model.tied)
        return self.first(distances)

    def tuning(self, chosen: int, refit: bool, adaptive: bool = True) -> Tuning:
        """For a candidate's own fit, or its refit."""
        curve, i = self.places[chosen]
        held_out = np.full(len(self.fitter.sample.y), np.nan)
        for k, (_, rows) in enumerate(curve.scored if len(curve.paths) > 1 else ()):
            held_out[rows] = curve.residuals(k, slice(i, i + 1))[0]
        model = self.fitter.models.of(curve.paths[0].beta[i])
        return self._record(chosen, model, held_out, refit, adaptive)

    def tuning_for(self, model: Model, held_out: np.ndarray) -> Tuning:
        """For the refit of a model that need not be on the path."""
        return self._record(self.nearest(model), model, held_out, refit=True, adaptive=True)

    def _record(
        self, chosen: int, model: Model, held_out: np.ndarray, refit: bool, adaptive: bool
    ) -> Tuning:
        curves, (curve, i) = self.curves, self.places[chosen]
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
