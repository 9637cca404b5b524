"""Unpenalised fits, warm starts, and starts far from the solution on tall data."""

import numpy as np
import pytest
from reference import objective, optimum, random_problem

from asymlasso import solve_path
from asymlasso.solver import Problem, Solver, Weights, fit_unpenalised, solver

each_q = pytest.mark.parametrize("q", [1, 1.1, 1.5, 2])


@each_q
@pytest.mark.parametrize("intercept", [True, False])
def test_unpenalised_fits_of_collinear_columns_from_any_start(intercept, q):
    X, y, groups = random_problem(70, [2, 3])
    X[:, 4], rows = X[:, 0], np.arange(70) % 4 / 2
    options = {"tau": 0.5, "q": q, "sample_weight": rows}
    best = optimum(X, y, groups, 0, fit_intercept=intercept, **options)
    for start in (None, (np.linspace(-9, 9, 5), 3.0 * intercept)):
        fit = fit_unpenalised(X, y, rows, 0.5, q, intercept, 1e-6, 1000, start)
        assert fit.gap[0] < 1e-9
        assert objective(X, y, groups, 0, fit.coef[0], fit.intercept[0], **options) <= best + 1e-9
        assert fit.coef[0, 0] == pytest.approx(fit.coef[0, 4])  # the least norm


@each_q
@pytest.mark.parametrize("size", [1, 3])
def test_a_start_at_the_solution_saves_steps_and_changes_nothing(size, q):
    X, y, groups = random_problem(90, [size] * (30 // size))
    weights = np.resize([1, 0, 2, np.inf, 1], 30 // size)
    problem = Problem(X, y, np.ones(90), Weights(groups, weights), 0.7, q, True)
    lam = np.array([0.01])
    cold = Solver(problem, 1e-9, 1000).solve(lam)
    warm = Solver(problem, 1e-9, 1000).solve(lam, (cold.coef[0], cold.intercept[0]))
    assert warm.converged[0]
    assert warm.iterations[0] < cold.iterations[0]
    np.testing.assert_allclose(warm.coef, cold.coef, atol=1e-4)


@pytest.mark.parametrize(("size", "lam"), [(1, 0), (1, 1e-3), (3, 1e-3)])
def test_a_cold_quantile_fit_to_tall_data_never_works_on_all_rows(size, lam, monkeypatch):
    """A method leaves its workspace empty after a reduced problem, and filled after the whole."""
    used = []

    def spy(method, run, workspace):
        done = method(run, workspace)
        used.append(workspace.size[0])
        return done

    monkeypatch.setattr(solver, "_interruptibly", spy)
    X, y, groups = random_problem(30_000, [size] * (12 // size))
    assert solve_path(X, y * (1 + X[:, 0] ** 2), groups, 0.7, 1, lambdas=lam).converged[0]
    assert max(used) <= 0


@pytest.mark.parametrize("fusion", [None, [0.5] * 199])
def test_wide_quantile_paths_through_conjugate_gradients_to_a_perfect_fit(fusion):
    """Their Newton systems have over 100 rows, and three times as many columns."""
    X, y, groups = random_problem(110, [5] * 200, correlation=0)
    path = solve_path(X, y, groups, 0.5, 1, np.geomspace(0.1, 1e-3, 12), fusion_weights=fusion)
    assert path.converged.all()
    np.testing.assert_allclose(X @ path.coef[-1] + path.intercept[-1], y, atol=1e-5)
    assert path.iterations[-3:].min() == 0  # a perfect fit holds for smaller lambdas


@pytest.mark.parametrize("intercept", [True, False])
def test_a_start_has_the_residuals_of_the_users_coefficients(intercept):
    X, y, groups = random_problem(40, [2] * 4)
    X[:, 1] = X[:, 0]  # among the unpenalised columns
    weights, rows = Weights(groups, np.array([0, 1, 0, 2.0])), np.arange(40) % 3 + 1.0
    design = Solver(Problem(X + 5, y, rows, weights, 0.7, 1, intercept), 1e-6, 9)._design
    coef, level = np.linspace(-2, 3, 8), 4.0 * intercept
    r = design.data.y - design.start(coef, level)[:-1] @ design.data.X
    expected = (y - (X + 5) @ coef - level) * rows / rows.mean()
    np.testing.assert_allclose(r * design.scale, expected, atol=1e-10)
