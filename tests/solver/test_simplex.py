"""Linear programs (q = 1 with groups of one, or no penalty) against HiGHS."""

import numpy as np
import pytest
from reference import objective, random_problem
from scipy import sparse
from scipy.optimize import linprog

from asymlasso import solve_path
from asymlasso.solver import solver


@pytest.fixture(autouse=True)
def simplex_alone(monkeypatch):
    """Else the augmented Lagrangian would take over, and hide a failure."""
    monkeypatch.setattr(solver, "follow_by_lagrangian", None)


def optimum(X, y, tau, penalties, rows):
    """By the dual: the most u'y with u in its box, sum(u) = 0 and |X'u| <= penalties."""
    A, share = sparse.csr_array(X.T), rows / rows.sum()
    box = np.c_[(tau - 1) * share, tau * share]
    limits = np.tile(penalties, 2)
    return -linprog(-y, sparse.vstack([A, -A]), limits, np.ones((1, len(y))), [0], box).fun


def draw(kind, n, p):
    rng = np.random.default_rng(0)
    X, y, _ = random_problem(n, [1] * p)
    if kind == "counts":
        X = rng.poisson(1, (n, p)).astype(float)
        y = rng.poisson(1 + X[:, 0]).astype(float)
    elif kind == "factor":
        X = np.eye(p)[rng.integers(p, size=n)]
        y = np.round(X[:, 0] + rng.normal(size=n))
    elif kind == "copies":
        X[:, 1], X[:, 2] = X[:, 0], X[:, 3] - X[:, 4]
        X[n // 2 :], y[n // 2 :] = X[: n // 2], y[: n // 2]
    return X, y


@pytest.mark.parametrize("kind", ["normal", "counts", "factor", "copies"])
@pytest.mark.parametrize("shape", [(60, 12), (30, 90), (1500, 8)], ids=["small", "wide", "tall"])
@pytest.mark.parametrize("tau", [0.5, 0.9])
def test_paths_are_exact(tau, shape, kind):
    X, y = draw(kind, *shape)
    rows, weights = 1.0 + np.arange(len(y)) % 3, np.resize([1, 0.3, 2, 1, 0], shape[1])
    options = {"tau": tau, "q": 1, "sample_weight": rows, "weights": weights}
    lambdas = np.append(np.geomspace(0.3, 1e-4, 20), 0)
    path = solve_path(X, y, None, lambdas=lambdas, tol=1e-9 if shape[0] > 30 else 1e-6, **options)
    assert path.converged.all()
    for i in (3, 10, 20):
        ours = objective(
            X, y, range(shape[1]), lambdas[i], path.coef[i], path.intercept[i], **options
        )
        assert ours == pytest.approx(optimum(X, y, tau, lambdas[i] * weights, rows), 1e-9, 1e-12)


def test_a_fit_passes_through_a_row_for_each_parameter():
    X, y = draw("normal", 80, 30)
    path = solve_path(X, y, None, 0.7, 1)
    on_fit = np.abs(y - path.coef @ X.T - path.intercept[:, None]) < 1e-13
    np.testing.assert_array_equal(on_fit.sum(axis=1), np.count_nonzero(path.coef, axis=1) + 1)


def test_ties_leave_no_rounding_errors_in_place_of_zeros():
    X, y = draw("counts", 100, 20)
    coef = solve_path(X, y, None, 0.5, 1).coef
    assert np.abs(coef[coef != 0]).min() > 1e-6


@pytest.mark.parametrize("unit", [1, 3, 1e-5])
def test_of_several_minimisers_the_lowest_is_returned(unit):
    """With four rows a level, any value between the middle two is a median."""
    rng = np.random.default_rng(1)
    levels, y = rng.permutation(40) % 10, unit * rng.normal(size=40)
    X = np.eye(10)[levels][:, 1:]
    path = solve_path(X, y, None, 0.5, 1, lambdas=0)
    lower = np.array([np.sort(y[levels == level])[1] for level in range(10)])
    np.testing.assert_allclose(X @ path.coef[0] + path.intercept[0], lower[levels], atol=1e-12)


def test_l1_terms_inside_groups_are_a_linear_program_too():
    X, y = draw("normal", 60, 12)
    groups, l1 = np.arange(12) // 3, np.linspace(0.5, 2, 12)
    options = {"tau": 0.3, "q": 1, "weights": np.zeros(4), "l1_weights": l1}
    path = solve_path(X, y, groups, lambdas=0.02, **options)
    ours = objective(X, y, groups, 0.02, path.coef[0], path.intercept[0], **options)
    assert ours == pytest.approx(optimum(X, y, 0.3, 0.02 * l1, np.ones(60)), 1e-9)
