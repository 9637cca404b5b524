"""A fitted model as a JSON file, which predicts without the training data or the solver."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from asymlasso.data.coding import Coding
from asymlasso.data.reshape import widen
from asymlasso.data.spec import Reshape
from asymlasso.data.terms import columns_of, pick_columns
from asymlasso.errors import InputError
from asymlasso.results.result import Result, predictions

VERSION = 1


class SavedModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["asymlasso model"] = "asymlasso model"
    version: int = VERSION
    taus: list[float]
    q: float
    columns: list[str]
    intercept: list[float]  # for each tau
    coef: list[list[float]]  # for each tau and column
    coding: Coding
    missing: tuple[str, ...] = ()
    reshape: Reshape | None = None
    times: list[str] = []

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        shape = (len(self.taus), len(self.coding.layout()))
        if np.shape(self.coef) != shape or len(self.intercept) != shape[0]:
            raise ValueError("the coefficients do not match the terms")
        return self

    @classmethod
    def create(cls, results: Sequence[Result], coding: Coding, **source: Any) -> Self:
        """`source` gives the missing-value codes and the reshaping of the training file."""
        return cls(
            taus=[result.settings.tau for result in results],
            q=results[0].settings.q,
            columns=list(results[0].columns),
            intercept=[result.fit.intercept for result in results],
            coef=[result.fit.coef.tolist() for result in results],
            coding=coding,
            **source,
        )

    def save(self, path: str | Path) -> None:
        text = json.dumps(self.model_dump(), default=lambda array: array.tolist())
        Path(path).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        def whole_keys(entry: dict[str, Any]) -> dict[Any, Any]:
            # poly() numbers its constants, and JSON has turned those keys into text.
            numbered = all(k.isdecimal() and isinstance(v, float | int) for k, v in entry.items())
            return {int(k): v for k, v in entry.items()} if numbered else entry

        try:
            content = json.loads(Path(path).read_bytes(), object_hook=whole_keys)
            version = content["version"]
            if version == VERSION:
                return cls.model_validate(content)
        except (ValueError, LookupError, TypeError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else repr(error)
            raise InputError(f"{path} is not a model that asymlasso saved: {cause}") from None
        raise InputError(f"{path} has format version {version}; this release reads {VERSION}")

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row for each row or unit and a column for each tau; NaN where a value is missing."""
        needed = columns_of(self.coding.terms)
        if self.reshape:
            table, _ = widen(table, self.reshape, None, needed, self.times)
        table = pick_columns(table, needed)
        complete = table.notna().all(axis=1).to_numpy()
        values = np.full((len(table), len(self.taus)), np.nan)
        if complete.any():
            X = self.coding.matrix(table[complete])
            values[complete] = predictions(
                X, np.array(self.coef), np.array(self.intercept), self.taus
            )
        return pd.DataFrame(values, index=table.index, columns=self.taus)
