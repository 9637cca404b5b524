"""`asymlasso predict`: a saved model on a new file."""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from asymlasso.data.columns import advice_for_files
from asymlasso.data.names import find, find_all
from asymlasso.data.reshape import per_unit
from asymlasso.data.sheet import Sheet
from asymlasso.data.spec import Reading, Reshape
from asymlasso.errors import InputError, PredictionWarning
from asymlasso.results.prediction import original_name
from asymlasso.results.text import plain_text, write_csv
from asymlasso.saved import SavedModel


def run(
    model: Path,
    file: str,
    out: Path | None = None,
    keep: Sequence[str] = (),
    level: float | None = None,
    **reading: Any,
) -> None:
    with _output(out) as stream, advice_for_files(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PredictionWarning)
        saved = SavedModel.load(model / "model.json" if model.is_dir() else model)
        sheet, table = saved.open(file, Reading(**reading))
        rows = saved.rows(table)
        values = saved.predict_rows(rows)
        parts = [headed(values, "prediction", saved.reshape)]
        if name := original_name(saved.coding, saved.q):
            parts.append(headed(saved.undo(values), f"predicted_{name}", saved.reshape).iloc[:, 1:])
        if level is not None:
            parts.append(ends := saved.interval_rows(rows, level).reset_index(drop=True))
            if name := original_name(saved.coding):
                parts.append(saved.undo(ends).add_suffix(f"_{name}"))
        write_csv(_with_kept(pd.concat(parts, axis=1), sheet, keep, saved.reshape), stream)

    remarks = [str(warning.message) for warning in caught if warning.category is PredictionWarning]
    if lost := (~rows.complete).sum():
        remarks.append(f"{lost:,} of {len(values):,} have missing values: no prediction")
    if sheet.notes:
        remarks.append(f"rows skipped as notes: {sheet.notes:,}")
    for remark in remarks:
        print(plain_text(remark, 300), file=sys.stderr)


def headed(values: pd.DataFrame, name: str, reshape: Reshape | None) -> pd.DataFrame:
    """With the row or unit first, then `name`, or name_0.1, name_0.9, ... for several tau."""
    names = [f"{name}_{tau}" for tau in values] if values.shape[1] > 1 else [name]
    return values.set_axis(names, axis=1).reset_index(names="unit" if reshape else "row")


def _with_kept(
    table: pd.DataFrame, sheet: Sheet, keep: Sequence[str], reshape: Reshape | None
) -> pd.DataFrame:
    """With these columns of the file, as they were typed, after the row or unit."""
    for place, name in enumerate(dict.fromkeys(find_all(keep, sheet.columns)), start=1):
        if name in table:
            raise InputError(f"cannot keep {name!r}: the output has a column of that name")
        column = sheet.as_typed(name)
        if reshape:
            column = per_unit(column, sheet.as_typed(find(reshape.unit, sheet.columns)))
        table.insert(place, name, column.array)
    return table


@contextmanager
def _output(out: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a new file that appears only once it is whole."""
    if out is None:
        yield sys.stdout
        return
    if out.exists():
        raise InputError(f"this would overwrite {out}: choose another --out")
    partial = out.with_name(f".{os.getpid()}.asymlasso.part")
    try:
        stream = partial.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    try:
        with stream:
            yield stream
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
