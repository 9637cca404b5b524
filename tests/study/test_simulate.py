"""Simulated designs and error laws, against scipy and against their own draws."""

import numpy as np
import pytest
from scipy import stats

from asymlasso.data.simulate import LAWS, Design, generator
from asymlasso.stages.centred_pilot import centre

REFERENCE = {
    "normal": stats.norm(),
    "exponential": stats.expon(-1.5),
    "normal_chi2": stats.exponnorm(2, -2.5),
    "t3": stats.t(3),
    "cauchy": stats.cauchy(),
}
BLOCKS = Design(name="d", coefficients=[[1, 2], [1, 2], [0, 0], [3, 1]], groups=6)


@pytest.mark.parametrize("name", LAWS)
def test_draws_and_density_are_the_named_law(name):
    law, points = LAWS[name], [-1e4, -3, -1, 0.2, 4, 1e4]
    assert [law.pdf(e) for e in points] == pytest.approx(REFERENCE[name].pdf(points))
    assert stats.kstest(law.draw(generator(name), 20_000), REFERENCE[name].cdf).pvalue > 0.001


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("tau", [0.02, 0.5, 0.9])
def test_the_shift_at_q_1_is_the_quantile(name, tau):
    assert centre(name, tau, 1.0)[1] == pytest.approx(REFERENCE[name].ppf(tau), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", ["normal", "exponential", "normal_chi2", "t3"])
@pytest.mark.parametrize("tau, q", [(0.25, 1.5), (0.9, 2.0), ("from_law", 1.5)])
def test_centred_errors_have_a_score_of_mean_zero(name, tau, q):
    tau, shift = centre(name, tau, q)
    e = LAWS[name].draw(generator(name), 400_000) - shift
    score = (tau - (e < 0)) * np.abs(e) ** (q - 1)
    assert abs(score.mean()) < 4 * stats.sem(score)


def test_tau_of_the_shifted_exponential():
    assert centre("exponential", "from_law", 2.0) == pytest.approx((0.764198, 0), abs=1e-6)


def test_laws_that_break_the_moment_assumption():
    broken = {q: {n for n, law in LAWS.items() if not law.meets_assumption(q)} for q in (1, 1.2, 2)}
    assert broken == {1: set(), 1.2: {"cauchy"}, 2: {"cauchy", "t3"}}


def test_a_draw_follows_its_design():
    sample = BLOCKS.draw(50_000, "normal", replication=1, seed=0)
    assert np.cov(sample.X.T) == pytest.approx(BLOCKS.covariance(50_000), abs=0.02)
    assert BLOCKS.covariance(10)[0, :5] == pytest.approx([1, 0.5, 0.3, 0.3, 0.18])
    estimate = np.linalg.lstsq(sample.X, sample.y)[0]
    assert estimate == pytest.approx([1, 2, 1, 2, 0, 0, 3, 1, 0, 0, 0, 0], abs=0.03)


def test_seeds_derive_from_names():
    def draw(errors="normal", replication=1, seed=0):
        return BLOCKS.draw(20, errors, replication, seed)

    assert (draw().y == draw().y).all()
    assert (draw().X == draw(errors="t3").X).all()
    assert (draw().X != draw(replication=2).X).all() and (draw().X != draw(seed=1).X).all()


def test_true_blocks():
    assert BLOCKS.blocks(10, fused=False).tolist() == [0, 1, -1, 2, -1, -1]
    growing = BLOCKS.model_copy(update={"repeat": True, "groups": 2, "growth": 0.5})
    assert growing.blocks(9, fused=True).tolist() == [0, 0, -1, 1, 2, 2]
