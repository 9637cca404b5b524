"""Fits as users read them. The estimator and the command both show a list of Results."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.errors import InputError
from asymlasso.inference import selection_frequencies, split_p_values, standard_errors
from asymlasso.inference.resampling import RESAMPLES, SPLITS, Progress
from asymlasso.sample import Sample
from asymlasso.selection import (
    Fit,
    Selection,
    attained_level,
    rearrange,
    select,
    tau_from_errors,
)
from asymlasso.settings import Settings

INTERCEPT = "(Intercept)"


def settings_by_tau(tau: Any, preset: str, options: dict[str, Any]) -> list[Settings]:
    """Checked settings for one tau or several. For "auto", `choose_tau` has yet to set it."""
    if isinstance(tau, str) and tau == "auto":
        settings = Settings.create(preset, **options)
        if settings.fit_intercept:
            raise InputError(
                "tau = 'auto' needs fit_intercept set to false: with an intercept, every tau "
                "gives a valid model, so give the one that you want"
            )
        return [settings]
    every = [Settings.create(preset, tau=t, **options) for t in np.ravel(tau).tolist()]
    if not every or len({settings.tau for settings in every}) < len(every):
        raise InputError(f"tau = {tau!r}: should be a number, or a list of different numbers")
    return every


def choose_tau(sample: Sample, folds: np.ndarray | None, settings: Settings, jobs: int) -> Settings:
    """Eq. (15) on residuals. A fit with an intercept has the right slopes wherever errors lie."""
    central = settings.model_copy(update={"tau": 0.5, "fit_intercept": True})
    errors = sample.y - sample.X @ select(sample, folds, central, jobs).fit.coef
    tau = tau_from_errors(errors, settings.q, sample.sample_weight)
    return settings.model_copy(update={"tau": tau})


def check_independence(scheme: str) -> None:
    """Before p-values are computed: a scheme of folds can say that rows are dependent."""
    if scheme in ("blocked", "grouped"):
        raise InputError(
            f"p-values need independent rows, and {scheme} folds say that these are not: they "
            "would not hold their level"
        )


def tied_blocks(sample: Sample, fit: Fit) -> list[list[Hashable]]:
    """The selected groups, in runs whose coefficients are equal."""
    blocks: dict[int, list[Hashable]] = {}
    for label, block in zip(sample.labels, fit.blocks.tolist(), strict=True):
        if block >= 0:
            blocks.setdefault(block, []).append(label)
    return list(blocks.values())


def predictions(
    X: np.ndarray, coef: np.ndarray, intercept: np.ndarray, taus: Sequence[float] | np.ndarray
) -> np.ndarray:
    """A column for each tau, in which a larger tau never predicts less."""
    return rearrange(X @ coef.T + intercept, taus)


@dataclass(frozen=True)
class Result:
    """The fit at one tau, with the data behind it."""

    sample: Sample
    columns: Sequence[str]
    settings: Settings
    selection: Selection

    @property
    def fit(self) -> Fit:
        return self.selection.fit

    @property
    def selected_groups(self) -> list[Hashable]:
        return [g for g, b in zip(self.sample.labels, self.fit.blocks, strict=True) if b >= 0]

    @property
    def attained_level(self) -> float:
        fitted = self.sample.X @ self.fit.coef + self.fit.intercept
        return attained_level(self.sample.y, fitted, self.sample.sample_weight)

    @property
    def has_path(self) -> bool:
        return len(np.unique(self.selection.tuning.lambdas)) > 1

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
                "selected": np.append(True, fit.blocks[sample.groups] >= 0),
            }
        )
        if self.settings.fused:
            runs = (block for block in tied_blocks(sample, fit) if len(block) > 1)
            names = {group: f"{run[0]} to {run[-1]}" for run in runs for group in run}
            table["block"] = [None, *map(names.get, groups)]
        table["tau"] = self.settings.tau
        return table if self.settings.fit_intercept else table.iloc[1:]


def summary(
    results: Sequence[Result],
    level: float = 0.95,
    frequencies: int = 0,
    p_values: int = 0,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Each result's table. `frequencies` and `p_values` are numbers of resamples, or True."""
    tables = []
    for result in results:
        table, sample = result.table(level), result.sample
        for name, count, usual, resample in (
            ("frequency", frequencies, RESAMPLES, selection_frequencies),
            ("p_value", p_values, SPLITS, split_p_values),
        ):
            if count:
                by_group = resample(
                    sample, result.settings, usual if count is True else count, seed, jobs, progress
                )
                table[name] = pd.Series(np.append(np.nan, by_group[sample.groups]))
        tables.append(table)
    return pd.concat(tables, ignore_index=True)
