"""Each formula of tuning, against a value that is computed another way."""

from math import comb

import numpy as np
import pytest
import statsmodels.api as sm
from reference import random_problem
from scipy import stats
from scipy.signal import lfilter

from asymlasso.loss import mean_loss
from asymlasso.sample import Sample
from asymlasso.selection import fit_blocks, fit_pilots, make_folds, select
from asymlasso.selection.dependence import copies, design_effect, is_serial
from asymlasso.selection.fitter import Fitter
from asymlasso.selection.leftover import chance_above_zero, leftover_p_value
from asymlasso.selection.likelihood import Refit, curvature
from asymlasso.selection.quadratic import Quadratic
from asymlasso.selection.stepwise import Stepwise, _Step
from asymlasso.selection.terms import Terms
from asymlasso.selection.tuning import _paired_margin
from asymlasso.settings import Settings

X, y, GROUPS = random_problem(120, [3, 3, 2, 3, 1, 3])


def refit_of(sample, groups, **options):
    fitter = Fitter(sample, None, Settings(**options))
    model = fitter.models.create(np.isin(sample.groups, groups), fitter.models.linked)
    return Refit(fitter, model, fitter.splits[0], 1.0, None)


def least_squares(groups):
    return sm.OLS(y, sm.add_constant(X[:, np.isin(GROUPS, groups)])).fit()


def test_least_squares_statistics_are_those_of_the_f_test():
    sample = Sample.create(X, y, GROUPS)
    small, large = refit_of(sample, [0, 1]), refit_of(sample, [0, 1, 3])
    expected = 3 * least_squares([0, 1, 3]).compare_f_test(least_squares([0, 1]))[0]
    assert 2 * (small.loss - large.loss) / large.dispersion == pytest.approx(expected)
    terms = Terms.of(large.fitter.models, large.model)
    assert Quadratic(large, large.model).wald(terms)[2] == pytest.approx(expected)
    score = Quadratic(small, large.model, by_scores=True).fall
    assert score * small.dispersion == pytest.approx(expected * large.dispersion)


