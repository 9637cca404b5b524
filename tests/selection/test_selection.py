"""Pilot, weights, tuning and the final fit, each against a direct computation."""

from dataclasses import replace

import numpy as np
import pytest
from reference import objective, optimum, random_problem, spectra

from asymlasso import solve_path
from asymlasso.errors import ConvergenceError
from asymlasso.loss import mean_loss
from asymlasso.sample import Sample
from asymlasso.selection import certify, fit_blocks, fit_pilots, make_folds, select
from asymlasso.settings import Settings

X, y, GROUPS = random_problem(120, [3, 3, 2, 3, 1, 3])
SAMPLE, FOLDS = Sample.create(X, y, GROUPS), make_folds(120)
TRUE = [0, 1, -1, -1, -1, -1]


def run(sample=SAMPLE, folds=FOLDS, jobs=1, **options):
    return select(sample, folds, Settings.create(**options), jobs)


def norms(coef):
    return np.sqrt(np.bincount(GROUPS, coef**2))


def blocked_sample(**options):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 12)) * rng.uniform(0.5, 5, 12)
    beta = np.array([[1, -1]] * 3 + [[0, 0]] + [[2, 1]] * 2).ravel()
    return Sample.create(X, X @ beta + rng.standard_t(3, 300), np.arange(12) // 2, **options)


@pytest.mark.parametrize("q", [1, 1.5, 2])
def test_the_paper_preset_is_the_papers_estimator(q):
    loss = {"tau": 0.71, "q": q, "fit_intercept": False}
    selection = run(preset="paper", gamma=2, **loss)
    tuning, fit = selection.tuning, selection.fit
    for k in range(5):  # each fold has its own pilot and weights, and scores the fitted loss
        train = k != FOLDS
        pilot = solve_path(X[train], y[train], GROUPS, lambdas=[0], **loss).coef[0]
        weights = norms(pilot) ** -2.0
        np.testing.assert_allclose(selection.weights.group[k + 1], weights, rtol=1e-4)
        path = solve_path(
            X[train], y[train], GROUPS, lambdas=tuning.lambdas, weights=weights, **loss
        )
        held_out = [mean_loss(y[~train] - X[~train] @ coef, 0.71, q) for coef in path.coef]
        np.testing.assert_allclose(tuning.fold_loss[k], held_out, rtol=1e-2)
    assert fit.lam == tuning.lambdas[tuning.fold_loss.mean(axis=0).argmin()]
    weights = norms(solve_path(X, y, GROUPS, lambdas=[0], **loss).coef[0]) ** -2.0
    ours = objective(X, y, GROUPS, fit.lam, fit.coef, fit.intercept, weights=weights, **loss)
    assert ours == pytest.approx(optimum(X, y, GROUPS, fit.lam, weights=weights, **loss), rel=1e-6)


@pytest.mark.parametrize("pilot", ["group_lasso", "cv_group_lasso", "ridge", "unpenalised"])
@pytest.mark.parametrize("count", [2, 5, 8])
def test_a_folds_pilot_never_sees_that_folds_responses(pilot, count):
    folds, settings = make_folds(120, count), Settings(pilot=pilot)
    spoilt = replace(SAMPLE, y=np.where(folds == 1, -50 * y, y))
    before, after = (fit_pilots(sample, folds, settings).coef for sample in (SAMPLE, spoilt))
    np.testing.assert_allclose(before[2], after[2], atol=1e-9)
    assert not np.allclose(before[1], after[1], atol=0.1)


OPTIONS = [
    {},
    {"q": 1, "tau": 0.3},
    {"q": 1.5, "pilot": "ridge"},
    {"pilot": tuple(np.where(GROUPS < 2, 1, 0.01))},
    {"cv_rule": "1se", "refit": False},
    {"cv_rule": "min", "refit": True, "penalty": "lasso"},
    {"lam": "bic"},
    {"lam": "ebic", "q": 1},
    {"lam": "rate"},
    {"penalty": "scad", "q": 1.5},
    {"penalty": "mcp", "l1_ratio": 0.3},
    {"l1_ratio": 0.5, "q": 1},
    {"ridge": 0.05, "q": 3},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_method_finds_the_groups_in_any_units_and_is_certified(options):
    fit, settings = run(**options).fit, Settings.create(**options)
    assert fit.blocks.tolist() == TRUE
    assert certify(SAMPLE, fit, settings) <= 1e-6
    assert certify(SAMPLE, replace(fit, coef=fit.coef * 1.02), settings) > 1e-5
    if "pilot" not in options or options["pilot"] == "ridge":
        units = 10.0 ** (np.arange(15) % 5 - 2)
        scaled = run(Sample.create(X * units + 7, 1e3 * y - 4, GROUPS), **options).fit
        np.testing.assert_allclose(scaled.coef * units / 1e3, fit.coef, atol=2e-3)


def test_the_refit_is_least_squares_on_the_selected_groups():
    direct = np.linalg.lstsq(np.c_[np.ones(120), X[:, :6]], y)[0]
    for fit in (run().fit, fit_blocks(SAMPLE, np.array(TRUE), Settings())):
        np.testing.assert_allclose(np.append(fit.intercept, fit.coef[:6]), direct)
        assert certify(SAMPLE, fit, Settings()) <= 1e-10


@pytest.mark.parametrize(
    ("penalty", "slope"),
    [("scad", lambda x: min((3.7 - x) / 2.7, 1)), ("mcp", lambda x: 1 - x / 3)],
)
def test_concave_weights_are_the_penaltys_slope_at_the_pilot(penalty, slope):
    selection = run(preset="paper", penalty=penalty, lam=0.2)
    expected = [max(slope(norm / 0.2), 0) for norm in norms(selection.pilots.coef[0])]
    np.testing.assert_allclose(selection.fit.group_weights, expected)


@pytest.mark.parametrize("lam", ["cv", "bic"])
def test_a_huge_outlier_does_not_empty_a_quantile_fit(lam):
    sample = Sample.create(X, np.append(1e7, y[1:]), GROUPS)
    assert run(sample, q=1, lam=lam).fit.blocks.tolist() == TRUE


def test_the_rate_is_the_theorys():
    assert run(preset="paper", lam="rate", gamma=2, folds=None).fit.lam == pytest.approx(1 / 120)


@pytest.mark.parametrize("q", [1, 1.5, 2])
@pytest.mark.parametrize("refit", ["auto", False])
def test_fused_fits_tie_groups_in_the_users_units(refit, q):
    sample, settings = blocked_sample(), Settings(fused=True, q=q, refit=refit)
    fit = select(sample, make_folds(300), settings).fit
    table = fit.coef.reshape(6, 2)
    assert fit.blocks.tolist() == [0, 0, 0, -1, 1, 1]
    assert (table[:3] == table[0]).all()
    assert (table[4] == table[5]).all()
    assert certify(sample, fit, settings) <= 1e-6


def test_only_the_named_groups_are_fused():
    fit = run(blocked_sample(chains=[[0, 1, 2]]), make_folds(300), fused=True).fit
    assert fit.blocks.tolist() == [0, 0, 0, -1, 1, 2]


@pytest.mark.parametrize("options", [{}, {"pilot": "ridge", "ridge": 1.0}, {"l1_ratio": 0.5}])
def test_controls_stay_unpenalised(options):
    selection = run(Sample.create(X, y, GROUPS, unpenalised=[3]), lam=1e6, **options)
    direct = np.linalg.lstsq(np.c_[X[:, GROUPS == 3], np.ones(120)], y)[0]
    np.testing.assert_allclose(selection.fit.coef[GROUPS == 3], direct[:3], atol=1e-5)
    assert selection.pilots.coef[:, GROUPS == 3].all()


def test_rows_of_weight_0_are_dropped():
    kept = np.arange(120) % 6 > 0
    weighted = run(Sample.create(X, np.where(kept, y, 1e6), GROUPS, kept * 2.0), q=1.5)
    dropped = run(SAMPLE.rows(kept), FOLDS[kept], q=1.5)
    np.testing.assert_allclose(weighted.tuning.criterion, dropped.tuning.criterion, rtol=1e-3)
    np.testing.assert_allclose(weighted.fit.coef, dropped.fit.coef, atol=1e-6)


def test_the_pilot_becomes_penalised_where_columns_outnumber_rows():
    selection = run(
        Sample.create(*random_problem(80, [1] * 200, correlation=0)), make_folds(80), preset="paper"
    )
    assert (selection.pilots.lam > 0).all()
    assert selection.fit.coef[:2].all()


def test_the_grid_reaches_past_one_dominant_group():
    selection = run(Sample.create(X, y + 1e4 * X[:, 0], GROUPS))
    assert selection.fit.blocks.tolist() == TRUE
    assert selection.tuning.lambdas[-1] < selection.fit.lam < 1e-6 * selection.tuning.lambdas[0]


def test_many_weak_signals_keep_the_shrunken_fit():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 100))
    sample = Sample.create(
        X, X @ rng.normal(0, 0.15, 100) + rng.standard_normal(200), np.arange(100) // 5
    )
    fit = run(sample, make_folds(200)).fit
    assert not fit.refit
    assert (fit.blocks >= 0).sum() > 15


