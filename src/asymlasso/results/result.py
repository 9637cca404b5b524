"""The fit at one tau, as users read it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.errors import InputError
from asymlasso.inference import standard_errors
from asymlasso.loss import mean_loss
from asymlasso.sample import Sample
from asymlasso.selection import Fit, Tuning, attained_level, fit_blocks, rearrange
from asymlasso.settings import Settings

INTERCEPT = "(Intercept)"


def predictions(
    X: np.ndarray, coef: np.ndarray, intercept: np.ndarray, taus: Sequence[float] | np.ndarray
) -> np.ndarray:
    """A column for each tau, in which a larger tau never predicts less."""
    return rearrange(X @ coef.T + intercept, taus)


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


@dataclass(frozen=True)
class Result:
    """A fit with the rows behind it. A reference fit, which selects nothing, has no tuning."""

    sample: Sample
    columns: Sequence[str]
    settings: Settings
    fit: Fit
    tuning: Tuning | None = None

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

    def fitted(self, rows: Sample) -> np.ndarray:
        return rows.X @ self.fit.coef + self.fit.intercept

    def performance(self, test: Sample | None = None) -> dict[str, Any]:
        """The loss and the attained quantile level on training, cross-validated and test rows.

        Each `null_loss` is that of the fit without any group.
        """
        sample, settings = self.sample, self.settings
        null = fit_blocks(sample, np.full(len(sample.labels), -1), settings).intercept
        parts = {
            "train": (sample, sample.y - self.fitted(sample)),
            "cv": (sample, getattr(self.tuning, "held_out", None)),
            "test": (test, test and test.y - self.fitted(test)),
        }
        found = {f"{p}_{what}": np.nan for p in parts for what in ("loss", "null_loss", "level")}
        for part, (rows, residuals) in parts.items():
            if rows is None or residuals is None or not (seen := np.isfinite(residuals)).any():
                continue
            residuals, weights = residuals[seen], rows.sample_weight[seen]
            for what, errors in (("loss", residuals), ("null_loss", rows.y[seen] - null)):
                found[f"{part}_{what}"] = mean_loss(errors, settings.tau, settings.q, weights)
            found[f"{part}_level"] = attained_level(residuals, 0.0, weights)
        return found

    @cached_property
    def _errors(self) -> np.ndarray:
        slopes, intercept = standard_errors(self.sample, self.fit, self.settings)
        return np.append(intercept, slopes)

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """A row for the intercept, if there is one, and a row for each column."""
        if not 0 < level < 1:
            raise InputError(f"level = {level!r}: should be above 0 and below 1, such as 0.95")
        sample, fit = self.sample, self.fit
        estimate = np.append(fit.intercept, fit.coef)
        margin = NormalDist().inv_cdf((1 + level) / 2) * self._errors
        groups = [sample.labels[g] for g in sample.groups]
        table = pd.DataFrame(
            {
                "group": [INTERCEPT, *groups],
                "term": [INTERCEPT, *self.columns],
                "estimate": estimate,
                "std_error": self._errors,
                "lower": estimate - margin,
                "upper": estimate + margin,
                "selected": np.append(True, self.selected[sample.groups]),
            }
        )
        if self.settings.fused:
            runs = (block for block in self.blocks if len(block) > 1)
            names = {group: f"{run[0]} to {run[-1]}" for run in runs for group in run}
            table["block"] = [None, *map(names.get, groups)]
        table["tau"] = self.tau
        return table if self.settings.fit_intercept else table.iloc[1:]
