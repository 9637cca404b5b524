"""P-values that allow for selection, and how often each group is selected."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from asymlasso.errors import InputError
from asymlasso.inference.hypotheses import joint_p_value
from asymlasso.inference.sandwich import can_fit, unpenalised, weighted_rows
from asymlasso.sample import Sample
from asymlasso.selection import Fit, make_folds, select
from asymlasso.selection.threads import one_blas_thread
from asymlasso.settings import Settings

Progress = Callable[[Iterable[int]], Iterable[int]]
RESAMPLES, SPLITS = 100, 25
FOLDS = 5
_STRETCHES = 4  # a series is halved into alternate stretches: few, so that few rows are neighbours
_ROWS_PER_COLUMN = 4  # with as many, the model of all groups is tested, and no split is needed


def folds_for(sample: Sample, seed: int = 0) -> np.ndarray:
    """Folds that keep dependent rows together."""
    n = len(sample.y)
    if sample.cluster is not None:
        count = min(FOLDS, len(np.unique(sample.cluster)))
        return make_folds(n, count, "random", sample.cluster, seed)
    return make_folds(n, min(FOLDS, n), "blocked" if sample.serial else "random", None, seed)


def random_half(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Which rows are in it: half the rows or clusters, or alternate stretches of a series."""
    n = len(sample.y)
    if sample.cluster is None and sample.serial:
        return (np.arange(n) + rng.integers(n)) % n * _STRETCHES // n % 2 == 0
    unit = np.arange(n) if sample.cluster is None else sample.cluster
    return np.isin(unit, rng.permutation(np.unique(unit))[::2])


def _on_halves(
    use: Callable[[Fit, Sample], np.ndarray],
    sample: Sample,
    settings: Settings,
    count: int,
    seed: int,
    jobs: int,
    progress: Progress | None,
) -> np.ndarray:
    """Select on each of `count` random halves, and `use` that fit with the other half."""
    sample = weighted_rows(sample)
    if (n := len(sample.y)) < 4 * FOLDS:
        raise InputError(f"resampling needs at least {4 * FOLDS} rows, but there are {n}")
    if sample.cluster is not None and (clusters := len(np.unique(sample.cluster))) < 2 * FOLDS:
        raise InputError(
            f"resampling needs at least {2 * FOLDS} clusters, but there are {clusters}"
        )

    def once(i: int) -> np.ndarray:
        inside = random_half(sample, np.random.default_rng([seed, i]))
        first, second = sample.rows(inside.nonzero()[0]), sample.rows((~inside).nonzero()[0])
        return use(select(first, folds_for(first, i), settings).fit, second)

    with ThreadPoolExecutor(jobs) as pool:
        results: Iterator[np.ndarray] = pool.map(once, range(count))
        return np.array([next(results) for _ in (progress or iter)(range(count))])


def _check_count(count: int) -> None:
    if count < 1:
        raise InputError(f"the number of resamples is {count}: should be 1 or more")


@one_blas_thread
def selection_frequencies(
    sample: Sample,
    settings: Settings,
    resamples: int = RESAMPLES,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> np.ndarray:
    """The share of random halves on which each group is selected."""
    _check_count(resamples)

    def kept(fit: Fit, _: Sample) -> np.ndarray:
        return fit.blocks >= 0

    return _on_halves(kept, sample, settings, resamples, seed, jobs, progress).mean(axis=0)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjustment for the family-wise error rate. NaN is no test, and stays NaN."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    factors = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted[order] = np.maximum.accumulate(factors * p[order])
    return np.minimum(adjusted, 1.0)


def combine_splits(p: np.ndarray) -> np.ndarray:
    """One p-value for each group from a row of them for each split, NaN where it was not tested:
    Bonferroni's correction within a split, and twice the median over the splits (Meinshausen, Meier
    and Buhlmann, 2009)."""
    tested = ~np.isnan(p)
    corrected = np.where(tested, p * tested.sum(axis=1, keepdims=True), 1.0)
    return np.minimum(2 * np.quantile(corrected, 0.5, axis=0, method="higher"), 1.0)


def _test_groups(sample: Sample, kept: np.ndarray, settings: Settings) -> np.ndarray:
    """Each kept group's p-value, in the model of them all. It has no ties, which could join a null
    group to a true one."""
    blocks, p = np.where(kept, kept.cumsum() - 1, -1), np.full(len(kept), np.nan)
    if kept.any() and can_fit(sample, blocks):
        sandwich = unpenalised(sample, blocks, settings)
        p[kept] = [joint_p_value(sandwich, group) for group in np.flatnonzero(kept).tolist()]
    return p


@one_blas_thread
def p_values(
    sample: Sample,
    settings: Settings,
    splits: int = SPLITS,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> np.ndarray:
    """For each group, a p-value that it has no effect. They hold the family-wise error rate.

    With few columns, each group is tested in the model of all groups, which no selection has
    touched; a group that cannot be tested gets NaN. With many, one half of the rows selects and the
    other tests, which is valid if selection keeps the true groups.
    """
    _check_count(splits)
    if np.count_nonzero(sample.sample_weight) >= _ROWS_PER_COLUMN * sample.X.shape[1]:
        return holm(_test_groups(sample, np.ones(len(sample.labels), bool), settings))
    generous = settings.model_copy(update={"cv_rule": "min", "refit": False})

    def test(fit: Fit, half: Sample) -> np.ndarray:
        return _test_groups(half, fit.blocks >= 0, settings)

    return combine_splits(_on_halves(test, sample, generous, splits, seed, jobs, progress))
