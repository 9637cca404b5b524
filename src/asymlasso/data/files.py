"""Reading CSV, TSV, Excel and Parquet files as people save them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from asymlasso.data.delimited import read_delimited
from asymlasso.data.limits import MAX_MEGABYTES, check_size
from asymlasso.data.sheet import TEXT, Cells, Grid, Labelled, Sheet, tidy, trimmed
from asymlasso.data.spec import Reading
from asymlasso.errors import InputError

_KINDS = {".xlsx": "Excel", ".xlsm": "Excel", ".parquet": "Parquet", ".pq": "Parquet"}


def read_table(path: str | Path, reading: Reading | None = None) -> pd.DataFrame:
    """A file's records, indexed by the row that a spreadsheet shows each one in.

    A column comes as floats if all its cells are numbers or missing, and otherwise as text.
    """
    reading = reading or Reading()
    sheet = open_sheet(path, reading)
    return sheet.table(sheet.columns, reading, sheet.notation(reading), {})


def open_sheet(path: str | Path, reading: Reading, expected: Labelled | None = None) -> Sheet:
    """The file's cells. `expected` gives the columns that a model needs, each with its levels."""
    path, expected = Path(path), expected or {}
    if not path.is_file():
        raise InputError(f"there is no file {str(path)!r}")
    kind = _KINDS.get(path.suffix.lower(), "text")
    if (size := path.stat().st_size / 1e6) > MAX_MEGABYTES[kind]:
        raise InputError(
            f"{path} has {size:,.0f} MB: the limit for {kind} files is {MAX_MEGABYTES[kind]:,} MB"
        )
    try:
        if kind == "Parquet":
            grid = _read_parquet(path)
        elif kind == "Excel":
            from asymlasso.data.excel import read_excel

            grid = read_excel(path, reading.sheet, expected)
        else:
            grid = read_delimited(path, reading.encoding, expected)
        return tidy(grid, set().union(*expected.values()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each parser has its own errors for a damaged file
        raise InputError(f"{path} cannot be read as {kind}: {error}") from error


def _read_parquet(path: Path) -> Grid:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    check_size(shape.num_rows, shape.num_columns)
    table = pd.read_parquet(path, dtype_backend="pyarrow")
    table = table.reset_index(drop=not any(table.index.names))
    columns = [_typed(column) for _, column in table.items()]
    headings = dict(enumerate(map(str, table.columns), start=1))
    return Grid(headings, columns, np.arange(1, len(table) + 1))


def _typed(column: pd.Series) -> Cells:
    values = pa.array(column, from_pandas=True)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    kinds = pa.types.is_primitive, pa.types.is_decimal, pa.types.is_dictionary
    if any(is_kind(values.type) for is_kind in kinds) and values.type != pa.null():
        return Cells(values)
    if values.type not in (pa.string(), TEXT):
        values = pa.array(values.to_pandas().astype("string"))
    return Cells(trimmed(values.cast(TEXT)))
