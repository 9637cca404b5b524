"""What a term adds to the fit, on a grid of its variables, and what a fused chain's groups add."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.data.coding import Coding
from asymlasso.data.terms import Term
from asymlasso.results.result import Result
from asymlasso.sample import Sample

_POINTS = 30  # enough for a smooth curve; the interval at each may cost two small fits

_DROPPED = {"estimate": 0.0, "lower": np.nan, "upper": np.nan, "withheld": ""}


@dataclass(frozen=True)
class Effect:
    """One term of the model: a column, a spline, a factor or an interaction."""

    name: str
    sample: Sample
    columns: np.ndarray  # in the sample: one copy of the term's for each group that holds it
    term: Term | None = None
    coding: Coding | None = None
    _curves: dict[tuple[Result, float], pd.DataFrame] = field(default_factory=dict, repr=False)

    @cached_property
    def _grid(self) -> tuple[pd.DataFrame, np.ndarray]:
        if self.coding and self.term:
            return self.coding.grid(self.term, _POINTS)[:2]
        values = np.unique(self.sample.X[:, self.columns[0]])
        if len(values) > _POINTS:
            values = np.linspace(values[0], values[-1], _POINTS)
        return pd.DataFrame({self.name: values}), values[:, None]

    @property
    def points(self) -> pd.DataFrame:
        """The term's variables at each level, and across the range of each number."""
        return self._grid[0]

    @property
    def is_spline(self) -> bool:
        """Whether a numeric variable spreads over several columns, as in a polynomial too."""
        if not (self.coding and self.term):
            return False
        learned = (self.coding.learned[variable.name] for variable in self.term.variables)
        return any(each.levels is None and len(each.names) > 1 for each in learned)

    def level_rows(self) -> list[int] | None:
        """For a factor, the number of training rows with each level."""
        if not (self.coding and self.term and len(self.term.variables) == 1):
            return None
        rows, levels = self.coding.level_rows(), self.coding.learned[self.name].levels
        return [rows[f"{self.name}[{level}]"] for level in levels] if levels else None

    def curve(self, result: Result, level: float) -> pd.DataFrame:
        """What the term adds to the fit at its `points`, less its mean over the sample.

        So centred, an effect depends neither on a reference level nor on a spline's basis.
        """
        if (result, level) not in self._curves:
            selected = result.fit.coef[self.columns].any()
            band = self._band(result, level) if selected else _DROPPED
            columns = band | {"selected": selected, "tau": result.tau}
            self._curves[result, level] = pd.DataFrame(columns, range(len(self.points)))
        return self._curves[result, level]

    def _band(self, result: Result, level: float) -> dict[str, Any]:
        sample, matrix = self.sample, self._grid[1]
        own = sample.X[:, self.columns[: matrix.shape[1]]]
        centred = matrix - np.average(own, axis=0, weights=sample.sample_weight)
        if len(self.columns) == 1:  # a multiple of one coefficient, and so is its interval
            slope, k = result.inference.intervals(level), 1 + self.columns[0]
            estimate = centred[:, 0] * slope.estimate[k]
            lower, upper = np.sort(centred * [slope.lower[k], slope.upper[k]], axis=1).T
            withheld = slope.withheld[k]
        else:
            contrasts = np.zeros((len(matrix), 1 + sample.X.shape[1]))
            contrasts[:, 1 + self.columns] = np.tile(centred, len(self.columns) // own.shape[1])
            band = result.inference.intervals(level, contrasts)
            estimate, lower, upper, withheld = band.estimate, band.lower, band.upper, band.withheld
        return {"estimate": estimate, "lower": lower, "upper": upper, "withheld": withheld}


def model_terms(sample: Sample, columns: Sequence[str], coding: Coding | None) -> list[Effect]:
    if coding is None:
        return [Effect(name, sample, np.array([k])) for k, name in enumerate(columns)]
    found: dict[str, tuple[list[int], Term]] = {}
    for k, (_, _, term) in enumerate(coding.layout()):
        name = ":".join(variable.name for variable in term.variables)
        found.setdefault(name, ([], term))[0].append(k)
    return [
        Effect(name, sample, np.array(own), term, coding) for name, (own, term) in found.items()
    ]


def chains(sample: Sample) -> Iterator[np.ndarray]:
    """For each run of groups that may be tied, the columns that are tied to each other.

    Groups of several columns give one such profile for each position.
    """
    runs = np.split(np.arange(len(sample.labels)), np.flatnonzero(~sample.linked) + 1)
    order = np.argsort(sample.groups, kind="stable")
    columns = np.split(order, np.cumsum(np.bincount(sample.groups)))
    for run in runs:
        for _, alike in groupby((columns[group] for group in run), len):
            if len(profile := np.array(list(alike))) > 1:
                yield from profile.T
