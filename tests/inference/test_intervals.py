"""Intervals against quantreg and order statistics, and what is withheld."""

from dataclasses import replace

import numpy as np
import pytest
from fits import barro, engel, factor, inferred, normal
from scipy import optimize, stats

from asymlasso.errors import InputError
from asymlasso.inference import Inference, scores
from asymlasso.inference.intervals import _critical_values
from asymlasso.inference.sandwich import unpenalised
from asymlasso.loss import psi
from asymlasso.sample import Sample
from asymlasso.selection import make_folds, select
from asymlasso.settings import Settings

# quantreg's rq(..., ci = TRUE, alpha = 0.05): a (lower, upper) pair for each term. The first list
# is with iid = TRUE and interp = FALSE, the outer bounds; the second with iid = FALSE.
QUANTREG = [
    (
        engel,
        0.1,
        [[73.166044, 152.141831], [0.33810106, 0.45470524]],
        [[73.25798, 160.08237], [0.3389802, 0.455232]],
    ),
    (
        engel,
        0.5,
        [[46.080899, 136.853458], [0.47980726, 0.61482821]],
        [[39.63295, 150.76112], [0.4661514, 0.6178859]],
    ),
    (
        engel,
        0.9,
        [[34.211309, 114.824031], [0.63701661, 0.74305868]],
        [[21.94869, 124.95525], [0.6396222, 0.7430384]],
    ),
    (
        barro,
        0.5,
        [[0.05279502, 0.17211553], [-0.02136111, -0.00513436], [-0.00279814, 0.01016920]],
        [[0.05250266, 0.17513950], [-0.02128859, -0.00503431], [-0.00439269, 0.01388949]],
    ),
]


def bounds(inference, level=0.95):
    found = inference.intervals(level)
    return np.c_[found.lower, found.upper]


@pytest.mark.parametrize(("data", "tau", "iid", "_"), QUANTREG)
def test_at_a_constant_density_the_intervals_are_quantregs(data, tau, iid, _, monkeypatch):
    monkeypatch.setattr(
        "asymlasso.inference.sandwich.curvatures", lambda D, *_: np.ones(len(D)) / data().y.std()
    )
    np.testing.assert_allclose(bounds(inferred(data(), tau=tau, q=1))[: len(iid)], iid, rtol=1e-5)


@pytest.mark.parametrize(("data", "tau", "_", "nid"), QUANTREG)
def test_the_intervals_are_near_quantregs_for_a_varying_density(data, tau, _, nid):
    found = bounds(inferred(data(), tau=tau, q=1))[: len(nid)]
    assert (np.abs(found - nid) < 0.2 * np.diff(nid)).all()


@pytest.mark.parametrize("work", [0, 1e9])
@pytest.mark.parametrize(("n", "tau", "ranks"), [(15, 0.5, [4, 12]), (205, 0.9, [177, 193])])
def test_a_quantile_alone_gets_the_order_statistics_of_the_sign_test(
    n, tau, ranks, work, monkeypatch
):
    monkeypatch.setattr(scores, "_REFIT_WORK", work)
    y = np.random.default_rng(0).standard_normal(n)
    found = bounds(inferred(Sample.create(np.ones((n, 1)), y), [-1], tau=tau, q=1))[0]
    np.testing.assert_allclose(found, np.sort(y)[np.subtract(ranks, 1)], atol=1e-6)


def test_the_linear_expansion_is_as_wide_as_refitting(monkeypatch):
    def width():
        return np.mean([np.diff(bounds(inferred(normal(400, 30, seed), q=1))) for seed in range(3)])

    refitted = width()
    monkeypatch.setattr(scores, "_REFIT_WORK", 0)
    assert width() == pytest.approx(refitted, rel=0.2)


def test_skewed_errors_lengthen_the_side_of_the_long_tail():
    y = np.random.default_rng(0).exponential(size=40)
    lower, upper = bounds(inferred(Sample.create(np.ones((40, 1)), y), [-1]))[0]
    t, error = stats.t.ppf(0.975, 39), y.std(ddof=1) / np.sqrt(39)  # HC3
    g, T = stats.skew(y) / np.sqrt(40), (y.mean() - np.array([lower, upper])) / error
    assert upper - y.mean() > 1.5 * (y.mean() - lower)
    np.testing.assert_allclose(T + g * T**2 / 3 + g**2 * T**3 / 27 + g / 6, [t, -t])  # Hall's cubic


