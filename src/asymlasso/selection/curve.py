"""The cross-validation curve, or BIC's: a criterion for each lambda, at one ratio of fusion."""

from functools import partial

import numpy as np

from asymlasso.selection.criteria import information, without_outliers
from asymlasso.selection.fitter import Fitter
from asymlasso.selection.model import Model
from asymlasso.selection.paths import FoldPath, descend
from asymlasso.selection.threads import each
from asymlasso.selection.weights import CONCAVE, Weights, weights_at

_STEP, _PATIENCE = 0.75, 5  # finer than the scatter of a cross-validated lambda between seeds


class Curve:
    """`paths[0]` is fitted to all rows, and `paths[k + 1]` to the training rows of fold k.

    `residuals` has a row for each lambda, from the penalised fits or, with `refit`, from their
    refits. They are held out if there are folds, and infinite if rows are too few for a refit.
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
        tested = np.any([split.test for split in fitter.splits], axis=0)
        share = fitter.row_weights(tested | (len(self.paths) == 1))
        self.share = share / share.sum()  # of each row in the criterion
        self.residuals, self.losses = np.empty((2, 0, len(share)))
        self.size = np.empty(0, int)  # the number of parameters, on all rows
        self._refits: dict[tuple[str, Model], np.ndarray] = {}

        if isinstance(settings.lam, str) and settings.lam != "rate":
            top = self._top()
            descend(lambda grid: self._extend(top * grid), _STEP, _PATIENCE)
        else:
            self._extend(np.array([self._rate() if settings.lam == "rate" else settings.lam]))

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
        residuals = np.zeros((len(lambdas), len(self.share)))

        def advance(path: FoldPath) -> None:
            path.extend(lambdas)
            rows = (path.split.test | (len(self.paths) == 1)) & (self.share > 0)
            if self.refit and rows.any():
                residuals[:, rows] = [self._refitted(path, beta, rows) for beta in path.beta[new]]
            elif rows.any():
                residuals[:, rows] = fitter.residuals(path.beta[new], path.intercept[new], rows)

        each(advance, self.paths, self.jobs)
        size = np.array([fitter.models.size(beta) for beta in self.paths[0].beta[new]])
        self.size = np.append(self.size, size)
        self.residuals = np.vstack([self.residuals, residuals])
        self.losses = np.vstack([self.losses, fitter.losses(residuals)])
        return criterion([self])[new], size / most if (most := self._most()) else size + 1.0

    def _refitted(self, path: FoldPath, beta: np.ndarray, rows: np.ndarray) -> np.ndarray:
        fitter, model = self.fitter, self.fitter.models.of(beta)
        if (key := (path.name, model)) not in self._refits:
            self._refits[key] = np.full(rows.sum(), np.inf)
            if fitter.can_refit(model, path.split):
                self._refits[key] = fitter.residuals(*fitter.refit(model, path.split), rows)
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
    settings, n = fitter.settings, np.count_nonzero(share)
    if settings.lam not in ("bic", "ebic"):
        return np.concatenate([curve.losses @ share for curve in curves])
    losses = np.vstack([curve.losses for curve in curves])[:, share > 0]
    loss = (without_outliers(losses) if settings.q == 1 else losses) @ share[share > 0]
    size, selected = np.concatenate([curve.size for curve in curves]), None
    if settings.lam == "ebic":
        betas = np.vstack([curve.paths[0].beta for curve in curves])
        selected = np.array([np.sum(fitter.models.of(beta).blocks >= 0) for beta in betas])
    return information(loss, size, n, settings.q, selected, len(fitter.sample.labels))
