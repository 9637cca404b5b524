"""Repeated measurements, from a row for each measurement to a row for each unit."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from asymlasso.data.columns import as_numbers
from asymlasso.data.labels import as_labels, level_names, match_levels
from asymlasso.data.limits import MAX_CELLS
from asymlasso.data.names import find, find_all
from asymlasso.data.spec import Reshape
from asymlasso.errors import InputError


def time_groups(reshape: Reshape, times: Iterable[str]) -> dict[str, list[str]]:
    """The group for each time, and its columns in the reshaped table."""
    groups = (f"{reshape.label} {time}" for time in times)
    return {group: [f"{name} ({group})" for name in reshape.variables] for group in groups}


def resolve(reshape: Reshape, names: Collection[str]) -> Reshape:
    """The reshape with its column names spelt as in the table."""
    variables, time = tuple(find_all(reshape.variables, names)), reshape.time
    update = {"unit": find(reshape.unit, names), "time": time and find(time, names)}
    return reshape.model_copy(update=update | {"variables": variables})


def narrow(reshape: Reshape, times: Sequence[str], needed: Iterable[str]) -> Reshape:
    """The reshape of just those variables that give the `needed` columns of the wide table."""
    wanted, groups = set(needed), time_groups(reshape, times).values()
    variables = [
        variable
        for k, variable in enumerate(reshape.variables)
        if any(columns[k] in wanted for columns in groups)
    ]
    return reshape.model_copy(update={"variables": tuple(variables)})


def source_columns(
    reshape: Reshape | None, times: Sequence[str], needed: list[str]
) -> tuple[list[str], list[str]]:
    """The columns of the file that give the `needed` ones, and those that name unit and time."""
    if reshape is None:
        return needed, []
    made = {name for names in time_groups(reshape, times).values() for name in names}
    constants = [name for name in needed if name not in made]
    variables = narrow(reshape, times, needed).variables
    return list(dict.fromkeys([*reshape.key_columns, *variables, *constants])), reshape.key_columns


def per_unit(column: pd.Series, units: pd.Series) -> pd.Series:
    """The value of a column that is constant within each unit, in order of first appearance."""
    labels = as_labels(units)
    by_unit = column.groupby(labels.codes)
    if (varies := by_unit.nunique() > 1).any():
        raise InputError(
            f"column {column.name!r} varies within {units.name} "
            f"{labels.categories[varies.idxmax()]}: it should have one value for each unit"
        )
    return by_unit.first().set_axis(labels.categories)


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
    keys = [find(name, table) for name in reshape.key_columns]
    for key in keys:
        if (missing := table[key].isna()).any():
            raise InputError(f"column {key!r} is missing in row {missing.idxmax()}")
    labelled = as_labels(table[keys[0]])
    unit, units = labelled.codes.astype(int), labelled.categories
    if reshape.time:
        # Excel's 07:00:00 and a CSV file's 07.00.00 are one time, 07:00.
        spelt = as_labels(table[keys[1]])
        distinct = spelt.categories.str.replace(r"^(\d+)[.:](\d\d)[.:]00$", r"\1:\2", regex=True)
        times = times or level_names(distinct.unique())
        time = match_levels(distinct, times)[spelt.codes]
        if (twice := pd.MultiIndex.from_arrays([unit, time]).duplicated() & (time >= 0)).any():
            at = twice.argmax()
            raise InputError(
                f"row {table.index[at]} repeats {keys[0]} {units[unit[at]]} at {keys[1]} "
                f"{times[time[at]]}: each unit should have one row for each time"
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

    values = np.empty((len(units), len(times), len(reshape.variables)))
    for j, name in enumerate(reshape.variables):
        values[:, :, j] = spread(name)
    names = [name for columns in time_groups(reshape, times).values() for name in columns]
    wide = pd.DataFrame(values.reshape(len(units), len(names)), index=units, columns=names)
    extra = {}
    if response is not None:
        extra[response] = getattr(np, reshape.aggregate)(spread(response), axis=1)
    for name in (name for name in constants if name not in wide):
        extra[name] = per_unit(table[find(name, table)], table[keys[0]])
    return pd.concat([wide, pd.DataFrame(extra, index=units)], axis=1), list(times)
