"""The data frames that users hand in."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from asymlasso.data.names import find
from asymlasso.errors import InputError


def from_polars(X: Any) -> Any:
    """A Polars frame as a pandas one; anything else as it is."""
    if not (
        type(X).__module__.startswith("polars")
        and hasattr(X, "to_pandas")
        and hasattr(X, "columns")
    ):
        return X
    table = X.to_pandas()
    for name, column in table.items():
        if column.dtype == "category" and not column.cat.ordered:  # Polars keeps no order there
            table[name] = column.cat.reorder_categories(column.cat.categories.sort_values())
    return table


def as_frame(X: Any) -> pd.DataFrame:
    """X as a pandas frame whose column names are distinct strings."""
    if not isinstance(X := from_polars(X), pd.DataFrame):
        raise InputError(
            f"X is a {type(X).__name__}: this model needs a pandas or Polars data frame"
        )
    if not (table := X.rename(columns=str)).columns.is_unique:
        raise InputError(f"X has two columns named {table.columns[table.columns.duplicated()][0]}")
    return table


def pick_columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """These columns of a new table, under the names that the model knows them by."""
    present = dict.fromkeys(table)
    return table[[find(name, present) for name in names]].set_axis(names, axis=1)
