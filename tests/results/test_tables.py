"""Effects, group summaries, covariances and prediction intervals, through the estimator."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.model_selection import KFold, cross_val_predict

from asymlasso import AdaptiveGroupLasso
from asymlasso.errors import InputError
from asymlasso.loss import mean_loss
from asymlasso.saved import SavedModel

FORMULA = "y ~ bs(age, df=4) + site + dose + noise"


def frame(n=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-1, 1, (n, 3)), columns=["age", "dose", "noise"])
    table["site"] = rng.choice(["north", "south", "west"], n, p=[0.5, 0.3, 0.2])
    signal = 3 * table["age"] ** 2 + 2 * (table["site"] == "south") + table["dose"]
    return table.assign(y=signal + 0.3 * rng.normal(size=n))


def spreading(n=1000, seed=0):
    """`shift` moves every quantile alike, and `scale` moves the tails but not the median."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0, 1, (n, 3)), columns=["shift", "scale", "noise"])
    return table.assign(y=3 * table["shift"] + (0.2 + 2 * table["scale"]) * rng.normal(size=n))


@pytest.fixture(scope="module")
def model():
    return AdaptiveGroupLasso(formula=FORMULA).fit(frame())


@pytest.fixture(scope="module")
def quantiles():
    return AdaptiveGroupLasso(formula="y ~ .", tau=[0.1, 0.5, 0.9], q=1).fit(spreading())


@pytest.mark.parametrize(
    ("name", "column"),
    [("bs(age,df=4)", "age"), ("age", "age"), ("site", "site"), ("dose", "dose")],
)
def test_an_effect_is_the_partial_dependence_less_the_mean(model, name, column):
    table, effect = frame(), model.effect(name).iloc[::2]
    means = [model.predict(table.assign(**{column: value})).mean() for value in effect[column]]
    np.testing.assert_allclose(effect["estimate"], means - model.predict(table).mean(), atol=1e-9)


@pytest.mark.parametrize("column", ["age", "site", "dose"])
def test_bands_agree_with_statsmodels(model, column):
    table, effect = frame(), model.effect(column, level=0.9)
    peer = smf.ols("y ~ bs(age, df=4) + site + dose", table).fit(cov_type="HC3")
    grid = table.loc[[0] * len(effect)].assign(**{column: effect[column].to_numpy()})
    rows = peer._transform_predict_exog(grid)[0]
    own = np.array([column in name for name in peer.model.exog_names])
    contrasts = (rows - peer.model.exog.mean(axis=0)) * own
    expected = peer.t_test(contrasts).conf_int(0.1)
    np.testing.assert_allclose(
        effect[["lower", "upper"]], expected, atol=0.03 * np.ptp(expected, axis=1).max()
    )


def test_an_interaction_comes_with_its_main_effects():
    table = frame().assign(y=lambda t: t["y"] + 3 * t["dose"] * (t["site"] == "west"))
    model = AdaptiveGroupLasso(formula="y ~ site * dose").fit(table)
    effect = model.effect("site:dose")
    expected = model.predict(effect) - model.predict(table).mean()
    np.testing.assert_allclose(effect["estimate"], expected, atol=1e-9)


def test_levels_have_their_row_counts(model):
    counts = frame()["site"].value_counts()
    assert model.effect("site").set_index("site")["rows"].to_dict() == counts.to_dict()
    assert model.summary().set_index("term")["rows"]["site[west]"] == counts["west"]


@pytest.mark.parametrize(
    "term", ["C(site, levels=['west', 'north', 'south'])", "C(site, contr.sum)", "site:up"]
)
def test_row_counts_hold_for_any_coding(term):
    table = frame().assign(up=lambda t: np.where(t["dose"] > 0, "yes", "no"))
    effect = AdaptiveGroupLasso(formula=f"y ~ {term}", lam=0).fit(table).effect(term)
    by = [name for name in ("site", "up") if name in effect]
    assert effect.set_index(by)["rows"].to_dict() == table.groupby(by).size().to_dict()


def test_a_dropped_term_has_no_band(model):
    effect = model.effect("noise")
    assert not effect[["selected", "estimate"]].any(axis=None)
    assert effect[["lower", "upper"]].isna().all(axis=None)
    with pytest.raises(InputError, match="no group or term 'nose'"):
        model.effect("nose")


