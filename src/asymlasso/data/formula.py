"""Formulas: formulaic expands the terms and supplies the splines.

Expressions are interpreted here and never passed to `eval`, so neither a config nor a saved
model can run code.
"""

import ast
import operator
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS

from asymlasso.data.cells import as_numbers, label
from asymlasso.data.names import find
from asymlasso.data.terms import Term, Variable
from asymlasso.errors import InputError


class Factor(NamedTuple):
    """The value of C(...)."""

    values: Any
    contrasts: Any = None
    levels: list[Any] | None = None


def _treatment(base: Any = None, reference: Any = None) -> Any:
    chosen = [label(level) for level in (base, reference) if level is not None]
    return TRANSFORMS["contr"].treatment(*chosen)


_ELEMENTWISE = "abs cos exp expm1 log log10 log1p log2 maximum minimum sin sqrt square tanh where"
_STATEFUL = {name: TRANSFORMS[name] for name in ("cc", "cr", "poly", "center", "scale")}
# As in R, a B-spline continues beyond the range of the training rows.
_STATEFUL["bs"] = partial(TRANSFORMS["bs"], extrapolation="extend")
_CONTRASTS = {f"contr.{n}": getattr(TRANSFORMS["contr"], n) for n in ("sum", "helmert", "poly")}
_CONTRASTS |= {"contr.treatment": _treatment, "Treatment": _treatment, "Sum": TRANSFORMS["Sum"]}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{prefix + n: getattr(np, n) for n in _ELEMENTWISE.split() for prefix in ("", "np.")},
    **_STATEFUL,
    **_CONTRASTS,
    "C": Factor,
    "I": lambda value: value,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: np.float_power,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_CONSTANTS = {"True": "True", "False": "False", "None": "None", "np.pi": repr(np.pi)}
_CONSTANTS |= {name: name for name in _CONTRASTS}
_ALIAS = re.compile(r"_column\d+_")
_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]*)`|'[^']*'|"[^"]*"|"""
    r"(?<![\w.])(?P<word>[^\W\d][\w.]*)(?:(?P<call>\s*\()|(?P<keyword>\s*=(?!=)))?"
)


class Parsed(NamedTuple):
    response: Variable | None
    terms: list[Term]


def parse(
    formula: str, columns: Collection[str], spare: Collection[str], intercept: bool
) -> Parsed:
    """The formula's terms, each its own group. A dot stands for the `spare` columns."""
    # formulaic loses some quoted names inside calls, so it sees only an alias for each column.
    alias = {name: f"_column{j}_" for j, name in enumerate(columns)}
    names = {short: name for name, short in alias.items()}

    def replace(match: re.Match[str]) -> str:
        word = match["word"]
        if match["call"] and word not in _FUNCTIONS:
            known = ", ".join(name for name in _FUNCTIONS if "." not in name)
            raise InputError(
                f"the formula calls {word!r}, which is not one of {known}; put `backticks` round "
                "a column name that holds brackets"
            )
        if match["quoted"] is not None:
            return alias[find(match["quoted"], alias)]
        if not word or match["call"] or match["keyword"]:
            return match[0]
        return _CONSTANTS[word] if word in _CONSTANTS else alias[find(word, alias)]

    def products(text: str) -> list[tuple[Variable, ...]]:
        parsed = Formula.from_spec(text, ordering="none")
        if not isinstance(parsed, SimpleFormula):
            raise InputError(f"formula {formula!r} should have one part: response ~ terms")
        return [tuple(_variable(f.expr, names) for f in t.factors if f.expr != "1") for t in parsed]

    left, _, right = _TOKEN.sub(replace, formula).rpartition("~")
    try:
        responses = [variable for product in products(left) for variable in product]
        if len(responses) > 1:
            raise InputError(f"formula {formula!r} should have one response")
        rest = [alias[c] for c in spare if not any(c in r.columns for r in responses)]
        terms = products(re.sub(r"(?<![\w.'\"])\.(?![\w.'\"])", f"({'+'.join(rest)})", right))
    except (FormulaicError, SyntaxError, RecursionError) as error:
        cause = _restore(str(error).splitlines()[0], names)
        raise InputError(f"cannot read formula {formula!r}: {cause}") from None
    if intercept and () not in terms:
        raise InputError(f"formula {formula!r} has no intercept: also set fit_intercept to false")
    return Parsed(
        responses[0] if responses else None,
        [Term(":".join(v.name for v in product), product) for product in terms if product],
    )


def _restore(text: str, names: dict[str, str]) -> str:
    return _ALIAS.sub(lambda match: names[match[0]], text)


def _variable(expression: str, names: dict[str, str]) -> Variable:
    if expression in names:
        return Variable.column(names[expression])
    used = list(dict.fromkeys(_ALIAS.findall(expression)))
    if not used:
        raise InputError(f"{expression} in the formula uses no column")
    return Variable(
        _restore(expression, names),
        tuple(names[short] for short in used),
        _ALIAS.sub(lambda match: f"_{used.index(match[0])}", expression),
    )


def evaluate(variable: Variable, table: pd.DataFrame, state: dict[str, Any]) -> Any:
    """A Factor, an array, or a dict of arrays. Knots and means are kept in `state`."""

    def value(node: ast.AST, text_allowed: bool = False) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.List(items) | ast.Tuple(items):
                return [value(item) for item in items]
            case ast.Name() | ast.Attribute() if ast.unparse(node) in _CONTRASTS:
                return _CONTRASTS[ast.unparse(node)]()
            case ast.Name(name):
                column = table[variable.columns[int(name[1:])]]
                return column if text_allowed else as_numbers(column)
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](*(np.asarray(value(x), float) for x in (left, right)))
            case ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                with_text = isinstance(value(right, True), str)
                return np.asarray(_OPERATORS[type(op)](value(left, with_text), value(right)), float)
            case ast.Call(function, arguments, keywords):
                name = ast.unparse(function)
                options = {str(keyword.arg): value(keyword.value) for keyword in keywords}
                if name in _STATEFUL:
                    options["_state"] = state.setdefault(ast.unparse(node), {})
                return _FUNCTIONS[name](*(value(a, name == "C") for a in arguments), **options)
        hint = "; write powers with **" if "^" in ast.unparse(node) else ""
        raise ValueError(f"only arithmetic, comparisons and calls are allowed{hint}")

    try:
        with np.errstate(all="ignore"):
            result = value(ast.parse(variable.expression or "", mode="eval").body)
    except InputError:
        raise
    except Exception as error:  # the transforms raise many kinds for bad arguments
        raise InputError(f"cannot evaluate {variable.name}: {error}") from None
    result = getattr(result, "__wrapped__", result)
    if isinstance(result, np.ndarray) and result.ndim == 2:
        return dict(enumerate(result.T, start=1))
    return result
