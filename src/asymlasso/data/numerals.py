"""Numbers written as text, with a decimal point or a decimal comma."""

import re
from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")

_SPACERS = " '\u2019\u00a0\u202f"  # between thousands
_MINUS = "\u2212"
_THOUSANDS = {".": "," + _SPACERS, ",": "." + _SPACERS}
NUMBER = {
    mark: rf"^[-+{_MINUS}]?(([1-9]\d{{0,2}}([{between}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+]?\d{1,9})?$"
    for mark, between in _THOUSANDS.items()
}
# Also what people mean as numbers but no program should guess at: 12%, $3, <0.1, (4), 5-.
_NUMBER_LIKE = re.compile(
    rf"[-+{_MINUS}<>$€£( ]*(\d+([.,{_SPACERS}]\d{{3}})*([.,]\d*)?|[.,]\d+)"
    r"([eE][-+]?\d+)?[-%$€£) \u00a0]*"
)
_TRUTH = ("false", "true")
_EVIDENCE = 200  # rows of each column that are searched for proof of the decimal mark


class Notation(NamedTuple):
    """How a file writes its numbers."""

    delimiter: str | None  # None for Excel and Parquet
    mark: Mark | None  # None if the file leaves doubt


def looks_numeric(cell: object) -> bool:
    return _NUMBER_LIKE.fullmatch(str(cell).strip()) is not None


def exact_values(text: str) -> list[Decimal]:
    """The text's value under each decimal mark that fits it, without rounding."""
    if text.lower() in _TRUTH:
        return [Decimal(_TRUTH.index(text.lower()))]
    return [
        Decimal(re.sub(f"[{_THOUSANDS[mark]}]", "", text).replace(_MINUS, "-").replace(mark, "."))
        for mark in MARKS
        if re.match(NUMBER[mark], text)
    ]


def _fits(text: pa.Array, mark: Mark) -> bool:
    return pc.all(pc.match_substring_regex(text, NUMBER[mark]), min_count=0).as_py()


def _parse(text: pa.Array, mark: Mark) -> np.ndarray | None:
    """The numbers written with this decimal mark, or None if some cell is anything else."""
    try:
        if mark == ".":
            return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        pass
    if not _fits(text, mark):
        return None
    text = pc.replace_substring_regex(text, f"[{_THOUSANDS[mark]}]", "")
    return _parse(pc.replace_substring(pc.replace_substring(text, _MINUS, "-"), mark, "."), ".")


def parse_numbers(text: pa.Array, mark: Mark | None) -> np.ndarray | None:
    """The column as numbers. One that reads differently with each mark follows the file's."""
    if mark and (values := _parse(text, mark)) is not None:
        return values
    readings = [values for other in MARKS if (values := _parse(text, other)) is not None]
    if readings and np.array_equal(readings[0], readings[-1], equal_nan=True):
        return readings[0]
    truth = pc.index_in(pc.utf8_lower(text), pa.array(_TRUTH, text.type))
    return _parse(truth, ".") if truth.null_count == text.null_count else None


def spread(column: pa.Array) -> pa.Array:
    """Some cells from all parts of the column."""
    return column[:: len(column) // _EVIDENCE + 1]


def find_notation(
    columns: list[pa.Array], delimiter: str | None, known: Notation | None
) -> Notation:
    """The mark that the columns of numbers prove, as 2,5 does and 1,234 does not.

    `known` is the notation of the file that a model was fitted to. It settles a file with the same
    delimiter that proves nothing, so that a few rows are read as they are among many. Any other
    file that proves nothing has decimal points, unless something hints at commas.
    """
    proven, has_comma = set[Mark](), False
    for column in columns:
        fitting = [mark for mark in MARKS if _fits(column, mark)]
        if len(fitting) == 1:
            proven.add(fitting[0])
        has_comma |= bool(fitting and pc.any(pc.match_substring(column, ",")).as_py())
    if known and known.mark and known.delimiter == delimiter:
        proven.add(known.mark)
    elif proven:
        if delimiter == ",":  # there, a quoted "1,2" does not make thousands of 1.234
            proven.add(".")
    elif not (has_comma or delimiter == ";" or (known and known.mark != ".")):
        proven.add(".")
    return Notation(delimiter, proven.pop() if len(proven) == 1 else None)
