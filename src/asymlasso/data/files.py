"""Reading CSV, TSV, Excel and Parquet files as people save them."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from asymlasso.data.cells import interpret, is_text, looks_numeric
from asymlasso.data.names import find, listing
from asymlasso.data.spec import Reading
from asymlasso.errors import InputError

MAX_MEGABYTES = {"text": 500, "Parquet": 1000, "Excel": 50}
MAX_CELLS = 200_000_000

_KINDS = {".xlsx": "Excel", ".xlsm": "Excel", ".parquet": "Parquet", ".pq": "Parquet"}
_TOP = 100  # rows searched for the delimiter and the header
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def read_table(path: str | Path, reading: Reading | None = None) -> pd.DataFrame:
    """A file's records, indexed by the row that a spreadsheet shows each one in.

    A column comes as floats if all its cells are numbers or missing, and otherwise as text.
    """
    path, reading = Path(path), reading or Reading()
    if not path.is_file():
        raise InputError(f"there is no file {str(path)!r}")
    kind = _KINDS.get(path.suffix.lower(), "text")
    if (size := path.stat().st_size / 1e6) > MAX_MEGABYTES[kind]:
        raise InputError(
            f"{path} has {size:,.0f} MB: the limit for {kind} files is {MAX_MEGABYTES[kind]:,} MB"
        )
    usual_mark: str | None = "."
    try:
        if kind == "Parquet":
            cells = _read_parquet(path)
        elif kind == "Excel":
            cells = _read_excel(path, reading.sheet)
        else:
            cells, delimiter = _read_text(_as_utf8(path, reading.encoding))
            usual_mark = None if delimiter == ";" else "."
        names, columns, rows = _tidy(cells)
        values = interpret(columns, reading.missing, reading.decimal, usual_mark)
        return pd.DataFrame(dict(zip(names, values, strict=True)), index=rows)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # each parser has its own errors for a damaged file
        raise InputError(f"{path} cannot be read as {kind}: {error}") from error


class _Cells(NamedTuple):
    """Arrow arrays, as pandas spends too long on each column of a wide table."""

    names: list[str]
    columns: list[pa.Array]  # null where a cell is empty
    rows: np.ndarray  # the number of each row in the file

    @classmethod
    def of(cls, table: pd.DataFrame) -> "_Cells":
        columns = [
            pa.array(column, from_pandas=True)
            if column.dtype == "category" or not is_text(column)
            else _trimmed(pa.array(column.astype("string"), pa.large_string()))
            for _, column in table.items()
        ]
        return cls(list(map(str, table.columns)), columns, table.index.to_numpy())


def _trimmed(text: pa.Array | pa.ChunkedArray) -> pa.Array:
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.binary_length(text).cast(pa.bool_()), text, pa.scalar(None, text.type))


def _read_parquet(path: Path) -> _Cells:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    if shape.num_rows * shape.num_columns > MAX_CELLS:
        raise InputError(
            f"{shape.num_rows:,} rows by {shape.num_columns:,} columns are past the limit of "
            f"{MAX_CELLS:,} cells"
        )
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return _Cells.of(table.set_axis(table.index + 1))


def _read_excel(path: Path, sheet: str | None) -> _Cells:
    with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, engine="openpyxl") as book:
        if sheet is None:
            shown = [s.title for s in book.book.worksheets if s.sheet_state == "visible"]
            tables = [s for s in shown if min(book.parse(s, header=None, nrows=_TOP).shape) > 1]
            if len(tables) > 1:
                raise InputError(f"choose one of the sheets {listing(tables)} with `sheet`")
            sheet = (tables or shown)[0]
        sheet = find(sheet, book.sheet_names, "sheet")
        cells = book.parse(sheet, header=None, dtype=object, keep_default_na=False, na_values=[""])
    top = cells.head(_TOP).fillna("").astype(str).to_numpy().tolist()
    header = _header_row(top)
    table = cells.set_axis(cells.index + 1).iloc[header + 1 :].set_axis(top[header], axis=1)
    return _Cells.of(table.infer_objects())


def _as_utf8(path: Path, encoding: str | None) -> bytes:
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    # A table of numbers reads as noise to the library, so its threshold for noise is lifted.
    decoded = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=np.inf).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(
            f"this is not text in {' or '.join(encodings)}: name its `encoding`, or save it as "
            "CSV, .xlsx or .parquet"
        )
    return str(decoded).encode()


def _read_text(content: bytes) -> tuple[_Cells, str]:
    """The cells, and the delimiter: the one that splits most rows into equally many fields."""
    delimiter = max("\t;|,", key=lambda d: _shape(_top_rows(content, d))[1])
    top = _top_rows(content, delimiter)
    header = _header_row(top)
    names, width = top[header], _shape(top[header + 1 :])[0] or len(top[header])
    if width == 1:
        raise InputError("found one column: separate columns by commas, semicolons, tabs or |")
    columns, rows = _records(content, delimiter, header + 1, width)
    unnamed = any(column.null_count < len(column) for column in columns[len(names) :])
    if unnamed and width == len(names) + 1 and columns[0].to_pandas().dropna().is_unique:
        names = ["", *names]  # R's write.table gives its row names no heading
    elif unnamed or any(names[width:]):
        raise InputError(f"the header has {len(names)} fields, and the rows have {width}")
    return _Cells((names + [""] * width)[:width], columns, rows), delimiter


def _top_rows(content: bytes, delimiter: str) -> list[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    try:
        return list(islice(csv.reader(lines, delimiter=delimiter), _TOP))
    except csv.Error:  # with the wrong delimiter, a wide row is one overlong field
        return []


def _shape(rows: list[list[str]]) -> tuple[int, int]:
    """The most common number of fields, and how many rows are split into that many."""
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    split = [(count, width) for width, count in widths.items() if width > 1]
    count, width = max(split, default=(0, len(widths)))
    return width, count


def _records(
    content: bytes, delimiter: str, skip: int, width: int
) -> tuple[list[pa.Array], np.ndarray]:
    """The columns below the header, as text, and the number of each row."""
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    rows = np.delete(np.arange(1, len(table) + len(odd) + 1), [number - 1 for number in odd])
    start = int(np.sum(rows <= skip))
    columns, rows = [_trimmed(column[start:]) for column in table.columns], rows[start:]

    last = rows[_filled(columns).any(axis=1)].max(initial=0)
    for number, text in odd.items():
        cells = next(csv.reader([text], delimiter=delimiter), [])
        is_note = number > last and not any(map(looks_numeric, cells)) and "\n" not in text
        if number > skip and "".join(cells).strip() and not (is_note or text.startswith("#")):
            raise InputError(f"row {number} has {len(cells)} fields, and other rows have {width}")
    if last and re.search(rf"\n.*{re.escape(delimiter)}", str(columns[-1][-1])):
        raise InputError(f"row {rows[-1]} opens a quotation mark that is never closed")
    return columns, rows


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The fullest row of words above the first record, which skips titles and notes."""
    sizes = [sum(1 for cell in row if cell.strip()) for row in rows]
    if not any(sizes):
        raise InputError("the file is empty")
    usual = max(Counter(filter(None, sizes)).items(), key=lambda item: item[::-1])[0]
    words = {}
    for i, (row, size) in enumerate(zip(rows, sizes, strict=True)):
        if 2 * size > usual:
            words[i] = size - sum(map(looks_numeric, row))
            if size >= usual and words[i] < size:
                break
    # Headings may be numbers, such as wavelengths: then the header looks like the first record.
    header = max((i for i in words if words[i] == sizes[i]), key=words.__getitem__, default=None)
    if header is None:
        header = max(words, key=sizes.__getitem__)
    if not words[header]:
        raise InputError(f"row {header + 1} holds only numbers: add a header of column names")
    return header


