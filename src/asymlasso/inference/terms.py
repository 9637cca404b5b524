"""What a fit says about the truth, term by term. The terms are (intercept, *columns)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from asymlasso.errors import InputError
from asymlasso.inference.hypotheses import joint_p_value
from asymlasso.inference.intervals import interval_margins
from asymlasso.inference.sandwich import Sandwich, can_fit, typical_size, unpenalised
from asymlasso.inference.support import rows_beyond
from asymlasso.sample import Sample
from asymlasso.selection import Fit
from asymlasso.selection.threads import one_blas_thread
from asymlasso.settings import Settings

_ABSURD = 10.0  # deviations of y, by which one standard error of a term may move the fit
_NEGLIGIBLE = 1e-7  # typical residuals: an error that moves it less is rounding
_NAMED = 3  # aliased groups that a reason lists


@dataclass(frozen=True)
class Intervals:
    """An entry for each contrast. What is withheld, or not in the model, is NaN."""

    estimate: np.ndarray
    std_error: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    withheld: np.ndarray  # the reason, or ""
    bootstrapped: np.ndarray  # whether it is from the bootstrap, since no score test could bound it


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level = {level!r}: should be above 0 and below 1, such as 0.95")


class Inference:
    """Standard errors, intervals and tests for one fit. Each is computed when it is first needed.

    They take the selection as right. A shrunken fit is biased, so it gets those of the unpenalised
    fit of all groups, if there are rows enough for that.
    """

    def __init__(self, sample: Sample, fit: Fit, settings: Settings) -> None:
        self.sample, self.fit, self.settings = sample, fit, settings
        self._terms = np.append(fit.intercept, fit.coef)
        self._selected = np.append(settings.fit_intercept, fit.blocks[sample.groups] >= 0)
        self._by_level: dict[float, Intervals] = {}
        penalised = (fit.blocks >= 0) & ~sample.unpenalised
        self.shrunken = bool(not fit.refit and fit.lam > 0 and penalised.any())

    @cached_property
    @one_blas_thread
    def _sandwich(self) -> Sandwich:
        every = np.arange(len(self.sample.labels))
        if self.shrunken and can_fit(self.sample, every):
            return unpenalised(self.sample, every, self.settings)
        return Sandwich.create(self.sample, self.fit, self.settings)

    @property
    def _refusal(self) -> str:
        """Why no term at all can have an interval, or ""."""
        if self.shrunken and not can_fit(self.sample, np.arange(len(self.sample.labels))):
            return "the fit is shrunken, and there are too few rows to fit all groups unpenalised"
        return "the fit passes through every row" if self._sandwich.degrees < 1 else ""

    @property
    def kind(self) -> str:
        """The kind of standard error, in words."""
        return self._sandwich.dependence.kind

    @property
    def method(self) -> str:
        """How the 95% intervals are made, in words."""
        if self._sandwich.least_squares:
            return "Student's t"
        test = "inverted rank-score test" if self.settings.q == 1 else "inverted score test"
        few = self.intervals().bootstrapped.any()
        return test + ", or the residual bootstrap where that finds no bound" * bool(few)

    @property
    def rows_beyond(self) -> int:
        """How many rows lie above the fit, or below it for tau under 0.5."""
        return rows_beyond(self._sandwich)

    @cached_property
    def rows(self) -> np.ndarray:
        """For each 0/1 column, such as a factor's level, the rows in which it is 1. Else NaN."""
        X, counted = self.sample.X, (self.sample.sample_weight > 0)[:, None]
        binary = np.all((X == 0) | (X == 1), axis=0, where=counted)
        return np.append(np.nan, np.where(binary, np.sum(X == 1, axis=0, where=counted), np.nan))

    @property
    def aliased(self) -> np.ndarray:
        """For each term, whether other terms can take over its part of the fit."""
        aliased = np.zeros(len(self._terms), bool)
        aliased[self._selected] = self._sandwich.design.aliased(self._unit(self._selected))
        return aliased

    @property
    def std_error(self) -> np.ndarray:
        """For each term; NaN if it is dropped, or if its 95% interval is withheld."""
        return self.intervals().std_error

    def covariance(self, terms: np.ndarray | None = None) -> np.ndarray:
        """Of the terms with these indices, by default all. NaN where `std_error` is."""
        index = np.arange(len(self._terms))[slice(None) if terms is None else terms]
        known = np.isfinite(self.std_error[index])
        result = np.full((len(index), len(index)), np.nan)
        if known.any():
            contrasts = self._sandwich.design.to_terms[index[known]]
            # With ties, `std_error` can exceed the sandwich's. The correlations are kept.
            factors = self.std_error[index[known]] / self._sandwich.std_error(contrasts)
            contrasts *= factors[:, None]
            result[np.ix_(known, known)] = contrasts @ self._sandwich.covariance @ contrasts.T
        return (result + result.T) / 2

    def intervals(self, level: float = 0.95, contrasts: np.ndarray | None = None) -> Intervals:
        """For each term, or for each row of `contrasts`, a linear combination of the terms."""
        check_level(level)
        if contrasts is not None:
            return self._intervals(np.atleast_2d(contrasts), level)
        if level not in self._by_level:
            self._by_level[level] = self._of_terms(level)
        return self._by_level[level]

    def joint_p_values(self) -> np.ndarray:
        """For each selected group, the p-value that all its coefficients are 0. Else NaN."""
        return self._joint_p_values

    @cached_property
    @one_blas_thread
    def _joint_p_values(self) -> np.ndarray:
        p = np.full(len(self.sample.labels), np.nan)
        for group in () if self._refusal else np.flatnonzero(self.fit.blocks >= 0).tolist():
            p[group] = joint_p_value(self._sandwich, group)
        return p

    def _of_terms(self, level: float) -> Intervals:
        found, count = self._intervals(self._unit(self._selected), level), len(self._terms)
        errors, lower, upper = numbers = np.full((3, count), np.nan)
        withheld, bootstrapped = np.full(count, "", object), np.zeros(count, bool)
        numbers[:, self._selected] = found.std_error, found.lower, found.upper
        withheld[self._selected], bootstrapped[self._selected] = found.withheld, found.bootstrapped
        held = ~self._sandwich.design.free  # a term that the model holds at 0 is not a sure 0
        numbers[:, held] = np.nan
        constant = np.append(False, np.ptp(self._sandwich.sample.X, axis=0) == 0)
        withheld[held & self._selected & constant] = "its column is constant"
        return Intervals(self._terms, errors, lower, upper, withheld, bootstrapped)

    def _unit(self, terms: np.ndarray) -> np.ndarray:
        """The contrasts that pick out single terms."""
        return (terms.nonzero()[0][:, None] == np.arange(len(terms))).astype(float)

    def _partners(self, contrast: np.ndarray) -> str:
        """The groups that a contrast is aliased with, in words."""
        others = self._sandwich.design.aliased_with(contrast)[1:] & (contrast[1:] == 0)
        groups = np.setdiff1d(self.sample.groups[others], self.sample.groups[contrast[1:] != 0])
        names = [str(self.sample.labels[g]) for g in groups]
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        return f"{', '.join(names[:_NAMED]) or 'other terms of its group'}{more}"

    def _flaws(self, contrasts: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """For each contrast, why its standard error means nothing, or ""."""
        design, reasons = self._sandwich.design, np.full(len(contrasts), "", object)
        unit, aliased = design.unit_change(contrasts), design.aliased(contrasts)
        flat = errors < _NEGLIGIBLE * typical_size(self._sandwich.residuals) * unit
        reasons[flat] = "the fit passes through all the rows that it rests on"
        for i in np.flatnonzero(
            aliased | (errors > _ABSURD * self._sandwich.sample.y.std() * unit)
        ):
            how = "aliased" if aliased[i] else "nearly aliased"
            reasons[i] = f"it is {how} with {self._partners(contrasts[i])}"
        return reasons

    @one_blas_thread
    def _intervals(self, contrasts: np.ndarray, level: float) -> Intervals:
        sandwich, estimate = self._sandwich, contrasts @ self._terms
        errors, margins = np.full(len(contrasts), np.nan), np.full((len(contrasts), 2), np.nan)
        withheld = np.full(len(contrasts), self._refusal, object)
        bootstrapped = np.zeros(len(contrasts), bool)
        if not self._refusal:
            c = contrasts @ sandwich.design.to_terms
            errors = sandwich.std_error(c)
            withheld = self._flaws(contrasts, errors)
            margins[:] = 0.0  # which stays for a contrast that the model holds at 0
            if len(live := np.flatnonzero(c.any(axis=1) & (withheld == ""))):
                found = interval_margins(sandwich, contrasts[live], errors[live], level)
                margins[live], withheld[live], bootstrapped[live] = found
            if (
                sandwich.tied and self.settings.q < 2
            ):  # there is no density then, and the sandwich can be far too small
                errors = np.maximum(errors, margins.mean(axis=1) / ndtri((1 + level) / 2))
        errors[withheld != ""] = margins[withheld != ""] = np.nan
        centre = contrasts @ sandwich.terms  # not the estimate, if that is shrunken
        lower = np.minimum(centre - margins[:, 0], estimate)
        upper = np.maximum(centre + margins[:, 1], estimate)
        return Intervals(estimate, errors, lower, upper, withheld, bootstrapped)
