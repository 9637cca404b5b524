"""A simulated fit's scores, on cases that can be worked out by hand."""

import numpy as np
import pytest

from asymlasso.data.simulate import Design
from asymlasso.stages.score_study import score

# With correlation 0, single columns are independent with variance 1.
DESIGN = Design(name="d", coefficients=[[2], [2], [0], [1]], groups=5, correlation=0, noise=3)
FIT = {
    **{"errors": "normal", "n": 100, "replication": 1, "tau": 0.5, "q": 2.0, "shift": 0.0},
    **{"method": "m", "gamma": 1.0, "model": "selected", "fused": False},
    **{"lam": 0.1, "fusion": 0.0, "refit": True, "gap": 0.0, "intercept": 0.5},
    "coef": np.array([2.1, 1.0, 0.3, 0.0, 0.0]),
    "se": np.array([0.1, 0.1, 0.1, np.nan, np.nan]),
    "blocks": np.array([0, 1, 2, -1, -1]),
}


def test_a_fit_with_one_miss_and_one_false_group():
    row, [first] = score(DESIGN, FIT)
    expected = {
        "size": 3,
        "true_found": 2 / 3,
        "null_dropped": 1 / 2,
        "exact": False,
        "squared_error": 2.1,
        "prediction_error": 2.35,
        "coverage": 1 / 3,
        "limit_error": 3 * 9 / 100,  # least squares: sigma^2 / n for each coefficient
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert (first["truth"], first["estimate"]) == (2, 2.1)
    assert first["limit_se"] == pytest.approx(0.3)


@pytest.mark.parametrize(
    "blocks, exact, blocks_exact",
    [([7, 7, -1, 3, -1], True, True), ([0, 1, -1, 2, -1], True, False), ([0, 0, -1, 1, 1], 0, 0)],
)
def test_recovery_of_the_blocks(blocks, exact, blocks_exact):
    row, _ = score(DESIGN, FIT | {"blocks": np.array(blocks)})
    assert (row["exact"], row["blocks_exact"]) == (exact, blocks_exact)


def test_the_limit_law_of_a_fused_median_is_the_tied_models():
    _, [first] = score(DESIGN, FIT | {"fused": True, "errors": "cauchy", "q": 1.0})
    assert first["limit_se"] == pytest.approx(3 * np.pi / 2 / np.sqrt(2 * 100))


def test_least_squares_has_no_limit_law_under_cauchy_errors():
    row, _ = score(DESIGN, FIT | {"errors": "cauchy"})
    assert row["limit_error"] == np.inf and not row["moments_hold"]
