"""What a coding learns from the training rows, and what it makes of new ones."""

import numpy as np
import pandas as pd
import pytest

from asymlasso.data.coding import Coding
from asymlasso.data.formula import parse
from asymlasso.data.response import Response
from asymlasso.errors import InputError, PredictionWarning


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0.1, 0.9, (60, 3)), columns=["y", "x", "z"])
    return table.assign(site=np.repeat(["a", "b", "c"], [3, 20, 37]), on=np.arange(60) % 2)


def code(formula, table, weights=None, **options):
    terms = parse(formula, table, table, True).terms
    return Coding.learn(terms, table, np.ones(60) if weights is None else weights, True, **options)


def test_rare_level_is_the_reference_only_by_choice(table):
    def reference(table, formula="site", **options):
        return code(formula, table, **options).references([formula])[0][-2]

    assert reference(table) == reference(table.astype({"site": "category"})) == "c"
    assert reference(table.assign(site=np.repeat(["a", "b", "c"], [15, 20, 25]))) == "a"
    assert reference(table, levels={"site": ["a", "b", "c"]}) == "a"
    assert reference(table.assign(site=pd.Categorical(table["site"], list("acb")))) == "a"
    assert reference(table, "C(site, Treatment('a'))") == "a"
    assert code("site", table).level_rows() == {"site[a]": 3, "site[b]": 20, "site[c]": 37}


@pytest.mark.parametrize("formula", ["site * x", "C(site, contr.sum)", "site:x"])
def test_new_level_is_the_weighted_average_of_the_levels(table, formula):
    weights = np.arange(60.0)
    coding = code(formula, table, weights)
    each = coding.matrix(table.assign(x=0.7))
    with pytest.warns(PredictionWarning, match="2 of 3 rows with a new level of"):
        X = coding.matrix(pd.DataFrame({"site": ["d", "e", " C"], "x": 0.7}))
    np.testing.assert_allclose(X[0], np.average(each, axis=0, weights=weights), atol=1e-12)
    np.testing.assert_array_equal(X[1:], [X[0], each[-1]])


def test_labels_that_became_numbers_are_not_guessed(table):
    coding = code("C(site)", table.assign(site=["2.1", "2.10", "3"] * 20))
    assert coding.matrix(pd.DataFrame({"site": [3.0]})).tolist() == [[0, 1]]
    with pytest.raises(InputError, match=r"could be any of the levels '2\.1', '2\.10'"):
        coding.matrix(pd.DataFrame({"site": [2.10]}))


def test_dates_are_days_however_they_are_typed(table):
    dates = pd.Series(pd.date_range("1970-01-02", periods=60, freq="12h"))
    coding = code("t + I(t >= '1970-01-03')", table.assign(t=dates))
    expected = np.column_stack([1 + np.arange(60) / 2, np.arange(60) >= 2])
    for typed in (dates, dates.astype(str), dates.dt.tz_localize("UTC").dt.tz_convert("Japan")):
        np.testing.assert_array_equal(coding.matrix(pd.DataFrame({"t": typed})), expected)
    assert coding.grid(coding.terms[0])["t"].iloc[[0, -1]].tolist() == [dates[0], dates[59]]
    assert coding.matrix(pd.DataFrame({"t": dates.dt.date}))[::2].tolist() == expected[::2].tolist()
    with pytest.raises(InputError, match="'45000' in row 0, which is not a date"):
        coding.matrix(pd.DataFrame({"t": [45000]}))
    with pytest.raises(InputError, match="not a number"):
        code("x", table).matrix(pd.DataFrame({"x": dates}))


def test_grid_spans_the_training_rows(table):
    coding = code("bs(x, df=4) * site + on + x:z", table)
    for term, size in zip(coding.terms, [30, 3, 90, 2, 90], strict=True):
        points = coding.grid(term)
        assert len(points.drop_duplicates()) == size
        for name in points:
            assert (points[name].min(), points[name].max()) == (
                table[name].min(),
                table[name].max(),
            )


@pytest.mark.parametrize(
    "expression",
    [
        *("log(y)", "np.log1p(y)", "sqrt(y + 1)", "scale(log10(y))", "center(y)", "I(y / 1000)"),
        *("I((y**0.25 - 1) / 0.25)", "log(y / (1 - y))", "I(-log2(2 - 2 * y))"),
    ],
)
def test_increasing_response_is_undone(table, expression):
    response = Response.learn(parse(f"{expression} ~ x", table, table, True).response, table[:40])
    assert response.can_undo
    np.testing.assert_allclose(response.undo(response.values(table)), table["y"])


@pytest.mark.parametrize("expression", ["y", "I(-y)", "I(1 / y)", "log(y / z)", "I((y - 0.5)**2)"])
def test_other_response_is_not_undone(table, expression):
    variable = parse(f"{expression} ~ x", table, table, True).response
    assert not Response.learn(variable, table).can_undo
