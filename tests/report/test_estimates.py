"""Standard errors and intervals, against scipy and repeated studies."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from asymlasso.report.estimates import (
    Estimate,
    log_slope,
    mean,
    median,
    ratio,
    share,
    typical_ratio,
)


def test_means_and_shares_agree_with_their_tests():
    x = [1.0, 2, 3, 6]
    found, interval = mean([*x, math.nan]), stats.ttest_1samp(x, 0).confidence_interval()
    assert (found.value, found.se) == approx((3, math.sqrt(14 / 3 / 4)))
    assert (found.lower, found.upper) == approx(tuple(interval))
    for hits in (0, 7, 10):
        found = share(np.arange(10) < hits)
        # Wilson's ends are the shares that a score test only just accepts.
        for end in (found.lower, found.upper):
            assert (hits / 10 - end) ** 2 == approx(1.959964**2 * end * (1 - end) / 10, abs=1e-6)


@pytest.mark.parametrize(
    "statistic",
    [
        lambda a, b: median(a),
        ratio,
        typical_ratio,
        lambda a, b: ratio(a, power=0.5),
        lambda a, b: log_slope([100, 200, 800], [ratio(a[k::3]) for k in range(3)]),
    ],
)
def test_a_standard_error_is_the_spread_over_repeated_studies(statistic):
    rng = np.random.default_rng(0)
    below = rng.chisquare(5, (400, 150))
    found = [statistic(b * rng.uniform(1, 2, 150), b) for b in below]
    spread = np.std([each.value for each in found])
    assert np.mean([each.se for each in found]) == approx(spread, rel=0.12)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(0.15234, 0.0149), "0.152 (0.015)"),
        (Estimate(-12.345, 4.56), "−12.3 (4.6)"),
        (Estimate(0.0333, 0.333), "0.03 (0.33)"),
        (Estimate(1 - 1e-9, 1e-9), "1.00 (0.00)"),
        (Estimate(3.21e-7, 4e-8), "3.21e−07 (4.0e−08)"),
        (Estimate(-0.0001, 0.01, decimals=3), "0.000 (0.010)"),
        (mean([2.5]), "2.50"),
        (mean([math.nan]), "–"),
    ],
)
def test_rounding(estimate, text):
    assert str(estimate) == text
