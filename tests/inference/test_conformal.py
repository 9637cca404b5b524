"""Prediction intervals, against order statistics and known laws."""

import numpy as np
import pytest
from fits import fitted, normal

from asymlasso.errors import InputError
from asymlasso.inference import Calibration, calibrate, predict_interval
from asymlasso.inference.scale import fit_scale
from asymlasso.sample import Sample
from asymlasso.selection import make_folds, select
from asymlasso.settings import Settings


def intervals(sample, fits, X, level):
    calibrations = [calibrate(sample, *each) for each in fits]
    predictions = np.column_stack([X @ fit.coef + fit.intercept for fit, _ in fits])
    return predict_interval(X, predictions, calibrations, level).T


def test_the_ends_are_the_conformal_order_statistics():
    sample, held_out = normal(21, 1), np.r_[np.nan, np.nan, np.arange(19.0, 0, -1)]
    calibration = calibrate(sample, *fitted(sample, [-1]), held_out)
    assert Calibration.model_validate_json(calibration.model_dump_json()) == calibration
    found = predict_interval(sample.X[:1], np.array([[100.0]]), [calibration], 0.8)
    np.testing.assert_allclose(found, [[102, 118]], rtol=1e-3)
    with pytest.raises(InputError, match=r"19 held-out rows .* up to a level of 0\.9$"):
        predict_interval(sample.X[:1], np.zeros((1, 1)), [calibration], 0.95)


def test_weights_count_in_the_calibration():
    values = np.linspace(0.0, 1.0, 2000)
    sample = Sample.create(np.ones((2000, 1)), values, None, 2 * values)  # the density 2 x
    calibration = calibrate(sample, *fitted(sample, [-1]), values)
    found = predict_interval(np.ones((1, 1)), np.zeros((1, 1)), [calibration], 0.5)
    np.testing.assert_allclose(found, np.sqrt([[0.25, 0.75]]), rtol=0.01)


@pytest.mark.parametrize(("taus", "q"), [((0.9, 0.1), 1), ((0.5,), 1), ((0.5,), 2), ((0.8,), 1.5)])
def test_heteroscedastic_intervals_cover_and_are_narrower_than_a_constant_width(taus, q):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1.5, 1.5, (12_000, 2))
    errors = np.exp(X[:, 0]) * rng.standard_normal(len(X))
    y = X.sum(axis=1) + errors
    sample = Sample.create(X[:2000], y[:2000])
    lower, upper = intervals(sample, [fitted(sample, tau=t, q=q) for t in taus], X[2000:], 0.9)
    assert np.mean((lower <= y[2000:]) & (y[2000:] <= upper)) == pytest.approx(0.9, abs=0.02)
    assert np.mean(upper - lower) < 0.9 * 2 * np.quantile(np.abs(errors), 0.9)


@pytest.mark.parametrize(("n", "lam", "refit"), [(60, "bic", True), (400, 1.0, False)])
def test_a_fit_tuned_without_folds_is_cross_validated(n, lam, refit):
    new, settings, covered = normal(2000, 20, 99), Settings(lam=lam, refit=refit), []
    for seed in range(4):
        sample = normal(n, 20, seed)
        fit = select(sample, make_folds(n), settings).fit
        lower, upper = intervals(sample, [(fit, settings)], new.X, 0.8)
        covered.append(np.mean((lower <= new.y) & (new.y <= upper)))
    assert np.mean(covered) > 0.76


def test_the_scale_is_found_where_it_varies_and_shrunk_where_it_does_not():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.c_[np.ones(2000), rng.standard_normal((2000, 20))]).Q
    errors, truth = rng.standard_normal(2000), 0.5 * np.sqrt(2000) * basis[:, 1]
    found = fit_scale(basis, np.ones(2000), errors * np.exp(truth))
    assert np.std(np.log(found.sigma) - truth) < 0.12
    assert np.std(np.log(fit_scale(basis, np.ones(2000), errors).sigma)) < 0.04

    errors *= np.exp(truth)
    without = fit_scale(basis, np.ones(2000), np.where(np.arange(2000) == 7, np.nan, errors))
    assert abs(found.left_out[7] - without.sigma[7]) < abs(found.sigma[7] - without.sigma[7]) / 2


def test_a_scale_fitted_to_the_same_residuals_does_not_cost_coverage():
    rng, covered = np.random.default_rng(0), []
    for _ in range(30):
        X = rng.standard_normal((1150, 30))
        y = np.exp(X[:, 0]) * rng.standard_normal(1150)
        sample = Sample.create(X[:150], y[:150])
        calibration = calibrate(sample, *fitted(sample), y[:150])  # as if the fit were exact
        lower, upper = predict_interval(X[150:], np.zeros((1000, 1)), [calibration], 0.9).T
        covered.append(np.mean((lower <= y[150:]) & (y[150:] <= upper)))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.025)
