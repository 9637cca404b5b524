"""Predictions do not depend on units, shifts, the order of columns or reference levels."""

import numpy as np
import pandas as pd
import pytest

from asymlasso import AdaptiveGroupLasso

TERMS = ["x", "z", "noise", "a", "b", "bs(t, df=4)", "a:x", "a:b"]
FORMULA = "y ~ " + " + ".join(TERMS)


def fit(table, formula, options):
    model = AdaptiveGroupLasso(formula=formula, **options).fit(table)
    return set(model.selected_groups_), model.predict(table)


# With q = 1 the minimiser need not be unique, so q stays above 1. Without the refit, the
# predictions show the penalty itself.
@pytest.fixture(
    scope="module",
    params=enumerate([{}, {"tau": 0.8, "refit": False}, {"tau": 0.3, "q": 1.5, "lam": "bic"}]),
)
def case(request):
    seed, options = request.param
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(150, 4)), columns=["x", "z", "noise", "t"])
    table = table.assign(a=rng.choice(list("pqr"), 150), b=rng.choice(list("uv"), 150))
    slope = 1 + 2 * (table["a"] == "q")
    table["y"] = slope * table["x"] + table["z"] + (table["b"] == "v") + rng.standard_t(5, 150) / 2
    selected, predictions = fit(table, FORMULA, options)
    assert {"x", "a:x"} <= selected < set(TERMS)

    def check(changed, formula=FORMULA, undo=lambda values: values):
        groups, values = fit(changed, formula, options)
        assert groups == selected
        np.testing.assert_allclose(undo(values), predictions, atol=5e-3)

    return table, rng, check


def test_units(case):
    table, rng, check = case
    factors = {name: 10 ** rng.uniform(-5, 5) for name in ["y", "x", "z", "noise", "t"]}
    changed = table.assign(**{name: table[name] * factor for name, factor in factors.items()})
    check(changed, undo=lambda values: values / factors["y"])


def test_shifts(case):
    table, rng, check = case
    shifts = {name: rng.uniform(-2000, 2000) for name in ["y", "x", "z", "noise", "t"]}
    changed = table.assign(**{name: table[name] + shift for name, shift in shifts.items()})
    check(changed, undo=lambda values: values - shifts["y"])


def test_column_order(case):
    table, rng, check = case
    check(table[rng.permutation(table.columns)], "y ~ " + " + ".join(rng.permutation(TERMS)))


def test_reference_levels(case):
    table, _, check = case
    a, b = pd.Categorical(table["a"], list("qrp")), pd.Categorical(table["b"], list("vu"))
    check(table.assign(a=a, b=b))
