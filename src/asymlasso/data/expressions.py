"""An interpreter for the expressions in a formula, such as log(x + 1) or bs(age, df=4).

It walks the syntax tree and knows only the operators and functions listed here. A column is a
matrix of one column and a spline a matrix of several, so that every function takes either.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from asymlasso.data import transforms
from asymlasso.data.columns import ISO_DATE, Kind, as_days
from asymlasso.data.labels import as_labels, label
from asymlasso.data.terms import Variable
from asymlasso.errors import InputError

State = dict[str, dict[str, Any]]  # what each call has learned, such as its knots


class Contrast(NamedTuple):
    """A way to code a factor: one of formulaic's, by name."""

    name: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]


class Factor(NamedTuple):
    """The value of C(...)."""

    values: Any
    contrasts: Contrast | None = None
    levels: list[Any] | None = None


def _contrast(name: str, *arguments: Any, **options: Any) -> Contrast:
    return Contrast(name, arguments, options)


def _unary(function: np.ufunc) -> Callable[[Any], Any]:
    return lambda x: function(x)  # numpy would take a second argument for its output


_UNARY = "abs cos exp expm1 log log10 log1p log2 sin sqrt square tanh"
_NUMPY: dict[str, Callable[..., Any]] = {name: _unary(getattr(np, name)) for name in _UNARY.split()}
_NUMPY |= {
    "maximum": lambda a, b, *more: reduce(np.maximum, (a, b, *more)),
    "minimum": lambda a, b, *more: reduce(np.minimum, (a, b, *more)),
    "where": lambda condition, a, b: np.where(condition, a, b),
}
_CONTRASTS = {f"contr.{name}": name for name in ("sum", "helmert", "poly", "treatment")}
_CONTRASTS |= {"Treatment": "treatment", "Sum": "sum"}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_NUMPY,
    **{f"np.{name}": function for name, function in _NUMPY.items()},
    **transforms.LEARNING,
    **{word: partial(_contrast, name) for word, name in _CONTRASTS.items()},
    "C": Factor,
    "I": lambda x: x,
}
CONSTANTS = {word: word for word in ("True", "False", "None", *_CONTRASTS)} | {"np.pi": repr(np.pi)}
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


def syntax_tree(variable: Variable) -> ast.expr:
    try:
        return ast.parse(variable.expression or "_0", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"cannot read the expression of {variable.name!r}") from None


def column_uses(variable: Variable) -> dict[str, Kind]:
    """What the expression takes each column for: labels only if it never calculates with it."""
    nodes = list(ast.walk(syntax_tree(variable)))
    special: dict[ast.AST, Kind] = {}
    for node in nodes:
        match node:
            case ast.Call(ast.Name("C"), [ast.Name() as column, *_]):
                special[column] = "label"
            case ast.Compare(ast.Name() as column, _, [ast.Constant(str(text))]):
                special[column] = "date" if ISO_DATE.fullmatch(text) else "label"
    uses: dict[str, Kind] = {}
    columns = {f"_{j}": name for j, name in enumerate(variable.columns)}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in columns:
            add_use(uses, columns[node.id], special.get(node, "number"))
    return uses


def add_use(uses: dict[str, Kind], column: str, kind: Kind) -> None:
    """Record a use of a column. Numbers and dates win over labels, as they can serve as labels."""
    uses[column] = max(uses.get(column, kind), kind, key=("label", "number", "date").index)


def quoted_labels(variable: Variable) -> list[str]:
    """The text in the expression, as in levels=['NA', 'one']."""
    constants = (n.value for n in ast.walk(syntax_tree(variable)) if isinstance(n, ast.Constant))
    return [constant for constant in constants if isinstance(constant, str)]


@dataclass
class Evaluation:
    """One variable on some rows. With `learning`, they are the training rows and fill `state`."""

    variable: Variable
    columns: Mapping[str, np.ndarray | pd.Categorical]
    state: State
    learning: bool = False
    outside: Any = False  # for each row, whether it is beyond the range of a spline

    def result(self) -> np.ndarray | Factor:
        """A matrix of floats, or a Factor of labels."""
        if self.variable.expression is None:
            values = self.columns[self.variable.name]
            return Factor(values) if isinstance(values, pd.Categorical) else values[:, None]
        try:
            with np.errstate(all="ignore"):
                return self._checked(self.value(syntax_tree(self.variable)))
        except Exception as error:  # numpy and the splines raise many kinds for bad arguments
            cause = str(error).rpartition("<lambda>() ")[2]
            raise InputError(f"cannot evaluate {self.variable.name}: {cause}") from None

    def _checked(self, result: Any) -> np.ndarray | Factor:
        values = result.values if isinstance(result, Factor) else result
        if isinstance(values, pd.Categorical):
            return result
        if not isinstance(values, np.ndarray) or values.ndim != 2:
            raise ValueError("it should give a value for each row")
        if not isinstance(result, Factor):
            return values.astype(float, copy=False)
        if values.shape[1] > 1 or pd.isna(values).any():
            raise ValueError("C needs one defined value for each row")
        return result._replace(values=as_labels(values[:, 0]))

    def value(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.List(items) | ast.Tuple(items):
                return [self.value(item) for item in items]
            case ast.Name() | ast.Attribute() if ast.unparse(node) in _CONTRASTS:
                return FUNCTIONS[ast.unparse(node)]()
            case ast.Name(name):
                column = self.columns[self.variable.columns[int(name[1:])]]
                return column if isinstance(column, pd.Categorical) else column[:, None]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.value(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                operands = (np.asarray(self.value(side), float) for side in (left, right))
                return _OPERATORS[type(op)](*operands)
            case ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return np.asarray(_compare(op, self.value(left), self.value(right)), float)
            case ast.Call(function, arguments, keywords) if ast.unparse(function) in FUNCTIONS:
                name = ast.unparse(function)
                values = [self.value(argument) for argument in arguments]
                options = {str(keyword.arg): self.value(keyword.value) for keyword in keywords}
                if name in transforms.LEARNING:
                    return self._transform(name, ast.unparse(node), values, options)
                return FUNCTIONS[name](*values, **options)
        hint = "; write powers with **" if "^" in ast.unparse(node) else ""
        raise ValueError(f"only arithmetic, comparisons and calls are allowed{hint}")

    def _transform(self, name: str, key: str, values: list[Any], options: dict[str, Any]) -> Any:
        known = {} if self.learning else self.state[key]
        result, learned, outside = transforms.apply(name, known, *values, **options)
        if self.learning:
            self.state[key] = learned
        self.outside = self.outside | outside
        return result


def _compare(op: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(right, str) and ISO_DATE.fullmatch(right):
        right = as_days(pd.Series([right], name="a date"))[0]
    elif isinstance(right, str):
        if not isinstance(op, ast.Eq | ast.NotEq):
            raise ValueError("text is compared only with == and !=")
        labels = left if isinstance(left, pd.Categorical) else as_labels(np.ravel(left))
        left, right = np.asarray(labels)[:, None], label(right)
    return _OPERATORS[type(op)](left, right)
