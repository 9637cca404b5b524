"""Keeping users' names as text in spreadsheets, figures and terminals."""

import re
from pathlib import Path
from typing import IO

import pandas as pd


def _cell(value: object) -> object:
    # A spreadsheet would run such a cell as a formula; the apostrophe marks it as text.
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula and not re.fullmatch(r"-[\d.,]+", str(value)) else value


def write_csv(table: pd.DataFrame, target: Path | str | IO[str]) -> None:
    """Write UTF-8 with numbers at full precision, and without the index."""
    table = table.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else c.map(_cell))
    table.rename(columns=_cell).to_csv(target, index=False, lineterminator="\n")


def plain_text(name: object, width: int = 40) -> str:
    """One line of at most `width` characters, without control codes."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-(width // 2) :]}"


def figure_text(name: object, width: int = 40) -> str:
    """A label that matplotlib does not read as mathematics."""
    return plain_text(name, width).replace("$", r"\$")