@pytest.mark.parametrize("q", [1, 2])
def test_degenerate_responses(q):
    assert not run(Sample.create(X, np.ones(120), GROUPS), q=q).fit.coef.any()
    np.testing.assert_allclose(
        run(Sample.create(X, X[:, 0], GROUPS), q=q).fit.coef, np.eye(15)[0], atol=1e-6
    )
    assert run(Sample.create(*spectra(80, 40)), make_folds(80), q=q).fit.gap <= 1e-6


def test_threads_change_nothing():
    np.testing.assert_array_equal(run(q=1, jobs=2).tuning.criterion, run(q=1).tuning.criterion)


def test_a_fold_that_does_not_converge_is_named():
    with pytest.raises(ConvergenceError, match=r"pilot, all rows, lambda = .*gap is"):
        run(q=1, max_iter=1)


@pytest.mark.parametrize("q", [1, 1.5])
def test_paths_that_give_up_their_copy_of_the_data_go_on_where_they_were(q, monkeypatch):
    kept = run(q=q)
    monkeypatch.setattr("asymlasso.selection.curve._MOST_CELLS", 0)
    dropped = run(q=q)
    np.testing.assert_allclose(dropped.tuning.criterion, kept.tuning.criterion, rtol=1e-2)
    np.testing.assert_allclose(dropped.fit.coef, kept.fit.coef, atol=1e-6)
