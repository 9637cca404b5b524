"""`asymlasso predict`: a saved model on a new file."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from asymlasso.data.files import read_table
from asymlasso.data.spec import Reading, Reshape
from asymlasso.errors import InputError
from asymlasso.results.text import write_csv
from asymlasso.saved import SavedModel


def run(model: Path, file: str, out: Path | None = None, **reading: Any) -> None:
    if out is not None and out.exists():
        raise InputError(f"this would overwrite {out}: choose another --out")
    saved = SavedModel.load(model / "model.json" if model.is_dir() else model)
    reading["missing"] = (*saved.missing, *reading.get("missing", ()))
    values = saved.predict(read_table(file, Reading(**reading)))
    write_csv(headed(values, "prediction", saved.reshape), out or sys.stdout)
    if lost := values.isna().any(axis=1).sum():
        print(f"{lost:,} of {len(values):,} have missing values: no prediction", file=sys.stderr)


def headed(values: pd.DataFrame, name: str, reshape: Reshape | None) -> pd.DataFrame:
    """With the row or unit first, then `name`, or name_0.1, name_0.9, ... for several tau."""
    names = [f"{name}_{tau}" for tau in values] if values.shape[1] > 1 else [name]
    return values.set_axis(names, axis=1).reset_index(names="unit" if reshape else "row")