def test_effects_of_arrays_and_of_shared_columns():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X @ [1, 2, 3] + np.random.default_rng(1).normal(size=200) / 10
    both = AdaptiveGroupLasso(["g", "g", "h"]).fit(X, y).effect("g")
    assert both["term"].unique().tolist() == ["x0", "x1"]
    table = pd.DataFrame(X, columns=["a", "estimate", "c"])
    overlap = AdaptiveGroupLasso({"one": ["a", "estimate"], "two": ["estimate", "c"]}).fit(table, y)
    effect = overlap.effect("estimate")
    assert np.polyfit(effect["estimate_"], effect["estimate"], 1)[0] == pytest.approx(2, abs=0.05)
    assert (effect["lower"] <= effect["upper"]).all()


def test_importance_is_the_spread_of_a_contribution(model):
    table, groups = frame(), model.group_summary().set_index("group")
    for group, column, value in (("site", "site", "north"), ("bs(age, df=4)", "age", 0.0)):
        added = model.predict(table) - model.predict(table.assign(**{column: value}))
        assert groups["importance"][group] == pytest.approx(added.std())
    assert groups["p_joint"].drop("noise").max() < 1e-6
    assert groups.loc["noise", ["p_joint", "p_equal"]].isna().all()


def test_p_equal_tells_a_scale_effect_from_a_shift(quantiles):
    groups = quantiles.group_summary().set_index(["group", "tau"])
    assert groups["p_equal"]["scale"].max() < 1e-4
    assert groups["p_equal"]["shift"].min() > 0.05
    assert groups["selected"]["scale"].tolist() == [True, False, True]


def test_covariance_follows_the_summary(model, quantiles):
    selected, covariance = model.summary().query("selected"), model.covariance()
    assert covariance.index.tolist() == covariance.columns.tolist() == selected["term"].tolist()
    np.testing.assert_allclose(np.sqrt(np.diag(covariance)), selected["std_error"])
    pd.testing.assert_frame_equal(quantiles.covariance()[2], quantiles.covariance(tau=0.9))


def test_held_out_loss_is_that_of_refits_without_each_fold():
    table, folds = frame(), KFold(5, shuffle=True, random_state=0)
    X, y = table[["dose", "site"]], table["y"]
    found = AdaptiveGroupLasso(tau=0.8, cv=folds, unpenalised="site").fit(X, y).performance()
    plain = AdaptiveGroupLasso(tau=0.8, lam=0, preset="group_lasso")
    residuals = y - cross_val_predict(plain, X, y, cv=folds)
    assert found["cv_loss"].item() == pytest.approx(mean_loss(residuals, 0.8, 2), rel=1e-3)
    assert found["cv_level"].item() == pytest.approx((residuals < 0).mean(), abs=0.005)
    assert found["train_loss"].item() < found["cv_loss"].item() < found["cv_null_loss"].item()


def test_prediction_intervals_cover_and_survive_saving(quantiles, tmp_path):
    new = spreading(4000, seed=1)
    lower, upper = quantiles.predict_interval(new, 0.8).T
    for part in (new["scale"] < 0.5, new["scale"] >= 0.5):
        assert new["y"].between(lower, upper)[part].mean() == pytest.approx(0.8, abs=0.05)
    quantiles.save(path := tmp_path / "model.json")
    saved = SavedModel.load(path).predict_interval(new.drop(columns="noise"), 0.8)
    np.testing.assert_allclose(saved, np.c_[lower, upper])


def test_only_quantiles_go_back_to_the_original_scale():
    table = frame().assign(y=lambda t: np.exp(t["y"]))
    median, mean = (AdaptiveGroupLasso(formula="log(y) ~ site", q=q).fit(table) for q in (1, 2))
    np.testing.assert_allclose(median.predict(table, True), np.exp(median.predict(table)))
    ends = mean.predict_interval(table, original_scale=True)
    np.testing.assert_allclose(ends, np.exp(mean.predict_interval(table)))
    with pytest.raises(InputError, match="only quantiles"):
        mean.predict(table, original_scale=True)


def test_shared_selection_keeps_one_set_of_groups():
    model = AdaptiveGroupLasso(formula="y ~ .", tau=[0.1, 0.5, 0.9], q=1, shared_selection=True)
    assert model.fit(spreading()).selected_groups_ == [["shift", "scale"]] * 3
    assert "One set of groups" in model.describe()
