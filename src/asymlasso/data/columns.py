"""What a column holds: numbers, dates or labels. It is decided once, and kept with the model."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_hashable

from asymlasso.data.labels import as_labels, level_names, respell
from asymlasso.data.limits import MAX_LEVELS
from asymlasso.data.names import listing
from asymlasso.data.numerals import NUMBER, exact_values, looks_numeric
from asymlasso.errors import InputError

Kind = Literal["number", "date", "label"]

EPOCH, DAY = pd.Timestamp("1970-01-01", tz="UTC"), pd.Timedelta(days=1)
FEW = 20  # up to this many distinct numbers are kept, so that an effect is shown at just those

_NUMERIC = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
_TIMES = ("datetime64", "datetime", "date", "period")
_CLOCK = r"([T ]\d\d?:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
ISO_DATE = re.compile(rf"\d{{4}}-\d\d-\d\d{_CLOCK}")
_ISO_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_ANY_DATE = re.compile(
    rf"(\d{{4}}([-/.]\d\d?){{2}}|(\d\d?[-/.]){{2}}\d{{4}}|(\d\d?/){{2}}\d\d|"
    rf"(\d\d?\.?[- ])?{_MONTH}[- ](\d\d?,? )?\d{{4}}|\d\d?-{_MONTH}-\d\d)([T ]\d\d?:.*)?",
    re.IGNORECASE,
)


class ColumnError(InputError):
    """A column that cannot be used. The remedy differs between a data frame and a file."""

    def __init__(self, cause: str, in_frame: str = "", in_file: str = "") -> None:
        super().__init__(f"{cause}: {in_frame}" if in_frame else cause)
        self.for_files = f"{cause}: {in_file}"


@contextmanager
def advice_for_files() -> Iterator[None]:
    """Make a ColumnError advise the command's options, rather than changes to a data frame."""
    try:
        yield
    except ColumnError as error:
        raise InputError(error.for_files) from None


@dataclass
class Column:
    """How a model reads one column, and what the training rows held."""

    kind: Kind
    values: list[str | float] = field(default_factory=list)  # the labels; the numbers if few
    limits: list[float] = field(default_factory=list)  # the least and the greatest number

    @classmethod
    def learn(cls, kind: Kind, values: np.ndarray | pd.Categorical) -> "Column":
        """Record the labels or the range of the training values, as `read` returned them."""
        if isinstance(values, pd.Categorical):
            labels = values.categories.tolist()
            return cls(kind, [*level_names(labels)] if len(labels) <= MAX_LEVELS else [])
        distinct = pd.unique(values[: 5 * FEW])  # enough to rule out most columns
        distinct = pd.unique(values) if len(distinct) <= FEW else distinct
        few = sorted(distinct.tolist()) if len(distinct) <= FEW else []
        return cls(kind, few, [float(values.min()), float(values.max())])

    @property
    def labels(self) -> list[str]:
        return [value for value in self.values if isinstance(value, str)]

    def read(self, column: pd.Series) -> np.ndarray | pd.Categorical:
        """Labels, or floats. A date is its number of days since 1970."""
        if (missing := pd.isna(column.array)).any():
            row = column.index[missing.argmax()]
            raise InputError(
                f"column {column.name!r} is missing (NaN) in row {row}: drop such rows"
            )
        if self.kind == "label":
            labels = as_labels(column)
            if column.dtype.kind in "iuf":
                self._check_unmerged(column, labels)
            return respell(labels, self.labels)
        return as_days(column) if self.kind == "date" else as_numbers(column)

    def _check_unmerged(self, column: pd.Series, labels: pd.Categorical) -> None:
        """Refuse a number that matches several levels, as 2.1 matches "2.1" and "2.10"."""
        number = float if column.dtype.kind == "f" else Decimal
        spellings = defaultdict(list)
        for level in self.labels:
            for value in exact_values(level)[:1]:
                spellings[number(value)].append(level)
        for text in labels.categories:
            if len(levels := spellings[number(text)]) > 1:
                raise InputError(
                    f"column {column.name!r} holds the number {text}, which could be any of the "
                    f"levels {listing(levels)}: give the column as text"
                )


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf" or infer_dtype(column) in _NUMERIC


def _cell(column: pd.Series, at: int) -> str:
    return f"column {column.name!r} holds {str(column.iloc[at])[:40]!r} in row {column.index[at]}"