@pytest.mark.parametrize("start", [[], [0]])
@pytest.mark.parametrize(("share", "kept"), [(0.97, False), (1.03, True)])
def test_a_group_stays_if_its_f_test_passes_at_3_over_n_shared_by_all_groups(start, share, kept):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.c_[np.ones(100), rng.choice([-1.0, 1.0], (100, 21))]).Q
    f = share * stats.f(2, 97).isf(3 / 100 / 10)
    response = basis[:, 21] + np.sqrt(2 * f / 97) * basis[:, 1]
    fitter = Fitter(Sample.create(basis[:, 1:21], response, np.arange(20) // 2), None, Settings())
    model = fitter.models.create(np.isin(fitter.sample.groups, start), fitter.models.linked)
    assert Stepwise(fitter, fitter.splits[0]).run(model).model.size == 2 * kept


def test_the_quantile_dispersion_is_tau_1_minus_tau_over_the_density():
    rng = np.random.default_rng(0)
    sample = Sample.create(rng.normal(size=(20_000, 1)), rng.normal(size=20_000))
    expected = 0.8 * 0.2 / stats.norm.pdf(stats.norm.ppf(0.8))
    assert refit_of(sample, [0], tau=0.8, q=1).dispersion == pytest.approx(expected, rel=0.05)


def test_residuals_that_a_quantile_fit_sets_to_0_are_no_density():
    residuals = np.append(np.zeros(100), np.linspace(-1, 1, 900))
    assert curvature(residuals, np.ones(1000), 100, 0.5, 1)[0] == pytest.approx(450, rel=0.02)


def test_design_effects_are_those_of_theory():
    rng, n = np.random.default_rng(0), 20_000
    rows, sample = np.ones(n, bool), Sample.create(np.zeros((n, 1)), np.zeros(n))
    z, u = (lfilter([1], [1, -a], rng.normal(size=n)) for a in (0.8, 0.5))
    serial = Sample(**vars(sample) | {"serial": True})
    assert design_effect(serial, z[None], u, rows) == pytest.approx(1.4 / 0.6, rel=0.05)
    cluster = np.arange(n) // 10
    z, u = rng.normal(size=(2, n // 10))[:, cluster] + rng.normal(size=(2, n))
    clustered = Sample(**vars(sample) | {"cluster": cluster})
    assert design_effect(clustered, z[None], u, rows) == pytest.approx(1 + 9 / 4, rel=0.05)


def test_unequal_variances_inflate_a_test_as_in_whites_sandwich():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    response = x * rng.normal(size=20_000)
    plain = sm.OLS(response, sm.add_constant(x)).fit()
    refit = refit_of(Sample.create(x[:, None], response), [0])
    unequal, _ = Quadratic(refit, refit.model).inflation(Terms.of(refit.fitter.models, refit.model))
    assert unequal[0] == pytest.approx((plain.HC0_se[1] / plain.bse[1]) ** 2, rel=1e-3)


@pytest.mark.parametrize("f", [2.0, 4.0, 8.0])
def test_the_saddlepoint_gives_the_tail_of_the_f_law(f):
    chance = chance_above_zero(np.array([1 / 6, -f / 40]), np.array([6, 40]))
    assert chance == pytest.approx(stats.f(6, 40).sf(f), rel=0.02)


def test_with_one_column_left_the_leftover_test_is_twice_the_t_test():
    sample = Sample.create(X, y + 0.35 * X[:, GROUPS == 4][:, 0], GROUPS)
    expected = sm.OLS(sample.y, sm.add_constant(X)).fit().pvalues[1:][GROUPS == 4][0]
    assert 1e-6 < expected < 0.02
    found = leftover_p_value(refit_of(sample, [0, 1, 2, 3, 5]))
    assert found == pytest.approx(2 * expected, rel=0.1)


@pytest.mark.parametrize("lam", ["bic", "ebic"])
def test_information_criteria(lam):
    sample, settings = Sample.create(X, y, GROUPS), Settings(lam=lam, q=1.5)
    tuning = select(sample, None, settings).tuning
    for coef, criterion in zip(tuning.coef, tuning.criterion, strict=True):
        kept = np.bincount(GROUPS, coef != 0) > 0
        fit = fit_blocks(sample, np.where(kept, kept.cumsum() - 1, -1), settings)
        loss = mean_loss(y - X @ fit.coef - fit.intercept, 0.5, 1.5)
        expected = 2 * 120 / 1.5 * np.log(loss) + kept[GROUPS].sum() * np.log(120)
        expected += 2 * np.log(comb(6, int(kept.sum()))) * (lam == "ebic")
        assert 120 * np.log(criterion) == pytest.approx(expected, abs=1e-2)


def test_the_pilots_lambda_is_half_of_what_keeps_null_groups_out():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(400, 60))
    sample = Sample.create(Z, 3 * Z[:, 0] + rng.normal(size=400), np.arange(60) // 3)
    scores = (0.7 - (rng.random((4000, 400)) < 0.7)) @ stats.zscore(Z) / 400
    largest = np.linalg.norm(scores.reshape(4000, 20, 3), axis=2).max(axis=1) / np.sqrt(3)
    lam = fit_pilots(sample, None, Settings(tau=0.7, q=1)).lam[0]
    assert lam == pytest.approx(np.quantile(largest, 0.9) / 2, rel=0.03)


def test_compressed_folds_give_the_least_squares_fits_of_their_rows():
    A, b, groups = random_problem(1500, [3, 3, 2])
    weights = np.random.default_rng(0).uniform(0.5, 2, 1500)
    folds = make_folds(1500)
    fitter = Fitter(Sample.create(A, b, groups, weights), folds, Settings())
    split = fitter.splits[2]
    assert len(fitter.training(split)[1]) == 10
    coef, intercept = fitter.to_user(*fitter.refit(fitter.models.of(np.ones(8)), split))
    expected = sm.WLS(b, sm.add_constant(A), weights * (folds != 1)).fit().params
    np.testing.assert_allclose(np.append(intercept, coef), expected, atol=1e-9)


@pytest.mark.parametrize("serial", [False, True])
def test_the_paired_test_is_students_on_rows_or_on_folds(serial):
    sample, folds = Sample.create(X, y, GROUPS), make_folds(120, 5, "blocked")
    fitter = Fitter(Sample(**vars(sample) | {"serial": serial}), folds, Settings())
    units = y.reshape(5, -1).mean(axis=1) if serial else y
    expected = stats.t(len(units) - 1).isf(0.01) * stats.sem(units)
    assert _paired_margin(fitter, y, 0.01) == pytest.approx(expected)


def test_clusters_of_equal_rows_inflate_a_test_to_that_of_their_means():
    rng, cluster = np.random.default_rng(0), np.arange(400) // 10
    A, b = sm.add_constant(rng.normal(size=(40, 8))), rng.normal(size=40)
    sample = Sample.create(A[cluster, 1:], b[cluster])
    refit = refit_of(Sample(**vars(sample) | {"cluster": cluster}), range(8))
    _, effect = Quadratic(refit, refit.model).inflation(Terms.of(refit.fitter.models, refit.model))
    expected = (sm.OLS(b, A).fit().bse / sm.OLS(b[cluster], A[cluster]).fit().bse)[1:] ** 2
    np.testing.assert_allclose(effect, expected, rtol=1e-6)


def test_the_smoothed_loss_is_the_quantile_loss_convolved_with_a_uniform_kernel():
    refit = refit_of(Sample.create(X, y, GROUPS), [0, 1], tau=0.7, q=1)
    width = np.abs(refit.residuals).mean()
    r = refit.residuals[:, None] + width * np.linspace(-0.9995, 0.9995, 2000)

    def loss(shift):
        return 120 * mean_loss(r - shift, 0.7, 1)

    h, found = width / 200, refit.smoothed(width)
    slope, bend = (loss(h) - loss(-h)) / (2 * h), (loss(h) - 2 * loss(0) + loss(-h)) / h**2
    slopes = (0.7 - (r < 0)).mean(axis=1)
    assert found.curvature == pytest.approx(bend, rel=0.02)
    assert loss(0) - found.loss == pytest.approx(slope**2 / (2 * bend), rel=0.03)
    np.testing.assert_allclose(found.slopes, slopes - slopes.mean(), atol=1e-3)
    assert found.dispersion == pytest.approx(120 * slopes.var() / bend, rel=0.02)


@pytest.mark.parametrize("trend", [False, True])
def test_independent_rows_are_taken_for_a_series_at_the_stated_level(trend, monkeypatch):
    monkeypatch.setattr("asymlasso.selection.dependence._LEVEL", 0.2)
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 400) if trend else rng.normal(size=400)
    responses = 8 * trend * (x - 0.5) ** 2 + rng.normal(size=(1000, 400))
    found = np.mean([is_serial(Sample.create(x[:, None], each)) for each in responses])
    assert found == pytest.approx(0.2, abs=0.035)


def test_copies_are_counted_as_a_row_sees_them():
    rows = np.repeat(np.arange(120), np.arange(120) % 3 + 1)
    expected = np.mean([np.sum(rows == row) for row in rows])
    assert copies(Sample.create(X[rows], y[rows])) == pytest.approx(expected)
    assert copies(Sample.create(X[rows], y[rows] + np.arange(240))) == 1


@pytest.mark.parametrize(("share", "kept"), [(0.97, False), (1.03, True)])
def test_a_group_is_added_only_if_its_f_test_passes(share, kept):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.c_[np.ones(100), rng.choice([-1.0, 1.0], (100, 11))]).Q
    f = share * stats.f(1, 98).isf(3 / 100 / 10)
    response = basis[:, 11] + np.sqrt(f / 98) * basis[:, 1]
    fitter = Fitter(Sample.create(basis[:, 1:11], response), None, Settings())
    empty = fitter.models.create(np.zeros(10, bool), fitter.models.linked)
    step = _Step(Stepwise(fitter, fitter.splits[0]), empty, None)
    assert (step.after(next(step.additions())) is not None) == kept
