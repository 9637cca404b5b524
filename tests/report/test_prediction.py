"""Why a fit loses to the intercept, on samples where the cause is known."""

import numpy as np
import pytest

from asymlasso.report.prediction import score
from asymlasso.results.result import Result
from asymlasso.sample import Sample
from asymlasso.selection import fit_blocks, select
from asymlasso.settings import Settings


def draw(rng, n, slope, columns=3, shift=0.0):
    X = rng.normal(size=(n, columns))
    X[:, 0] += shift
    return Sample.create(X, slope * (X[:, 0] - shift) + rng.normal(size=n))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"slope": 1}, ""), ({"slope": 1, "shift": 3}, "shift"), ({"slope": -1}, "shift")],
)
def test_a_good_fit_loses_only_on_shifted_rows(change, cause):
    rng, settings = np.random.default_rng(0), Settings()
    train = draw(rng, 200, slope=1)
    found = select(train, np.arange(200) % 5, settings)
    result = Result(train, list("abc"), settings, found.fit, found.tuning)
    assert score(result, draw(rng, 100, **change), None)["cause"] == cause


def test_a_fit_to_noise_overfits():
    causes = []
    for rng in map(np.random.default_rng, range(20)):
        train, test = (draw(rng, 100, slope=0, columns=50) for _ in range(2))
        result = Result(train, [""] * 50, Settings(), fit_blocks(train, np.arange(50), Settings()))
        causes.append(score(result, test, None)["cause"])
    assert causes.count("overfitting") >= 17  # the test for a shift has a level of 5%
