"""The fits that tuning chooses among, with their scores: a path for one ratio of fusion."""

from functools import partial

import numpy as np
from scipy.special import binom

from asymlasso.loss import rho
from asymlasso.selection.fitter import Fitter, each
from asymlasso.selection.rules import Model, information
from asymlasso.selection.trail import Trail
from asymlasso.selection.weights import CONCAVE, Weights, weights_at


class Candidates:
    """`trails[0]` uses all rows, and `trails[k + 1]` leaves out fold k.

    `losses[refit]` has a row for each lambda, with every row's loss under the penalised fit or its
    refit: held out if there are folds. It is infinite where there are too few rows for a refit.
    """

    def __init__(
        self,
        fitter: Fitter,
        weights: Weights,
        outs: dict[str, np.ndarray | None],
        fusion: float,
        with_refits: bool,
    ) -> None:
        self.fitter, self.weights, self.fusion = fitter, weights, fusion
        self.trails = []
        for row, (name, out) in enumerate(outs.items()):
            at = partial(weights_at, fitter, weights, row, fusion)
            varies = fitter.settings.penalty in CONCAVE
            self.trails.append(Trail(fitter, at if varies else at(1.0), out, name))
        self.losses = {refit: np.empty((0, len(fitter.sample.y))) for refit in {False, with_refits}}
        self.size, self.selected = np.empty((2, 0), int)  # parameters and groups, on all rows
        self._refits: dict[tuple[str, bytes], np.ndarray] = {}

    def top(self) -> float:
        """A lambda at which the fit to all rows is the null model."""
        bound, settings = self.trails[0].solver().lambda_bound, self.fitter.settings
        if settings.penalty not in CONCAVE:
            return bound
        knot = self.weights.group_norm[0].max() / (1 - settings.l1_ratio or 1)
        return max(bound, knot * self.weights.spread[0] ** (settings.q - 2))

    def extend(self, lambdas: np.ndarray, jobs: int) -> None:
        fitter, start = self.fitter, len(self.size)
        losses = {refit: np.zeros((len(lambdas), len(fitter.sample.y))) for refit in self.losses}

        def advance(trail: Trail) -> None:
            trail.extend(lambdas)
            if trail.out is None and len(self.trails) > 1:
                return
            rows = fitter.counted(trail.out)
            beta, intercept = trail.beta[start:], trail.intercept[start:]
            losses[False][:, rows] = fitter.losses(beta, intercept, rows)
            if True in losses:
                residuals = np.array([self._refit_residuals(trail, b) for b in beta])
                losses[True][:, rows] = rho(residuals, fitter.settings.tau, fitter.settings.q)

        each(advance, self.trails, jobs)
        betas = self.trails[0].beta[start:]
        if True in losses:
            losses[True][[not fitter.can_refit(beta) for beta in betas]] = np.inf
        self.losses = {refit: np.vstack([self.losses[refit], losses[refit]]) for refit in losses}
        self.size = np.append(self.size, [fitter.count(beta) for beta in betas])
        kept = [(fitter.blocks(beta) >= 0).sum() for beta in betas]
        self.selected = np.append(self.selected, kept)

    def _refit_residuals(self, trail: Trail, beta: np.ndarray) -> np.ndarray:
        """On the rows that score the trail."""
        fitter, rows = self.fitter, self.fitter.counted(trail.out)
        key = trail.name, fitter.pattern(beta)
        if key not in self._refits:
            self._refits[key] = np.full(rows.sum(), np.inf)
            if fitter.can_refit(beta, trail.out):
                constraints = fitter.constraints(fitter.blocks(beta), beta)
                path, _ = fitter.fit(constraints, 0.0, trail.out, f"refit, {trail.name}")
                self._refits[key] = fitter.residuals(path.coef, path.intercept, rows)[0]
        return self._refits[key]

    def model(self, i: int) -> Model:
        """The refit to all rows at the i-th lambda."""
        fitter, beta = self.fitter, self.trails[0].beta[i]
        blocks = fitter.blocks(beta)
        groups, first = fitter.sample.groups, np.unique(blocks, return_index=True)[1]
        used, sizes = (np.bincount(groups, x)[first] for x in (beta != 0, fitter.scaling.varies))
        residuals = self._refit_residuals(self.trails[0], beta)
        return Model(residuals, used[used > 0], binom(np.maximum(sizes, used), used)[used > 0])

    def progress(self) -> np.ndarray:
        """For each lambda, the share of the parameters that can enter which have entered."""
        fitter = self.fitter
        possible = (self.weights.group[0] < np.inf)[fitter.sample.groups] & fitter.scaling.varies
        if fitter.settings.l1_ratio:
            possible &= self.weights.column[0] < np.inf
        tied = np.cumsum(np.append(1, self.weights.fusion[0] < np.inf) | (self.fusion == 0))
        most = fitter.parameters(tied, possible).max() + 1
        return self.size / most if most else np.ones(len(self.size))


def criterion(paths: list[Candidates], refit: bool) -> np.ndarray:
    """Each candidate's mean loss, or the information criterion that the settings ask for."""
    fitter, settings = paths[0].fitter, paths[0].fitter.settings
    losses = np.vstack([path.losses[refit] for path in paths])
    if settings.lam not in ("bic", "ebic"):
        return fitter.mean(losses)
    rows, groups = fitter.share > 0, len(fitter.sample.labels)
    if settings.q == 1:
        # One huge residual would flatten the logarithm. Take off what no candidate can explain.
        least = losses.min(axis=0)
        cap = 20 * np.median(losses[0, rows])
        losses = losses - np.where((least > cap) & (least < np.inf) & (cap > 0), least - cap, 0.0)
    size, selected = np.hstack([[path.size, path.selected] for path in paths])
    extended = settings.lam == "ebic"
    return information(
        fitter.mean(losses), size, selected, groups, rows.sum(), settings.q, extended
    )
