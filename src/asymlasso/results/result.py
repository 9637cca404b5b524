"""The fit at one tau, as users read it."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.errors import ConvergenceError
from asymlasso.inference import Calibration, Inference, calibrate
from asymlasso.inference.sandwich import can_fit
from asymlasso.loss import mean_loss
from asymlasso.sample import Sample
from asymlasso.selection import Fit, Tuning, attained_level, fit_blocks
from asymlasso.settings import Settings

INTERCEPT = "(Intercept)"


def contributions(sample: Sample, coef: np.ndarray) -> np.ndarray:
    """For each row of `coef` and each group, the standard deviation of X_group @ coef_group.

    It is in the units of the response, whatever the units and the coding of the group's columns.
    """
    found = np.zeros((len(coef), len(sample.labels)))
    for group in np.unique(sample.groups[coef.any(axis=0)]):
        own = sample.groups == group
        covariance = np.cov(sample.X[:, own].T, ddof=0, aweights=sample.sample_weight)
        found[:, group] = np.sum(coef[:, own] @ np.atleast_2d(covariance) * coef[:, own], axis=1)
    return np.sqrt(found.clip(0))


@dataclass(frozen=True, eq=False)
class Result:
    """A fit with the rows behind it. A reference fit, which selects nothing, has no tuning."""

    sample: Sample
    columns: Sequence[str]
    settings: Settings
    fit: Fit
    tuning: Tuning | None = None
    _tables: dict[float, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)

    @property
    def tau(self) -> float:
        return self.settings.tau

    @property
    def selected(self) -> np.ndarray:
        """For each group, whether it is in the model."""
        return self.fit.blocks >= 0

    @property
    def blocks(self) -> list[list[Hashable]]:
        """The selected groups, in runs whose coefficients are equal."""
        blocks: dict[int, list[Hashable]] = {}
        for label, block in zip(self.sample.labels, self.fit.blocks.tolist(), strict=True):
            if block >= 0:
                blocks.setdefault(block, []).append(label)
        return list(blocks.values())

    @property
    def selected_groups(self) -> list[Hashable]:
        return [label for block in self.blocks for label in block]

    @property
    def has_path(self) -> bool:
        return self.tuning is not None and len(np.unique(self.tuning.lambdas)) > 1

    @cached_property
    def importance(self) -> np.ndarray:
        return contributions(self.sample, self.fit.coef[None])[0]

    @property
    def held_out(self) -> np.ndarray | None:
        """Each row's residual in the fold that tested it."""
        return self.tuning.held_out if self.tuning else None

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.sample, self.fit, self.settings)

    @cached_property
    def calibration(self) -> Calibration:
        return calibrate(self.sample, self.fit, self.settings, self.held_out)

    def with_groups(self, groups: np.ndarray) -> "Result":
        """The unpenalised fit with the flagged groups added, or this one if there can be none."""
        added = groups & ~self.selected
        blocks = np.where(added, self.fit.blocks.max() + added.cumsum(), self.fit.blocks)
        if added.any() and can_fit(self.sample, blocks):
            with suppress(ConvergenceError):  # only a figure's open points are lost
                fit = fit_blocks(self.sample, blocks, self.settings)
                return replace(self, fit=fit, tuning=None)
        return self

    def fitted(self, rows: Sample) -> np.ndarray:
        return rows.X @ self.fit.coef + self.fit.intercept

    @property
    def attained_level(self) -> float:
        return attained_level(self.sample.y, self.fitted(self.sample), self.sample.sample_weight)

    @cached_property
    def constant(self) -> float:
        """The fit without any group."""
        no_groups = np.full(len(self.sample.labels), -1)
        return fit_blocks(self.sample, no_groups, self.settings).intercept

    def performance(self, test: Sample | None = None) -> dict[str, Any]:
        """The loss and the attained quantile level on training, cross-validated and test rows.

        Each `null_loss` is that of the fit without any group.
        """
        sample, settings = self.sample, self.settings
        parts = {
            "train": (sample, sample.y - self.fitted(sample)),
            "cv": (sample, self.held_out),
            "test": (test, test and test.y - self.fitted(test)),
        }
        found = {f"{p}_{what}": np.nan for p in parts for what in ("loss", "null_loss", "level")}
        for part, (rows, residuals) in parts.items():
            if rows is None or residuals is None or not (seen := np.isfinite(residuals)).any():
                continue
            residuals, weights = residuals[seen], rows.sample_weight[seen]
            for what, errors in (("loss", residuals), ("null_loss", rows.y[seen] - self.constant)):
                found[f"{part}_{what}"] = mean_loss(errors, settings.tau, settings.q, weights)
            found[f"{part}_level"] = attained_level(residuals, 0.0, weights)
        return found

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """A row for the intercept, if there is one, and a row for each column.

        The index is the column's number, and -1 for the intercept.
        """
        if level not in self._tables:
            self._tables[level] = self._table(level)
        return self._tables[level]

    def terms(self, level: float = 0.95) -> pd.DataFrame:
        """The table without the intercept."""
        return self.table(level).loc[0:]

    def covariance(self) -> pd.DataFrame:
        """The covariance of the intercept and the selected terms."""
        table = self.table()
        names = table["term"][table["selected"]]
        matrix = self.inference.covariance(names.index.to_numpy() + 1)
        return pd.DataFrame(matrix, names.tolist(), names.tolist())

    def _table(self, level: float) -> pd.DataFrame:
        sample, intervals = self.sample, self.inference.intervals(level)
        groups = [sample.labels[g] for g in sample.groups]
        table: dict[str, Any] = {
            "group": [INTERCEPT, *groups],
            "term": [INTERCEPT, *self.columns],
            "estimate": np.append(self.fit.intercept, self.fit.coef),
            "std_error": intervals.std_error,
            "lower": intervals.lower,
            "upper": intervals.upper,
            "selected": np.append(True, self.selected[sample.groups]),
        }
        if self.settings.fused:
            runs = (block for block in self.blocks if len(block) > 1)
            names = {group: f"{run[0]} to {run[-1]}" for run in runs for group in run}
            table["block"] = [None, *map(names.get, groups)]
        table |= {
            "tau": self.tau,
            "rows": pd.array(self.inference.rows, "Int64"),
            "withheld": np.where(table["selected"], intervals.withheld, ""),
        }
        whole = pd.DataFrame(table, range(-1, len(groups)))
        return whole if self.settings.fit_intercept else whole.iloc[1:]
