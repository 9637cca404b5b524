"""One data set's fits at every tau, and their tables.

The estimator, the command and the pipeline's report all show an Analysis. Its sentences are in
wording.py and its figures in figures.py.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from asymlasso import inference
from asymlasso.data.coding import Coding
from asymlasso.data.names import listing
from asymlasso.data.terms import columns_of
from asymlasso.errors import InputError
from asymlasso.inference.resampling import RESAMPLES, SPLITS, Progress, selection_frequencies
from asymlasso.results.effects import Effect, model_terms, stacked
from asymlasso.results.prediction import predictions
from asymlasso.results.result import Result
from asymlasso.sample import Sample

MOST_TAUS = 5  # side by side in a figure or a printed table
_COVERAGE = ["level", "coverage", "mean_width", "rows"]
_SCORES = "criterion", "standard_error", "size", "gap"  # of each candidate


@dataclass(frozen=True)
class Analysis:
    results: Sequence[Result]  # one for each tau, all of one sample and one q
    coding: Coding | None = None  # None: the user's columns are the matrix
    test: Sample | None = None
    response: str = "y"
    counts: Mapping[str, int] = field(default_factory=dict)  # what became of the file's rows
    scheme: str = "given"  # of the folds, as it was asked for
    resampled: Mapping[str, np.ndarray] = field(default_factory=dict)  # by name, tau and group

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

    def only(self, tau: float) -> "Analysis":
        return replace(self, results=[self.at(tau)], resampled={})

    def thinned(self) -> tuple["Analysis", str]:
        """The analysis at MOST_TAUS taus or fewer, and a sentence if that leaves some out."""
        if len(self.results) <= MOST_TAUS:
            return self, ""
        return self._thinned, f" Only {MOST_TAUS} of the {len(self.results)} values of τ are shown."

    @cached_property
    def _thinned(self) -> "Analysis":
        evenly = np.linspace(0, len(self.results) - 1, MOST_TAUS).round().astype(int)
        kept = np.argsort(self.taus)[evenly]
        resampled = {name: values[kept] for name, values in self.resampled.items()}
        return replace(self, results=[self.results[k] for k in kept], resampled=resampled)

    @cached_property
    def ranking(self) -> np.ndarray:
        """The numbers of the groups that are selected at some tau, the most important first."""
        order = np.argsort(-np.max([r.importance for r in self.results], axis=0), kind="stable")
        return order[np.any([result.selected for result in self.results], axis=0)[order]]

    @cached_property
    def widened(self) -> list[Result]:
        """Each tau's fit with the groups added that only other taus select."""
        anywhere = np.any([result.selected for result in self.results], axis=0)
        return [result.with_groups(anywhere) for result in self.results]

    # Prediction

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Predictions for coded rows, with a column for each tau. The columns never cross."""
        fits = [result.fit for result in self.results]
        return predictions(X, [f.coef for f in fits], [f.intercept for f in fits], self.taus)

    def predict_interval(self, X: np.ndarray, level: float) -> np.ndarray:
        """For coded rows, the ends of an interval that holds a new response with this chance."""
        fitted = np.column_stack([X @ r.fit.coef + r.fit.intercept for r in self.results])
        calibrations = [result.calibration for result in self.results]
        return inference.predict_interval(X, fitted, calibrations, level)

    def interval_coverage(self) -> pd.DataFrame:
        """How the prediction intervals do on the test rows, at each level that the rows allow."""
        if self.test is None:
            return pd.DataFrame(columns=_COVERAGE)
        found = []
        for level in (0.8, 0.9):
            try:
                lower, upper = self.predict_interval(self.test.X, level).T
            except InputError:  # too few training rows for this level
                continue
            inside = (lower <= self.test.y) & (self.test.y <= upper)
            means = np.average([inside, upper - lower], axis=1, weights=self.test.sample_weight)
            found.append((level, *means, len(inside)))
        return pd.DataFrame(found, columns=_COVERAGE)

    # Effects

    @cached_property
    def terms(self) -> list[Effect]:
        return model_terms(self.sample, self.results[0].columns, self.coding)

    @cached_property
    def selected_terms(self) -> list[Effect]:
        """The terms that are in the model at some tau, in the order of `ranking`."""
        rank = np.full(len(self.sample.labels), np.inf)
        rank[self.ranking] = range(len(self.ranking))
        used = np.any([result.fit.coef for result in self.results], axis=0)
        terms = (term for term in self.terms if used[term.columns].any())
        return sorted(terms, key=lambda term: rank[self.sample.groups[term.columns]].min())

    @cached_property
    def in_spline(self) -> np.ndarray:
        """For each column, whether it is part of a spline or a polynomial."""
        flags = np.zeros(self.sample.X.shape[1], bool)
        for term in self.terms:
            flags[term.columns] = term.is_spline
        return flags

    def find(self, name: Any) -> list[Effect]:
        """The terms of a group; or a term, by its name or by the one column that it reads."""
        labels, groups = self.sample.labels, self.sample.groups

        def among(names: Sequence[Any]) -> bool:
            return "".join(str(name).split()) in ("".join(str(each).split()) for each in names)

        found = (
            [term for term in self.terms if among([labels[g] for g in groups[term.columns]])]
            or [term for term in self.terms if among([term.name])]
            or [each for each in self.terms if each.term and columns_of([each.term]) == [name]]
        )
        if not found:
            raise InputError(
                f"there is no group or term {name!r}; the groups are {listing(labels)}"
            )
        return found

    def effect(self, name: Any, level: float = 0.95) -> pd.DataFrame:
        """A group's or term's variables on a grid, with its effect and interval at each tau."""
        terms, tables = self.find(name), []
        for term in terms:
            curves = stacked(term, self.results, level)
            if len(terms) > 1:
                curves = curves.assign(term=term.name)
            tables.append((term.points.loc[curves.index], curves))
        points, curves = (pd.concat(part, ignore_index=True) for part in zip(*tables, strict=True))
        return points.rename(columns={heading: f"{heading}_" for heading in curves}).join(curves)

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """The effects of all selected terms in one table."""
        tables = []
        for term in self.selected_terms:
            about: dict[str, Any] = {"term": term.name, "variable": term.along}
            about |= {"value": term.points[term.along].astype(object), "given": term.given}
            curves = stacked(term, self.results, level)
            tables.append(pd.DataFrame(about).loc[curves.index].assign(**curves))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["term"])

    # Tables

    def resample(
        self,
        frequencies: int = 0,
        p_values: int = 0,
        seed: int = 0,
        jobs: int = 1,
        progress: Progress | None = None,
    ) -> "Analysis":
        """Add selection frequencies and p-values, each from a number of resamples, or True."""
        found = {}
        for name, count, method in (
            ("frequency", RESAMPLES if frequencies is True else frequencies, selection_frequencies),
            ("p_value", SPLITS if p_values is True else p_values, inference.p_values),
        ):
            if count:
                found[name] = np.array(
                    [
                        method(r.sample, r.settings, count, seed, jobs, progress)
                        for r in self.results
                    ]
                )
        return replace(self, resampled=found) if found else self

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each tau and term."""
        tables = [result.table(level) for result in self.results]
        for name, by_tau in self.resampled.items():
            tables = [
                table.assign(**{name: pd.Series(values[self.sample.groups])})
                for table, values in zip(tables, by_tau, strict=True)
            ]
        return pd.concat(tables, ignore_index=True)

    def compared(self, level: float = 0.95) -> pd.DataFrame:
        """The columns' rows at each tau, for figures. A dropped one has its `widened` estimate."""
        tables = []
        for result, wider in zip(self.results, self.widened, strict=True):
            own, added = result.terms(level), wider.terms(level)
            kept, estimate = own["selected"], added["estimate"].where(added["selected"])
            added = added.assign(estimate=estimate, selected=False)
            tables += [own[kept], added[~kept]]
        return pd.concat(tables).sort_index(kind="stable")

    @cached_property
    def p_equal(self) -> np.ndarray:
        """For each group, the p-value of its having the same coefficients at every tau."""
        if len(self.results) == 1:
            return np.full(len(self.sample.labels), np.nan)
        fits, every = zip(*((r.fit, r.settings) for r in self.results), strict=True)
        return inference.equality_p_values(self.sample, fits, every)

    def group_summary(self) -> pd.DataFrame:
        """A row for each group and tau, in the order of the model."""
        tables = (
            pd.DataFrame(
                {
                    "group": list(self.sample.labels),
                    "tau": result.tau,
                    "selected": result.selected,
                    "importance": result.importance,
                    "p_joint": result.inference.joint_p_values(),
                    "p_equal": self.p_equal,
                }
                | {name: values[k] for name, values in self.resampled.items()}
            )
            for k, result in enumerate(self.results)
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
                | {"chosen": np.arange(len(tuning.lambdas)) == tuning.chosen}
            )
            for result in self.results
            if (tuning := result.tuning)
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
