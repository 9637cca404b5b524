"""`asymlasso predict`: a saved model on a new file."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from asymlasso.cli.folder import check_file, replacing
from asymlasso.data.columns import advice_for_files
from asymlasso.data.names import find, find_all
from asymlasso.data.reshape import per_unit
from asymlasso.data.sheet import Sheet
from asymlasso.data.spec import Reading, Reshape
from asymlasso.errors import InputError, PredictionWarning
from asymlasso.results.prediction import original_name, undo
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
    if out:
        check_file(out)
    saved = SavedModel.load(model / "model.json" if model.is_dir() else model)
    with advice_for_files(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PredictionWarning)
        sheet, table = saved.open(file, Reading(**reading))
        values = saved.predict(table)
        result = value_columns(saved, values, "prediction", "predicted")
        if level is not None:
            ends = saved.predict_interval(table, level).to_numpy()
            result[["lower", "upper"]] = ends
            if name := original_name(saved.coding):
                result[[f"lower_{name}", f"upper_{name}"]] = undo(saved.coding, ends)
    _keep(result, sheet, keep, saved.reshape)
    if out:
        with replacing(out.parent, [out.name]) as folder:
            write_csv(result, folder / out.name)
    else:
        write_csv(result, sys.stdout)

    remarks = [str(warning.message) for warning in caught if warning.category is PredictionWarning]
    if lost := values.isna().any(axis=1).sum():
        remarks.append(f"{lost:,} of {len(values):,} have missing values: no prediction")
    if sheet.notes:
        remarks.append(f"rows skipped as notes: {sheet.notes:,}")
    for remark in dict.fromkeys(remarks):
        print(plain_text(remark, 300), file=sys.stderr)


def value_columns(saved: SavedModel, values: pd.DataFrame, name: str, undone: str) -> pd.DataFrame:
    """The row or unit, then `name`, or name_0.1, name_0.9, ... for several tau.

    Quantiles of a response such as log(price) follow on their original scale, as `undone`_price.
    """

    def headings(stem: str) -> list[str]:
        return [f"{stem}_{tau}" for tau in saved.taus] if len(saved.taus) > 1 else [stem]

    table = values.set_axis(headings(name), axis=1)
    if column := original_name(saved.coding, saved.q):
        table[headings(f"{undone}_{column}")] = undo(saved.coding, values.to_numpy())
    return table.reset_index(names="unit" if saved.reshape else "row")


def _keep(table: pd.DataFrame, sheet: Sheet, keep: Sequence[str], reshape: Reshape | None) -> None:
    """Insert these columns of the file, as they were typed, after the row or unit."""
    for place, name in enumerate(dict.fromkeys(find_all(keep, sheet.columns)), start=1):
        if name in table:
            raise InputError(f"cannot keep {name!r}: the output has a column of that name")
        column = sheet.as_typed(name)
        if reshape:
            column = per_unit(column, sheet.as_typed(find(reshape.unit, sheet.columns)))
        table.insert(place, name, column.array)
