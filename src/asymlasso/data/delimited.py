"""Reading text that is separated by commas, semicolons, tabs or bars."""

import csv
import io
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from statistics import multimode

import numpy as np
import pyarrow as pa
import pyarrow.csv

from asymlasso.data.limits import check_size
from asymlasso.data.numerals import looks_numeric
from asymlasso.data.sheet import TEXT, TOP, Cells, Grid, header_row, is_filled, trimmed
from asymlasso.errors import InputError

_TOP_FIELDS = 500_000  # fewer rows of a very wide file are searched


def read_delimited(path: Path, encoding: str | None, expected: Collection[str]) -> Grid:
    """The delimiter is the one that splits most rows into equally many fields."""
    content = _read_text(path, encoding or "utf-8").encode()
    tops = {delimiter: _top_rows(content, delimiter) for delimiter in "\t;|,"}
    delimiter = max(tops, key=lambda d: _shape(tops[d])[1])
    lines = [delimiter.join(row) for row in tops[delimiter] if row]
    if lines and delimiter not in lines[0] and all(map(looks_numeric, lines[1:])):
        delimiter = "\t"  # one column, perhaps with decimal commas
    top = tops[delimiter]
    check_size(0, _shape(top)[0])
    header = header_row(top, expected)
    names, width = top[header], _shape(top[header + 1 :])[0] or len(top[header])
    columns, rows, notes = _records(content, delimiter, header + 1, width)
    unnamed = any(column.null_count < len(column) for column in columns[len(names) :])
    if unnamed and width == len(names) + 1 and columns[0].to_pandas().dropna().is_unique:
        names = ["", *names]  # R's write.table gives its row names no heading
    elif unnamed or any(names[width:]):
        raise InputError(f"the header has {len(names)} fields, and the rows have {width}")
    headings = dict(enumerate((names + [""] * width)[:width], start=1))
    return Grid(headings, list(map(Cells, columns)), rows, delimiter, notes)


def _read_text(path: Path, encoding: str) -> str:
    try:
        return path.read_bytes().decode(encoding)
    except LookupError:
        raise InputError(f"there is no `encoding` {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not text in {encoding}: name its `encoding` (Excel on Windows writes "
            "cp1252, or utf-16 for Unicode text), or save it as CSV UTF-8, .xlsx or .parquet"
        ) from None


def _top_rows(content: bytes, delimiter: str) -> list[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")
    rows, fields = [], 0
    try:
        for row in islice(csv.reader(lines, delimiter=delimiter), TOP):
            rows.append(row)
            if (fields := fields + len(row)) > _TOP_FIELDS:
                break
    except csv.Error:  # with the wrong delimiter, a wide row is one overlong field
        return []
    return rows


def _shape(rows: list[list[str]]) -> tuple[int, int]:
    """The most common number of fields, and how many rows are split into that many."""
    widths = [len(row) for row in rows if "".join(row).strip()]
    split = [width for width in widths if width > 1]
    width = max(multimode(split or widths), default=0)
    return width, split.count(width)


def _records(
    content: bytes, delimiter: str, skip: int, width: int
) -> tuple[list[pa.Array], np.ndarray, int]:
    """The columns below the header as text, the number of each row, and how many were notes."""
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    columns = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
    ).columns
    rows = np.delete(np.arange(1, len(columns[0]) + len(odd) + 1), [number - 1 for number in odd])
    start = int(np.sum(rows <= skip))
    rows = rows[start:]
    for j in range(width):  # in place, so that only one column is held twice
        columns[j] = trimmed(columns[j][start:])

    last, notes = rows[is_filled(columns).any(axis=1)].max(initial=0), 0
    for number, text in odd.items():
        cells = next(csv.reader([text], delimiter=delimiter), [])
        if number <= skip or not "".join(cells).strip():
            continue
        is_note = number > last and not any(map(looks_numeric, cells)) and "\n" not in text
        if not (is_note or text.startswith("#")):
            raise InputError(f"row {number} has {len(cells)} fields, and other rows have {width}")
        notes += 1
    # An unclosed quotation makes one cell of the rest of the file.
    cell = (last and columns[-1][-1].as_py()) or ""
    if "\n" in cell and content.rstrip().endswith(cell.replace('"', '""').encode()):
        raise InputError(f"row {rows[-1]} opens a quotation mark that is never closed")
    return columns, rows, notes
