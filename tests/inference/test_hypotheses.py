"""Joint tests, tests across tau, and p-values that hold after selection."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from fits import barro, engel, factor, fitted, inferred, normal
from scipy import stats
from statsmodels.stats.multitest import multipletests

from asymlasso.errors import InputError
from asymlasso.inference import equality_p_values, p_values, selection_frequencies
from asymlasso.inference.resampling import combine_splits, holm, random_half
from asymlasso.sample import Sample
from asymlasso.selection.likelihood import hall_sheather
from asymlasso.settings import Settings


def equality(sample, taus, q=1):
    fits = [fitted(sample, tau=tau, q=q) for tau in taus]
    return equality_p_values(sample, *zip(*fits, strict=True))


def test_the_joint_test_at_q_1_is_quantregs_rank_test(monkeypatch):
    monkeypatch.setattr("asymlasso.inference.sandwich.curvatures", lambda D, *_: np.ones(len(D)))
    # anova(full, without fse2 and gedy2, test = "rank", score = "tau")
    found = inferred(barro("abbcd"), q=1).joint_p_values()[1]
    assert found == pytest.approx(0.10137443, rel=1e-5)


def test_the_joint_test_of_clustered_means_is_hotellings():
    # Three treatments in each of 12 clusters. Their differences are independent across clusters.
    y = np.random.default_rng(0).standard_normal((12, 3)) + np.array([0, 0.5, 1])
    sample = Sample.create(np.tile(np.eye(3)[:, 1:], (12, 1)), y.ravel(), [0, 0])
    found = inferred(replace(sample, cluster=np.arange(12).repeat(3))).joint_p_values()[0]
    expected = sm.stats.test_mvmean(y[:, 1:] - y[:, :1]).pvalue
    assert found == pytest.approx(expected, rel=1e-4)


def test_the_joint_test_does_not_depend_on_the_reference_level():
    sample = factor([3, 30, 30, 30], effect=0.3)
    X = np.c_[1 - sample.X.sum(axis=1), sample.X[:, :2]]
    found = [inferred(each).joint_p_values()[0] for each in (sample, replace(sample, X=X))]
    assert found[0] == pytest.approx(found[1], rel=1e-4)


def test_with_quantregs_density_the_wald_form_across_tau_is_its_anova(monkeypatch):
    sample = engel()

    def hendricks_koenker(basis, weights, r, tau, q, step):
        h = hall_sheather(len(r), tau)
        low, high = (fitted(sample, tau=t, q=1)[0] for t in (tau - h, tau + h))
        return 2 * h / (sample.X @ (high.coef - low.coef) + high.intercept - low.intercept)

    monkeypatch.setattr("asymlasso.inference.sandwich.curvatures", hendricks_koenker)
    monkeypatch.setattr("asymlasso.inference.scores._PLENTY", 0)
    p = equality(sample, (0.25, 0.5, 0.75))[0]
    assert stats.f.isf(p, 2, 233) == pytest.approx(15.557, abs=1e-3)


@pytest.mark.parametrize(("taus", "anova"), [((0.25, 0.5, 0.75), 15.557), ((0.1, 0.9), 37.191)])
def test_the_test_across_tau_is_near_quantregs_anova(taus, anova):
    statistic = stats.f.isf(equality(engel(), taus)[0], len(taus) - 1, 233)
    assert statistic == pytest.approx(anova, rel=0.4)


@pytest.mark.parametrize("q", [1, 2])
@pytest.mark.parametrize("cluster", [None, np.arange(400) // 4])
def test_across_tau_a_shift_gives_uniform_p_values_and_a_scale_effect_is_found(q, cluster):
    def p(seed, spread):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 1, (400, 3))
        y = X.sum(axis=1) + (1 + spread * X[:, 0]) * rng.standard_normal(400)
        return equality(replace(Sample.create(X, y), cluster=cluster), (0.2, 0.5, 0.8), q)

    assert stats.kstest(np.ravel([p(seed, 0) for seed in range(30)]), "uniform").pvalue > 0.01
    assert p(0, 3)[0] < 0.001


def test_a_group_dropped_at_one_tau_is_not_taken_for_0():
    sample = normal(300, 3, slopes=[1, 1, 0])
    low, high = fitted(sample, [0, -1, -1], tau=0.2, q=1), fitted(sample, [0, 1, -1], tau=0.8, q=1)
    found = equality_p_values(sample, *zip(low, high, strict=True))
    expected = equality(Sample.create(sample.X[:, :2], sample.y), (0.2, 0.8))
    np.testing.assert_allclose(found, [*expected, np.nan], rtol=1e-5)
    assert found[1] > 0.05


def test_holm_agrees_with_statsmodels():
    p = np.array([0.04, 0.001, np.nan, 0.03, 0.5, 0.011])
    expected = multipletests(np.delete(p, 2), method="holm")[1]
    np.testing.assert_allclose(holm(p), np.insert(expected, 2, np.nan))


def test_splits_are_combined_by_bonferroni_and_twice_the_median():
    p = np.array([[0.01, 0.2, np.nan], [0.001, np.nan, np.nan], [0.01, 0.1, 0.001]])
    # Corrected, the columns are (0.02, 0.001, 0.03), (0.4, 1, 0.3) and (1, 1, 0.003).
    np.testing.assert_allclose(combine_splits(p), [0.04, 0.8, 1])


def test_with_few_columns_the_full_model_is_tested_with_holms_correction():
    sample = normal(160, 12, slopes=np.eye(12)[0] * 0.42)
    found = p_values(sample, Settings())
    expected = multipletests(inferred(sample).joint_p_values(), method="holm")[1]
    np.testing.assert_allclose(found, expected)
    assert (found < 0.05).tolist() == [True] + [False] * 11


@pytest.mark.parametrize("dependence", [{}, {"cluster": np.arange(120) // 2}, {"serial": True}])
def test_resampling_tells_true_groups_from_null_ones(dependence):
    sample = replace(normal(120, 32, slopes=2 * np.eye(32)[0]), **dependence)
    p, frequencies = p_values(sample, Settings(), 3), selection_frequencies(sample, Settings(), 4)
    assert p[0] < 0.01
    assert (p[1:] > 0.05).all()
    assert frequencies[0] == 1
    assert frequencies[1:].mean() < 0.1


def test_halves_keep_dependent_rows_together():
    sample, rng = normal(100, 1), np.random.default_rng(0)
    clusters = random_half(replace(sample, cluster=np.arange(100) // 5), rng).reshape(20, 5)
    assert sorted(clusters.sum(axis=1)) == [0] * 10 + [5] * 10
    series = random_half(replace(sample, serial=True), rng)
    assert series.sum() == 50
    assert np.count_nonzero(np.diff(series)) <= 4
    with pytest.raises(InputError, match="10 clusters, but there are 4"):
        selection_frequencies(replace(sample, cluster=np.arange(100) // 25), Settings())


@pytest.mark.parametrize("q", [1, 1.1])
def test_many_columns_in_a_tail_keep_the_level_without_refits(q, monkeypatch):
    monkeypatch.setattr("asymlasso.inference.scores._REFIT_WORK", 0)
    sample = normal(800, 80, slopes=0.0)
    assert np.mean(equality(sample, (0.1, 0.5, 0.9), q) < 0.05) < 0.15
    assert np.mean(inferred(sample, tau=0.1, q=q).joint_p_values() < 0.05) < 0.15
