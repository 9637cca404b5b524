"""What a term adds to the fit, on a grid of its variables, and what a fused chain's groups add."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.data.coding import GRID, Coding
from asymlasso.data.terms import Term
from asymlasso.results.result import Result
from asymlasso.sample import Sample

_DROPPED = {"estimate": 0.0, "lower": np.nan, "upper": np.nan, "withheld": ""}


def value_text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def is_level(values: pd.Series) -> bool:
    """Whether a variable's grid is a few labels, rather than points along an axis."""
    return values.dtype.kind not in "fiM" or values.nunique() <= 2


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
    def points(self) -> pd.DataFrame:
        """The term's variables at each level, and across the range of each number."""
        if self.coding and self.term:
            return self.coding.grid(self.term)
        values = np.unique(self.sample.X[:, self.columns[0]])
        if len(values) > GRID:
            values = np.linspace(values[0], values[-1], GRID)
        return pd.DataFrame({self.name: values})

    @property
    def along(self) -> str:
        """The variable to read the effect along: a number if the term has one."""
        points = self.points
        return min(points, key=lambda name: (is_level(points[name]), -points[name].nunique()))

    @property
    def given(self) -> np.ndarray:
        """For each point, the values of an interaction's other variables, as "site = north"."""
        others = self.points.drop(columns=self.along)
        rows = (zip(others, row, strict=True) for row in others.to_numpy(object))
        return np.array([", ".join(f"{k} = {value_text(v)}" for k, v in row) for row in rows])

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns that move with the term's variables, and their values less their means.

        An interaction means little without its main effects, so their columns are among them.
        """
        moving, matrix = self.columns, self.points.to_numpy()
        if self.coding and self.term:
            own = set(self.term.variables)
            used = np.array([own.issuperset(term.variables) for *_, term in self.coding.layout()])
            moving, matrix = np.flatnonzero(used), self.coding.matrix(self.points, used)[:, used]
        means = np.average(self.sample.X[:, moving], axis=0, weights=self.sample.sample_weight)
        return moving, matrix - means

    @property
    def is_spline(self) -> bool:
        """Whether a numeric variable spreads over several columns, as in a polynomial too."""
        if not (self.coding and self.term):
            return False
        learned = (self.coding.learned[variable.name] for variable in self.term.variables)
        return any(each.levels is None and len(each.names) > 1 for each in learned)

    @property
    def has_main_effects(self) -> bool:
        return len(self._centred[0]) > len(self.columns)

    @cached_property
    def level_rows(self) -> np.ndarray | None:
        """If the `points` are levels, the number of training rows at each."""
        if not all(is_level(values) for _, values in self.points.items()):
            return None
        # Rows have the same level if their columns are equal, whatever the coding. One random sum
        # of the columns shows that as well, and is much faster to compare.
        moving, centred = self._centred
        mixture = np.random.default_rng(0).uniform(1, 2, len(moving))
        mixed, at = self.sample.X[:, moving] @ mixture, centred @ mixture
        seen, counts = np.unique(mixed, return_counts=True)
        seen -= np.average(mixed, weights=self.sample.sample_weight)
        same = np.abs(at[:, None] - seen) <= 1e-9 * np.ptp(at)
        return same @ counts if same.sum(axis=0).max() == 1 else None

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
        moving, centred = self._centred
        if len(moving) == 1:  # a multiple of one coefficient, and so is its interval
            slope, k = result.inference.intervals(level), 1 + moving[0]
            estimate = centred[:, 0] * slope.estimate[k]
            lower, upper = np.sort(centred * [slope.lower[k], slope.upper[k]], axis=1).T
            withheld = slope.withheld[k]
        else:
            contrasts = np.zeros((len(centred), 1 + self.sample.X.shape[1]))
            contrasts[:, 1 + moving] = centred
            band = result.inference.intervals(level, contrasts)
            estimate, lower, upper, withheld = band.estimate, band.lower, band.upper, band.withheld
        return {"estimate": estimate, "lower": lower, "upper": upper, "withheld": withheld}


def stacked(effect: Effect, results: Sequence[Result], level: float) -> pd.DataFrame:
    """The curves at every tau. The index is the number of the point."""
    curves = pd.concat(effect.curve(result, level) for result in results)
    if effect.level_rows is None:
        return curves
    return curves.assign(rows=pd.array(effect.level_rows[curves.index], "Int64"))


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
