"""What cells hold: numbers, the levels of a factor, or nothing."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from asymlasso.errors import InputError

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")

_SPACERS = " '\u2019\u00a0\u202f"  # between thousands
_MINUS = "\u2212"
_THOUSANDS = {".": "," + _SPACERS, ",": "." + _SPACERS}
_NUMBER = {
    mark: rf"^[-+{_MINUS}]?(([1-9]\d{{0,2}}([{between}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+]?\d+)?$"
    for mark, between in _THOUSANDS.items()
}
# Also what people mean as numbers but no program should guess at: 12%, $3, <0.1, (4), 5-.
_NUMBER_LIKE = re.compile(
    rf"[-+{_MINUS}<>$€£( ]*(\d+([.,{_SPACERS}]\d{{3}})*([.,]\d*)?|[.,]\d+)"
    r"([eE][-+]?\d+)?[-%$€£) \u00a0]*"
)


def looks_numeric(cell: object) -> bool:
    return _NUMBER_LIKE.fullmatch(str(cell).strip()) is not None


def _parse(text: pa.Array, mark: str) -> np.ndarray | None:
    """The numbers written with this decimal mark, or None if some cell is anything else."""
    try:
        if mark == ".":
            return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        pass
    if not pc.all(pc.match_substring_regex(text, _NUMBER[mark]), min_count=0).as_py():
        return None
    text = pc.replace_substring_regex(text, f"[{_THOUSANDS[mark]}]", "")
    return _parse(pc.replace_substring(pc.replace_substring(text, _MINUS, "-"), mark, "."), ".")


def _decimal_mark(columns: list[pa.Array], usual: str | None) -> str | None:
    """The mark that a spread of rows proves, as 2,5 does and 1,234 does not."""
    if not columns:
        return usual
    cells = pa.chunked_array([c[:: len(c) // 200 + 1] for c in columns[:500]])
    point, comma = (pc.match_substring_regex(cells, _NUMBER[mark]) for mark in ".,")
    shown = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    proven = [mark for mark, proof in shown.items() if pc.any(proof).as_py()]
    if proven:
        return proven[0] if len(proven) == 1 else None
    return None if pc.any(pc.and_(comma, pc.match_substring(cells, ","))).as_py() else usual


def _numbers(text: pa.Array, mark: str | None) -> np.ndarray | None:
    """The column as numbers. One that reads differently with each mark follows the file's."""
    if mark and (values := _parse(text, mark)) is not None:
        return values
    readings = [values for other in ".," if (values := _parse(text, other)) is not None]
    if readings and np.array_equal(readings[0], readings[-1], equal_nan=True):
        return readings[0]
    lower = pc.utf8_lower(text)
    truth = pc.index_in(lower, pa.array(["false", "true"], text.type))
    return _parse(truth, ".") if truth.null_count == text.null_count else None


def interpret(
    columns: list[pa.Array], missing: Iterable[str], decimal: str | None, usual: str | None
) -> Iterator[Any]:
    """Each column as floats if all its cells are numbers, with missing-value codes as NaN."""
    codes = [code.strip() for code in missing]
    blank = pa.array([*MISSING, *codes], pa.large_string())
    numeric_codes = pd.to_numeric([code.replace(",", ".") for code in codes], errors="coerce")
    mark = decimal or _decimal_mark([c for c in columns if c.type == blank.type], usual)
    for column in columns:
        if pa.types.is_dictionary(column.type):
            levels = column.to_pandas()
            yield levels.mask(levels.astype(str).isin(codes)).array
            continue
        if column.type == blank.type:
            column = pc.if_else(pc.is_in(column, blank), pa.scalar(None, blank.type), column)
            values = _numbers(column, mark)
        else:
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if values is None:
            yield pd.array(column, dtype="string")
        else:
            yield np.where(np.isin(values, numeric_codes), np.nan, values) if codes else values


def is_text(column: pd.Series) -> bool:
    column = column.infer_objects() if column.dtype == object else column
    return not pd.api.types.is_numeric_dtype(column.dtype)


def as_numbers(column: pd.Series, advice: str = "") -> np.ndarray:
    """The column as floats, or an error that names the first cell in the way."""
    if not is_text(column):
        return column.to_numpy(float, na_value=np.nan)
    text = column.dropna().astype(str).str.strip()
    fits = max((text.str.match(pattern) for pattern in _NUMBER.values()), key=np.sum)
    if text.empty:
        return np.full(len(column), np.nan)
    at = int(np.argmin(fits)) if not fits.all() else int(np.argmax(text.str.contains("[.,]")))
    where = f"column {column.name!r} holds {text.iloc[at][:40]!r} in row {text.index[at]}"
    if not any(map(looks_numeric, text[:100])):
        raise InputError(f"{where}, which is not a number: a column of numbers is needed here")
    if fits.all():
        raise InputError(
            f"{where}, which is text or an ambiguous number: convert it, or for a file set the "
            "decimal mark with `decimal`"
        )
    raise InputError(
        f"{where}, which is not a number: correct it, or declare it as `missing`{advice}"
    )


def mostly_numbers(column: pd.Series) -> bool:
    """Whether a text column is a number column with some stray cells."""
    cells = column.dropna()
    spread = [looks_numeric(cell) for cell in cells.iloc[:: len(cells) // 2000 + 1]]
    return 2 * sum(spread) >= len(spread)


def is_factor(column: pd.Series, declared: bool) -> bool:
    """Text is a factor, but a number column with stray words is an error."""
    if declared or column.dtype == "category" or (is_text(column) and not mostly_numbers(column)):
        return True
    as_numbers(column, ", or list the column under `factors` or `ignore`")
    return False


def mostly_distinct(column: pd.Series) -> bool:
    """Whether the cells name the rows, rather than sort them into levels."""
    return column.nunique() > max(20, column.count() / 2)


def label(value: object) -> str:
    """A level's name, the same for 2, 2.0 and "2 "."""
    if isinstance(value, bool | np.bool_ | float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def as_labels(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    labels = np.array([*map(label, values), None], dtype=object)
    return pd.Series(labels[codes], index=column.index, name=column.name, dtype=object)
