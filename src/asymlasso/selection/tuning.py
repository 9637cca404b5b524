"""The choice of lambda, of the ratio of fusion, and of the model. docs/method.md has the steps."""

from collections.abc import Callable
from functools import cache
from itertools import chain

import numpy as np
from scipy.special import stdtrit

from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection.candidates import Candidates, Tuning, fusions
from asymlasso.selection.fitter import Estimate, Fitter
from asymlasso.selection.leftover import leftover_p_value
from asymlasso.selection.likelihood import Refit, error_rate
from asymlasso.selection.model import Model
from asymlasso.selection.paths import FoldPath, first_least
from asymlasso.selection.pilot import Pilots, is_cross_validated, pivotal_pilot
from asymlasso.selection.stepwise import Stepwise
from asymlasso.selection.threads import each, one_blas_thread
from asymlasso.selection.weights import Weights, equal_weights
from asymlasso.settings import Settings

LEFTOVER = 1 / 3  # of the error rate: a false shrunken fit holds many null groups, not one


def _cross_validates(sample: Sample, settings: Settings) -> bool:
    given = not isinstance(settings.lam, str)
    return settings.lam == "cv" or (given and len(fusions(sample, settings)) > 1)


def needs_folds(sample: Sample, settings: Settings) -> bool:
    return _cross_validates(sample, settings) or is_cross_validated(sample, settings)


def _start(
    fitter: Fitter, path: FoldPath, i: int, other: Model | None, full: bool
) -> tuple[Model, Estimate]:
    """The i-th model on the path, or with `full` that of all groups, joined with another.
    A model needs two rows for each parameter, or else an earlier one on the path is taken."""
    models, rows = fitter.models, np.count_nonzero(fitter.row_weights(path.split.train))
    every = [models.create(models.varies, models.linked & False)] if full else []
    for model in chain(every, map(models.of, [*path.beta[i::-1], 0 * path.beta[0]])):
        model = models.union([model, other]) if other else model
        if 2 * model.size * fitter.copies < rows:
            break
    return model, (path.beta[i], path.intercept[i])


def _centre(fitter: Fitter, path: FoldPath, i: int, full: bool) -> Refit | None:
    """The tested model at tau = 0.5, where the data usually hold the most information."""
    settings = fitter.settings
    if settings.tau == 0.5 or not settings.fit_intercept:
        return None
    central = Fitter(fitter.sample, fitter.folds, settings.model_copy(update={"tau": 0.5}))
    beta, intercept, _, _ = pivotal_pilot(central, central.splits[0], generosity=1.0)
    model, _ = _start(central, path, i, central.models.of(beta), full)
    return Stepwise(central, central.splits[0]).run(model, (beta, intercept))


def _search(candidates: Candidates, full: bool = False) -> Callable[[int], Refit]:
    """The stepwise search from the best candidate, on the split with a given number."""
    fitter, (curve, i) = candidates.fitter, candidates.places[first_least(candidates.criterion)]
    centre = _centre(fitter, curve.paths[0], i, full)
    model, beta = (centre.model, centre.beta) if centre else (None, None)

    @cache
    def search(k: int) -> Refit:
        start = _start(fitter, curve.paths[k], i, model, full)
        return Stepwise(fitter, fitter.splits[k], beta).run(*start)

    return search


def _sparse(candidates: Candidates, search: Callable[[int], Refit], jobs: int) -> Tuning:
    """The model that the search finds on all rows, validated by the same search in each fold."""
    splits, held_out = candidates.fitter.splits, np.full(len(candidates.fitter.sample.y), np.nan)
    for split, fit in zip(splits[1:], each(search, range(1, len(splits)), jobs), strict=True):
        held_out[split.test] = fit.residuals[split.test]
    return candidates.tuning_for(search(0).model, held_out)


def _sparse_or_shrunken(candidates: Candidates, jobs: int) -> Tuning:
    """The sparse model, unless it leaves signal out and a shrunken fit predicts better."""
    fitter, search, shrunken = candidates.fitter, _search(candidates), candidates
    if (p_value := leftover_p_value(search(0))) is None:
        return _sparse(candidates, search, jobs)
    if (fitter.settings.penalty, fitter.settings.pilot) == ("adaptive", "group_lasso"):
        settings = fitter.settings.model_copy(update={"penalty": "lasso", "cv_rule": "min"})
        plain = Fitter(fitter.sample, fitter.folds, settings)
        shrunken = Candidates(plain, equal_weights(plain), False, jobs)
    level = LEFTOVER * error_rate(fitter)
    if p_value < level:
        # Groups that only matter together are added by no single step, but none drops them either.
        again = _search(shrunken, full=True)
        if (left := leftover_p_value(again(0))) is None or left >= level:
            search = again
    rivals = (
        _sparse(candidates, search, jobs),
        shrunken.tuning(shrunken.best, refit=False, adaptive=shrunken is candidates),
    )
    ours, theirs = (fitter.losses(np.nan_to_num(each.held_out)) for each in rivals)
    # Where the score tests fall short, the held-out losses have to give the evidence.
    margin = 0 if p_value < level else _paired_margin(fitter, ours - theirs, level)
    return rivals[int((ours - theirs) @ fitter.scaling.share > margin)]


def _paired_margin(fitter: Fitter, differences: np.ndarray, level: float) -> float:
    """The mean difference of the held-out losses that Student's test needs. Rows of different
    folds are nearly independent, so for dependent rows the test is on the folds' sums."""
    sample, share = fitter.sample, fitter.scaling.share
    terms = share * (differences - differences @ share)
    if sample.serial or sample.cluster is not None:
        terms = np.array([terms[split.test].sum() for split in fitter.splits[1:]])
    degrees = len(terms) - 1
    return float(-stdtrit(degrees, level) * np.linalg.norm(terms) * np.sqrt(len(terms) / degrees))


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
    validates, refit = _cross_validates(sample, settings), settings.refits
    if validates and folds is None:
        raise InputError("cross-validation needs folds")
    fitter = Fitter(sample, folds if validates else None, settings)
    with np.errstate(invalid="ignore"):  # infinite losses have no standard error
        candidates = Candidates(fitter, weights, refit and not settings.tests, jobs)
    if not settings.tests:
        return candidates.tuning(candidates.first(candidates.size), refit)
    if not refit:
        return candidates.tuning(candidates.nearest(_search(candidates)(0).model), refit)
    if settings.refit == "auto":
        return _sparse_or_shrunken(candidates, jobs)
    return _sparse(candidates, _search(candidates), jobs)
