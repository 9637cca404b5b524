"""The scikit-learn face of selection/."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from asymlasso.checks import check_data
from asymlasso.data import inputs
from asymlasso.errors import InputError
from asymlasso.loss import mean_loss
from asymlasso.results.analysis import Analysis, Progress
from asymlasso.results.fitting import fit_taus, is_auto, settings_by_tau
from asymlasso.results.progress import resampling
from asymlasso.results.result import Result
from asymlasso.selection import attained_level, needs_folds
from asymlasso.settings import Settings
from asymlasso.solver import solve_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class AdaptiveGroupLasso(RegressorMixin, BaseEstimator):
    """Select groups of columns under the loss |tau - 1(u < 0)| |u|^q.

    q = 1 fits a quantile and q = 2 an expectile. docs/python.md has examples.

    Parameters
    ----------
    groups : a label for each column or, for a data frame, {label: [column names]}
        By default each column is a group. A text or categorical column is a factor.
    tau : a number in (0, 1), a list of them, or "auto"
        With a list, each fitted attribute has a leading axis for tau. "auto" is eq. (15) on
        residuals, for a model without intercept.
    q : a number, 1 or more
    gamma : the power of the pilot in the adaptive weights
    lam : "cv", "bic", "ebic", "rate" or a number
    fused : bool, or a list of the groups to fuse
        True may tie any neighbouring groups. In a list, each inner list, each pattern such as
        "nm*" and each ordered factor is a chain; other names make one chain together.
    formula : such as "y ~ bs(age, df=4) + site * dose", in place of `groups`
    unpenalised : the groups that always stay in the model
    preset : "default", "paper" or "group_lasso"
    fusion, penalty, concavity, l1_ratio, ridge, pilot, cv_rule, refit, fit_intercept, \