def _filled(columns: list[pa.Array]) -> np.ndarray:
    return np.array([column.is_valid().to_numpy(zero_copy_only=False) for column in columns]).T


def _tidy(cells: _Cells) -> _Cells:
    """Without empty rows and columns, row names and footnotes, and with trimmed names."""
    names, columns = [" ".join(name.split()) for name in cells.names], cells.columns
    filled = _filled(columns)
    keep = [j for j, name in enumerate(names) if name or filled[:, j].any()]
    if keep and not names[keep[0]]:
        keep = keep[1:]  # the row names that R and pandas write

    def first_cell(row: int) -> tuple[pa.Array, str]:
        column = columns[filled[row].argmax()]
        return column, str(column[row].as_py())

    rows = np.flatnonzero(filled[:, keep].any(axis=1))
    while len(rows) and filled[rows[-1]].sum() == 1 and not looks_numeric(first_cell(rows[-1])[1]):
        rows = rows[:-1]
    if not len(rows):
        raise InputError("there are no records below the header")
    column, word = first_cell(rows[-1])
    if _TOTAL.fullmatch(word) and column.to_pylist().count(word) == 1:
        raise InputError(f"row {cells.rows[rows[-1]]} holds {word!r}, not a record: remove it")
    names = [names[j] or f"column {j + 1}" for j in keep]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is named {listing(repeated)}: rename them")
    whole = len(rows) == len(filled)
    return _Cells(
        names, [columns[j] if whole else columns[j].take(rows) for j in keep], cells.rows[rows]
    )
