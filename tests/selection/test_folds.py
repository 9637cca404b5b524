"""Fold schemes, and noticing that neighbouring rows are dependent."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection import make_folds, plan_folds


def series(rng, correlation, *shape):
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=shape), axis=0)


def draw(seed=0, correlation=0.0, n=200):
    rng = np.random.default_rng(seed)
    X = series(rng, correlation, n, 5) + series(rng, correlation, n, 1)
    return X, X[:, 0] + X[:, 1] + series(rng, correlation, n)


def noticed(X, y, **options):
    return plan_folds(Sample.create(X, y), **options)[0].serial


def test_schemes():
    assert np.bincount(make_folds(11, 3)).tolist() == [4, 4, 3]
    assert (make_folds(11, 3) != make_folds(11, 3, seed=1)).any()
    assert make_folds(7, 3, "blocked").tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert make_folds(6, 2, "blocked", by=[7, 7, 1, 5, 5, 2]).tolist() == [0, 0, 0, 1, 1, 1]
    assert make_folds(4, ["b", "a", "b", "c"]).tolist() == [1, 0, 1, 2]
    grouped = make_folds(30, 3, by=np.arange(30) % 6).reshape(5, 6)
    assert (grouped == grouped[0]).all()
    assert np.bincount(grouped[0]).tolist() == [2, 2, 2]
    with pytest.raises(InputError, match="5 folds need at least 5 rows, but there are 4"):
        make_folds(4)


def test_forward_folds_are_those_of_time_series_split():
    sample = Sample.create(*draw(n=53))
    theirs, folds = plan_folds(sample, list(TimeSeriesSplit(4).split(sample.X)))
    assert theirs.serial
    np.testing.assert_array_equal(folds, plan_folds(sample, 4, "forward")[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "block"}, "should be one of"),
        ({"scheme": "blocked", "by": np.arange(200) % 10}, "not consecutive"),
        ({"scheme": "blocked", "folds": np.arange(200) % 5}, "are not blocked"),
        ({"folds": np.arange(200) % 5, "by": np.arange(200) // 2}, "should stay together"),
        ({"folds": list(ShuffleSplit(20, random_state=0).split(range(200)))}, "no row twice"),
    ],
)
def test_contradictions_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        noticed(*draw(), **options)


@pytest.mark.parametrize("seed", range(5))
def test_a_time_series_is_noticed_also_beside_its_time(seed):
    X, y = draw(seed, 0.7)
    sample, folds = plan_folds(Sample.create(X, y))
    assert sample.serial
    assert (np.diff(folds) >= 0).all()
    assert noticed(np.c_[X, np.arange(200)], y)


def test_what_the_user_says_wins():
    X, y = draw(0, 0.7)
    assert not noticed(X, y, scheme="random")
    pairs = list(KFold(4, shuffle=True, random_state=0).split(X))
    assert (plan_folds(Sample.create(X, y), pairs)[1][pairs[2][1]] == 2).all()


@pytest.mark.parametrize("seed", range(10))
def test_sorted_rows_are_not_taken_for_a_time_series(seed):
    X, y = draw(seed)
    curved, halves = y + 3 * X[:, 2] ** 2, X[:, 3] > 0
    for response, order in [
        (y, np.arange(200)),
        (y, np.argsort(-y)),
        (y, np.lexsort((y, halves))),
        (y, np.argsort(X[:, 0])),
        (curved, np.argsort(X[:, 2])),
        (curved, np.lexsort((X[:, 2], halves))),
    ]:
        assert not noticed(X[order], response[order])
