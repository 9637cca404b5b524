"""Reading the columns that a data set's description names, each as what it is used for."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from asymlasso.data.columns import Kind, apparent_kind, as_numbers, holds_other_dates, names_rows
from asymlasso.data.download import check_hash
from asymlasso.data.expressions import quoted_labels
from asymlasso.data.files import open_sheet
from asymlasso.data.formula import parse
from asymlasso.data.limits import MAX_LEVELS
from asymlasso.data.names import find, find_all, listing, lookalikes
from asymlasso.data.numerals import Notation
from asymlasso.data.reshape import resolve
from asymlasso.data.spec import Dataset, Reshape
from asymlasso.data.terms import Term, Variable, column_terms, columns_of, group_terms, variables_of
from asymlasso.data.variables import column_kinds, stated_kinds
from asymlasso.errors import InputError


@dataclass
class Roles:
    """What each column is for, under the name that the file gives it."""

    response: Variable
    terms: list[Term]
    weight: str | None
    fold: str | None
    flag: str | None  # marks the test rows
    factors: list[str]
    levels: dict[str, tuple[str, ...]]
    reshape: Reshape | None

    @classmethod
    def find(cls, dataset: Dataset, names: Collection[str], intercept: bool) -> "Roles":
        helpers = (dataset.sample_weight, dataset.folds.column, dataset.test_column)
        weight, fold, flag = (name and find(name, names) for name in helpers)
        response, terms = _terms(dataset, names, [weight, fold, flag], intercept)
        levels = {find(name, names): order for name, order in dataset.levels.items()}
        factors = [*find_all(dataset.factors, names), *levels]
        reshape = dataset.reshape and resolve(dataset.reshape, names)
        return cls(response, terms, weight, fold, flag, factors, levels, reshape)

    @property
    def noun(self) -> str:
        return "units" if self.reshape else "rows"

    @property
    def helpers(self) -> list[str]:
        return [name for name in (self.weight, self.fold, self.flag) if name]

    @property
    def columns(self) -> list[str]:
        """Every column that is read."""
        long = [*self.reshape.key_columns, *self.reshape.variables] if self.reshape else []
        used = [*self.response.columns, *columns_of(self.terms), *self.helpers, *long]
        return list(dict.fromkeys(used))

    def labelled(self) -> dict[str, list[str]]:
        """The columns that only serve as labels, each with the levels that the user has named."""
        variables = variables_of(self.terms)
        kinds = stated_kinds(variables, self.factors)
        plain = {v.name for v in variables if v.expression is None} - set(self.factors)
        measured = self.reshape.variables if self.reshape else ()
        numbers = {*self.response.columns, self.weight, self.flag, *measured, *plain}
        keys = [self.fold, *(self.reshape.key_columns if self.reshape else ())]
        labelled = {
            name: list(self.levels.get(name, ()))
            for name in (*kinds, *keys)
            if name and name not in numbers and kinds.get(name, "label") == "label"
        }
        for variable in variables:
            for name in labelled.keys() & set(variable.columns) if variable.expression else ():
                labelled[name] += quoted_labels(variable)
        return labelled


@dataclass(frozen=True)
class Described:
    table: pd.DataFrame
    roles: Roles
    kinds: dict[str, Kind]  # of the predictors
    notation: Notation
    counts: dict[str, int]  # what became of the file's rows
    times: list[str] = field(default_factory=list)  # once the table is reshaped


def read_described(dataset: Dataset, intercept: bool) -> Described:
    """Read the columns that the data set uses. Their kinds are decided on all rows."""
    sheet = open_sheet(dataset.file, dataset)
    if dataset.sha256:
        check_hash(Path(dataset.file).read_bytes(), dataset, dataset.file)
    if len(sheet.columns) == 1:
        raise InputError(
            f"{dataset.file}: found one column: separate columns by commas, semicolons, tabs or |"
        )
    counts = {"rows read": len(sheet.rows)}
    if sheet.notes:
        counts["rows skipped as notes"] = sheet.notes
    roles = Roles.find(dataset, sheet.columns, intercept)
    labelled = roles.labelled()
    notation = sheet.notation(dataset, labelled)
    table = sheet.table(roles.columns, dataset, notation, labelled)

    if not (dataset.formula or dataset.groups or dataset.reshape):
        for reason, applies in _IDLE.items():
            spare = (name for name in columns_of(roles.terms) if name not in roles.factors)
            if idle := [name for name in spare if applies(table[name])]:
                counts[f"columns left out as {reason} ({listing(idle)})"] = len(idle)
                table = table.drop(columns=idle)
                roles.terms = [term for term in roles.terms if term.group in table]
    as_numbers(table[roles.response.columns[0]])
    kinds = column_kinds(variables_of(roles.terms), table, roles.factors)
    return Described(table, roles, kinds, notation, counts)


def _terms(
    dataset: Dataset, names: Collection[str], helpers: list[str | None], intercept: bool
) -> tuple[Variable, list[Term]]:
    response = Variable.column(find(dataset.response, names))
    taken = {response.name, *helpers, *find_all(dataset.ignore, names)}
    spare = [name for name in names if name not in taken]
    if dataset.formula is not None:
        parsed = parse(dataset.formula, names, spare, intercept)
        if parsed.response and response.name not in parsed.response.columns:
            raise InputError(
                f"the formula's response is {parsed.response.name!r}, not {response.name!r}"
            )
        return parsed.response or response, parsed.terms
    if dataset.groups is None and dataset.reshape is None:
        return response, column_terms(spare, spare)
    terms = group_terms(dataset.groups or {}, names)
    # A control need not be listed twice.
    listed = [*(dataset.groups or {}), *columns_of(terms)]
    controls = [
        column
        for name in dataset.unpenalised
        if not lookalikes(name, listed)
        for column in lookalikes(name, spare)
    ]
    return response, column_terms(controls, controls) + terms


def _labels_rows(column: pd.Series) -> bool:
    """Whether the column names the rows of a small table, as countries or patients do."""
    return (
        apparent_kind(column) == "label" and names_rows(column) and column.nunique() <= MAX_LEVELS
    )


# Why a column that the user has not named is left out.
_IDLE: dict[str, Callable[[pd.Series], bool]] = {
    "empty": lambda column: column.count() == 0,
    "dates not written like 2024-01-31": lambda c: _labels_rows(c) and holds_other_dates(c),
    "row labels": _labels_rows,
}
