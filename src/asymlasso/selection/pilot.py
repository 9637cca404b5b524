"""The pilot estimate that the weights come from: once for all rows, and once without each fold."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection.fitter import Fitter, each, one_blas_thread
from asymlasso.selection.folds import left_out
from asymlasso.selection.trail import CHUNK, Trail, far_enough
from asymlasso.selection.weights import plain_weights, ridge_weights
from asymlasso.settings import Settings

_STEP, _PATIENCE = 0.7, 2
_INNER_FOLDS = 5  # at most

Estimate = tuple[np.ndarray, float, float, float]  # beta, intercept, lambda, gap


@dataclass(frozen=True)
class Pilots:
    """Row 0 uses all rows, and row k + 1 leaves out fold k."""

    coef: np.ndarray
    intercept: np.ndarray
    lam: np.ndarray
    gap: np.ndarray
    held_out: np.ndarray  # per row of the sample: its loss under the pilot that left it out


def is_penalised(sample: Sample, settings: Settings) -> bool:
    """Whether the pilot has a lambda. Without more rows than columns, it must.

    The folds follow the whole sample, or their weights would be of another kind: where only they
    lack rows, their unpenalised pilot is the one of least norm.
    """
    if settings.penalty == "lasso" or isinstance(settings.pilot, tuple):
        return False
    rows = int(np.count_nonzero(sample.sample_weight))
    return settings.pilot != "unpenalised" or rows <= len(sample.groups) + settings.fit_intercept


class _Search:
    """Cross-validation of a pilot's lambda among the rows that the pilot may see.

    Its folds are unions of `cells`, the outer folds, so that a path that leaves out two folds
    serves the pilots of both. Each path's grid starts at its own lambda_max.
    """

    def __init__(self, fitter: Fitter, folds: np.ndarray, jobs: int) -> None:
        self.fitter, self.jobs, self.cells = fitter, jobs, folds
        if folds.max() == 1:  # the other fold has to be split
            rank = np.where(folds, folds.cumsum(), (1 - folds).cumsum())
            self.cells = 2 * folds + (rank > np.bincount(folds)[folds] / 2)
        self.trails: dict[frozenset[int], Trail] = {}

    def _trail(self, cells: frozenset[int], name: str) -> Trail:
        if cells not in self.trails:
            out = np.isin(self.cells, list(cells))
            ridge = self.fitter.settings.pilot == "ridge"
            weights = ridge_weights(self.fitter, out) if ridge else plain_weights(self.fitter)
            self.trails[cells] = Trail(self.fitter, weights, out, f"pilot, {name}")
        return self.trails[cells]

    def _reach(self, trail: Trail, length: int) -> None:
        if length > len(trail.lambdas):
            top = trail.lambdas[0] if len(trail.lambdas) else trail.solver().lambda_bound
            trail.extend(top * _STEP ** np.arange(len(trail.lambdas), length))

    def pilot(self, out: np.ndarray | None, name: str) -> Estimate:
        fitter = self.fitter
        unseen = frozenset(() if out is None else self.cells[out].tolist())
        seen = sorted(set(range(self.cells.max() + 1)) - unseen)
        parts = np.array_split(seen, min(len(seen), _INNER_FOLDS))
        trails = [self._trail(unseen | set(part.tolist()), name) for part in parts]
        tests = [np.isin(self.cells, part) for part in parts]
        criterion, size = np.empty((2, 0))
        while not (len(size) and far_enough(criterion, size, _STEP, _PATIENCE)):
            new = slice(len(size), len(size) + (CHUNK if len(size) else 2 * CHUNK))
            each(partial(self._reach, length=new.stop), trails, self.jobs)
            loss = sum(
                fitter.losses(t.beta[new], t.intercept[new], rows)
                @ fitter.sample.sample_weight[rows]
                for t, rows in zip(trails, tests, strict=True)
            )
            used = np.mean([t.beta[new] != 0 for t in trails], axis=(0, 2))
            criterion, size = np.append(criterion, loss), np.append(size, used)
        best, trail = int(criterion.argmin()), self._trail(unseen, name)
        self._reach(trail, best + 1)
        return trail.beta[best], trail.intercept[best], trail.lambdas[best], trail.gap[best]


def _without_search(fitter: Fitter, out: np.ndarray | None, name: str) -> Estimate:
    sample, pilot = fitter.sample, fitter.settings.pilot
    if fitter.settings.penalty == "lasso":  # its weights need no pilot
        return np.zeros(len(sample.groups)), 0.0, 0.0, 0.0
    if isinstance(pilot, tuple):
        if len(pilot) != len(sample.groups):
            raise InputError(
                f"pilot has {len(pilot)} entries: should have {len(sample.groups)}, one per column"
            )
        return fitter.scaling.from_user(np.array(pilot)), 0.0, 0.0, 0.0
    path, _ = fitter.fit(plain_weights(fitter), 0.0, out, f"pilot, {name}")
    return path.coef[0], path.intercept[0], 0.0, path.gap[0]


@one_blas_thread
def fit_pilots(
    sample: Sample, folds: np.ndarray | None, settings: Settings, jobs: int = 1
) -> Pilots:
    """No fold's pilot sees that fold's responses, not even through its lambda."""
    fitter, outs = Fitter(sample, settings), left_out(folds)
    if not is_penalised(sample, settings):
        found = each(lambda name: _without_search(fitter, outs[name], name), outs, jobs)
    elif folds is None:
        raise InputError("a penalised pilot needs folds to choose its lambda")
    else:
        search = _Search(fitter, folds, jobs)
        found = [search.pilot(out, name) for name, out in outs.items()]
    beta, intercept, lam, gap = map(np.array, zip(*found, strict=True))
    held_out = np.full(len(sample.y), np.nan)
    for k, out in enumerate(outs.values()):
        if out is not None:
            held_out[out] = fitter.losses(beta[[k]], intercept[[k]], out)[0]
    return Pilots(fitter.scaling.to_user(beta), intercept, lam, gap, held_out)
