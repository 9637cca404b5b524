"""What the estimator takes: arrays, frames and folds."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score

from asymlasso import AdaptiveGroupLasso
from asymlasso.data import inputs
from asymlasso.errors import InputError, PredictionWarning


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(120, 4)), columns=list("abcd"))


@pytest.fixture
def y(X):
    return 3 * X["d"] + np.random.default_rng(1).normal(size=120) / 2


@pytest.mark.parametrize(
    "options", [{"groups": {"g1": ["d"], "g2": ["a", "b", "c"]}}, {"formula": "d + c + a + b"}]
)
def test_select_from_model_keeps_the_chosen_column(X, y, options):
    selector = SelectFromModel(AdaptiveGroupLasso(**options)).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["d"]
    model = selector.estimator_
    assert model.terms_ == list("abcd")
    assert np.isfinite(model.conf_int()[3]).all()
    np.testing.assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_)


@pytest.mark.parametrize("formula", [None, "a + d"])
def test_fit_keeps_its_own_data(X, y, formula):
    X, y, weights = X if formula else X.to_numpy().copy(), y.to_numpy().copy(), np.ones(120)
    expected = AdaptiveGroupLasso(formula=formula).fit(X, y, weights).conf_int()
    model = AdaptiveGroupLasso(formula=formula).fit(X, y, weights)
    X *= 10
    y[:60], weights[:30] = 0, 9
    np.testing.assert_array_equal(model.conf_int(), expected)


def test_cv_none_is_five_folds(X, y):
    five, none = (AdaptiveGroupLasso(cv=cv).fit(X, y).selection_.tuning for cv in (5, None))
    np.testing.assert_array_equal(none.criterion, five.criterion)


def test_time_series_split_is_the_forward_scheme(X, y):
    data = inputs.training(AdaptiveGroupLasso(), X, y, None, None, True)
    marked, given = inputs.folds(data, TimeSeriesSplit(5), "auto", None, 0)
    np.testing.assert_array_equal(given, inputs.folds(data, 5, "forward", None, 0)[1])
    assert marked.sample.serial


def test_splits_skip_rows_of_weight_zero(X, y):
    weights, labels = np.arange(120) % 3, np.arange(120) // 30
    split, labelled = (AdaptiveGroupLasso(cv=cv).fit(X, y, weights) for cv in (KFold(4), labels))
    np.testing.assert_array_equal(*(m.selection_.tuning.criterion for m in (split, labelled)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": np.arange(120) // 24}, "separates rows that should stay together"),
        ({"cv_scheme": "blocked"}, "not consecutive"),
        ({"cv_scheme": "blokced"}, "'blokced'"),
        ({"cv_scheme": "blokced", "lam": 0}, "'blokced'"),
    ],
)
def test_cv_groups_are_never_ignored(X, y, options, cause):
    with pytest.raises(InputError, match=cause):
        AdaptiveGroupLasso(**options).fit(X, y, cv_groups=np.arange(120) % 20)


def test_score_scales_the_response_as_the_fit_did(y):
    table = pd.DataFrame({"t": np.arange(120.0), "y": np.arange(120) + y})
    scaled, plain = (
        AdaptiveGroupLasso(formula=f).fit(table[:80]) for f in ("scale(y) ~ t", "y ~ t")
    )
    assert scaled.score(table[80:]) == pytest.approx(plain.score(table[80:]))
    assert scaled.score(table[80:]) > 0.9


@pytest.mark.parametrize("extra", [{}, {"site": ["p", "q"] * 60}])
def test_dropped_columns_are_not_needed(X, y, extra):
    model = AdaptiveGroupLasso().fit(X := X.assign(**extra), y)
    assert model.selected_groups_ == ["d"]
    for new in (X[["d"]], X.assign(a=np.nan, site="new")):
        np.testing.assert_array_equal(model.predict(new), model.predict(X))
    with pytest.raises(InputError, match="no column 'd'"):
        model.predict(X[["a"]])


def test_cross_val_score_survives_a_rare_level(X, y):
    X["site"] = ["rare", *["p", "q"] * 59, "p"]
    with pytest.warns(PredictionWarning, match="1 of 60 rows with a new level of site"):
        scores = cross_val_score(AdaptiveGroupLasso(), X, y + 2 * (X["site"] == "p"), cv=2)
    assert scores.min() > 0.9


@pytest.mark.parametrize("options", [{}, {"formula": "bs(d, df=4) + site + day"}])
def test_polars_frame_is_fitted_as_a_pandas_one(X, y, options):
    table = X.assign(site=["q", "p"] * 60, day=pd.date_range("2024-01-01", periods=120))
    y = y + (table["site"] == "p") + np.arange(120) / 30
    polars = pl.from_pandas(table).cast({"site": pl.Categorical, "day": pl.Date})
    ids = np.arange(120) // 2
    expected = AdaptiveGroupLasso(**options).fit(table, y, cv_groups=ids)
    model = AdaptiveGroupLasso(**options).fit(polars, pl.Series(y), cv_groups=pl.Series(ids))
    assert model.terms_ == expected.terms_
    np.testing.assert_array_equal(model.predict(polars), expected.predict(table))


def test_overlapping_groups_are_latent_copies(X, y):
    y = y + 2 * X["c"]
    model = AdaptiveGroupLasso({"ab": ["a", "b"], "bc": ["b", "c"], "cd": ["c", "d"]}).fit(X, y)
    copies = AdaptiveGroupLasso(["ab", "ab", "bc", "bc", "cd", "cd"])
    copies.fit(X[list("abbccd")].to_numpy(), y)
    assert (model.terms_, model.selected_groups_) == (list("abbccd"), ["cd"])
    np.testing.assert_allclose(model.coef_, copies.coef_)
    np.testing.assert_allclose(model.predict(X), X[model.terms_] @ model.coef_ + model.intercept_)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "unknown"] * 30,
        ["1", "2"] * 60,
        [[1, 2]] * 120,
        ["worker"] * 119 + ["WORKER"],
        ["31/01/2024", "29/02/2024"] * 60,
        [f"case {i}" for i in range(120)],
    ],
)
def test_advice_names_no_option_of_the_command(X, y, cells):
    with pytest.raises(InputError, match=r"column 'odd' .*: [a-z]") as error:
        AdaptiveGroupLasso().fit(X.assign(odd=cells), y)
    assert "`" not in str(error.value)
