"""A fitted model as a JSON file, which predicts without the training data or the solver."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from asymlasso.data.coding import Coding
from asymlasso.data.columns import Column, as_numbers
from asymlasso.data.files import open_sheet
from asymlasso.data.frames import as_frame, pick_columns
from asymlasso.data.migration import coding_from_version_1
from asymlasso.data.names import find, lookalikes
from asymlasso.data.numerals import Notation
from asymlasso.data.reshape import narrow, source_columns, widen
from asymlasso.data.sheet import Sheet
from asymlasso.data.spec import Reading, Reshape
from asymlasso.errors import InputError
from asymlasso.inference import Calibration, predict_interval
from asymlasso.results.prediction import predictions, undo
from asymlasso.results.result import Result

VERSION = 2


class SavedModel(BaseModel):
    """A fitted model without its data. Get one with `SavedModel.load`, and call `predict`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["asymlasso model"] = "asymlasso model"
    version: int = VERSION
    taus: list[float]
    q: float
    columns: list[str]
    intercept: list[float]  # for each tau
    coef: list[list[float]]  # for each tau and column
    calibrations: list[Calibration] = []  # for each tau; format version 1 has none
    coding: Coding
    missing: tuple[str, ...] = ()
    notation: Notation | None = None
    reshape: Reshape | None = None
    times: list[str] = []

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        self.coding.check()
        shape = (len(self.taus), len(self.coding.layout()))
        if np.shape(self.coef) != shape or len(self.intercept) != shape[0]:
            raise ValueError("the coefficients do not match the terms")
        scales = [(each.tau, len(each.scale_coef)) for each in self.calibrations]
        if scales and scales != [(tau, shape[1]) for tau in self.taus]:
            raise ValueError("the calibrations do not match the coefficients")
        return self

    @classmethod
    def create(cls, results: Sequence[Result], coding: Coding, **source: Any) -> Self:
        """The model of these results. `source` says how the training file was read and reshaped."""
        return cls(
            taus=[result.settings.tau for result in results],
            q=results[0].settings.q,
            columns=list(results[0].columns),
            intercept=[result.fit.intercept for result in results],
            coef=[result.fit.coef.tolist() for result in results],
            calibrations=[result.calibration for result in results],
            coding=coding,
            **source,
        )

    def save(self, path: str | Path) -> None:
        text = json.dumps(self.model_dump(), default=lambda array: array.tolist())
        Path(path).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        raw = Path(path).read_bytes()
        try:
            content = json.loads(raw)
            if (version := content["version"]) == 1:
                content |= {"version": VERSION, "coding": coding_from_version_1(content["coding"])}
            if content["version"] == VERSION:
                return cls.model_validate(content)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else repr(error)
            raise InputError(f"{path} is not a model that asymlasso saved: {cause}") from None
        raise InputError(f"{path} has format version {version}; this release reads up to {VERSION}")

    @property
    def used(self) -> np.ndarray:
        """For each column of the model, whether a prediction depends on it."""
        return np.any([*self.coef, *(each.scale_coef for each in self.calibrations)], axis=0)

    def read(self, path: str | Path, reading: Reading | None = None) -> pd.DataFrame:
        """The columns of a file that the model needs, each read as it was at the fit."""
        return self.open(path, reading or Reading())[1]

    def open(self, path: str | Path, reading: Reading) -> tuple[Sheet, pd.DataFrame]:
        """All the file's cells, and the table that `read` returns."""
        reading = reading.model_copy(update={"missing": (*self.missing, *reading.missing)})
        needed, keys = source_columns(self.reshape, self.times, self.coding.needed(self.used))
        columns = dict.fromkeys(keys, Column("label")) | self.coding.columns
        levels = {name: c.labels for name, c in columns.items() if c.kind == "label"}
        sheet = open_sheet(path, reading, {name: levels.get(name, ()) for name in needed})
        names = {name: find(name, sheet.columns) for name in needed}
        labelled = {found: levels[name] for name, found in names.items() if name in levels}
        words = {found for name in levels for found in lookalikes(name, sheet.columns)}
        notation = sheet.notation(reading, words, self.notation)
        return sheet, sheet.table(names.values(), reading, notation, labelled)

    def _code(self, table: Any) -> tuple[np.ndarray, pd.Series]:
        """The model's columns for the complete rows, and whether each row or unit is complete."""
        table, needed = as_frame(table), self.coding.needed(self.used)
        if self.reshape:
            reshape = narrow(self.reshape, self.times, needed)
            table, _ = widen(table, reshape, None, needed, self.times)
        table = pick_columns(table, needed)
        for name in needed:  # before rows are dropped, since a stray word may be among them
            if self.coding.columns[name].kind == "number":
                as_numbers(table[name])
        complete = table.notna().all(axis=1)
        return self.coding.matrix(table[complete], self.used), complete

    def predict(self, table: Any, original_scale: bool = False) -> pd.DataFrame:
        """Predict a pandas or Polars frame: a row for each row or unit, and a column for each tau.

        A row with a missing value gets NaN. `original_scale` undoes the formula's transformation of
        the response, such as log(y). That is right for quantiles only.
        """
        X, complete = self._code(table)
        values = predictions(X, self.coef, self.intercept, self.taus)
        if original_scale:
            values = undo(self.coding, values, self.q)
        return _among_all(values, complete, self.taus)

    def predict_interval(
        self, table: Any, level: float = 0.8, original_scale: bool = False
    ) -> pd.DataFrame:
        """`lower` and `upper`, between which each row's response lies with chance `level`."""
        if not self.calibrations:
            raise InputError("this model was saved without prediction intervals: fit it again")
        X, complete = self._code(table)
        fitted = X @ np.transpose(self.coef) + self.intercept
        ends = predict_interval(X, fitted, self.calibrations, level)
        if original_scale:
            ends = undo(self.coding, ends)
        return _among_all(ends, complete, ["lower", "upper"])


def _among_all(values: np.ndarray, complete: pd.Series, columns: Sequence[Any]) -> pd.DataFrame:
    """The values of the complete rows, with NaN for the others."""
    filled = np.full((len(complete), len(columns)), np.nan)
    filled[complete] = values
    return pd.DataFrame(filled, complete.index, columns)
