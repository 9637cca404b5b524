"""The pilot estimate that the weights come from: once for all rows, and once without each fold."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from asymlasso.errors import InputError
from asymlasso.loss import psi
from asymlasso.sample import Sample
from asymlasso.selection.fitter import Fitter
from asymlasso.selection.folds import Split
from asymlasso.selection.paths import FoldPath, Grid, descend
from asymlasso.selection.threads import each, one_blas_thread
from asymlasso.selection.weights import plain_weights, ridge_weights
from asymlasso.settings import Settings

# The pilot's lambda is this share of one that would keep all null groups out nine times in ten.
# A pilot should miss no true group, and may well hold null ones.
GENEROSITY, _NULL_LEVEL = 0.5, 0.1
_SETTLED, _MOST_ROUNDS = 0.9, 20  # lambda has settled once it falls by less than a tenth
_LONGEST_STEP = 0.1  # of lambda at a time: the solver is slow after a longer one
# On tall data, the pilot of a tenth of the rows is the start, if they are enough for each
# column. They come in short runs, which are quicker to read than single rows.
_THINNING, _THIN_ROWS, _RUN = 10, 8, 32
_GRID = Grid(0.7, 2, 6)  # of a cross-validated pilot: coarse, as it only sets weights
_INNER_FOLDS = 5  # at most

Pilot = tuple[np.ndarray, float, float, float]  # beta, intercept, lambda, gap


@dataclass(frozen=True)
class Pilots:
    """Row 0 uses all rows, and row k + 1 the training rows of fold k."""

    coef: np.ndarray
    intercept: np.ndarray
    lam: np.ndarray
    gap: np.ndarray


def is_cross_validated(sample: Sample, settings: Settings) -> bool:
    """Whether the pilot needs folds. An unpenalised one does if there are too few rows for it.

    The folds follow the whole sample, or their weights would be of another kind: where only they
    lack rows, their unpenalised pilot is the one of least norm.
    """
    if settings.penalty == "lasso":
        return False
    if settings.pilot == "unpenalised":
        rows = int(np.count_nonzero(sample.sample_weight))
        return rows <= len(sample.groups) + settings.fit_intercept
    return settings.pilot in ("cv_group_lasso", "ridge")


def _point(path: FoldPath, i: int) -> Pilot:
    return path.beta[i], path.intercept[i], path.lambdas[i], path.gap[i]


def _null_score(fitter: Fitter) -> float:
    """About the largest score of any null group, for one row and a psi of variance 1."""
    scaling = fitter.scaling
    d = np.maximum(scaling.dimension, 1)
    sizes, which = np.unique(d, return_inverse=True)
    squares = chdtri(sizes, _NULL_LEVEL / len(d))[which] / d
    norms = np.sqrt(squares * np.bincount(fitter.sample.groups, scaling.variance)) / scaling.size
    links = 2 * scaling.linked.sum() / len(d)  # a fused group also pays for these
    return float(np.sqrt(np.mean(norms**2)) / (1 + links))


def pivotal_pilot(fitter: Fitter, split: Split, generosity: float) -> Pilot:
    """The group LASSO at a lambda set by the law of the null groups' scores, with no search.

    That law needs the scale of psi, which is known at q = 1 (Belloni and Chernozhukov, 2011) and
    otherwise estimated in turn with the fit, as in the scaled LASSO (Sun and Zhang, 2012).
    """
    s, (Z, y, weights) = fitter.settings, fitter.training(split)
    share = fitter.row_weights(split.train)
    share, rows = share / share.sum(), np.count_nonzero(share)
    factor = generosity * _null_score(fitter) * np.sqrt(share @ share)
    if s.q > 1 and 2 * np.count_nonzero(weights) < len(y):  # few rows, which `target` reads often
        Z, y, weights = Z[weights > 0], y[weights > 0], weights[weights > 0]

    def target(beta: np.ndarray, intercept: float) -> float:
        if s.q == 1:
            return float(factor * np.sqrt(s.tau * (1 - s.tau)))
        squares = psi(y - Z @ beta - intercept, s.tau, s.q) ** 2
        return float(factor * np.sqrt(np.average(squares, weights=weights)))

    path = FoldPath(fitter, plain_weights(fitter), split, "pilot")
    if np.count_nonzero(weights) > _THINNING * _THIN_ROWS * (Z.shape[1] + 50):
        few = (share > 0) & (np.cumsum(share > 0) // _RUN % _THINNING == 0)
        beta, intercept, _, _ = pivotal_pilot(fitter, split._replace(train=few), generosity)
        if lam := target(beta, intercept):
            path.extend(np.array([lam]), (beta, intercept))
    if not len(path.lambdas):
        path.extend(np.array([path.top]))
    for _ in range(_MOST_ROUNDS):
        beta, intercept, lam, _ = _point(path, -1)
        wanted = target(beta, intercept)
        if not 0 < wanted < _SETTLED * lam or fitter.models.size(beta) > rows / 2:
            break
        path.extend(np.array([max(wanted, lam * _LONGEST_STEP)]))
    return _point(path, -1)


class _InnerCrossValidation:
    """Chooses a pilot's lambda among the rows that the pilot may see.

    Its folds are unions of the outer folds, so that a path that leaves out two of them serves the
    pilots of both. Each path's grid starts at its own lambda_max.
    """

    def __init__(self, fitter: Fitter, jobs: int) -> None:
        self.fitter, self.jobs = fitter, jobs
        self.paths: dict[bytes, FoldPath] = {}

    def _tests(self, train: np.ndarray) -> list[np.ndarray]:
        folds = self.fitter.folds
        if folds is None:
            raise InputError("a cross-validated pilot needs folds")
        if folds.ndim > 1:
            folds = (train.cumsum() - 1) * _INNER_FOLDS // train.sum()
        elif folds.max() == 1:  # the other fold has to be split
            rank = np.where(folds, folds.cumsum(), (1 - folds).cumsum())
            folds = 2 * folds + (rank > np.bincount(folds)[folds] / 2)
        seen = np.unique(folds[train])
        parts = np.array_split(seen, min(len(seen), _INNER_FOLDS))
        return [train & np.isin(folds, part) for part in parts]

    def _path(self, train: np.ndarray, name: str) -> FoldPath:
        if (key := train.tobytes()) not in self.paths:
            fitter, split = self.fitter, Split(name, train, ~train)
            ridge = fitter.settings.pilot == "ridge"
            weights = ridge_weights(fitter, split) if ridge else plain_weights(fitter)
            self.paths[key] = FoldPath(fitter, weights, split, "pilot")
        return self.paths[key]

    @staticmethod
    def _reach(path: FoldPath, length: int) -> None:
        path.extend(path.top * _GRID.step ** np.arange(len(path.lambdas), length))

    def pilot(self, split: Split) -> Pilot:
        fitter, tests, reached = self.fitter, self._tests(split.train), 0
        paths = [self._path(split.train & ~test, split.name) for test in tests]

        def evaluate(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal reached
            new = slice(reached, reached := reached + len(grid))
            each(lambda path: self._reach(path, reached), paths, self.jobs)
            loss = sum(
                fitter.losses(fitter.residuals(path.beta[new], path.intercept[new], test))
                @ fitter.sample.sample_weight[test]
                for path, test in zip(paths, tests, strict=True)
            )
            return np.asarray(loss), np.mean([path.beta[new] != 0 for path in paths], axis=(0, 2))

        best = int(descend(evaluate, _GRID).argmin())
        self._reach(path := self._path(split.train, split.name), best + 1)
        return _point(path, best)


def _pilot(fitter: Fitter, split: Split) -> Pilot:
    sample, pilot = fitter.sample, fitter.settings.pilot
    if fitter.settings.penalty == "lasso":  # its weights need no pilot
        return np.zeros(len(sample.groups)), 0.0, 0.0, 0.0
    if pilot == "group_lasso":
        return pivotal_pilot(fitter, split, GENEROSITY)
    if isinstance(pilot, tuple):
        if len(pilot) != len(sample.groups):
            raise InputError(
                f"pilot has {len(pilot)} entries: should have {len(sample.groups)}, one per column"
            )
        return fitter.scaling.from_user(np.array(pilot)), 0.0, 0.0, 0.0
    path, _ = fitter.fit(plain_weights(fitter), 0.0, split, f"pilot, {split.name}")
    return path.coef[0], path.intercept[0], 0.0, path.gap[0]


@one_blas_thread
def fit_pilots(
    sample: Sample, folds: np.ndarray | None, settings: Settings, jobs: int = 1
) -> Pilots:
    """No fold's pilot sees that fold's responses, not even through its lambda."""
    fitter = Fitter(sample, folds, settings)
    if is_cross_validated(sample, settings):
        found = list(map(_InnerCrossValidation(fitter, jobs).pilot, fitter.splits))
    else:
        found = each(lambda split: _pilot(fitter, split), fitter.splits, jobs)
    beta, intercept, lam, gap = map(np.array, zip(*found, strict=True))
    return Pilots(*fitter.to_user(beta, intercept), lam, gap)
