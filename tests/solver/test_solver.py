"""solve_path against CVXPY, and its gap against the true excess."""

import numba
import numpy as np
import pytest
from reference import objective, optimum, random_problem, spectra

from asymlasso import solve_path
from asymlasso.errors import GapWarning
from asymlasso.solver.power import power
from asymlasso.solver.screen import _bound_by_integers, with_integers
from asymlasso.solver.types import Data, Point

QS = [1, 1.1, 1.5, 2, 3]
INF = np.inf


def check(X, y, groups, shares=(0.4, 0.02), **options):
    """At some shares of lambda_max: certified, level with CVXPY, and within the claimed gap."""
    top = solve_path(X, y, groups, **options).lambdas[0]
    path = solve_path(X, y, groups, lambdas=top * np.array(shares), **options)
    assert (path.gap <= 1e-6).all()
    for lam, coef, intercept, gap in zip(
        path.lambdas, path.coef, path.intercept, path.gap, strict=True
    ):
        ours = objective(X, y, groups, lam, coef, intercept, **options)
        theirs = optimum(X, y, groups, lam, **options)
        assert ours - theirs <= (gap + 1e-10) * ours
        assert theirs - ours <= 1e-4 * ours  # or the reference would prove nothing
    return path


@pytest.mark.parametrize("q", QS)
@pytest.mark.parametrize("tau", [0.05, 0.5, 0.9])
def test_losses(tau, q):
    check(*random_problem(60, [3, 1, 4, 2, 2]), shares=(0.4, 0.02, 0), tau=tau, q=q)


@pytest.mark.parametrize("q", QS)
@pytest.mark.parametrize("sizes", [[4] * 15, [1] * 70, [30, 30]], ids=["groups", "single", "large"])
def test_more_columns_than_rows(sizes, q):
    check(*random_problem(25, sizes), tau=0.7, q=q)


@pytest.mark.parametrize("q", QS)
@pytest.mark.parametrize("intercept", [True, False])
def test_weights_of_all_kinds(intercept, q):
    X, y, groups = random_problem(50, [2, 3, 2, 1, 3, 2], correlation=0.9)
    weights, rows = np.array([0, 5, 0, INF, 0.01, 1]), np.arange(50) % 4 * 0.7
    path = check(
        X, y, groups, q=q, tau=0.3, weights=weights, sample_weight=rows, fit_intercept=intercept
    )
    assert not path.coef[:, groups == 3].any()
    assert path.intercept.any() == intercept


