"""Formulas become named groups that span what formulaic's own matrices span."""

import numpy as np
import pandas as pd
import pytest
from formulaic import Formula, model_matrix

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
        ("y ~ x ~ z", "one part"),
        ("y ~ log(x, z)", "takes 1 positional argument"),
        ("y ~ exp(x, out=z)", "unexpected keyword argument"),
        ("y ~ scale(x, center=z)", "only constants"),
        ("y ~ bs(x, df=4, _state=1)", "no option _state"),
        ("y ~ bs(x, df=5000000)", "5,000,000 columns are past the limit"),
        ("y ~ poly(x, 90)", "below the number of distinct values"),
        ("y ~ I(a < 'q')", "only with == and !="),
        ("y ~ (x + z)**x", "whole number"),
        ("y ~ " + "(" * 900 + "x" + ")" * 900, "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_formula_names_the_cause(table, formula, cause):
    with pytest.raises(InputError, match=cause):
        code(formula, table).matrix(table)


@pytest.mark.parametrize(
    "formula",
    [
        "(a + b + x + z)**3 - a:b",
        "(a + b:x + z)^2",
        "a * b * x - 1 + 1",
        "b:a + a:b + (x + a):z",
        "a / b / x + (x + z) / a + z %in% b",
        "-x + x + a - (a + b) + log( x+1e-3 ):{z*2}",
        'C(a, Treatment("q")) * np.maximum(x,.5)',
    ],
)
def test_terms_are_formulaics_in_its_order(table, formula):
    theirs = [
        ":".join(f.expr for f in t.factors) for t in Formula.from_spec(formula, ordering="none")
    ]
    assert [t.group for t in parse(formula, table, table, True).terms] == [
        t for t in theirs if t != "1"
    ]


@pytest.mark.parametrize(
    "formula",
    [
        """scale('\\'' + str(open("ran.txt","w")) + '\\'') ~ y ~ x""",
        """scale('\\'' + str(open("ran.txt","w")) + '\\'') ~ x""",
        """y ~ I(x + f"{open('ran.txt', 'w')}")""",
        """y ~ I(x + '''a'b''' + open('ran.txt', 'w') + '''a'b''')""",
        "y ~ I((x).tofile('ran.txt'))",
    ],
)
def test_formula_runs_no_code(table, formula, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        code(formula, table).matrix(table)
    assert not list(tmp_path.iterdir())


def test_accepted_formula_reaches_no_eval(table, monkeypatch):
    formula = "scale(y) ~ bs(x, df=4) * C(a, contr.sum) + cr(z, df=3) + poly(z, 2) + center(x)"
    code(formula, table)  # so that the imports are done
    with monkeypatch.context() as patch:
        for name in ("eval", "exec"):
            patch.setattr(f"builtins.{name}", None)
        X = code(formula, table).matrix(table)
    assert X.shape == (90, 20)


def test_too_many_terms_are_refused_before_they_are_made(monkeypatch):
    names = [f"x{j}" for j in range(40)]
    monkeypatch.setattr("asymlasso.data.formula.combinations", None)
    with pytest.raises(InputError, match="102,050 interactions or more"):
        parse("(.)**5", names, names, True)


def test_maximum_of_three(table):
    before = table.copy()
    X = code("maximum(x, y, z) + minimum(x, y, 1.2)", table).matrix(table)
    np.testing.assert_array_equal(X[:, 0], table[["x", "y", "z"]].max(axis=1))
    np.testing.assert_array_equal(X[:, 1], table[["x", "y"]].min(axis=1).clip(upper=1.2))
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("tied", [None, 1.0, 2.0])
def test_spline_is_continuous_and_level_beyond_its_range(table, tied):
    if tied:
        table.loc[:53, "x"] = tied
    coding, (low, high) = code("bs(x, df=6)", table), table["x"].agg(["min", "max"])
    assert np.linalg.matrix_rank(coding.matrix(table)) == 6
    X, unusual = coding.encode(pd.DataFrame({"x": [-50, low, low + 1e-9, high - 1e-9, high, 50]}))
    np.testing.assert_allclose(X, X[[0, 0, 0, 5, 5, 5]], atol=1e-6)
    assert unusual == {"outside the training range of bs(x, df=6)": 2}
