"""From a table to a matrix, in a way that can be saved and repeated on new rows."""

import math
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, compress, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from asymlasso.data.columns import DAY, EPOCH, Column, ColumnError, Kind
from asymlasso.data.limits import MAX_COLUMNS, check_size
from asymlasso.data.response import Response, check_finite
from asymlasso.data.terms import Term, Variable, column_terms, columns_of, variables_of
from asymlasso.data.variables import Learned, Order, Values, column_kinds, is_column_factor
from asymlasso.errors import InputError, PredictionWarning

GRID = 30  # points of an effect curve: enough to look smooth, and each may cost two small fits
SLICES = 3  # values of each further number in an interaction, at which that curve is repeated


class Coded(NamedTuple):
    X: np.ndarray
    unusual: dict[str, int]  # how many rows lie outside what the training rows showed, and how


@dataclass
class Coding:
    """Terms, and how each of their variables becomes columns.

    A variable is *reduced* in a term if the model also holds the term without it. A reduced factor
    loses one column, and in an interaction every reduced variable is centred. The span of each
    group then depends neither on reference levels nor on where a variable has its zero.
    """

    terms: list[Term]
    reduced: list[list[bool]]  # for each term and each of its variables
    by_level: list[Any]  # groups that are split into one group for each level
    learned: dict[str, Learned]  # for each variable
    columns: dict[str, Column]  # for each column of the table that the terms read
    response: Response | None = None  # None if it is not in the table

    @classmethod
    def learn(
        cls,
        terms: list[Term],
        table: pd.DataFrame,
        weights: np.ndarray,
        intercept: bool,
        factors: Collection[str] = (),
        levels: Mapping[str, Sequence[str]] | None = None,
        fused: Collection[Any] = (),
        kinds: Mapping[str, Kind] | None = None,
    ) -> "Coding":
        """Learn levels, knots and means from the training rows in `table`.

        `factors` and `levels` name columns. A factor among the `fused` groups is split by level.
        `kinds` are those of `column_kinds`, where they were decided on more rows than these.
        """
        if not terms:
            raise InputError("there are no columns to predict the response from")
        check_size(len(table), len(terms), "terms")
        variables, names = variables_of(terms), columns_of(terms)
        orders = {c: Order.of(table[c]) for c, t in table.dtypes.items() if t == "category"}
        orders |= {name: Order(stated) for name, stated in (levels or {}).items()}
        factors = {*factors, *orders}
        kinds = kinds or column_kinds(variables, table, factors)
        values = {name: Column(kinds[name]).read(table[name]) for name in names}
        learned = {
            v.name: Learned.learn(v, values, weights, _order(v, orders), v.name in factors)
            for v in variables
        }
        columns = {name: Column.learn(kinds[name], values[name]) for name in names}
        for variable in filter(is_column_factor, variables):
            if (column := columns[variable.columns[0]]).kind == "label":
                column.values = [*(learned[variable.name].levels or ())]  # in the factor's order
        for variable in variables_of(term for term in terms if len(term.variables) > 1):
            block, _ = learned[variable.name].columns(variable, values, reduced=True)
            check_finite(variable.name, block, table.index)
            learned[variable.name].means = np.average(block, axis=0, weights=weights).tolist()

        by_level = [group for group in fused if _is_ranked_factor(group, terms, learned)]
        model = {frozenset(term.variables) for term in terms}
        model.add(frozenset())  # the intercept
        reduced = [
            _reduced(term, model if intercept and term.group not in by_level else set())
            for term in terms
        ]
        return cls(terms, reduced, by_level, learned, columns)

    @classmethod
    def of_matrix(cls, names: Sequence[str], groups: Sequence[Any], X: np.ndarray) -> "Coding":
        """The coding of numeric columns that enter the model as they are."""
        return cls(
            terms=column_terms(names, groups),
            reduced=[[True] for _ in names],
            by_level=[],
            learned={name: Learned([name]) for name in names},
            columns={name: Column.learn("number", x) for name, x in zip(names, X.T, strict=True)},
        )

    def check(self) -> None:
        """Raise a ValueError if the parts of a coding that was read from a file do not agree."""
        if not self.terms or set(columns_of(self.terms)) != set(self.columns):
            raise ValueError("the columns do not match the terms")
        for variable in variables_of(self.terms):
            own = self.learned[variable.name]
            shape = len(own.levels or ()), len(own.names)
            if own.levels and (
                np.shape(own.contrasts or []) != shape or len(own.shares) != shape[0]
            ):
                raise ValueError(f"the contrasts of {variable.name} do not match its levels")

    def _names(self, term: Term, reduced: list[bool]) -> list[list[str]]:
        """For each variable of the term, the names of its columns."""
        names = []
        for variable, is_reduced in zip(term.variables, reduced, strict=True):
            learned = self.learned[variable.name]
            if is_reduced or learned.levels is None:
                names.append(learned.names)
            else:
                names.append([f"{variable.name}[{level}]" for level in learned.levels])
        return names

    def _spans(self) -> Iterator[tuple[Term, list[bool], slice]]:
        """Each term, which of its variables are reduced, and where its columns are."""
        stop = 0
        for term, reduced in zip(self.terms, self.reduced, strict=True):
            start, stop = stop, stop + math.prod(map(len, self._names(term, reduced)))
            yield term, reduced, slice(start, stop)

    def layout(self) -> list[tuple[str, Any, Term]]:
        """For each column of the matrix: its name, its group and its term."""
        spans = list(self._spans())
        if (width := spans[-1][2].stop) > MAX_COLUMNS:
            term, _, span = max(spans, key=lambda entry: entry[2].stop - entry[2].start)
            raise InputError(
                f"the model has {width:,} columns, {span.stop - span.start:,} of them in "
                f"{term.group!r}: the limit is {MAX_COLUMNS:,}"
            )
        return [
            (name, name if term.group in self.by_level else term.group, term)
            for term, reduced, _ in spans
            for name in map(":".join, product(*self._names(term, reduced)))
        ]

    def basis(self) -> list[Any]:
        """The groups whose columns are one of many ways to code a factor, spline or interaction."""

        def is_basis(term: Term) -> bool:
            first = self.learned[term.variables[0].name]
            return len(term.variables) > 1 or bool(first.levels) or len(first.names) > 1

        return [t.group for t in self.terms if is_basis(t) and t.group not in self.by_level]

    def references(self, groups: Collection[Any]) -> list[str]:
        """The reference levels of the factors in these groups, as `site[north]`."""
        names = dict.fromkeys(
            variable.name
            for term, reduced in zip(self.terms, self.reduced, strict=True)
            for variable in compress(term.variables, reduced)
            if term.group in groups
        )
        return [f"{name}[{level}]" for name in names for level in self.learned[name].references]

    def level_rows(self) -> dict[str, int]:
        """The number of training rows of each level, by names such as `site[north]`."""
        return {
            f"{name}[{level}]": rows
            for name, learned in self.learned.items()
            for level, rows in zip(learned.levels or (), learned.rows, strict=False)
        }

    def needed(self, used: np.ndarray | None = None) -> list[str]:
        """The columns of a table that the `used` columns of the model are made from."""
        return columns_of(t for t, _, span in self._spans() if used is None or used[span].any())

    def encode(self, table: pd.DataFrame, used: np.ndarray | None = None) -> Coded:
        """The model's columns. A term with no `used` column is 0, and is not read."""
        spans = list(self._spans())
        check_size(len(table), spans[-1][2].stop, "model columns")
        values = {name: self.columns[name].read(table[name]) for name in self.needed(used)}
        X = np.zeros((len(table), spans[-1][2].stop), order="F")
        outside: dict[str, Any] = {}
        for term, reduced, span in spans:
            if used is None or used[span].any():
                X[:, span] = self._block(term, reduced, values, outside)
                check_finite(":".join(v.name for v in term.variables), X[:, span], table.index)
        return Coded(X, {how: int(rows.sum()) for how, rows in outside.items()})

    def matrix(self, table: pd.DataFrame, used: np.ndarray | None = None) -> np.ndarray:
        """The matrix of `encode`, with a warning for each kind of unusual row."""
        X, unusual = self.encode(table, used)
        for how, count in unusual.items():
            warnings.warn(f"{count:,} of {len(X):,} rows {how}", PredictionWarning, stacklevel=2)
        return X

    def grid(self, term: Term) -> pd.DataFrame:
        """The columns that a term reads: each level, and the training range of each number."""
        axes: dict[str, Any] = {}
        points = GRID
        for name in columns_of([term]):
            column = self.columns[name]
            if column.kind == "label" or 0 < len(column.values) <= points:
                axes[name] = column.values
            else:
                axes[name] = np.linspace(column.limits[0], column.limits[1], points)
            if column.kind != "label":
                points = SLICES
        table = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
        for name in axes:
            if self.columns[name].kind == "date":
                table[name] = (EPOCH + table[name] * DAY).dt.round("ms").dt.tz_localize(None)
        values = {name: self.columns[name].read(table[name]) for name in axes}
        X = self._block(term, self.reduced[self.terms.index(term)], values, {})
        return table[np.isfinite(X).all(axis=1)].reset_index(drop=True)

    def _block(
        self, term: Term, reduced: list[bool], values: Values, outside: dict[str, Any]
    ) -> np.ndarray:
        """The products of the variables' columns. Unusual rows are noted in `outside`."""
        parts = []
        for variable, is_reduced in zip(term.variables, reduced, strict=True):
            learned = self.learned[variable.name]
            part, rows = learned.columns(variable, values, is_reduced)
            if np.any(rows) and learned.levels:
                outside[f"with a new level of {variable.name}, given its average effect"] = rows
            elif np.any(rows):
                outside[f"outside the training range of {variable.name}"] = rows
            parts.append(part - learned.means if is_reduced and len(term.variables) > 1 else part)
        return reduce(_products, parts)


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each column of `left` times each column of `right`."""
    width = left.shape[1] * right.shape[1]
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), width)


def _order(variable: Variable, orders: Mapping[str, Order]) -> Order | None:
    return orders.get(variable.columns[0]) if is_column_factor(variable) else None


def _is_ranked_factor(group: Any, terms: list[Term], learned: Mapping[str, Learned]) -> bool:
    members = [learned[v.name] for term in terms if term.group == group for v in term.variables]
    if len(members) > 1 or not members[0].levels:
        return False
    if not members[0].ordered:
        raise ColumnError(
            f"to fuse the levels of {group!r}, give their order",
            "make the column an ordered categorical",
            "`levels`",
        )
    return True


def _reduced(term: Term, model: Collection[frozenset[Variable]]) -> list[bool]:
    """Which variables lose a column, because the `model` holds the terms that stand in for it."""
    chosen: list[Variable] = []
    for variable in term.variables:
        subsets = (s for size in range(len(chosen) + 1) for s in combinations(chosen, size))
        if all(frozenset(term.variables) - {variable, *subset} in model for subset in subsets):
            chosen.append(variable)
    return [variable in chosen for variable in term.variables]
