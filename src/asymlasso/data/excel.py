"""Reading a sheet of an Excel workbook, cell by cell, so that empty space costs nothing."""

import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from asymlasso.data.labels import label
from asymlasso.data.limits import check_size
from asymlasso.data.names import find, listing
from asymlasso.data.sheet import NO_VALUE, TEXT, TOP, Cells, Grid, header_row, trimmed
from asymlasso.errors import InputError

MAX_UNPACKED = 1000  # megabytes
MAX_SHEET_CELLS = 50_000_000

Row = dict[int, Any]  # the filled cells, by the number of their column


class _Parser(WorkSheetParser):
    """openpyxl's streaming parser.

    It is private, so pyproject.toml bounds openpyxl's version. The public way to get the merged
    ranges, and to tell an empty cell from a formula that was never calculated, is to load the whole
    workbook twice. On 300,000 cells that takes three times as long and ten times the memory.
    """

    def __init__(self, sheet: Any) -> None:
        book = sheet.parent
        formats = book.epoch, book._date_formats, book._timedelta_formats
        super().__init__(sheet._get_source(), sheet._shared_strings, True, *formats)

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        is_text = element.get("t") == "str"  # a formula whose value is "" is an empty cell
        if cell["value"] is None and not is_text and element.find(FORMULA_TAG) is not None:
            cell["value"] = NO_VALUE
        return cell

    def filled_rows(self) -> Iterator[tuple[int, Row]]:
        with self.source:
            for number, cells in self.parse():
                if row := {c["column"]: c["value"] for c in cells if c["value"] not in (None, "")}:
                    yield number, row


def read_excel(path: Path, sheet: str | None, expected: Collection[str]) -> Grid:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist()) / 1e6) > MAX_UNPACKED:
            raise InputError(f"it unpacks to {size:,.0f} MB: the limit is {MAX_UNPACKED:,} MB")
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions
        closing(openpyxl.load_workbook(path, read_only=True)) as book,
    ):
        parser = _Parser(book[find(sheet, book.sheetnames, "sheet")] if sheet else _choose(book))
        rows = dict(parser.filled_rows())
    places = sorted({j for row in rows.values() for j in row})
    check_size(len(rows), len(places), most=MAX_SHEET_CELLS)

    first = min(rows, default=1)
    top = [[_heading(rows.get(i, {}).get(j)) for j in places] for i in range(first, first + TOP)]
    header = header_row(top, expected, first) + first
    rows = {number: row for number, row in rows.items() if number > header}
    numbers = np.array(list(rows), int)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        if (value := rows.get(merged.min_row, {}).get(merged.min_col)) is not None:
            start, stop = numbers.searchsorted([merged.min_row, merged.max_row], side="right")
            for number in numbers[start:stop]:
                rows[number][merged.min_col] = value
    by_column = defaultdict[int, dict[int, Any]](dict)
    for i, row in enumerate(rows.values()):
        for j, value in row.items():
            by_column[j][i] = value
    columns = [_cells(by_column.pop(j, {}), len(rows)) for j in places]
    return Grid(dict(zip(places, top[header - first], strict=True)), columns, numbers)


def _choose(book: Any) -> Any:
    """The one visible sheet that holds a table."""
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tables = []
    for sheet in shown:
        top = [row for _, row in islice(_Parser(sheet).filled_rows(), TOP)]
        if len(top) > 1 and len(set().union(*top)) > 1:
            tables.append(sheet)
    if len(tables) > 1:
        raise InputError(
            f"choose one of the sheets {listing(s.title for s in tables)} with `sheet`"
        )
    return (tables or shown)[0]


def _heading(value: Any) -> str:
    return "" if value is None else str(value) if isinstance(value, datetime) else label(value)


def _cells(values: dict[int, Any], length: int) -> Cells:
    text, stored = np.full(length, None), np.full(length, np.nan)
    for i, value in values.items():
        text[i] = value if isinstance(value, str) else label(value)
        if isinstance(value, int | float):
            stored[i] = value
    return Cells(trimmed(pa.array(text, TEXT)), stored)
