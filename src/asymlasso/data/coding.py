"""From a table to a matrix, in a way that can be saved and repeated on new rows."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, compress, product
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.data.cells import (
    as_labels,
    as_numbers,
    is_factor,
    is_text,
    label,
    mostly_distinct,
)
from asymlasso.data.files import MAX_CELLS
from asymlasso.data.names import listing, natural_order
from asymlasso.data.terms import Term, Variable
from asymlasso.errors import InputError

MAX_LEVELS = 500
MAX_COLUMNS = 100_000


@dataclass
class Learned:
    """What the training rows fix about one variable."""

    names: list[str] = field(default_factory=list)  # of its columns; a factor's contrasts
    means: list[float] = field(default_factory=list)  # of those columns, if it is in an interaction
    state: dict[str, dict[str, Any]] = field(default_factory=dict)  # knots and the like
    levels: list[str] | None = None
    contrasts: list[list[float]] | None = None  # a row for each level
    ordered: bool = False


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
    learned: dict[str, Learned]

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
    ) -> "Coding":
        """`factors` and `levels` name columns. Groups in `fused` that are factors are split."""
        if not terms:
            raise InputError("there are no columns to predict the response from")
        variables = dict.fromkeys(variable for term in terms for variable in term.variables)
        learned = {v.name: _learn(v, table, factors, levels or {}) for v in variables}
        for variable in {v for term in terms if len(term.variables) > 1 for v in term.variables}:
            columns = _columns(variable, table, learned[variable.name], reduced=True)
            learned[variable.name].means = np.average(columns, axis=0, weights=weights).tolist()
        by_level = []
        for group in fused:
            members = [v for term in terms if term.group == group for v in term.variables]
            if len(members) == 1 and learned[members[0].name].levels:
                if not learned[members[0].name].ordered:
                    raise InputError(f"to fuse the levels of {group!r}, give their order: `levels`")
                by_level.append(group)
        model = {frozenset(variables) for variables in [(), *(term.variables for term in terms)]}
        reduced = [
            _reduced(term, model if intercept and term.group not in by_level else set())
            for term in terms
        ]
        return cls(terms, reduced, by_level, learned)

    def _names(self, term: Term, reduced: list[bool]) -> list[list[str]]:
        return [
            learned.names
            if is_reduced or learned.levels is None
            else [f"{variable.name}[{level}]" for level in learned.levels]
            for variable, is_reduced in zip(term.variables, reduced, strict=True)
            for learned in [self.learned[variable.name]]
        ]

    def layout(self) -> list[tuple[str, Any, Term]]:
        """For each column of the matrix: its name, its group and its term."""
        parts = [self._names(*pair) for pair in zip(self.terms, self.reduced, strict=True)]
        widths = [math.prod(map(len, names)) for names in parts]
        if sum(widths) > MAX_COLUMNS:
            raise InputError(
                f"the model has {sum(widths):,} columns, {max(widths):,} of them in "
                f"{self.terms[int(np.argmax(widths))].group!r}: the limit is {MAX_COLUMNS:,}"
            )
        return [
            (name, name if term.group in self.by_level else term.group, term)
            for term, names in zip(self.terms, parts, strict=True)
            for name in map(":".join, product(*names))
        ]

    def basis(self) -> list[Any]:
        """The groups whose columns are one of many ways to code a factor, spline or interaction."""
        return [
            term.group
            for term in self.terms
            for first in [self.learned[term.variables[0].name]]
            if (len(term.variables) > 1 or first.levels or len(first.names) > 1)
            and term.group not in self.by_level
        ]

    def references(self, groups: Collection[Any]) -> list[str]:
        """The reference levels of the factors in these groups, as `site[north]`."""
        names = dict.fromkeys(
            variable.name
            for term, reduced in zip(self.terms, self.reduced, strict=True)
            for variable in compress(term.variables, reduced)
            if term.group in groups
        )
        return [
            f"{name}[{level}]"
            for name in names
            for learned in [self.learned[name]]
            for level, row in zip(learned.levels or (), learned.contrasts or (), strict=True)
            if not any(row)
        ]

    def has_known_levels(self, table: pd.DataFrame) -> np.ndarray:
        """For each row, whether the training rows had all its factor levels."""
        known = np.ones(len(table), bool)
        for variable in {v for term in self.terms for v in term.variables}:
            if (learned := self.learned[variable.name]).levels:
                known &= _level_numbers(_values(variable, table, learned), table, learned)[0] >= 0
        return known

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        width = len(self.layout())
        if len(table) * width > MAX_CELLS:
            raise InputError(
                f"{len(table):,} rows by {width:,} model columns are past the limit of "
                f"{MAX_CELLS:,} cells"
            )
        X, start = np.empty((len(table), width), order="F"), 0
        for term, reduced in zip(self.terms, self.reduced, strict=True):
            block = np.ones((len(table), 1))
            for variable, is_reduced in zip(term.variables, reduced, strict=True):
                learned = self.learned[variable.name]
                part = _columns(variable, table, learned, is_reduced)
                if is_reduced and len(term.variables) > 1:
                    part = part - learned.means
                block = (block[:, :, None] * part[:, None, :]).reshape(
                    len(table), block.shape[1] * part.shape[1]
                )
            X[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return X


def response_values(variable: Variable, table: pd.DataFrame) -> np.ndarray:
    """The response: a column of numbers, or an expression such as log(y)."""
    if isinstance(_values(variable, table, Learned()), dict | tuple):
        raise InputError(f"the response {variable.name} should be one column of numbers")
    return _columns(variable, table, Learned(), reduced=False)[:, 0]


def _reduced(term: Term, model: Collection[frozenset[Variable]]) -> list[bool]:
    chosen: list[Variable] = []
    for variable in term.variables:
        subsets = (s for size in range(len(chosen) + 1) for s in combinations(chosen, size))
        if all(frozenset(term.variables) - {variable, *subset} in model for subset in subsets):
            chosen.append(variable)
    return [variable in chosen for variable in term.variables]


def _values(variable: Variable, table: pd.DataFrame, learned: Learned) -> Any:
    for column in variable.columns:
        if (missing := pd.isna((values := table[column]).array)).any():
            row = table.index[missing.argmax()]
            raise InputError(f"column {column!r} is missing (NaN) in row {row}: drop such rows")
    if variable.expression is None:
        return values
    from asymlasso.data.formula import evaluate

    return evaluate(variable, table, learned.state)


def _factor_column(values: Any, table: pd.DataFrame) -> pd.Series:
    values = values.values if isinstance(values, tuple) else values  # type: ignore[attr-defined]
    return values if isinstance(values, pd.Series) else pd.Series(values, index=table.index)


def _level_numbers(
    values: Any, table: pd.DataFrame, learned: Learned
) -> tuple[np.ndarray, pd.Series]:
    labels = as_labels(_factor_column(values, table))
    return pd.Index(learned.levels, dtype=object).get_indexer(labels), labels


def _columns(
    variable: Variable, table: pd.DataFrame, learned: Learned, reduced: bool
) -> np.ndarray:
    values = _values(variable, table, learned)
    if learned.levels is not None:
        numbers, labels = _level_numbers(values, table, learned)
        if (numbers < 0).any():
            at = int(numbers.argmin())
            raise InputError(
                f"column {variable.columns[0]!r} has the new level {labels.iloc[at]!r} in row "
                f"{table.index[at]}; the model knows {listing(learned.levels)}"
            )
        return (np.array(learned.contrasts) if reduced else np.eye(len(learned.levels)))[numbers]
    if isinstance(values, pd.Series):
        values = as_numbers(values)
    block = np.column_stack(list(values.values()) if isinstance(values, dict) else [values])
    if not (finite := np.isfinite(block).all(axis=1)).all():
        row = table.index[finite.argmin()]
        raise InputError(f"{variable.name!r} is infinite or undefined in row {row}")
    return block


def _learn(
    variable: Variable,
    table: pd.DataFrame,
    factors: Collection[str],
    levels: Mapping[str, Sequence[str]],
) -> Learned:
    learned, name = Learned(), variable.name
    values = _values(variable, table, learned)
    order: Iterable[Any] | None = levels.get(variable.columns[0])
    if isinstance(values, tuple):
        _, contrasts, stated = values
        column = _factor_column(values, table)
        _learn_factor(learned, variable, column, stated or order, contrasts, declared=True)
    elif isinstance(values, pd.Series):
        declared = name in factors or order is not None or values.dtype == "category"
        if is_factor(values, declared):
            _learn_factor(learned, variable, values, order, None, declared)
    if learned.levels is None:
        many = isinstance(values, dict)
        learned.names = [f"{name}[{key}]" for key in values] if many else [name]
    return learned


def _learn_factor(
    learned: Learned,
    variable: Variable,
    column: pd.Series,
    order: Iterable[Any] | None,
    contrasts: Any,
    declared: bool,
) -> None:
    count, name = column.nunique(), variable.columns[0]
    if count > MAX_LEVELS or (not declared and mostly_distinct(column)):
        raise InputError(
            f"column {name!r} has {count:,} distinct values in {len(column):,} rows, like an "
            f"identifier, a date or free text: leave it out with `ignore` (a factor may have "
            f"{MAX_LEVELS} levels)"
        )
    seen = set(map(label, column.unique()))
    learned.ordered = order is not None or not is_text(column)
    if order is None and column.dtype == "category":
        order = column.cat.categories
        learned.ordered = column.cat.ordered or not is_text(column.cat.categories.to_series())
    stated = natural_order(seen) if order is None else list(dict.fromkeys(map(label, order)))
    if unknown := seen.difference(stated):
        raise InputError(f"column {name!r} holds {listing(sorted(unknown))}, not among its levels")
    learned.levels = [level for level in stated if level in seen]
    matrix = pd.DataFrame(np.eye(len(seen)), columns=learned.levels)
    if len(seen) > 1 and contrasts is None:
        matrix = matrix.iloc[:, 1:]
    elif len(seen) > 1:
        try:
            matrix = contrasts.get_coding_matrix(learned.levels)
        except (ValueError, AttributeError) as error:
            raise InputError(f"cannot code {variable.name}: {error}") from None
    learned.names = [f"{variable.name}[{heading}]" for heading in matrix.columns]
    learned.contrasts = matrix.to_numpy(float).tolist()