def _unreadable(cause: str, in_frame: str, in_file: str, as_predictor: bool) -> ColumnError:
    """A predictor has one more remedy than other columns: it may be meant as a factor."""
    if as_predictor:
        in_frame += ", or make the column categorical"
        in_file += ", or list the column under `factors` or `ignore`"
    return ColumnError(cause, in_frame, in_file)


def as_numbers(column: pd.Series, as_predictor: bool = False) -> np.ndarray:
    """The column as floats, or an error that names the first cell in the way."""
    column = column.astype(object) if column.dtype == "category" else column
    if is_numeric(column) or column.isna().all():
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind == "m":
        return (column / DAY).to_numpy(float, na_value=np.nan)
    text = column.dropna().astype(str).str.strip()
    fits = max((text.str.match(pattern) for pattern in NUMBER.values()), key=np.sum)
    if fits.all():
        cause = (
            _cell(text, int(np.argmax(text.str.contains("[.,]")))) + ", a number written as text"
        )
        remedies = "convert it with pd.to_numeric", "set the decimal mark with `decimal`"
        raise _unreadable(cause, *remedies, as_predictor)
    cause = _cell(text, int(np.argmin(fits))) + ", which is not a number"
    if not any(map(looks_numeric, text[:100])):
        raise InputError(f"{cause}: a column of numbers is needed here")
    raise _unreadable(cause, "correct it", "correct it, or declare it as `missing`", as_predictor)


def as_days(column: pd.Series, as_predictor: bool = False) -> np.ndarray:
    """Dates and times as days since 1970. Text must be ISO 8601, as 01/02/2024 is ambiguous."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    codes, distinct = pd.factorize(column)
    if infer_dtype(distinct) not in _TIMES:
        text = (str(value).strip() for value in distinct)
        distinct = [
            t.removesuffix(" UTC") if ISO_DATE.fullmatch(t) or _ISO_MONTH.fullmatch(t) else None
            for t in text
        ]
    times = pd.to_datetime(distinct, format="ISO8601", utc=True, errors="coerce")
    days = np.append(((times - EPOCH) / DAY).to_numpy(float), np.nan)[codes]
    if (bad := np.isnan(days) & (codes >= 0)).any():
        cause = _cell(column, int(bad.argmax())) + ", which is not a date in the form 2024-01-31"
        raise _unreadable(cause, "convert it with pd.to_datetime", "write it so", as_predictor)
    return days


def _spread(column: pd.Series) -> list[str]:
    cells = column.dropna()
    return [str(cell).strip() for cell in cells.iloc[:: len(cells) // 2000 + 1]]


def _mostly(cells: list[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(pattern.fullmatch(cell) is not None for cell in cells) >= len(cells)


def apparent_kind(column: pd.Series) -> Kind:
    """What most of the cells hold, so that a stray word does not make a factor of numbers."""
    if column.dtype == "category":
        return "label"
    if is_numeric(column) or column.dtype.kind == "m":
        return "number"
    if infer_dtype(column) in _TIMES:
        return "date"
    if column.dtype == object and not (single := column.map(is_hashable)).all():
        raise InputError(f"{_cell(column, int(single.argmin()))}: a cell should hold one value")
    cells = _spread(column)
    numbers = [cell for cell in cells if looks_numeric(cell)]
    are_bands = all(cell.startswith(("<", ">")) for cell in numbers)  # <25, 25-29, >35
    if 2 * len(numbers) >= len(cells) and not (numbers and are_bands):
        return "number"
    return "date" if _mostly(cells, ISO_DATE) or all(map(_ISO_MONTH.fullmatch, cells)) else "label"


def holds_other_dates(column: pd.Series) -> bool:
    """Whether most cells are dates in a form that is not read, such as 01/02/2024."""
    is_text = column.dtype != "category" and apparent_kind(column) == "label"
    return is_text and _mostly(_spread(column), _ANY_DATE)


def names_rows(column: pd.Series) -> bool:
    """Whether labels name the rows, rather than sort them into levels."""
    return column.nunique() > max(20, column.count() / 2)


def predictor_kind(column: pd.Series) -> Kind:
    """The kind of a column about which the user has said nothing, if all its cells agree."""
    kind = apparent_kind(column)
    if kind == "number":
        as_numbers(column, as_predictor=True)
    elif kind == "date" or holds_other_dates(column):
        as_days(column, as_predictor=True)
    elif column.dtype != "category" and names_rows(column):
        raise ColumnError(
            f"column {column.name!r} has {column.nunique():,} distinct values in "
            f"{column.count():,} rows, like an identifier or free text",
            "leave it out",
            "leave it out, as with `ignore`",
        )
    return kind
