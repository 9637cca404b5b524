"""Error laws and the built-in generator, against scipy and against their own draws."""

from itertools import cycle

import numpy as np
import pytest
from scipy import stats

from asymlasso.data.simulate import Errors, Linear, centre, generator, linear
from asymlasso.errors import InputError
from asymlasso.study import artifacts
from asymlasso.study.cases import blocks_of
from asymlasso.study.config import LAWS
from asymlasso.study.data import simulate

BLOCKS = {"coefficients": [[1, 2], [1, 2], [0, 0], [3, 1]], "groups": 6}


def draw(n, law="normal", **options):
    return linear(generator("X"), n, Errors(LAWS[law], generator("e")), **BLOCKS | options)


@pytest.mark.parametrize("name, serial", [*((name, 0) for name in LAWS), ("gumbel", 0.5)])
def test_draws_follow_the_law(name, serial):
    errors = Errors(LAWS[name], generator(name)).draw(40_000, serial)
    assert stats.kstest(errors[::8], LAWS[name].shifted().cdf).pvalue > 0.001
    rank_correlation = 6 / np.pi * np.arcsin(serial / 2)  # of a normal pair
    assert stats.spearmanr(errors[1:], errors[:-1])[0] == pytest.approx(rank_correlation, abs=0.02)


@pytest.mark.parametrize("name, tau", [*zip(LAWS, cycle([0.02, 0.9, 0.5, 0.3]))])
def test_the_shift_at_q_1_is_the_quantile(name, tau):
    expected = LAWS[name].shifted().ppf(tau)
    assert centre(LAWS[name], tau, 1.0)[1] == pytest.approx(expected, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", ["exponential", "normal_chi2", "gumbel", "t3"])
@pytest.mark.parametrize("tau, q", [(0.25, 1.5), (0.9, 2.0), ("from_law", 1.5)])
def test_centred_errors_have_a_score_of_mean_zero(name, tau, q):
    tau, shift = centre(LAWS[name], tau, q)
    e = Errors(LAWS[name], generator(name)).draw(400_000) - shift
    score = (tau - (e < 0)) * np.abs(e) ** (q - 1)
    assert abs(score.mean()) < 4 * stats.sem(score)


def test_tau_of_the_shifted_exponential():
    tau, shift = centre(LAWS["exponential"], "from_law", 2.0)
    assert tau == pytest.approx(0.764198, abs=1e-6)
    assert shift == 0 == centre(LAWS["exponential"], tau, 2.0)[1]


def test_a_draw_follows_its_design():
    options = {"coefficients": [[1, 2], [0], [3, 1, -1]], "groups": 4, "shared": 0.8}
    drawn, covariance = draw(50_000, **options), Linear(**options).covariance(50_000)
    assert drawn["groups"].tolist() == [1, 1, 2, 3, 3, 3, 4, 4]
    assert covariance[0, :4] == pytest.approx([1, 0.8, 0.48, 0.288])
    assert np.cov(drawn["X"].T) == pytest.approx(covariance, abs=0.02)
    estimate = np.linalg.lstsq(drawn["X"], drawn["y"])[0]
    assert estimate == pytest.approx([1, 2, 0, 3, 1, -1, 0, 0], abs=0.04)


def test_factors_serial_rows_and_test_rows():
    drawn = draw(20_000, factors=1, serial=0.8, test_rows=7)
    X = drawn["X"]
    assert X[:, :2].mean(axis=0) == pytest.approx([1 / 3] * 2, abs=0.02)
    assert X[:, :2].sum(axis=1).max() == 1 and drawn["test_X"].shape == (7, 12)
    assert np.corrcoef(X[1:, 5], X[:-1, 5])[0, 1] == pytest.approx(0.8, abs=0.02)
    assert X[:, 5].std() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("law, tau, q", [("normal", 0.5, 1), ("gumbel", 0.9, 1), ("t5", 0.2, 2)])
def test_the_truth_of_a_location_scale_design_solves_the_estimating_equations(law, tau, q):
    drawn = draw(100_000, law, spread=[[0, 0], [0, 0], [2, 1]], noise=0.5)
    beta = drawn["beta"](tau, q)
    e = drawn["y"] - drawn["X"] @ beta - drawn["shift"](tau, q)
    scores = np.c_[np.ones(len(e)), drawn["X"]].T * (tau - (e < 0)) * np.abs(e) ** (q - 1)
    assert (np.abs(scores.mean(axis=1)) < 4 * stats.sem(scores, axis=1)).all()
    assert beta[4:6].any() == (tau != 0.5)


def test_true_blocks():
    drawn = draw(10, groups=7, repeat=True)
    beta, groups = drawn["beta"](0.5, 1), drawn["groups"] - 1
    assert blocks_of(beta, groups, fused=False).tolist() == [0, 1, -1, 2, 3, 4, -1]
    assert blocks_of(beta, groups, fused=True).tolist() == [0, 0, -1, 1, 2, 2, -1]


def simulated(folder, function="asymlasso.data.simulate:linear", **settings):
    usual = {"design": "d", "options": BLOCKS, "sweep": [{}], "sizes": [20], "seed": 0}
    usual |= {"laws": {name: vars(LAWS[name]) for name in ("normal", "cauchy")}}
    usual |= {"cells": {"c": [0.5, 1]}, "replications": [1, 2], "folds": [2, "random"]}
    simulate(folder / "data.parquet", function=function, **usual | settings)
    return artifacts.read(folder / "data.parquet")


def test_laws_and_swept_options_share_their_random_numbers(tmp_path):
    one, other_replication, noisy, _, cauchy, *_ = simulated(
        tmp_path, sweep=[{"noise": 1}, {"noise": 3}]
    )
    assert (one["X"] == noisy["X"]).all() and (one["X"] == cauchy["X"]).all()
    signal = one["X"] @ one["beta"][0]
    assert noisy["y"] - signal == pytest.approx(3 * (one["y"] - signal))
    assert (one["X"] != other_replication["X"]).all()


@pytest.mark.parametrize(
    "change, message",
    [
        ({"beta": [1]}, r"beta should be finite, and have the shape \(2,\)"),
        ({"betas": [1, 0]}, "should return a dict of"),
        ({"groups": [1]}, "groups"),
        ({"X": np.eye(30, 2), "y": np.arange(30)}, "returned 30 rows"),
    ],
)
def test_a_generator_that_breaks_the_contract_is_named(change, message, tmp_path, monkeypatch):
    drawn = {"X": np.eye(20, 2), "y": np.arange(20), "groups": [1, 2], "beta": [1, 0]} | change
    monkeypatch.setattr("asymlasso.study.data.load", lambda _: lambda rng, n: drawn)
    with pytest.raises(InputError, match=f"generator mine:draw, n 20, replication 1: .*{message}"):
        simulated(tmp_path, "mine:draw", options={}, laws={"none": None})
