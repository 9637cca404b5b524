"""A file's cells below its header, before they are taken for numbers or labels."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import multimode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from asymlasso.data.labels import as_labels
from asymlasso.data.names import listing, name_key
from asymlasso.data.numerals import Notation, find_notation, looks_numeric, parse_numbers, spread
from asymlasso.data.spec import Reading
from asymlasso.errors import InputError

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
TEXT = pa.large_string()
TOP = 100  # rows searched for the delimiter and the header
NO_VALUE = "#a formula without a stored value"

_ERRORS = ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!")
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)

# Columns that hold labels, each with the labels that are known to be levels, such as NA.
Labelled = Mapping[str, Collection[str]]


class Cells(NamedTuple):
    """One column, as Arrow arrays, since pandas spends too long on each column of a wide table."""

    values: pa.Array  # null where a cell is empty
    stored: np.ndarray | None = None  # in Excel, each cell that is stored as a number; else NaN

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.values.take(rows), None if self.stored is None else self.stored[rows])

    @property
    def written(self) -> pa.Array:
        """Only the cells that are text: a stored number is never parsed again."""
        return self.values if self.stored is None else blank(self.values, ~np.isnan(self.stored))


def blank(values: pa.Array, where: Any) -> pa.Array:
    return pc.if_else(where, pa.scalar(None, values.type), values)


def trimmed(text: pa.Array | pa.ChunkedArray) -> pa.Array:
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    text = pc.utf8_trim_whitespace(text)
    return blank(text, pc.equal(pc.binary_length(text), 0))


def is_filled(columns: Iterable[pa.Array]) -> np.ndarray:
    return np.array([column.is_valid().to_numpy(zero_copy_only=False) for column in columns]).T


class _Codes:
    """The user's codes for a missing value."""

    def __init__(self, codes: Iterable[str]) -> None:
        self.words = [code.strip() for code in codes]
        numbers = pd.to_numeric([code.replace(",", ".") for code in self.words], errors="coerce")
        with np.errstate(over="ignore"):  # a file may hold them in single precision
            self.numbers = np.append(numbers, numbers.astype(np.float32))

    def in_text(self, text: pa.Array, levels: Collection[str] = ()) -> pa.Array:
        words = [*(word for word in MISSING if word not in levels), *self.words]
        found = pc.is_in(text, pa.array(words, TEXT))
        if whole := [word for word in self.words if re.fullmatch(r"-?[0-9]+", word)]:
            found = pc.or_(found, pc.match_substring_regex(text, f"^({'|'.join(whole)})[.,]0+$"))
        return blank(text, found)

    def in_numbers(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isin(values, self.numbers), np.nan, values) if self.words else values


@dataclass(frozen=True)
class Sheet:
    columns: dict[str, Cells]
    rows: np.ndarray  # the number that a spreadsheet shows for each row
    delimiter: str | None
    notes: int  # rows that were skipped as notes

    def notation(
        self, reading: Reading, labelled: Collection[str] = (), known: Notation | None = None
    ) -> Notation:
        if reading.decimal:
            return Notation(self.delimiter, reading.decimal)
        codes = _Codes(reading.missing)
        text = [c for n, c in self.columns.items() if c.values.type == TEXT and n not in labelled]
        evidence = [codes.in_text(spread(cells.written)) for cells in text[:500]]
        return find_notation(evidence, self.delimiter, known)

    def table(
        self, names: Iterable[str], reading: Reading, notation: Notation, labelled: Labelled
    ) -> pd.DataFrame:
        """Labelled columns come as typed, and any other as floats if its cells are numbers."""
        codes = _Codes(reading.missing)
        values = {name: self._read(name, codes, notation, labelled.get(name)) for name in names}
        return pd.DataFrame(values, index=self.rows)

    def as_typed(self, name: str) -> pd.Series:
        values = self.columns[name].values
        is_time = pa.types.is_temporal(values.type)
        text = pd.array(as_labels(values.to_pandas()) if is_time else values.cast(TEXT), "string")
        return pd.Series(text, self.rows, name=name)

    def _read(
        self, name: str, codes: _Codes, notation: Notation, levels: Collection[str] | None
    ) -> Any:
        cells = self.columns[name]
        values, stored = cells
        if pa.types.is_dictionary(values.type):
            column = values.to_pandas()
            return column.mask(column.astype(str).isin(codes.words)).array
        if pa.types.is_temporal(values.type):
            return values.to_pandas().array
        if pa.types.is_floating(values.type):
            numbers = codes.in_numbers(values.to_numpy(zero_copy_only=False))
            return numbers.astype(float, copy=False) if levels is None else numbers
        if levels is None and values.type != TEXT:
            # Arrow rounds a decimal correctly only by way of its digits.
            values = values.cast(TEXT) if pa.types.is_decimal(values.type) else values
            values = values.cast(pa.float64(), safe=False)
            return codes.in_numbers(values.to_numpy(zero_copy_only=False))
        if levels is None:
            parsed = parse_numbers(codes.in_text(cells.written), notation.mark)
            if parsed is not None:
                return codes.in_numbers(parsed if stored is None else np.fmax(parsed, stored))
        text = codes.in_text(values.cast(TEXT), levels or ())
        self._refuse_errors(name, text)
        return pd.array(text, dtype="string")

    def _refuse_errors(self, name: str, text: pa.Array) -> None:
        at = pc.index(pc.is_in(text, pa.array([NO_VALUE, *_ERRORS], TEXT)), True).as_py()
        if at < 0:
            return
        cell, remedy = repr(text[at].as_py()), "correct it, or declare it as `missing`"
        if text[at].as_py() == NO_VALUE:
            cell, remedy = NO_VALUE[1:], "open the workbook in a spreadsheet program and save it"
        raise InputError(f"column {name!r} holds {cell} in row {self.rows[at]}: {remedy}")


