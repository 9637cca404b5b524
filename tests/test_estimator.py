"""AdaptiveGroupLasso as scikit-learn and a statistician use it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import d2_pinball_score, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from asymlasso import AdaptiveGroupLasso
from asymlasso.errors import ConvergenceError, InputError, PredictionWarning
from asymlasso.saved import SavedModel
from asymlasso.settings import Settings

GROUPS = list("aabbccdd")


def problem(n=120):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 8))
    return X, 1 + X @ [2, -1, 0, 0, 1, 1.5, 0, 0] + 0.5 * (rng.exponential(size=n) - 1)


def frame(n=150):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.uniform(-1, 1, (n, 3)), columns=["age", "noise", "price $ in $"])
    table["site"] = rng.choice(["north", "south", "west"], n)
    signal = 3 * table["age"] ** 2 + 2 * (table["site"] == "south") + table["price $ in $"]
    return table.assign(y=signal + 0.2 * rng.normal(size=n))


@pytest.fixture(scope="module")
def model():
    return AdaptiveGroupLasso(GROUPS).fit(*problem())


@parametrize_with_checks([AdaptiveGroupLasso(cv=3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_every_setting_is_a_parameter_with_the_same_default(model):
    assert set(Settings.model_fields) <= set(model.get_params())
    assert model._analysis.results[0].settings == Settings()


def test_selects_the_true_groups(model):
    assert model.selected_groups_ == ["a", "c"]
    assert not model.coef_[[2, 3, 6, 7]].any()
    np.testing.assert_allclose(model.coef_[[0, 1, 4, 5]], [2, -1, 1, 1.5], atol=0.15)
    assert model.gap_ <= 1e-6


def test_pipeline_and_grid_search():
    pipeline = make_pipeline(StandardScaler(), AdaptiveGroupLasso(GROUPS))
    search = GridSearchCV(pipeline, {"adaptivegrouplasso__lam": [1e6, "bic"]}, cv=2)
    assert search.fit(*problem()).best_params_ == {"adaptivegrouplasso__lam": "bic"}


def test_score_uses_the_fitted_loss(model):
    X, y = problem()
    assert model.score(X, y) == pytest.approx(r2_score(y, model.predict(X)))
    quantile, w = AdaptiveGroupLasso(GROUPS, tau=0.8, q=1).fit(X, y), np.arange(120) % 3
    expected = d2_pinball_score(y, quantile.predict(X), alpha=0.8, sample_weight=w)
    assert quantile.score(X, y, w) == pytest.approx(expected, rel=1e-5)


def test_intervals_are_the_sandwich_of_least_squares():
    X, y = problem(2000)
    model = AdaptiveGroupLasso(GROUPS, refit=True).fit(X, y)
    Z = np.column_stack([np.ones(2000), X[:, [0, 1, 4, 5]]])
    bread = np.linalg.pinv(Z)
    errors = np.sqrt(bread**2 @ (y - Z @ bread @ y) ** 2)
    interval, summary = model.conf_int(0.9), model.summary(0.9)
    assert np.isnan(interval[[2, 3, 6, 7]]).all()
    width = np.ptp(interval[[0, 1, 4, 5]], axis=1)
    np.testing.assert_allclose(width, 2 * norm.ppf(0.95) * errors[1:], rtol=0.03)
    assert summary["group"].tolist() == ["(Intercept)", *GROUPS]
    np.testing.assert_array_equal(summary[["lower", "upper"]][1:], interval)
    assert "p_value" not in summary


def test_frequencies_and_p_values_on_request(model):
    summary = model.summary(frequencies=10, p_values=5).groupby("group").first()
    assert summary["frequency"][["a", "c"]].min() == 1 > summary["frequency"][["b", "d"]].max()
    assert summary["p_value"][["a", "c"]].max() < 0.01 < summary["p_value"][["b", "d"]].min()


def test_controls_stay():
    model = AdaptiveGroupLasso(GROUPS, unpenalised="b").fit(*problem())
    assert model.selected_groups_ == ["a", "b", "c"]
    assert np.isfinite(model.conf_int()[2:4]).all()


@pytest.mark.parametrize("groups", [["b", "a", "b", "a"], [3, 3, 1, 2], [10, 0, 10, 7]])
def test_labels_in_any_order(groups):
    X, y = problem()
    X, order = X[:, [0, 2, 1, 4]], np.argsort(groups, kind="stable")
    mixed = AdaptiveGroupLasso(groups).fit(X, y)
    in_order = AdaptiveGroupLasso(np.array(groups)[order]).fit(X[:, order], y)
    np.testing.assert_allclose(mixed.coef_[order], in_order.coef_, atol=1e-4)
    assert set(mixed.selected_groups_) == set(in_order.selected_groups_)


def test_constant_columns_change_nothing(model):
    X, y = problem()
    wider = np.column_stack([X, np.zeros(120), np.ones(120)])
    fitted = AdaptiveGroupLasso([*GROUPS, "zeros", "ones"]).fit(wider, y)
    assert not fitted.coef_[8:].any()
    np.testing.assert_allclose(fitted.coef_[:8], model.coef_, atol=1e-4)


def test_rows_of_weight_zero_are_dropped_rows():
    table, w = frame(), np.arange(150) % 3
    table.loc[0, ["site", "y"]] = "nowhere", 1e6
    weighted, dropped = (AdaptiveGroupLasso(formula="y ~ bs(age, df=4) + site") for _ in "12")
    weighted.fit(table, sample_weight=w)
    dropped.fit(table[w > 0], sample_weight=w[w > 0])
    pd.testing.assert_frame_equal(weighted.summary(), dropped.summary())


def test_no_hidden_centring_without_an_intercept():
    X, y = problem()
    model = AdaptiveGroupLasso(GROUPS, fit_intercept=False).fit(X + 3, y)
    assert model.predict(np.zeros((1, 8))) == 0
    assert "(Intercept)" not in model.summary()["term"].tolist()


def test_tau_from_residuals_follows_equation_15():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(5000, 3))
    y = X[:, 0] + rng.exponential(size=5000) - 1.5
    model = AdaptiveGroupLasso(tau="auto", preset="paper").fit(X, y)
    assert model.tau_ == pytest.approx(0.764198, abs=0.02)


def test_several_taus_never_cross():
    X, y = problem()
    model = AdaptiveGroupLasso(GROUPS, tau=[0.9, 0.1, 0.5]).fit(X, y)
    np.testing.assert_array_equal(model.coef_[1], AdaptiveGroupLasso(GROUPS, 0.1).fit(X, y).coef_)
    far = 100 * X
    assert ((far @ model.coef_.T + model.intercept_) @ [1, -1, 0] < 0).any()
    assert (np.diff(model.predict(far)[:, [1, 2, 0]]) >= 0).all()
    below = (y[:, None] <= X @ model.coef_.T + model.intercept_).mean(axis=0)
    np.testing.assert_allclose(model.attained_level_, below, atol=0.01)
    assert model.conf_int().shape == (3, 8, 2)
    assert len(model.plot_taus().axes) == 4


def test_fused_fit_names_its_blocks():
    X, y = problem(300)
    y = X @ [0, 2, 2, 2, -1, -1, -1, -1] + 0.3 * np.random.default_rng(1).normal(size=300)
    table = pd.DataFrame(X, columns=[*(f"h{k}" for k in range(7)), "other"])
    model = AdaptiveGroupLasso(fused=["h*"]).fit(table, y)
    assert model.blocks_ == [["h1", "h2", "h3"], ["h4", "h5", "h6"], ["other"]]
    assert model.coef_[1] == model.coef_[3]
    assert model.summary().set_index("term")["block"]["h5"] == "h4 to h6"


def test_fused_ordered_factor():
    rng = np.random.default_rng(4)
    dose = pd.Categorical.from_codes(np.arange(240) % 4, ["none", "low", "mid", "high"], True)
    table = pd.DataFrame({"dose": dose})
    model = AdaptiveGroupLasso(fused=["dose"])
    model.fit(table, 3 * (dose >= "mid") + 0.3 * rng.normal(size=240))
    none, low, mid, high = model.predict(table[:4])
    assert none == low
    assert mid == high == pytest.approx(low + 3, abs=0.2)


def test_fold_options_agree():
    X, y = problem()
    ids = np.arange(120) // 24

    def curve(cv_groups=None, **options):
        model = AdaptiveGroupLasso(GROUPS, **options).fit(X, y, cv_groups=cv_groups)
        return model.selection_.tuning.criterion

    blocked = curve(cv_scheme="blocked")
    for same in (curve(cv=ids), curve(cv=KFold(5)), curve(ids), curve(ids, cv=GroupKFold(5))):
        np.testing.assert_allclose(same, blocked)
    assert not np.array_equal(curve(), blocked)
    assert not np.array_equal(curve(), curve(random_state=1))
    np.testing.assert_array_equal(curve(n_jobs=2), curve())


def test_formula_frame_and_named_groups():
    table = frame()
    model = AdaptiveGroupLasso(formula="y ~ poly(age, 2) + site + noise + `price $ in $`")
    assert model.fit(table).selected_groups_ == ["poly(age, 2)", "site", "price $ in $"]
    assert model.score(table) > 0.9
    shuffled = table.drop(columns="y").iloc[:, ::-1].rename(columns=str.upper)
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(table))

    named = AdaptiveGroupLasso({"place": ["site"], "rest": ["age", "price*"]})
    assert named.fit(table, table["y"]).terms_[1:3] == ["site[west]", "age"]


def test_all_dummies_and_a_level_seen_once():
    table = frame()
    table.loc[0, "site"] = "east"
    dummies = pd.get_dummies(table["site"])
    full = AdaptiveGroupLasso(["site"] * 4).fit(dummies, table["y"])
    assert full.selected_groups_ == ["site"]
    for first in range(4):
        site = pd.Categorical(table["site"], np.roll(dummies.columns, -first))
        coded = AdaptiveGroupLasso().fit(pd.DataFrame({"site": site}), table["y"])
        np.testing.assert_allclose(coded.predict(table), full.predict(dummies), atol=1e-3)


def test_new_level_and_missing_value_are_named():
    table = frame()
    model = AdaptiveGroupLasso(formula="y ~ site + age").fit(table)
    with pytest.warns(PredictionWarning, match="150 of 150 rows with a new level of site"):
        model.predict(table.assign(site="east"))
    table.loc[5, "age"] = np.nan
    with pytest.raises(InputError, match=r"'age' is missing \(NaN\) in row 5"):
        model.fit(table)


def test_saved_model_predicts_the_same(tmp_path, model):
    table, path = frame(), tmp_path / "model.json"
    formula = "y ~ poly(age, 2) * site + bs(noise, df=4) + cr(`price $ in $`, df=3) + scale(age)"
    rich = AdaptiveGroupLasso(formula=formula, tau=[0.2, 0.8], lam=0).fit(table)
    rich.save(path)
    np.testing.assert_array_equal(SavedModel.load(path).predict(table[:9]), rich.predict(table[:9]))

    X = problem()[0]
    model.save(path)
    saved = SavedModel.load(path).predict(pd.DataFrame(X, columns=model.terms_))
    np.testing.assert_allclose(saved[0.5], model.predict(X))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tau": 0}, "tau = 0: should be greater than 0"),
        ({"tau": [0.5, 1.0]}, "tau = 1.0: should be less than 1"),
        ({"tau": [0.5, 0.5]}, "different numbers"),
        ({"tau": "auto"}, "needs fit_intercept"),
        ({"q": 0.5}, "q = 0.5: should be greater than or equal to 1"),
        ({"lam": "vc"}, "lam = 'vc': should be 'cv'"),
        ({"fused": "yes"}, "no group 'yes'"),
        ({"preset": "papers"}, "preset = 'papers': should be one of"),
        ({"groups": [1, 2]}, "2 labels: should have 8"),
        ({"formula": "y ~ x"}, "needs a pandas or Polars data frame"),
        ({"cv": 500}, "500"),
        ({"cv": [0, 1]}, "should have 120 entries"),
        ({"cv_scheme": "block"}, "'block'"),
    ],
)
def test_bad_option_names_the_value(options, cause):
    with pytest.raises(InputError, match=cause):
        AdaptiveGroupLasso(**options).fit(*problem())


def test_bad_data_names_the_value():
    X, y = problem()
    with pytest.raises(InputError, match="should have 120 entries"):
        AdaptiveGroupLasso().fit(X, y[1:])
    X[3, 2] = np.inf
    with pytest.raises(InputError, match=r"X\[3, 2\] is inf"):
        AdaptiveGroupLasso().fit(X, y)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [("y ~ y + age", "also among the predictors"), ("C(site) ~ age", "one column of numbers")],
)
def test_bad_response_is_named(formula, cause):
    with pytest.raises(InputError, match=cause):
        AdaptiveGroupLasso(formula=formula).fit(frame())


def test_iteration_limit_is_an_error():
    with pytest.raises(ConvergenceError):
        AdaptiveGroupLasso(GROUPS, q=1.3, max_iter=1, tol=1e-12).fit(*problem())


def test_import_leaves_out_plotting_and_formulas():
    code = "import sys, asymlasso.estimator; print({'matplotlib', 'formulaic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
