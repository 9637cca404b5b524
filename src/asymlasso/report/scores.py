"""What the report reads of one data set. docs/artifacts.md lists the columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from asymlasso.report.words import name_methods

KEYS = ["tau", "q", "method"]


@dataclass(frozen=True)
class Scores:
    entry: Mapping[str, Any]
    fits: pd.DataFrame
    coefficients: pd.DataFrame  # of the methods that select
    predictions: pd.DataFrame
    counts: pd.DataFrame
    spread: np.ndarray  # each column's standard deviation
    linked: np.ndarray  # for each neighbouring pair of groups, whether it may be tied

    @classmethod
    def read(cls, paths: Sequence[Path], entry: Mapping[str, Any]) -> "Scores":
        path = {each.stem: each for each in paths}
        fits, coefficients, predictions = (
            name_methods(pd.read_parquet(path[name]), entry["methods"])
            for name in ("fits", "coefficients", "predictions")
        )
        selects = coefficients["method"].isin(fits["method"][fits["model"] == "selected"])
        coefficients = coefficients[selects].assign(
            column=lambda table: table.groupby(KEYS, observed=True).cumcount()
        )
        data = pq.read_table(path["data"], columns=["X", "linked"])
        rows = data["X"][0].values
        spread = rows.flatten().to_numpy().reshape(len(rows), -1).std(axis=0)
        linked = np.array(data["linked"][0].as_py(), bool)
        counts = pd.read_parquet(path["counts"])
        return cls(entry, fits, coefficients, predictions, counts, spread, linked)

    @property
    def main(self) -> str:
        """The first method that selects. Figures with room for one method show this one."""
        return self.coefficients["method"].iloc[0]

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each selecting fit and each group, in the order of the groups."""
        return self.coefficients.drop_duplicates([*KEYS, "group"])