def header_row(rows: Sequence[Sequence[str]], expected: Collection[str], first: int = 1) -> int:
    """The position of the fullest row of words above the records, which skips titles and notes.

    A row with all the `expected` names is preferred. `first` is the number of the first row.
    """
    sizes = [sum(1 for cell in row if cell.strip()) for row in rows]
    if not any(sizes):
        raise InputError("the file is empty")
    names = set(map(name_key, expected))
    if names and (found := [i for i, row in enumerate(rows) if names <= set(map(name_key, row))]):
        return max(found, key=sizes.__getitem__)
    usual = max(multimode(size for size in sizes if size))
    words = {}  # of each row that is mostly filled, down to the first record with a number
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
        raise InputError(f"row {header + first} holds only numbers: add a header of column names")
    return header


class Grid(NamedTuple):
    """What the reader of each kind of file returns."""

    headings: dict[int, str]  # by the number of the column in the file
    columns: list[Cells]
    rows: np.ndarray
    delimiter: str | None = None
    notes: int = 0


def tidy(grid: Grid, levels: Collection[str]) -> Sheet:
    """Remove empty rows and columns, row names and footnotes. Known `levels` are never notes."""
    headings = {j: " ".join(heading.split()) for j, heading in grid.headings.items()}
    names = [heading or f"column {j}" for j, heading in headings.items()]
    named = np.array(list(map(bool, headings.values())))
    filled = is_filled(cells.values for cells in grid.columns)
    keep = np.flatnonzero(named | filled.any(axis=0)).tolist()
    if keep and not named[keep[0]]:
        keep = keep[1:]  # the row names that R and pandas write
    rows = np.flatnonzero(filled[:, keep].any(axis=1))

    records = len(rows)
    if len(keep) > 1:
        rows = rows[: len(rows) - _count_notes(grid.columns, named, filled, rows, levels)]
    if not len(rows):
        raise InputError("there are no records below the header")
    first = grid.columns[filled[rows[-1]].argmax()].values
    word = str(first[rows[-1]].as_py())
    if _TOTAL.fullmatch(word) and word not in levels and first.to_pylist().count(word) == 1:
        raise InputError(f"row {grid.rows[rows[-1]]} holds {word!r}, not a record: remove it")
    keep = [j for j in keep if named[j] or filled[rows, j].any()]
    if repeated := [name for name, n in Counter(names[j] for j in keep).items() if n > 1]:
        raise InputError(f"more than one column is named {listing(repeated)}: rename them")
    whole = len(rows) == len(filled)
    columns = {names[j]: grid.columns[j] if whole else grid.columns[j].take(rows) for j in keep}
    return Sheet(columns, grid.rows[rows], grid.delimiter, grid.notes + records - len(rows))


def _count_notes(
    columns: list[Cells],
    named: np.ndarray,
    filled: np.ndarray,
    rows: np.ndarray,
    levels: Collection[str],
) -> int:
    """How many of the last rows hold one cell that is unlike the records in its column.

    That is text below numbers, more words than the records have, or a cell without a heading.
    """
    records = rows[filled[rows].sum(axis=1) > 1]

    @cache
    def most_words(j: int) -> int:
        cells = spread(columns[j].values.take(records).drop_null()).to_pylist()
        words = (len(c.split()) for c in cells if not (looks_numeric(c) or c in MISSING))
        return max(words, default=0 if cells else 1)

    notes = 0
    for row in rows[rows > records[-1]][::-1] if len(records) else ():
        j = int(filled[row].argmax())
        cell = columns[j].values[row].as_py()
        if not isinstance(cell, str) or cell in levels or cell in MISSING:
            break
        if named[j] and (looks_numeric(cell) or len(cell.split()) <= most_words(j)):
            break
        notes += 1
    return notes
