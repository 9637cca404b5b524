"""A fitted model as a JSON file, which predicts without the training data or the solver."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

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
from asymlasso.results.prediction import original_name, predictions, undo
from asymlasso.results.result import Result

VERSION = 2


class Rows(NamedTuple):
    index: pd.Index  # the table's rows, or its units
    complete: np.ndarray  # for each of them, whether it has every value that the model needs
    X: np.ndarray  # the model's columns, for the complete ones

    def frame(self, values: np.ndarray, columns: Sequence[Any]) -> pd.DataFrame:
        """Values of the complete rows, among NaN for the others."""
        filled = np.full((len(self.complete), len(columns)), np.nan)
        filled[self.complete] = values
        return pd.DataFrame(filled, self.index, columns)


class SavedModel(BaseModel):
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
        """`source` gives the missing-value codes, notation and reshaping of the training file."""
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

    @property
    def can_undo(self) -> bool:
        """Whether these are quantiles of an increasing transformation, such as log(price)."""
        return original_name(self.coding, self.q) is not None

    def read(self, path: str | Path, reading: Reading | None = None) -> pd.DataFrame:
        """The columns of a file that the model needs, each read as it was at the fit."""
        return self.open(path, reading or Reading())[1]

    def open(self, path: str | Path, reading: Reading) -> tuple[Sheet, pd.DataFrame]:
        """As `read`, and with all the file's cells."""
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

    def rows(self, table: Any) -> Rows:
        """A pandas or Polars frame, reshaped and coded as the training rows were."""
        table, needed = as_frame(table), self.coding.needed(self.used)
        if self.reshape:
            reshape = narrow(self.reshape, self.times, needed)
            table, _ = widen(table, reshape, None, needed, self.times)
        table = pick_columns(table, needed)
        for name in needed:  # before rows are dropped, since a stray word may be among them
            if self.coding.columns[name].kind == "number":
                as_numbers(table[name])
        complete = table.notna().all(axis=1).to_numpy()
        return Rows(table.index, complete, self.coding.matrix(table[complete], self.used))

    def predict(self, table: Any, original_scale: bool = False) -> pd.DataFrame:
        """A row for each row or unit and a column for each tau; NaN where a value is missing.

        `original_scale` undoes the transformation of the response, where `can_undo` is true.
        """
        values = self.predict_rows(self.rows(table))
        return self.undo(values, self.q) if original_scale else values

    def predict_interval(
        self, table: Any, level: float = 0.8, original_scale: bool = False
    ) -> pd.DataFrame:
        """`lower` and `upper`, between which each row's response lies with chance `level`."""
        ends = self.interval_rows(self.rows(table), level)
        return self.undo(ends) if original_scale else ends

    def predict_rows(self, rows: Rows) -> pd.DataFrame:
        values = predictions(rows.X, np.array(self.coef), np.array(self.intercept), self.taus)
        return rows.frame(values, self.taus)

    def interval_rows(self, rows: Rows, level: float) -> pd.DataFrame:
        if not self.calibrations:
            raise InputError("this model was saved without prediction intervals: fit it again")
        fitted = rows.X @ np.transpose(self.coef) + self.intercept
        ends = predict_interval(rows.X, fitted, self.calibrations, level)
        return rows.frame(ends, ["lower", "upper"])

    def undo(self, values: pd.DataFrame, q: float = 1) -> pd.DataFrame:
        return pd.DataFrame(undo(self.coding, values.to_numpy(), q), values.index, values.columns)
