"""One study's results, and the tables, figures and sentences that any kind of study can ask for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from asymlasso.report.charts import Chart, axis_label, curves, dots
from asymlasso.report.estimates import Estimate, mean
from asymlasso.report.measures import CELL, KEYS, defined, summarise
from asymlasso.report.tables import Table
from asymlasso.report.words import counted, label, listing, prose, span

_OPEN = " Open points: the errors lack the moment of order 2q that the theory assumes."


@dataclass(frozen=True)
class Simulation:
    """Each method yields nothing if the config leaves it nothing to show."""

    study: Mapping[str, Any]
    fits: pd.DataFrame
    z: pd.DataFrame

    @property
    def selecting(self) -> pd.DataFrame:
        return self.fits[self.fits["model"] == "selected"]

    @property
    def replications(self) -> str:
        return counted(self.fits["replication"].nunique(), "replication")

    def table(
        self, name: str, caption: str, measures: Sequence[str], keys: Sequence[str] = KEYS
    ) -> Iterator[Table]:
        rows = summarise(self.fits, keys, ["tau", "moments_hold", *measures])
        empty = [m for m in measures if isinstance(rows[m][0], Estimate) and defined(rows, m).empty]
        # The value of tau takes the place of its level, after q, on which it may depend.
        printed = [key for key in keys if key != "level"]
        at = printed.index("q")
        printed[at : at + 1] = ["q", "tau", "moments_hold"]
        if rows.groupby("level", observed=True)["tau"].nunique().max() == 1:
            printed[at : at + 2] = ["tau", "q"]
        if shown := [measure for measure in measures if measure not in empty]:
            caption += f" Over {self.replications}, with Monte Carlo standard errors in brackets."
            yield Table(name, caption, rows[[*printed, *shown]], printed)

    def _plotted(self, fits: pd.DataFrame, keys: Sequence[str], measure: str) -> pd.DataFrame:
        return defined(summarise(fits, keys, ["moments_hold", measure]), measure)

    def caption(self, caption: str, rows: pd.DataFrame) -> str:
        caption += f" Bars are 95% Monte Carlo intervals from {self.replications}."
        return caption + ("" if rows["moments_hold"].all() else _OPEN)

    def dots(
        self,
        measure: str,
        caption: str,
        fits: pd.DataFrame,
        along: Sequence[str],
        hue: str = "method",
        scale: str = "linear",
        guide: float | None = None,
    ) -> Iterator[Chart]:
        if len(rows := self._plotted(fits, KEYS, measure)):
            rows = rows.astype({hue: self.fits[hue].astype("category").dtype})  # the same colours
            grid = dots(rows, KEYS, measure, along, hue, scale, guide)
            yield grid.chart(measure, self.caption(caption, rows), axis_label(measure, scale), "")

    def curves(
        self,
        measure: str,
        caption: str,
        fits: pd.DataFrame,
        x: str,
        scale: str = "linear",
        guide: float | None = None,
    ) -> Iterator[Chart]:
        keys = [*CELL, "name", "gamma"] if x == "gamma" else KEYS
        if len(rows := self._plotted(fits, keys, measure)):
            hue = "name" if x == "gamma" else "method"
            grid = curves(rows, keys, measure, x, hue, scale, guide)
            caption = self.caption(caption, rows)
            yield grid.chart(measure, caption, label(x), axis_label(measure, scale))

    def spans(
        self,
        fits: pd.DataFrame,
        measures: Sequence[str],
        keys: Sequence[str] = CELL,
        opening: str = "For",
        by: str = "method",
    ) -> Iterator[str]:
        """A paragraph for each method, with the range of each measure over the cells."""
        for method, own in fits.groupby(by, observed=True):
            rows = summarise(own, keys, measures)
            said = [f"{prose(m)} {span(rows, m, keys)}." for m in measures if len(defined(rows, m))]
            if said:
                later = (sentence[0].upper() + sentence[1:] for sentence in said[1:])
                yield " ".join([f"{opening} “{method}”, {said[0]}", *later])

    def mean_over_cells(self, measure: str) -> str:
        """Cells share their samples, so the standard error is that of each replication's mean."""
        return listing(
            f"{mean(own.groupby('replication')[measure].mean(), 3)} for “{method}”"
            for method, own in self.selecting.groupby("method", observed=True)
        )
