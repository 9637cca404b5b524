"""Artifacts are Parquet tables with a row for each sample or fit. A cell may hold an array."""

import math
from collections.abc import Sequence
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Row = dict[str, Any]
T = TypeVar("T")


def _column(values: list[Any]) -> pa.Array:
    """Arrays of any shapes become nested lists, without passing through Python numbers."""
    if not isinstance(values[0], np.ndarray):
        return pa.array(values)
    column = pa.array(np.concatenate([value.ravel() for value in values]))
    for axis in reversed(range(values[0].ndim)):
        counts = [math.prod(value.shape[:axis]) for value in values]
        lengths = np.repeat([value.shape[axis] for value in values], counts)
        column = pa.LargeListArray.from_arrays(np.r_[0, lengths.cumsum()], column)
    return column


def _values(column: pa.Array) -> list[Any]:
    """The inverse of `_column`. Each array is a copy, so that no result depends on its place."""
    if not pa.types.is_large_list(column.type):
        return column.to_pylist()
    ends, shapes = np.arange(len(column) + 1), []
    while pa.types.is_large_list(column.type):
        counts, ends = np.diff(ends), np.asarray(column.offsets)[ends]
        shapes.append((np.diff(ends) // np.maximum(counts, 1)).tolist())
        column = column.values
    flat = column.to_numpy(zero_copy_only=False)
    places = zip(pairwise(ends.tolist()), zip(*shapes, strict=True), strict=True)
    return [flat[start:end].reshape(shape).copy() for (start, end), shape in places]


def write(path: Path, rows: Sequence[Row]) -> None:
    """The table only appears under its own name when it is complete."""
    columns = {name: _column([row[name] for row in rows]) for name in (rows[0] if rows else ())}
    partial = path.with_name(f".partial-{path.name}")
    pq.write_table(pa.table(columns), partial, compression="zstd", use_dictionary=False)
    partial.replace(path)


def read(path: Path, test_rows: bool = False) -> list[Row]:
    file = pq.ParquetFile(path)
    names = [name for name in file.schema_arrow.names if test_rows or name != "test_X"]
    table = file.read(names, use_threads=False)
    values = [[v for chunk in column.chunks for v in _values(chunk)] for column in table.columns]
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*values, strict=True)]


def count_values(path: str) -> int:
    """How many numbers a table holds, from its footer alone."""
    groups = pq.read_metadata(path).to_dict()["row_groups"]
    return sum(column["num_values"] for group in groups for column in group["columns"])


def restore(kind: type[T], row: Row) -> T:
    """The dataclass whose `vars` went into this row."""
    names = [each.name for each in fields(kind) if each.name in row]  # type: ignore[arg-type]
    return kind(**{name: row[name] for name in names})