@pytest.mark.parametrize("q", QS)
def test_collinear_columns(q):
    X, y, groups = random_problem(40, [3] * 6)
    X[:, 4], X[:, 9], X[:, 15] = X[:, 0], X[:, 1] - X[:, 2], X[:, 16]
    check(X, y, groups, q=q, weights=[0, 1, 1, 1, 1, 0])
    check(*spectra(50, 30), np.arange(30) // 3, shares=(0.1, 1e-3), q=q, tau=0.8)


FUSIONS = {
    "equal sizes": ([2] * 6, [1] * 6, [0.5] * 5),
    "padded": ([3, 1, 2, 3, 3, 2], [1] * 6, [1] * 5),
    "pure": ([2] * 6, [0] * 6, [1] * 5),
    "pure and padded": ([2, 3, 3, 2, 3, 3], [0] * 6, [1] * 5),
    "no link, forced tie": ([2, 2, 3, 2, 2, 2], [1, 0, 2, 1, INF, 1], [INF, 0, INF, 3, 0.1]),
}


@pytest.mark.parametrize("q", [1, 1.5, 2])
@pytest.mark.parametrize("name", FUSIONS)
def test_fusion(name, q):
    sizes, weights, links = FUSIONS[name]
    check(
        *random_problem(60, sizes),
        (0.4, 0.05, 0),
        q=q,
        tau=0.8,
        weights=weights,
        fusion_weights=links,
    )


@pytest.mark.parametrize("q", [1, 1.5, 2])
@pytest.mark.parametrize("collinear", [False, True])
def test_neighbours_are_bit_equal_or_clearly_apart(collinear, q):
    X, y = spectra(60, 40) if collinear else random_problem(150, [20, 20])[:2]
    groups = np.arange(40) // 2
    path = check(
        X, y, groups, (0.1, 0.002), q=q, weights=np.full(20, 0.1), fusion_weights=np.ones(19)
    )
    blocks = path.coef.reshape(2, 20, 2)
    steps = np.linalg.norm(np.diff(blocks, axis=1), axis=2)
    assert ((steps == 0) & blocks[:, 1:].any(axis=2)).sum() >= 10
    assert steps[steps > 0].min() > 1e-7


@pytest.mark.parametrize("q", [1, 1.5, 2])
@pytest.mark.parametrize("terms", ["l", "r", "lr", "lf", "rf", "lrf"])
def test_l1_and_ridge_terms(terms, q):
    X, y, groups = random_problem(40, [3, 3, 2, 3, 3])
    options = {"q": q, "tau": 0.8, "weights": [1, 0, 1, 0.5, 1], "ridge": 0.7 * ("r" in terms)}
    if "l" in terms:
        options["l1_weights"] = np.resize([1, 0.5, 0, 2, INF], 14)
    if "f" in terms:
        options["fusion_weights"] = [0.5, INF, 0.5, 0.5]
    check(X, y, groups, **options)


@pytest.mark.parametrize("q", [1, 1.5, 2])
def test_fusion_of_groups_in_very_different_units(q):
    X, y, groups = random_problem(40, [3] * 8)
    X *= 10.0 ** np.array([3, -3, -2, 2, -3, 0, -3, 3])[groups]
    assert solve_path(X, y, groups, q=q, fusion_weights=[1] * 7).converged.all()
    check(X, y, groups, q=q, fusion_weights=[1] * 7)


@pytest.mark.parametrize("seed", [13, 138, 175])
def test_fused_paths_stay_certified_while_single_coefficients_leave_zero(seed):
    X, y, groups = random_problem(8, [5] * 6, seed)
    path = solve_path(X, y, groups, fusion_weights=[1] * 5, l1_weights=np.arange(30) % 2)
    assert path.converged.all()


@pytest.mark.parametrize("q", QS)
@pytest.mark.parametrize("fusion", [None, [1] * 7])
def test_an_unfinished_fit_says_so_and_its_gap_still_bounds_the_excess(fusion, q):
    X, y, groups = random_problem(40, [3] * 8, correlation=0.9999)
    options = {"q": q, "tau": 0.9, "fusion_weights": fusion}
    with pytest.warns(GapWarning, match="did not reach tol"):
        path = solve_path(X, y, groups, lambdas=[1e-4], max_iter=1, tol=1e-12, **options)
    ours = objective(X, y, groups, 1e-4, path.coef[0], path.intercept[0], **options)
    assert not path.converged[0]
    assert ours - optimum(X, y, groups, 1e-4, **options) <= path.gap[0] * ours


@pytest.mark.parametrize("q", [1, 1.5, 2])
@pytest.mark.parametrize("kind", ["plain", "ties", "fused", "l1"])
def test_the_default_path_starts_at_lambda_max(kind, q):
    X, y, groups = random_problem(80, [2] * 5)
    y = np.round(y / 3) if kind == "ties" else y
    options = {"fused": {"fusion_weights": [2] * 4}, "l1": {"l1_weights": [1] * 10}}.get(kind, {})
    path = solve_path(X, y, groups, q=q, **options)
    assert not path.coef[0].any()
    assert path.coef[1].any()
    assert path.lambdas[-1] == pytest.approx(path.lambdas[0] / 100)


@pytest.mark.parametrize("q", [1, 1.5, 2, 4])
def test_spectra_are_certified_far_down_the_path(q):
    X, y = spectra(120, 60)
    top = solve_path(X, y, None, q=q).lambdas[0]
    assert solve_path(X, y, None, q=q, lambdas=top * np.geomspace(1, 1e-8, 40)).converged.all()


@pytest.mark.parametrize("kind", ["plain", "fused", "rare level", "rows of zeros"])
@pytest.mark.parametrize("tau", [0.1, 0.5])
def test_quantile_paths_on_tall_data(tau, kind):
    """Along a path, these are solved on the rows near the fit alone."""
    X, y, groups = random_problem(1500, [2, 2, 1, 2])
    options = {"tau": tau, "q": 1}
    if kind == "fused":
        options["fusion_weights"] = [1, 1, 1]
    elif kind == "rare level":
        X[:, 4], y[:6] = np.arange(1500) < 6, y[:6] + 5
        options["weights"] = [1, 1, 1e-3, 1]
    elif kind == "rows of zeros":
        X[40:], options["fit_intercept"] = 0, False
    path = solve_path(X, y, groups, **options)
    assert path.converged.all()
    for i in (20, 49):
        ours = objective(X, y, groups, path.lambdas[i], path.coef[i], path.intercept[i], **options)
        assert ours <= optimum(X, y, groups, path.lambdas[i], **options) * (1 + 1e-6)


@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_on_many_sorted_and_weighted_rows(intercept):
    """Their products are summed a chunk at a time, and the chunks' means differ."""
    X, y, groups = random_problem(5000, [2, 3, 2])
    order, rows = np.argsort(y), np.linspace(0, 3, 5000)
    options = {"sample_weight": rows, "fit_intercept": intercept, "weights": [1, 1, 0]}
    check(X[order], y[order], groups, **options)


@pytest.mark.parametrize("q", [1, 2])
def test_copies_of_all_rows_change_nothing(q):
    """40,000 rows are more than a pass over X takes at a time."""
    X, y, groups = random_problem(50, [3, 2, 2])
    once = solve_path(X, y, groups, tau=0.8, q=q)
    many = solve_path(np.tile(X, (800, 1)), np.tile(y, 800), groups, 0.8, q, once.lambdas)
    for i, lam in enumerate(once.lambdas):
        a, b = (
            objective(X, y, groups, lam, p.coef[i], p.intercept[i], 0.8, q) for p in (once, many)
        )
        assert a == pytest.approx(b, rel=2e-6)


def test_working_sets_miss_nothing_on_wide_data():
    X, y, groups = random_problem(40, [2] * 600)
    path = solve_path(X, y, groups)
    for lam, coef, intercept in zip(path.lambdas, path.coef, path.intercept, strict=True):
        pull = np.linalg.norm((X.T @ (y - intercept - X @ coef) / 40).reshape(-1, 2), axis=1)
        assert pull[~coef.reshape(-1, 2).any(axis=1)].max() <= lam * 1.01
    ours = objective(X, y, groups, lam, coef, intercept)
    assert ours <= optimum(X, y, groups, lam) * (1 + 1e-6)


def test_the_kernels_power_is_accurate_enough_for_a_certificate():
    ours = numba.vectorize(lambda x, exponent: power(x, exponent))
    rng = np.random.default_rng(0)
    x, exponent = 10 ** rng.uniform(-14, 14, 10_000), 20 ** rng.uniform(-1, 1, 10_000)
    exact = x**exponent
    assert (abs(ours(x, exponent) / exact - 1) <= 5e-16 * (1 + abs(np.log(exact)))).all()
    with np.errstate(all="ignore"):
        assert ours(np.array([0, 1e-200, 1, 1e200, INF]), 2.5).tolist() == [0, 0, 1, INF, INF]


@pytest.mark.parametrize("rows", [3, 500, 20_000])
@pytest.mark.parametrize("scale", [1e-170, 1, 1e120])
def test_products_in_16_bits_bound_the_exact_ones_closely(scale, rows):
    rng = np.random.default_rng(rows)
    u = rng.normal(size=rows)
    signs, spike = np.sign(u), np.eye(1, rows)[0] * 1e6 + rng.normal(size=rows)
    # Beside its first entry, each of the second column's rounds towards 0 by almost half a unit.
    hidden = np.append(32767, 0.499 * signs[1:])
    X = scale * np.array([u, hidden, signs, spike, 0 * u, *rng.standard_cauchy((20, rows))])
    norms = scale * np.linalg.norm(X / scale, axis=1)
    empty = dict.fromkeys(Data._fields, 0) | {"X16": np.empty((0, 0), np.int16)}
    data = with_integers(Data(**empty | {"X": X, "depth": rows, "norms": norms}))
    bound = numba.njit(lambda *arguments: _bound_by_integers(*arguments))
    for v in u, hidden:
        point = Point(*[v] * 6)._replace(g=np.zeros(len(X)))
        bound(data, point, np.arange(len(X)))
        assert (point.g >= abs(X @ v)).all()
    bound(data, point := point._replace(u=u), np.arange(len(X)))
    assert scale < 1 or point.g[0] <= 1.002 * (X[0] @ u)
