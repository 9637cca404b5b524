"""Awkward input to solve_path, and the right result for each."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import objective, random_problem

from asymlasso import solve_path
from asymlasso.errors import InputError

X, y, GROUPS = random_problem(60, [2, 2, 3, 1])
LAMBDAS = [0.2, 0.02]
each_q = pytest.mark.parametrize("q", [1, 1.5, 2])


def fit(X=X, y=y, groups=GROUPS, **options):
    return solve_path(X, y, groups, **{"lambdas": LAMBDAS, "tol": 1e-11, "tau": 0.71} | options)


def assert_same(path, other, columns=slice(None)):
    np.testing.assert_allclose(path.coef[:, columns], other.coef, atol=1e-4)
    np.testing.assert_allclose(path.intercept, other.intercept, atol=1e-4)


@pytest.mark.parametrize("names", [["b", "a", "d", "c"], [3, 1, 70, -2], [(1, 2), None, "x", 2.5]])
def test_labels_of_any_kind_in_any_order(names):
    order = [0, 2, 4, 7, 1, 5, 3, 6]  # the groups keep their order of first appearance
    weights = [1, 2, 0.5, 3]
    shuffled = fit(X[:, order], groups=[names[j] for j in GROUPS[order]], weights=weights)
    assert_same(fit(weights=weights), shuffled, order)


@each_q
@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize("value", [0, 1, 0.1])
def test_a_constant_column_gets_0(value, weight, q):
    weights = [1, 1, 1, weight]
    path = fit(np.c_[X, np.full(60, value)], groups=[*GROUPS, 3], weights=weights, q=q)
    assert not path.coef[:, -1].any()
    assert_same(path, fit(weights=weights, q=q), slice(-1))


@each_q
def test_infinite_weights_leave_the_intercept(q):
    path = fit(weights=np.full(4, np.inf), lambdas=[1, 0], tau=0.5, q=q, y=np.arange(60.0))
    assert not path.coef.any()
    np.testing.assert_allclose(path.intercept, 29.5, atol=0.5 if q == 1 else 1e-5)


@each_q
def test_lambdas_in_any_order(q):
    lambdas = [0.02, 0, 0.2, 0.02, 1e9]
    path = fit(lambdas=lambdas, q=q)
    assert path.lambdas.tolist() == lambdas
    for i, lam in enumerate(lambdas):
        np.testing.assert_allclose(path.coef[i], fit(lambdas=lam, q=q).coef[0], atol=1e-4)
    first = solve_path(X, y, GROUPS, q=q)
    np.testing.assert_array_equal(
        solve_path(X, y, GROUPS, q=q, lambdas=first.lambdas).coef, first.coef
    )


@each_q
def test_whole_sample_weights_repeat_and_drop_rows(q):
    counts = np.arange(60) % 4
    assert_same(fit(sample_weight=counts, q=q), fit(X.repeat(counts, 0), y.repeat(counts), q=q))


@pytest.mark.parametrize("q", [1, 1.2, 2, 3])
def test_perfect_fits_are_certified(q):
    exact = solve_path(X, 2 + X[:, 0], GROUPS, q=q, lambdas=[1e-3, 0])
    assert exact.converged.all()
    np.testing.assert_allclose(exact.coef[1], np.eye(8)[0], atol=1e-7)
    constant = solve_path(X, np.full(60, 3.3), GROUPS, q=q)
    assert constant.converged.all()
    assert not constant.coef.any()
    np.testing.assert_allclose(constant.intercept, 3.3)


def test_a_huge_outlier_does_not_hide_an_inaccurate_quantile_fit():
    mild, huge = y.copy(), y.copy()
    mild[0], huge[0] = 100, 1e9
    assert_same(fit(y=huge, q=1, tol=1e-6), fit(y=mild, q=1))


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.sampled_from([1, 1.3, 2, 4]), st.integers(-8, 8), st.integers(-8, 8), st.integers(0, 6))
def test_units_and_shifts_do_not_matter(q, x_exponent, y_exponent, shift_exponent):
    a, c, shift = 10.0**x_exponent, 10.0**y_exponent, 10.0**shift_exponent
    lam = 0.05 * a * c ** (q - 1)
    path = solve_path(a * (X + shift), c * (y - shift), GROUPS, q=q, lambdas=[lam])
    coef = path.coef[0] * a / c
    intercept = path.intercept[0] / c + shift + shift * coef.sum()
    plain = solve_path(X, y, GROUPS, q=q, lambdas=[0.05], tol=1e-10)
    best = objective(X, y, GROUPS, 0.05, plain.coef[0], plain.intercept[0], q=q)
    assert objective(X, y, GROUPS, 0.05, coef, intercept, q=q) == pytest.approx(best, rel=1.1e-6)


def test_any_layout_gives_the_same_and_stays_unchanged():
    frozen = X.copy()
    frozen.flags.writeable = False
    for other in (np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], frozen, X.tolist()):
        np.testing.assert_array_equal(fit(other).coef, fit().coef)
        np.testing.assert_array_equal(other, frozen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tau": 0}, "tau = 0: should be strictly between 0 and 1"),
        ({"tau": 1}, "tau = 1"),
        ({"q": 0.5}, "q = 0.5: should be a finite number, 1 or more"),
        ({"q": "2"}, "q = '2'"),
        ({"ridge": -1}, "ridge = -1"),
        ({"X": np.where(np.arange(8) == 2, np.nan, X)}, r"X\[0, 2\] is NaN"),
        ({"y": np.append(y[1:], np.inf)}, r"y\[59\] is inf"),
        ({"y": y[1:]}, "should have 60 entries"),
        ({"groups": [0, 1]}, "groups has 2 labels: should have 8"),
        ({"weights": [1, 1, -1, 1]}, r"weights\[2\] is -1.0: should be 0 or more"),
        ({"fusion_weights": [1] * 4}, "should have 3 entries"),
        ({"lambdas": [0.1, np.nan]}, r"lambdas\[1\] is NaN"),
        ({"sample_weight": np.zeros(60)}, "zero for all rows"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fit(**options)


def test_collinear_columns_are_fitted_where_the_fast_svd_fails(monkeypatch):
    def fail(*_, **__):
        raise np.linalg.LinAlgError("SVD did not converge")

    X, y, _ = random_problem(40, [1, 1, 1])
    X[:, 2] = X[:, 1]
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
    monkeypatch.setattr(np.linalg, "svd", fail)
    np.testing.assert_allclose(solve_path(X, y, None, lambdas=[0]).coef[0], expected)
