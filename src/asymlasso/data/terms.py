"""Which columns of a table make up each group."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from asymlasso.data.names import find, find_all, listing
from asymlasso.errors import InputError


@dataclass(frozen=True)
class Variable:
    """A column, or an expression such as a spline, in which _0, _1, ... stand for `columns`."""

    name: str
    columns: tuple[str, ...]
    expression: str | None = None

    @classmethod
    def column(cls, name: str) -> "Variable":
        return cls(name, (name,))


@dataclass(frozen=True)
class Term:
    """One variable, or the interaction of several. A group holds one term or more."""

    group: Any
    variables: tuple[Variable, ...]


def columns_of(terms: Iterable[Term]) -> list[str]:
    """The columns that the terms read."""
    return list(dict.fromkeys(c for term in terms for v in term.variables for c in v.columns))


def check_response(response: Variable | None, terms: Iterable[Term]) -> None:
    if response and response.columns[0] in columns_of(terms):
        raise InputError(f"the response {response.columns[0]!r} is also among the predictors")


def pick_columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """These columns of a new table, under the names that the model knows them by."""
    return table[[find(name, table) for name in names]].set_axis(names, axis=1)


def column_terms(columns: Iterable[str], groups: Iterable[Any]) -> list[Term]:
    """A term for each column, in the group at the same position."""
    return [Term(g, (Variable.column(c),)) for c, g in zip(columns, groups, strict=True)]


def group_terms(groups: Mapping[Any, Iterable[str]], columns: Collection[str]) -> list[Term]:
    """The terms of groups that list their columns."""
    pairs = [
        (column, group)
        for group, patterns in groups.items()
        for column in find_all([patterns] if isinstance(patterns, str) else patterns, columns)
    ]
    if shared := [column for column, count in Counter(c for c, _ in pairs).items() if count > 1]:
        raise InputError(f"groups lists {listing(shared)} more than once: groups cannot overlap")
    return column_terms([column for column, _ in pairs], [group for _, group in pairs])