standardize, tol, max_iter
        The settings of docs/method.md. None leaves one to the preset.
    cv : a number of folds, a fold label for each row, or a scikit-learn splitter or its splits
    cv_scheme : "auto", "random", or for a time series "blocked" or "forward"
    random_state : the seed of folds and resamples
    n_jobs : the number of threads for folds and resamples; -1 for every core

    Attributes
    ----------
    coef_, intercept_ : in the units of the data, with a coefficient for each of `terms_`
    selected_groups_ : the labels of the groups in the model
    blocks_ : the same labels, in lists of tied groups
    tau_, lam_, fusion_ : the values used
    gap_ : the relative duality gap of the final fit
    n_iter_ : the number of candidates that tuning went through
    attained_level_ : the quantile level that the fit attains on the training rows
    selection_ : the pilots, weights, tuning and final fit
    """

    def __init__(
        self,
        groups: Sequence[Any] | Mapping[Any, Sequence[str]] | np.ndarray | None = None,
        tau: float | Sequence[float] | str = 0.5,
        q: float = 2.0,
        gamma: float = 1.0,
        lam: float | str = "cv",
        fused: bool | Sequence[Any] = False,
        *,
        formula: str | None = None,
        unpenalised: Sequence[Any] | None = None,
        preset: str = "default",
        rate_constant: float | None = None,
        rate_exponent: float | None = None,
        fusion: float | str | None = None,
        penalty: str | None = None,
        concavity: float | None = None,
        l1_ratio: float | None = None,
        ridge: float | None = None,
        pilot: str | Sequence[float] | np.ndarray | None = None,
        cv_rule: str | None = None,
        refit: bool | str | None = None,
        shared_selection: bool = False,
        fit_intercept: bool | None = None,
        standardize: bool | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        cv: Any = 5,
        cv_scheme: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.groups = groups
        self.tau = tau
        self.q = q
        self.gamma = gamma
        self.lam = lam
        self.fused = fused
        self.formula = formula
        self.unpenalised = unpenalised
        self.preset = preset
        self.rate_constant = rate_constant
        self.rate_exponent = rate_exponent
        self.fusion = fusion
        self.penalty = penalty
        self.concavity = concavity
        self.l1_ratio = l1_ratio
        self.ridge = ridge
        self.pilot = pilot
        self.cv_rule = cv_rule
        self.refit = refit
        self.shared_selection = shared_selection
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter
        self.cv = cv
        self.cv_scheme = cv_scheme
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, cv_groups: Any = None) -> Self:
        """Select and estimate. Rows with equal `cv_groups` stay in one fold.

        `y` may be left out if the formula names the response.
        """
        options = {name: getattr(self, name) for name in Settings.model_fields if name != "tau"}
        options = {name: value for name, value in options.items() if value is not None}
        fuse = inputs.as_list(self.fused) if isinstance(self.fused, Iterable) else None
        options["fused"] = True if fuse is not None else self.fused
        every = settings_by_tau(self.tau, options | {"preset": self.preset})

        seed = self.random_state
        if not isinstance(seed, int | np.integer) or seed < 0:  # which check_random_state refuses
            seed = check_random_state(seed).randint(2**31)
        data = inputs.training(self, X, y, sample_weight, fuse, every[0].fit_intercept)
        required = needs_folds(data.sample, every[0])
        data, folds = inputs.folds(data, self.cv, self.cv_scheme, cv_groups, int(seed), required)
        sample, jobs = data.sample, effective_n_jobs(self.n_jobs)
        self._results, selections = fit_taus(
            sample, data.columns, folds, every, is_auto(self.tau), jobs
        )
        self._analysis = Analysis(self._results, data.coding)
        self._data, self._seed, self._several = data, int(seed), np.ndim(self.tau) > 0

        fits = [result.fit for result in self._results]
        self.terms_ = np.array(data.columns, dtype=object)[data.order].tolist()
        self.coef_ = self._stack([fit.coef[data.order] for fit in fits])
        self.intercept_ = self._stack([float(fit.intercept) for fit in fits])
        self.tau_ = self._stack(self._analysis.taus)
        self.lam_ = self._stack([float(fit.lam) for fit in fits])
        self.fusion_ = self._stack([float(fit.fusion) for fit in fits])
        self.gap_ = self._stack([float(fit.gap) for fit in fits])
        self.n_iter_ = self._stack([len(steps.tuning.lambdas) for steps in selections])
        self.attained_level_ = self._stack(
            [
                attained_level(sample.y, result.fitted(sample), sample.sample_weight)
                for result in self._results
            ]
        )
        self.selected_groups_ = self._each([result.selected_groups for result in self._results])
        self.blocks_ = self._each([result.blocks for result in self._results])
        self.selection_ = self._each(selections)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The fitted quantile or expectile. Several tau give a column each, and never cross."""
        values = self._predictions(X)
        return values if self._several else values[:, 0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """1 - loss / loss of the best constant, averaged over tau. R^2 at tau = 0.5, q = 2."""
        values = self._predictions(X)
        y = inputs.response(self._data.response, X, y)
        _, y, weights = check_data(values, y, sample_weight)
        scores = []
        for fitted, result in zip(values.T, self._results, strict=True):
            tau, q = result.settings.tau, result.settings.q
            constant = solve_path(np.zeros((len(y), 1)), y, [0], tau, q, [1.0], None, None, weights)
            loss = mean_loss(y - fitted, tau, q, weights)
            base = mean_loss(y - constant.intercept[0], tau, q, weights)
            scores.append(1 - loss / base if np.ptp(y[weights > 0]) else float(loss == 0))
        return float(np.mean(scores))

    def conf_int(self, level: float = 0.95) -> np.ndarray:
        """A (lower, upper) row for each column, NaN where it is not selected.

        The intervals are robust to heteroscedasticity, and take the selection as right.
        """
        check_is_fitted(self)
        tables = (result.table(level).tail(len(self.terms_)) for result in self._results)
        return self._stack([t[["lower", "upper"]].to_numpy()[self._data.order] for t in tables])

    def summary(
        self,
        level: float = 0.95,
        frequencies: bool | int = False,
        p_values: bool | int = False,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """A row for each term, with its group, estimate, standard error and interval.

        `frequencies` adds how often each group is selected in resamples, and `p_values` adds
        p-values that hold after selection. Each is True or a number of resamples, and repeats the
        whole fit that often. `progress` wraps the resamples, as `tqdm` does.
        """
        check_is_fitted(self)
        jobs = effective_n_jobs(self.n_jobs)
        return self._analysis.summary(
            level, frequencies, p_values, self._seed, jobs, progress or resampling
        )

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, for `asymlasso predict` or `asymlasso.saved.SavedModel`."""
        from asymlasso.saved import SavedModel

        check_is_fitted(self)
        SavedModel.create(self._results, inputs.coding(self._data)).save(path)

    def plot_path(self, ax: "Axes | None" = None, tau: float | None = None) -> "Axes":
        """Each group's contribution against lambda."""
        from asymlasso.results.plots import plot_path

        result = self._searched(tau)
        plot_path(result.sample, result.tuning, ax := ax or _figure().subplots())
        return ax

    def plot_cv(self, ax: "Axes | None" = None, tau: float | None = None) -> "Axes":
        """The cross-validated loss, or the BIC, against lambda."""
        from asymlasso.results.plots import plot_tuning

        result = self._searched(tau)
        plot_tuning(result.tuning, ax := ax or _figure().subplots(), result.settings.lam)
        return ax

    def plot_coefficients(
        self, ax: "Axes | None" = None, tau: float | None = None, level: float = 0.95
    ) -> "Axes":
        """The selected coefficients with their intervals."""
        from asymlasso.results.plots import coefficients_height, plot_coefficients

        result = self._at(tau)
        table = result.table(level)
        ax = ax or _figure(coefficients_height(table)).subplots()
        plot_coefficients(result.sample, table, ax, level)
        return ax

    def plot_taus(self, level: float = 0.95) -> "Figure":
        """Each selected coefficient against tau."""
        from asymlasso.results.plots import plot_taus

        plot_taus(self.summary(level), figure := _figure(), level)
        return figure

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _each(self, by_tau: list[Any]) -> Any:
        return by_tau if self._several else by_tau[0]

    def _stack(self, by_tau: list[Any]) -> Any:
        return np.array(by_tau) if self._several else by_tau[0]

    def _predictions(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = inputs.matrix(self, self._data, X, np.any([r.fit.coef for r in self._results], axis=0))
        return self._analysis.predict(X)

    def _at(self, tau: float | None) -> Result:
        check_is_fitted(self)
        return self._analysis.at(tau)

    def _searched(self, tau: float | None) -> Result:
        if not (result := self._at(tau)).has_path:
            raise InputError(
                f"with lam = {result.settings.lam!r} this fit tried one lambda: there is no curve"
            )
        return result


def _figure(height: float = 4.5) -> "Figure":
    from matplotlib import pyplot

    return pyplot.figure(figsize=(7.5, height), layout="constrained")