@pytest.mark.parametrize("q", [1, 1.5, 2])
@pytest.mark.parametrize("rows", [1, 2, 3, 4])
def test_a_rare_level_is_withheld_and_spoils_no_other(rows, q):
    found = inferred(factor([100, rows, 15]), q=q)
    assert found.intervals().withheld.tolist() == [
        "",
        f"it rests on only {rows} row{'s' * (rows > 1)}",
        "",
    ]
    assert found.rows[1:].tolist() == [rows, 15]
    assert np.isnan(found.covariance()[1]).all()
    assert 0.1 < found.std_error[2] < 0.7
    assert found.joint_p_values()[0] < 0.01


def test_a_single_row_is_withheld_even_where_other_columns_add_to_its_error():
    sample = normal(60, 20)
    sample.X[0] *= 3
    found = inferred(Sample.create(np.c_[np.arange(60) == 0, sample.X], sample.y))
    assert found.intervals().withheld[1] == "it rests on only 1 row"


def test_a_rare_reference_leaves_the_differences_of_the_other_levels():
    found = inferred(factor([2, 50, 50]), q=1)
    assert all(found.intervals().withheld)
    difference = found.intervals(0.95, np.array([0, -1, 1]))
    assert difference.lower[0] < 1 < difference.upper[0] < 2


def test_a_far_tail_is_withheld_with_the_rows_beyond_the_fit():
    far, near = inferred(normal(100, 1), tau=0.99, q=1), inferred(normal(200, 2), tau=0.9, q=1)
    assert f"rows beyond the fit, in all: {far.rows_beyond}" in far.intervals().withheld[0]
    assert far.rows_beyond <= 1
    assert 17 <= near.rows_beyond <= 20
    assert np.isfinite(bounds(near)).all()


