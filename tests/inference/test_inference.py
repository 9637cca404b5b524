"""Standard errors, p-values and levels, against closed forms."""

import numpy as np
import pytest
from reference import random_problem
from scipy import stats

from asymlasso.inference import p_values, selection_frequencies, standard_errors
from asymlasso.sample import Sample
from asymlasso.selection import (
    attained_level,
    fit_blocks,
    rearrange,
    tau_from_errors,
    tau_from_law,
)
from asymlasso.selection.theory import limit_variance
from asymlasso.settings import Settings


def errors_of(sample, blocks, **options):
    settings = Settings(**options)
    return standard_errors(sample, fit_blocks(sample, np.array(blocks), settings), settings)


def test_least_squares_gives_hc3_on_the_tied_design():
    X, y, groups = random_problem(80, [2, 2, 1, 1])
    s = np.linspace(1, 3, 80)
    slopes, intercept = errors_of(Sample.create(X, y, groups, s), [0, 0, -1, 1], fused=True)
    D = np.c_[X[:, :2] + X[:, 2:4], X[:, 5], np.ones(80)] * np.sqrt(s)[:, None]
    inverse = np.linalg.pinv(D)
    residuals = (np.eye(80) - D @ inverse) @ (y * np.sqrt(s))
    hc3 = np.linalg.norm(inverse * residuals / (1 - np.diag(D @ inverse)), axis=1)
    np.testing.assert_allclose(
        [*slopes, intercept], [*hc3[:2], *hc3[:2], np.nan, *hc3[2:]], rtol=1e-4
    )


@pytest.mark.parametrize("q", [1, 1.2, 1.5, 2, 3])
def test_large_samples_reach_the_limit_variance(q):
    rng, law = np.random.default_rng(0), stats.norm(-0.5)
    X, tau = rng.standard_normal((20_000, 2)), tau_from_law(law, q)
    sample = Sample.create(X, X.sum(axis=1) + law.rvs(20_000, rng))
    expected = np.sqrt(limit_variance(law, tau, q) / 20_000)
    np.testing.assert_allclose(errors_of(sample, [0, 1], tau=tau, q=q)[0], expected, rtol=0.07)


@pytest.mark.parametrize("q", [1, 1.5, 2, 3])
@pytest.mark.parametrize("exact", [30])
def test_residuals_of_0_give_no_nan(exact, q):
    X, noisy, _ = random_problem(60, [1, 1])
    y = np.where(np.arange(60) < exact, X.sum(axis=1), noisy)
    slopes, intercept = errors_of(Sample.create(X, y), [0, 1], q=q)
    assert np.isfinite([*slopes, intercept]).all()


def test_resampling_tells_true_groups_from_null_ones():
    sample = Sample.create(*random_problem(200, [2] * 6))
    p, frequencies = (
        p_values(sample, Settings(), 5),
        selection_frequencies(sample, Settings(), 10),
    )
    assert (p[:2] < 1e-6).all()
    assert (p[2:] > 0.05).all()
    assert (frequencies[:2] == 1).all()
    assert (frequencies[2:] <= 0.3).all()


@pytest.mark.parametrize(("shift", "tau"), [(1.5, 0.764198), (2.5, 0.950675)])
def test_tau_by_equation_15(shift, tau):
    law = stats.expon(-shift)
    assert tau_from_law(law, 2) == pytest.approx(tau, abs=1e-6)
    assert tau_from_law(law, 1) == pytest.approx(law.cdf(0))
    errors = law.ppf((np.arange(100_000) + 0.5) / 100_000)
    assert tau_from_errors(errors, 2) == pytest.approx(tau, abs=1e-4)


def test_limit_variances_of_the_mean_and_the_median():
    assert limit_variance(stats.norm(0, 2), 0.5, 2) == pytest.approx(4)
    assert limit_variance(stats.norm(), 0.5, 1) == pytest.approx(np.pi / 2)


def test_levels():
    assert rearrange(np.array([[1.0, 3.0, 2.0]]), [0.9, 0.1, 0.5]).tolist() == [[3, 1, 2]]
    assert attained_level([1, 2, 3, 4], np.full(4, 3)) == 0.625
