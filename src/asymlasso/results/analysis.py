"""One data set's fits at every tau, and their tables.

The estimator, the command and the pipeline's report all show an Analysis. Its sentences are in
wording.py and its figures in figures.py.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from asymlasso.data.coding import Coding
from asymlasso.errors import InputError
from asymlasso.inference import p_values as family_p_values
from asymlasso.inference import selection_frequencies
from asymlasso.inference.resampling import RESAMPLES, SPLITS, Progress
from asymlasso.results.result import Result, predictions
from asymlasso.sample import Sample


@dataclass(frozen=True)
class Analysis:
    results: Sequence[Result]  # one for each tau, all of one sample and one q
    coding: Coding | None = None  # None: the user's columns are the matrix
    test: Sample | None = None
    response: str = "y"
    counts: Mapping[str, int] = field(default_factory=dict)  # what became of the file's rows

    @property
    def sample(self) -> Sample:
        return self.results[0].sample

    @property
    def taus(self) -> list[float]:
        return [result.tau for result in self.results]

    def at(self, tau: float | None) -> Result:
        """The result at this tau, which may be None if there is only one."""
        found = [result for result in self.results if tau is None or np.isclose(result.tau, tau)]
        if len(found) != 1:
            raise InputError(f"tau = {tau}: should be one of {self.taus}")
        return found[0]

    def predict(self, X: np.ndarray) -> np.ndarray:
        """For coded rows, a column for each tau. The columns never cross."""
        coef = np.array([result.fit.coef for result in self.results])
        intercept = np.array([result.fit.intercept for result in self.results])
        return predictions(X, coef, intercept, self.taus)

    def summary(
        self,
        level: float = 0.95,
        frequencies: int = 0,
        p_values: int = 0,
        seed: int = 0,
        jobs: int = 1,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """A row for each tau and term. `frequencies` and `p_values` are counts, or True."""
        tables = []
        for result in self.results:
            table = result.table(level)
            for name, count, usual, resample in (
                ("frequency", frequencies, RESAMPLES, selection_frequencies),
                ("p_value", p_values, SPLITS, family_p_values),
            ):
                if count:
                    count = usual if count is True else count
                    by_group = resample(self.sample, result.settings, count, seed, jobs, progress)
                    table[name] = pd.Series(np.append(np.nan, by_group[self.sample.groups]))
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    def group_summary(self) -> pd.DataFrame:
        """A row for each group and tau."""
        tables = (
            pd.DataFrame(
                {
                    "group": list(self.sample.labels),
                    "tau": result.tau,
                    "selected": result.selected,
                    "importance": result.importance,
                }
            )
            for result in self.results
        )
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)

    def performance(self) -> pd.DataFrame:
        """A row for each tau: the tuning that was chosen, losses and attained quantile levels."""
        return pd.DataFrame(
            {"tau": result.tau, "q": result.settings.q, "size": int(result.selected.sum())}
            | {name: getattr(result.fit, name) for name in ("lam", "fusion", "refit", "gap")}
            | result.performance(self.test)
            for result in self.results
        )

    def candidates(self) -> pd.DataFrame:
        """A row for each tau and each penalty that tuning tried."""
        tables = [
            pd.DataFrame(
                {"tau": result.tau, "lam": tuning.lambdas, "fusion": tuning.fusions}
                | {name: getattr(tuning, name) for name in _SCORES}
                | {"chosen": (tuning.lambdas == tuning.lam) & (tuning.fusions == tuning.fusion)}
            )
            for result in self.results
            if (tuning := result.tuning)
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


_SCORES = "criterion", "standard_error", "size", "gap"