def test_a_contrast_between_two_clusters_is_withheld():
    sample = replace(factor([20, 20, 20]), cluster=np.arange(60) // 10)
    assert inferred(sample).intervals().withheld[0] == "it rests on only 2 clusters"


@pytest.mark.parametrize(("noise", "how"), [(0, "aliased"), (1e-7, "nearly aliased")])
def test_aliased_terms_are_named_and_their_sum_has_an_interval(noise, how):
    sample = normal(100, 3)
    X = np.c_[sample.X[:, :2], sample.X[:, 0] + noise * sample.X[:, 2]]
    found = inferred(Sample.create(X, sample.y, "abc"))
    assert found.intervals().withheld.tolist() == [
        "",
        f"it is {how} with c",
        "",
        f"it is {how} with a",
    ]
    assert found.aliased.tolist() == [False, not noise, False, not noise]
    if not noise:
        total = found.intervals(0.95, np.array([0, 1, 0, 1]))
        expected = bounds(inferred(Sample.create(X[:, :2], sample.y)))[1]
        np.testing.assert_allclose(np.r_[total.lower, total.upper], expected, rtol=1e-5)


@pytest.mark.parametrize("n", [60, 20_000])
def test_tied_responses_give_an_interval_that_reaches_the_next_value(n):
    # Half of each level is at most 1, so the medians may be 1 or 2.
    y = np.tile(np.arange(4.0), n // 4)
    found = bounds(inferred(Sample.create(np.arange(n)[:, None] >= n / 2, y), q=1))
    assert found[0, 0] <= 1 < 2 <= found[0, 1] <= 3.001
    assert found[1, 0] < 0 < found[1, 1]


def test_no_error_of_0_is_printed():
    sample = factor([10, 10, 10])
    flat = replace(sample, y=np.where(sample.X[:, 1], sample.y, sample.X[:, 0]))
    assert "passes through all the rows" in inferred(flat).intervals().withheld[1]
    perfect = inferred(replace(sample, y=sample.X[:, 0]), q=1)
    assert set(perfect.intervals().withheld) == {"the fit passes through every row"}
    assert np.isnan(perfect.joint_p_values()).all()


def test_a_constant_column_does_not_alias_the_intercept():
    sample = normal(50, 1)
    found = inferred(Sample.create(np.c_[sample.X, np.ones(50)], sample.y, [0, 0])).intervals()
    assert found.withheld.tolist() == ["", "", "its column is constant"]


@pytest.mark.parametrize("n", [100, 12])
def test_a_shrunken_fit_gets_the_intervals_of_the_full_model_or_none(n):
    sample, settings = (
        normal(n, 8, slopes=np.eye(8)[0] * 3),
        Settings.create("group_lasso", lam=0.1),
    )
    found = Inference(sample, select(sample, make_folds(n), settings).fit, settings)
    assert found.shrunken
    if n == 100:
        np.testing.assert_allclose(bounds(found)[1], bounds(inferred(sample))[1], rtol=1e-5)
    else:
        assert "shrunken" in found.intervals().withheld[1]
        assert np.isnan(found.std_error).all()


def test_a_model_without_parameters_and_a_bad_level():
    found = inferred(normal(30, 2), [-1, -1], q=1, fit_intercept=False)
    assert np.isnan(found.std_error).all()
    assert found.kind == "heteroscedasticity-robust"
    with pytest.raises(InputError, match="level = 95"):
        found.intervals(95)


@pytest.mark.parametrize("q", [1.05, 1.3, 1.8])
def test_a_yielding_row_solves_its_equation(q):
    r, give = np.linspace(-2, 2, 41), np.tile([0.0, 0.05, 0.5], 14)[:41]
    expected = [
        optimize.brentq(lambda w, v=v, g=g: w - psi(np.array(v - g * w), 0.8, q), -9, 9)
        for v, g in zip(r, give, strict=True)
    ]
    np.testing.assert_allclose(scores._yielding_psi(r, give, 0.8, q), expected, atol=0.01)


def test_many_coefficients_bias_the_intercept_in_a_tail_but_not_at_the_median():
    sample, terms = normal(800, 100), np.eye(101)[:2]
    tail, centre = (inferred(sample, tau=tau, q=1).intervals(0.95, terms) for tau in (0.1, 0.5))
    assert ["biased" in reason for reason in tail.withheld] == [True, False]
    assert not centre.withheld.any()


@pytest.mark.parametrize(("far", "reason"), [(50, ""), (1e4, "it rests on only 1 row")])
def test_a_row_far_out_withholds_its_slope_only_if_it_decides_it_alone(far, reason):
    sample = normal(200, 1)
    X = np.r_[[[far]], sample.X[1:]]
    found = inferred(Sample.create(X, sample.y + (X - sample.X)[:, 0]), tau=0.9, q=1)
    assert found.intervals().withheld[1] == reason


def test_the_linear_expansion_gives_the_scores_of_refits_with_many_columns(monkeypatch):
    def scores_of_all():
        found = []
        for seed in range(4):
            sandwich = unpenalised(normal(200, 40, seed), np.arange(40), Settings(q=1))
            lengths = np.linalg.norm(contrasts := sandwich.design.to_terms[1:], axis=1)
            pairs = zip(contrasts, lengths, strict=True)
            found += [
                scores.null_scores(sandwich, c[None] / n, np.array([1 / n])) for c, n in pairs
            ]
        return np.linalg.norm(found)

    refitted = scores_of_all()
    monkeypatch.setattr(scores, "_REFIT_WORK", 0)
    assert scores_of_all() / refitted == pytest.approx(1, abs=0.05)


def test_with_ties_the_error_is_not_far_smaller_than_the_interval():
    rng = np.random.default_rng(0)
    y = rng.exponential(100, 400) * (rng.random(400) < 0.45)
    found = inferred(Sample.create(np.arange(400)[:, None] % 2, np.append(1e-3, y[1:])), q=1)
    assert (3.92 * found.std_error >= 0.99 * np.diff(bounds(found)).ravel()).all()
    np.testing.assert_allclose(np.diag(found.covariance()), found.std_error**2)


def test_extreme_skewness_has_a_limit_and_shortens_no_side_in_a_far_tail():
    y = np.r_[np.linspace(-1, 1, 49), 100]
    sample, t = Sample.create(np.ones((50, 1)), y), stats.t.ppf(0.975, 49)
    centre, tail = (
        _critical_values(unpenalised(sample, np.array([-1]), Settings(tau=tau)), sample.X, 0.95)[0]
        for tau in (0.5, 0.9)
    )
    assert centre[0] < t == pytest.approx(tail[0])
    g = 0.8 / t
    limit = optimize.brentq(lambda T: T + g * T**2 / 3 + g**2 * T**3 / 27 + g / 6 + t, -9, 0)
    assert centre[1] == pytest.approx(-limit)
