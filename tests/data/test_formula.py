"""Formulas become named groups that span what formulaic's own matrices span."""

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

from asymlasso.data.coding import Coding
from asymlasso.data.formula import parse
from asymlasso.errors import InputError


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.uniform(1, 2, (90, 3)), columns=["y", "x", "z"])
    return table.assign(a=rng.choice(list("pqr"), 90), b=rng.choice(list("uvw"), 90))


def code(formula, table, intercept=True):
    terms = parse(formula, table, table, intercept).terms
    return Coding.learn(terms, table, np.ones(len(table)), intercept)


def projection(X):
    X = np.column_stack([np.ones(len(X)), X])
    return X @ np.linalg.pinv(X, rcond=1e-10)


@pytest.mark.parametrize(
    "formula",
    [
        "a * b",
        "a * b * x",
        "a + a:x",
        "x:z + a:b",
        "bs(x, df=4) * a + poly(z, 3)",
        "cr(x, df=4) + cc(z, df=3)",
        "log(x) + I(z**2) + {x / z} + scale(z)",
        "C(a, contr.sum) * C(b, contr.treatment('v')) + C(x > 1.5)",
    ],
)
def test_span_is_formulaics(table, formula):
    ours, theirs = code(formula, table).matrix(table), model_matrix(formula, table)
    np.testing.assert_allclose(projection(ours), projection(theirs), atol=1e-7)
    assert ours.shape[1] <= theirs.shape[1]


def test_each_term_is_one_named_group(table):
    coding = code("y ~ X + bs(z, df=3) + C(a, Treatment('q')) + b + b:x", table)
    assert [(name, group) for name, group, _ in coding.layout()] == [
        ("x", "x"),
        *((f"bs(z, df=3)[{k}]", "bs(z, df=3)") for k in (1, 2, 3)),
        *((f"C(a, Treatment('q'))[{k}]", "C(a, Treatment('q'))") for k in "pr"),
        *((f"b[{k}]", "b") for k in "vw"),
        *((f"b[{k}]:x", "b:x") for k in "vw"),
    ]
    assert coding.basis() == ["bs(z, df=3)", "C(a, Treatment('q'))", "b", "b:x"]


def test_dot_stands_for_the_other_columns(table):
    assert [term.group for term in code("log(y) ~ . - z", table).terms] == ["x", "a", "b"]


def test_factors_keep_every_level_without_an_intercept(table):
    assert code("0 + a + b", table, intercept=False).matrix(table).shape[1] == 6


def test_new_rows_use_the_training_knots(table):
    coding = code("bs(x, df=5) * a + poly(z, 2)", table)
    np.testing.assert_allclose(coding.matrix(table[:3]), coding.matrix(table)[:3])
    assert np.isfinite(coding.matrix(table.assign(x=2.5))).all()


@pytest.mark.parametrize("name", ["CO(GT)", "my var", "=1+1", "<b>", "class", "1", "it's", "a~b"])
def test_any_name_can_be_quoted(table, name):
    table = table.rename(columns={"x": name})
    coding = code(f"y ~ `{name}` + log(`{name}`)", table)
    assert [term.group for term in coding.terms] == [name, f"log({name})"]
    np.testing.assert_array_equal(coding.matrix(table).T, [table[name], np.log(table[name])])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ x +", "cannot read formula"),
        ("y ~ x + (z", "cannot read formula"),
        ("y ~ age", "no column 'age'"),
        ("y ~ CO(GT)", "backticks"),
        ("y ~ x | z", "one part"),
        ("y + z ~ x", "one response"),
        ("y ~ x - 1", "fit_intercept"),
        ("y ~ 1", "no columns"),
        ("y ~ I(x^2)", r"powers with \*\*"),
        ("y ~ log(x - 5)", r"log\(x - 5\).* undefined in row 0"),
        ("y ~ log(a)", "'a' holds .* not a number"),
        ("y ~ bs(x, df=1)", "cannot evaluate bs"),
        ("y ~ C(a, Treatment('s'))", "cannot code"),
        ("y ~ open('file', 'w')", "calls 'open'"),
        ("y ~ I(x[0])", "only arithmetic"),
    ],
)
def test_bad_formula_names_the_cause(table, formula, cause):
    with pytest.raises(InputError, match=cause):
        code(formula, table).matrix(table)
