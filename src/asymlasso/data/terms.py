"""Which columns of a table make up each group."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from asymlasso.data.names import find_all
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


def variables_of(terms: Iterable[Term]) -> list[Variable]:
    return list(dict.fromkeys(variable for term in terms for variable in term.variables))


def check_response(response: Variable | None, terms: Iterable[Term]) -> None:
    if response and response.columns[0] in columns_of(terms):
        raise InputError(f"the response {response.columns[0]!r} is also among the predictors")


def column_terms(columns: Iterable[str], groups: Iterable[Any]) -> list[Term]:
    """A term for each column, in the group at the same position."""
    return [Term(g, (Variable.column(c),)) for c, g in zip(columns, groups, strict=True)]


def group_terms(groups: Mapping[Any, Iterable[str]], columns: Collection[str]) -> list[Term]:
    """The terms of groups that list their columns.

    Where groups overlap, each has its own copy of the shared column, and the column's effect is
    the sum over its copies: the latent group LASSO of Jacob, Obozinski and Vert (2009).
    """
    return [
        Term(group, (Variable.column(column),))
        for group, listed in groups.items()
        for column in dict.fromkeys(
            find_all([listed] if isinstance(listed, str) else listed, columns)
        )
    ]
