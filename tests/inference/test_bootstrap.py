"""Intervals for terms with too few rows for a score test, against simulations of the true law."""

from dataclasses import replace

import numpy as np
import pytest
from fits import factor, inferred
from scipy import optimize, stats

from asymlasso.inference import bootstrap
from asymlasso.inference.sandwich import unpenalised
from asymlasso.loss import psi
from asymlasso.sample import Sample
from asymlasso.settings import Settings


def two_levels(reference, level):
    rare = np.repeat([0.0, 1.0], [len(reference), len(level)])
    return Sample.create(rare[:, None], np.r_[reference, level])


def grid(law, n):
    """A sample with the law's own shape."""
    return law.ppf((np.arange(n) + 0.5) / n)


def margins(sample, tau=0.9):
    """The bootstrap's, for the first column."""
    sandwich = unpenalised(sample, np.arange(len(sample.labels)), Settings(tau=tau, q=1))
    return bootstrap.bootstrap_margins(sandwich, sandwich.design.to_terms[1], 0.95)


@pytest.mark.parametrize("q", [1, 1.5, 3])
def test_slopes_solve_their_estimating_equation(q):
    rng = np.random.default_rng(0)
    y, (x, weights) = rng.standard_normal((4, 15)), rng.uniform(0.2, 2, (2, 15))
    expected = [
        optimize.brentq(lambda b, row=row: psi(row - b * x, 0.8, q) @ (weights * x), -50, 50)
        for row in y
    ]
    np.testing.assert_allclose(bootstrap._slopes(y, x, weights, 0.8, q), expected, atol=1e-3)


@pytest.mark.parametrize(("law", "spread"), [(stats.norm(), 1), (stats.expon(), 3)])
@pytest.mark.parametrize(("tau", "rank"), [(0.1, 1), (0.9, 13)])
def test_beside_a_large_level_the_interval_is_that_of_the_true_pivot(
    law, spread, tau, rank, monkeypatch
):
    monkeypatch.setattr(bootstrap, "_DRAWS", 5000)
    draws = np.sort(law.rvs((50_000, 15), np.random.default_rng(0)))
    pivots = (draws[:, rank] - law.ppf(tau)) / np.abs(draws - draws[:, [rank]]).mean(axis=1)
    level = spread * grid(law, 15)
    expected = np.quantile(pivots, [0.975, 0.025]) * np.abs(level - level[rank]).mean()
    found = margins(two_levels(grid(law, 4000), level), tau)
    np.testing.assert_allclose(found, np.abs(expected), rtol=0.1)


@pytest.mark.parametrize("drawn", [10, 700])
def test_with_many_rows_the_interval_is_the_normal_one_however_many_are_drawn(drawn, monkeypatch):
    monkeypatch.setattr(bootstrap, "_MOST_BEYOND", drawn)
    found = margins(two_levels(grid(stats.norm(), 700), grid(stats.norm(), 700)), tau=0.5)
    np.testing.assert_allclose(found, 1.96 * np.sqrt(np.pi / 700), rtol=0.12)


def test_many_small_levels_give_the_law_of_a_difference_of_order_statistics():
    draws = np.sort(np.random.default_rng(0).standard_normal((2, 20_000, 15)))[..., 13]
    widths = [margins(factor([15] * 30, seed)).sum() for seed in range(12)]
    ratio = np.mean(widths) / (2 * np.quantile(draws[0] - draws[1], 0.975))
    assert 1 < ratio < 1.4  # the spread is estimated, which costs length


def test_the_margins_allow_for_a_tail_of_20_rows(monkeypatch):
    found = margins(factor([185, 15]))
    monkeypatch.setattr(bootstrap, "stdtrit", lambda _, p: stats.norm.ppf(p))
    np.testing.assert_allclose(found / margins(factor([185, 15])), 2.086 / 1.96, rtol=1e-3)


def test_clusters_of_equal_rows_lengthen_the_interval_by_the_root_of_their_size():
    rows = np.arange(615).repeat(2)
    sample = factor([600, 15]).rows(rows)
    ratio = margins(replace(sample, cluster=rows)) / margins(sample)
    np.testing.assert_allclose(ratio, np.sqrt(2), rtol=0.03)


@pytest.mark.parametrize("q", [1, 1.5])
@pytest.mark.parametrize("tau", [0.1, 0.9])
def test_a_level_of_15_rows_gets_an_interval_in_a_tail(tau, q):
    found = inferred(factor([100, 15, 85]), tau=tau, q=q)
    assert found.intervals().bootstrapped.tolist() == [False, True, False]
    assert found.intervals().lower[1] < 1 < found.intervals().upper[1] < 3
    assert "bootstrap" in found.method
    assert "bootstrap" not in inferred(factor([100, 15, 85]), q=q).method


def test_the_bound_of_the_sign_test_is_never_cut():
    # The level's errors have another shape than the rest: most are alike, and three are far above.
    level = np.r_[np.linspace(0, 0.1, 12), 5, 6, 7]
    found = inferred(two_levels(grid(stats.uniform(), 2000), level), tau=0.9, q=1).intervals()
    assert found.lower[1] == pytest.approx(level[11] - 0.9, abs=0.1)


def test_counts_that_are_all_0_do_not_rule_out_a_quantile_of_1():
    sample = two_levels(grid(stats.poisson(0.3), 185), np.zeros(15))
    found = inferred(sample, tau=0.9, q=1).intervals()
    assert found.estimate[1] == pytest.approx(-1)
    assert 1 <= found.upper[1] < 2


def test_draws_are_centred_on_the_quantile_and_follow_each_rows_spread():
    sandwich = unpenalised(factor([2000, 15]), np.arange(1), Settings(tau=0.9, q=1))
    sigma = np.repeat([1.0, 3.0], [2000, 15])
    vars(sandwich).update(sigma=sigma, left_out=sigma * (5 + grid(stats.norm(), 2015)))
    errors, _ = bootstrap._draw(sandwich, np.full(15, 1 / 15), np.arange(2000, 2015))
    levels = [0.1, 0.5, 0.9]  # the 14th of 15 uniform values has the law Beta(14, 2)
    expected = 3 * (stats.norm.ppf(stats.beta(14, 2).ppf(levels)) - stats.norm.ppf(0.9))
    np.testing.assert_allclose(np.quantile(errors, levels), expected, atol=0.2)
