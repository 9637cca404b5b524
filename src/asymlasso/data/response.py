"""The response: a column of numbers, or an expression such as log(y), which may be undone."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from asymlasso.data.columns import Column, Kind
from asymlasso.data.expressions import Evaluation, Factor, State, column_uses, syntax_tree
from asymlasso.data.terms import Variable
from asymlasso.errors import InputError

_INVERSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "I": lambda values: values,
    "log": np.exp,
    "log1p": np.expm1,
    "log2": np.exp2,
    "log10": lambda values: 10**values,
    "sqrt": lambda values: np.maximum(values, 0) ** 2,
    "square": lambda values: np.maximum(values, 0) ** 0.5,
}


@dataclass
class Response:
    variable: Variable
    state: State = field(default_factory=dict)  # the training rows' mean and deviation, for scale()
    can_undo: bool = False  # whether it is an increasing function of one column, with an inverse

    @property
    def name(self) -> str:
        return self.variable.name

    @classmethod
    def learn(cls, variable: Variable, table: pd.DataFrame) -> "Response":
        response = cls(variable)
        values = response.values(table, learning=True)
        if variable.expression and list(column_uses(variable).values()) == ["number"]:
            column = table[variable.columns[0]].to_numpy(float)
            try:
                undone = response.undo(values)
            except NotImplementedError:
                return response
            rises = values[column.argmax()] > values[column.argmin()]
            tolerance = 1e-8 * np.abs(column).max()
            response.can_undo = bool(rises and np.abs(undone - column).max() <= tolerance)
        return response

    def values(self, table: pd.DataFrame, learning: bool = False) -> np.ndarray:
        kinds: dict[str, Kind] = column_uses(self.variable)
        columns = {name: Column(kind).read(table[name]) for name, kind in kinds.items()}
        result = Evaluation(self.variable, columns, self.state, learning).result()
        if isinstance(result, Factor) or result.shape[1] > 1:
            raise InputError(f"the response {self.name} should be one column of numbers")
        check_finite(self.name, result, table.index)
        return result[:, 0].copy()

    def undo(self, values: np.ndarray) -> np.ndarray:
        """Invert the transformation. That is right for a quantile, but not for an expectile."""
        with np.errstate(all="ignore"):
            return self._solve(syntax_tree(self.variable), values)

    def _solve(self, node: ast.AST, values: np.ndarray) -> np.ndarray:
        """The column, if `node` has these values."""
        if ast.unparse(node).removeprefix("np.") == "log(_0 / (1 - _0))":
            return expit(values)
        match node:
            case ast.Name():
                return values
            case ast.Call(ast.Name("center" | "scale"), [inner, *_]):
                state = self.state[ast.unparse(node)]
                center, scale = (state[key] for key in ("center", "scale"))
                values = values if scale is None else values * scale
                return self._solve(inner, values if center is None else values + center)
            case ast.Call(function, [inner]):
                if inverse := _INVERSES.get(ast.unparse(function).removeprefix("np.")):
                    return self._solve(inner, inverse(values))
            case ast.UnaryOp(ast.USub(), inner):
                return self._solve(inner, -values)
            case ast.BinOp(inner, op, right) if (c := self._constant(right)) is not None:
                match op:
                    case ast.Add() | ast.Sub():
                        return self._solve(inner, values + (c if isinstance(op, ast.Sub) else -c))
                    case ast.Mult() | ast.Div():
                        return self._solve(
                            inner, values * (c if isinstance(op, ast.Div) else 1 / c)
                        )
                    case ast.Pow() if c > 0:
                        return self._solve(inner, np.maximum(values, 0) ** (1 / c))
            case ast.BinOp(left, ast.Add() | ast.Mult() as op, inner) if (
                self._constant(left) is not None
            ):
                return self._solve(ast.BinOp(inner, op, left), values)
            case ast.BinOp(left, ast.Sub(), inner) if (c := self._constant(left)) is not None:
                return self._solve(inner, c - values)
        raise NotImplementedError

    def _constant(self, node: ast.AST) -> Any:
        if any(isinstance(part, ast.Name) and part.id == "_0" for part in ast.walk(node)):
            return None
        return np.asarray(Evaluation(self.variable, {}, {}).value(node), float).ravel()[0]


def check_finite(name: str, block: np.ndarray, rows: pd.Index) -> None:
    if not (finite := np.isfinite(block).all(axis=1)).all():
        raise InputError(f"{name!r} is infinite or undefined in row {rows[finite.argmin()]}")
