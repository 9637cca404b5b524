"""A simulated fit's scores, on cases that can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from asymlasso.data.simulate import Linear
from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.settings import Settings
from asymlasso.study.cases import Case
from asymlasso.study.config import LAWS
from asymlasso.study.scores import score, write_scores

# With correlation 0, single columns are independent with variance 1.
DESIGN = Linear(coefficients=[[2], [2], [0], [1]], groups=5, correlation=0, noise=3)
FIT = {
    **{"n": 100, "cell": "", "tau": 0.5, "q": 2.0, "shift": 0.0, "model": "selected"},
    **{"lam": 0.1, "fusion": 0.0, "refit": True, "gap": 0.0, "intercept": 0.5},
    **{"fused": False, "pilot_replaced": False},
    "coef": np.array([2.1, 1.0, 0.3, 0.0, 0.0]),
    "se": np.array([0.1, 0.1, 0.1, np.nan, np.nan]),
    "blocks": np.array([0, 1, 2, -1, -1]),
}


def scored(law="normal", design=DESIGN, beta=(2, 2, 0, 1, 0), data=(), **fit):
    sample = Sample.create(np.eye(5), np.arange(5))
    data = {"test_X": np.empty((0, 5)), "test_y": np.empty(0), "centred": True} | dict(data)
    case = Case(FIT, {}, Settings(), sample, data, np.array(beta, float))
    return score(case, FIT | fit, design, LAWS.get(law))


def test_a_fit_with_one_miss_and_one_false_group():
    row, [first] = scored()
    expected = {
        **{"size": 3, "true_size": 3, "true_blocks": 2, "exact": False},
        **{"true_found": 2 / 3, "null_dropped": 1 / 2, "coverage": 1 / 3},
        **{"squared_error": 2.1, "prediction_error": 2.35},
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
    row, _ = scored(blocks=np.array(blocks))
    assert (row["exact"], row["blocks_exact"]) == (exact, blocks_exact)


def test_the_limit_law_of_a_fused_median_with_and_without_ties():
    _, [first] = scored("cauchy", fused=True, q=1.0)
    assert first["limit_se"] == pytest.approx(3 * np.pi / 2 / np.sqrt(2 * 100))
    assert first["untied_limit_se"] == pytest.approx(3 * np.pi / 2 / np.sqrt(100))


def test_least_squares_has_no_limit_law_under_cauchy_errors():
    row, _ = scored("cauchy")
    assert row["limit_error"] == np.inf and not row["moments_hold"]


def test_a_truth_of_all_zeros():
    row, columns = scored(beta=[0] * 5, blocks=np.full(5, -1))
    assert row["exact"] and row["null_dropped"] == 1 and not columns
    assert np.isnan([row["true_found"], row["coverage"]]).all()


def test_a_generators_fit_is_scored_on_its_test_rows():
    data = {"test_X": np.eye(2, 5), "test_y": np.array([5.6, 1.5])}
    row, _ = scored(None, None, data=data, shift=1.0, tau=0.75)
    assert row["test_loss"] == pytest.approx((0.75 * 2**2 + 0.25 * 1**2) / 2)
    assert row["prediction_error"] == pytest.approx((0.6**2 + 0.5**2) / 2)
    assert np.isnan(row["limit_error"])


def test_swept_values_become_columns(tmp_path):
    table = pd.DataFrame({"p": [3, 4], "options": ['{"p": 3, "a": 0.5}', '{"b": "x"}']})
    write_scores(table.copy(), tmp_path / "t.parquet")
    found = pd.read_parquet(tmp_path / "t.parquet")
    assert list(found) == ["p", "a", "b"] and (found.a[0], found.b[1]) == (0.5, "x")
    with pytest.raises(InputError, match="rename the swept option 'p'"):
        write_scores(table.assign(p=9), tmp_path / "t.parquet")
