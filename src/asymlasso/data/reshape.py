"""Repeated measurements, from a row for each measurement to a row for each unit."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from asymlasso.data.cells import as_labels, as_numbers
from asymlasso.data.files import MAX_CELLS
from asymlasso.data.names import find, find_all, natural_order
from asymlasso.data.spec import Reshape
from asymlasso.errors import InputError


def time_groups(reshape: Reshape, times: Iterable[str]) -> dict[str, list[str]]:
    """The group for each time, and its columns in the reshaped table."""
    groups = (f"{reshape.label} {time}" for time in times)
    return {group: [f"{name} ({group})" for name in reshape.variables] for group in groups}


def resolve(reshape: Reshape, table: pd.DataFrame) -> Reshape:
    """With the variables named as the table names them."""
    return reshape.model_copy(update={"variables": tuple(find_all(reshape.variables, table))})


def widen(
    table: pd.DataFrame,
    reshape: Reshape,
    response: str | None,
    constants: Iterable[str],
    times: Sequence[str] | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each unit, in order of first appearance, and the times (found if not given).

    A unit that lacks a measurement has NaN there. `constants` must not vary within a unit.
    """
    keys = [find(name, table) for name in (reshape.unit, reshape.time) if name]
    for key in keys:
        if (missing := table[key].isna()).any():
            raise InputError(f"column {key!r} is missing in row {missing.idxmax()}")
    unit, units = pd.factorize(as_labels(table[keys[0]]))
    if reshape.time:
        # Excel's 07:00:00 and a CSV file's 07.00.00 are one time, 07:00.
        labels = as_labels(table[keys[1]]).replace(r"^(\d+)[.:](\d\d)[.:]00$", r"\1:\2", regex=True)
        times = times or natural_order(labels.unique())
        time = pd.Index(times, dtype=object).get_indexer(labels)
        if (twice := pd.MultiIndex.from_arrays([unit, labels]).duplicated()).any():
            at = twice.argmax()
            raise InputError(
                f"row {table.index[at]} repeats {keys[0]} {units[unit[at]]} at {keys[1]} "
                f"{labels.iloc[at]}: each unit should have one row for each time"
            )
    else:
        sizes = np.bincount(unit)
        times = times or [str(t + 1) for t in range(np.bincount(sizes).argmax())]
        position = pd.Series(unit).groupby(unit).cumcount().to_numpy()
        # In a unit with too few or too many rows, nothing says which time each row is.
        time = np.where(sizes[unit] == len(times), position, -1)
    if len(units) * len(times) * len(reshape.variables) > MAX_CELLS:
        raise InputError(
            f"{len(units):,} units at {len(times):,} times are past the limit of {MAX_CELLS:,} "
            "cells: the same times should recur in every unit"
        )

    def spread(name: str) -> np.ndarray:
        values = np.full((len(units), len(times)), np.nan)
        values[unit[time >= 0], time[time >= 0]] = as_numbers(table[find(name, table)])[time >= 0]
        return values

    values = np.stack([spread(name) for name in reshape.variables], axis=2)
    names = [name for columns in time_groups(reshape, times).values() for name in columns]
    wide = pd.DataFrame(values.reshape(len(units), -1), index=units, columns=names)
    extra = {}
    if response is not None:
        extra[response] = getattr(np, reshape.aggregate)(spread(response), axis=1)
    for name in (name for name in constants if name not in wide):
        by_unit = table[find(name, table)].groupby(unit)
        if (varies := by_unit.nunique() > 1).any():
            raise InputError(
                f"column {name!r} varies within {keys[0]} {units[varies.idxmax()]}: list it "
                "under the variables to reshape"
            )
        extra[name] = by_unit.first().set_axis(units)
    return pd.concat([wide, pd.DataFrame(extra, index=units)], axis=1), list(times)
