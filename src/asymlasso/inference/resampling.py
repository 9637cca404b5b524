"""What repeating the selection on random halves of the rows tells about each group."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from asymlasso.errors import InputError
from asymlasso.inference.sandwich import sandwich
from asymlasso.sample import Sample
from asymlasso.selection.final import fit_blocks
from asymlasso.selection.fitter import one_blas_thread
from asymlasso.selection.folds import make_folds
from asymlasso.selection.steps import Selection, select
from asymlasso.settings import Settings

Progress = Callable[[Iterable[int]], Iterable[int]]
RESAMPLES, SPLITS = 100, 25
_FOLDS = 5


def _on_halves(
    use: Callable[[Selection, np.ndarray], np.ndarray],
    sample: Sample,
    settings: Settings,
    count: int,
    seed: int,
    jobs: int,
    progress: Progress | None,
) -> np.ndarray:
    """Select on each of `count` random halves, and `use` that with the rows of the other half."""
    rows = sample.sample_weight.nonzero()[0]
    if count < 1:
        raise InputError(f"the number of resamples is {count}: should be 1 or more")
    if len(rows) < 4 * _FOLDS:
        raise InputError(f"resampling needs at least {4 * _FOLDS} rows, but there are {len(rows)}")

    def once(i: int) -> np.ndarray:
        first, second = np.array_split(np.random.default_rng([seed, i]).permutation(rows), 2)
        folds = make_folds(len(first), _FOLDS, "blocked")  # the rows are in random order
        return use(select(sample.rows(first), folds, settings), second)

    with ThreadPoolExecutor(jobs) as pool:
        results: Iterator[np.ndarray] = pool.map(once, range(count))
        return np.array([next(results) for _ in (progress or iter)(range(count))])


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

    def kept(selection: Selection, _: np.ndarray) -> np.ndarray:
        return selection.fit.blocks >= 0

    return _on_halves(kept, sample, settings, resamples, seed, jobs, progress).mean(axis=0)


@one_blas_thread
def split_p_values(
    sample: Sample,
    settings: Settings,
    splits: int = SPLITS,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> np.ndarray:
    """P-values that hold the family-wise error rate after selection, by repeated sample splitting.

    One half selects, and the other tests the selected groups, with Bonferroni's correction. Twice
    the median over the splits is a valid p-value, provided that selection keeps the true groups.
    """
    # So selection is generous here. Ties are not kept: a null group could be tied to a true one.
    generous = settings.model_copy(update={"cv_rule": "min", "refit": False})
    untied = settings.model_copy(update={"fused": False, "l1_ratio": 0.0})

    def test(selection: Selection, rows: np.ndarray) -> np.ndarray:
        kept, p = selection.fit.blocks >= 0, np.ones(len(sample.labels))
        if kept[sample.groups].sum() <= len(rows) / 2:
            half = sample.rows(rows)
            fit = fit_blocks(half, np.where(kept, kept.cumsum() - 1, -1), untied)
            covariance = sandwich(half, fit, untied)
            for j in kept.nonzero()[0]:
                p[j] = kept.sum() * covariance.p_value(fit.coef, sample.groups == j)
        return p

    p = _on_halves(test, sample, generous, splits, seed, jobs, progress)
    return np.minimum(2 * np.quantile(p, 0.5, axis=0, method="higher"), 1.0)
