"""The cross-validation curve, or BIC's: a criterion for each lambda, at one ratio of fusion."""

from functools import partial

import numpy as np

from asymlasso.selection.criteria import information, without_outliers
from asymlasso.selection.fitter import Estimate, Fitter
from asymlasso.selection.model import Model
from asymlasso.selection.paths import FoldPath, Grid, descend
from asymlasso.selection.threads import each
from asymlasso.selection.weights import CONCAVE, Weights, weights_at

# The fine grid is finer than the scatter of a cross-validated lambda. The coarse one is enough for
# a start of the tests.
_FINE, _COARSE = Grid(0.75, 5, 12), Grid(0.55, 3, 8)
# Null groups enter an adaptive path at about this over n, times the first lambda. With many rows,
# the coarse grid takes longer steps, so as to get there in this many.
_NULL_ENTRY, _STEPS = 5, 9
_MOST_CELLS = 1e7  # in the paths' copies of the data; with more, each thread holds one at a time


class Curve:
    """`paths[0]` is fitted to all rows, and `paths[k + 1]` to the training rows of fold k.

    `losses` has an entry for each lambda, with the loss of each of `rows` under the penalised fits
    or, with `refit`, their refits. The rows are held out if there are folds. A loss is infinite if
    there are too few rows for a refit.
    """

    def __init__(
        self, fitter: Fitter, weights: Weights, fusion: float, refit: bool, jobs: int
    ) -> None:
        self.fitter, self.weights, self.fusion = fitter, weights, fusion
        self.refit, self.jobs, settings = refit, jobs, fitter.settings
        self.paths = []
        for row, split in enumerate(fitter.splits):
            at = partial(weights_at, fitter, weights, row, fusion)
            varying = settings.penalty in CONCAVE or settings.lam == 0
            self.paths.append(FoldPath(fitter, at if varying else at(1.0), split, "path"))
        counted = fitter.sample.sample_weight > 0
        held_out = [(path, np.flatnonzero(path.split.test & counted)) for path in self.paths[1:]]
        self.scored = held_out or [(self.paths[0], np.flatnonzero(counted))]
        self.rows = np.concatenate([rows for _, rows in self.scored])
        self.fold = np.repeat(range(len(self.scored)), [len(rows) for _, rows in self.scored])
        self.share = fitter.sample.sample_weight[self.rows]  # of each row in the criterion
        self.share /= self.share.sum()
        self.losses: list[np.ndarray] = []
        self.loss = np.empty(0)  # their means
        self.size = np.empty(0, int)  # the number of parameters, on all rows
        self._refits: dict[tuple[str, Model], Estimate] = {}

        if isinstance(settings.lam, str) and settings.lam != "rate":
            top = self._top()
            descend(lambda grid: self._extend(top * grid), self._grid())
        else:
            self._extend(np.array([self._rate() if settings.lam == "rate" else settings.lam]))
        for path in self.paths:
            path.release()

    def _grid(self) -> Grid:
        if not (self.fitter.settings.tests and self.fitter.settings.refits):
            return _FINE
        step, patience = (_NULL_ENTRY / len(self.rows)) ** (1 / _STEPS), _COARSE.patience
        return Grid(step, patience, _STEPS + patience) if step < _COARSE.step else _COARSE

    def _top(self) -> float:
        """A lambda at which the fit to all rows is the null model."""
        bound, settings = self.paths[0].top, self.fitter.settings
        if settings.penalty not in CONCAVE:
            return bound
        knot = self.weights.group_norm[0].max() / (1 - settings.l1_ratio or 1)
        return max(bound, knot * self.weights.spread[0] ** (settings.q - 2))

    def _rate(self) -> float:
        """C n^-a in the units of y. By default a is midway between the theory's two bounds."""
        s, n = self.fitter.settings, np.count_nonzero(self.fitter.sample.sample_weight)
        exponent = s.rate_exponent or (1 / 2 + s.exponent / 4 if s.exponent else 1 / 4)
        return s.rate_constant * n**-exponent * self.weights.spread[0] ** (s.q - 1 + s.exponent)

    def _extend(self, lambdas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitter, new = self.fitter, slice(len(self.size), None)

        def extend(path: FoldPath) -> None:
            path.extend(lambdas)
            if fitter.training(path.split)[0].size * len(self.paths) > _MOST_CELLS:
                path.release()

        each(extend, self.paths, self.jobs)
        folds = range(len(self.scored))
        losses = np.hstack(each(lambda k: fitter.losses(self.residuals(k, new)), folds, self.jobs))
        self.losses += list(losses)
        self.loss = np.append(self.loss, losses @ self.share)
        size = np.array([fitter.models.size(beta) for beta in self.paths[0].beta[new]])
        self.size = np.append(self.size, size)
        return criterion([self])[new], size / most if (most := self._most()) else size + 1.0

    def residuals(self, fold: int, lambdas: slice) -> np.ndarray:
        path, rows = self.scored[fold]
        beta, intercept = path.beta[lambdas], path.intercept[lambdas]
        if self.refit:
            beta, intercept = map(np.array, zip(*(self._refit(path, b) for b in beta), strict=True))
        return self.fitter.residuals(beta, intercept, rows)

    def _refit(self, path: FoldPath, beta: np.ndarray) -> Estimate:
        fitter, model = self.fitter, self.fitter.models.of(beta)
        if (key := (path.name, model)) not in self._refits:
            possible = fitter.can_refit(model, path.split)
            self._refits[key] = fitter.refit(model, path.split) if possible else (0 * beta, np.inf)
        return self._refits[key]

    def _most(self) -> int:
        """The number of parameters that the weights allow."""
        weights, models = self.weights, self.fitter.models
        possible = (weights.group[0] < np.inf)[models.groups]
        if models.sparse:
            possible &= weights.column[0] < np.inf
        return models.create(possible, (weights.fusion[0] == np.inf) & (self.fusion > 0)).size


def criterion(curves: list[Curve]) -> np.ndarray:
    """Each candidate's mean loss, or the information criterion that the settings ask for."""
    fitter, share = curves[0].fitter, curves[0].share
    settings, loss = fitter.settings, np.concatenate([curve.loss for curve in curves])
    if settings.lam not in ("bic", "ebic"):
        return loss
    if settings.q == 1:
        loss = without_outliers(np.vstack([curve.losses for curve in curves])) @ share
    size, selected = np.concatenate([curve.size for curve in curves]), None
    if settings.lam == "ebic":
        betas = np.vstack([curve.paths[0].beta for curve in curves])
        selected = np.array([np.sum(fitter.models.of(beta).blocks >= 0) for beta in betas])
    return information(loss, size, len(share), settings.q, selected, len(fitter.sample.labels))
