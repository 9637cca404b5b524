"""The scikit-learn estimator. Its tables and plots are in answers.py."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from asymlasso.answers import Answers
from asymlasso.checks import check_data
from asymlasso.data import inputs
from asymlasso.loss import mean_loss
from asymlasso.results.analysis import Analysis
from asymlasso.results.fitting import fit_taus, is_auto, settings_by_tau
from asymlasso.results.prediction import undo
from asymlasso.selection import needs_folds
from asymlasso.settings import Settings
from asymlasso.solver import solve_path


@dataclass(repr=False, eq=False)
class AdaptiveGroupLasso(Answers, RegressorMixin, BaseEstimator):
    """Quantile or expectile regression that selects whole groups of columns.

    It minimises the loss |tau - 1(u < 0)| |u|^q with an adaptive group LASSO penalty. After `fit`,
    start with `print(model.describe())` and `model.plot_effects()`. docs/python.md is the guide.

    Parameters
    ----------
    groups : list or dict, optional
        A label for each column or, for a data frame, {label: [column names]}. Such lists may
        overlap. By default each column is a group. A text or categorical column is a factor.
    tau : float, list of floats or "auto"
        The level in (0, 1): 0.5 is the centre of the response, and 0.9 its upper tail. With a list,
        each fitted attribute has a leading axis for tau. For a model without intercept, "auto"
        estimates the tau at which the errors' quantile or expectile is 0.
    q : float
        The power of the loss: 1 for quantiles, 2 for expectiles, or any number from 1 up.
    gamma : float
        A group's penalty weight is the norm of a first estimate (the pilot) to the power -gamma.
    lam : "cv", "bic", "ebic", "rate" or float
        How the strength of the penalty is chosen, or its value.
    fused : bool or list
        True lets any neighbouring groups get equal coefficients. A list limits that to chains of
        groups, each given as a list of names, a pattern such as "nm*", or an ordered factor. Single
        names in the list make one more chain together.
    formula : str, optional
        Such as "y ~ bs(age, df=4) + site * dose", in place of `groups`. Each term is a group.
    unpenalised : list, optional
        The groups that always stay in the model.
    shared_selection : bool
        With several tau, select one set of groups for all of them.
    preset : "default", "paper" or "group_lasso"
        asymlasso's own procedure, the papers' estimator, or the plain group LASSO. It decides the
        settings below that are None.
    rate_constant, rate_exponent, fusion, penalty, concavity, l1_ratio, ridge, pilot, cv_rule, \
refit, fit_intercept, standardize, tol, max_iter : optional
        docs/method.md explains these settings.
    cv : int, list or splitter
        The number of folds, a fold label for each row, or a scikit-learn splitter or its splits.
    cv_scheme : "auto", "random", "blocked" or "forward"
        Blocked folds are runs of consecutive rows, and forward ones train on earlier rows only.
        "auto" is blocked if neighbouring rows turn out to be dependent, and otherwise random.
    random_state : int
        The seed of folds and resamples.
    n_jobs : int, optional
        The number of threads for folds and resamples; -1 for every core.

    Attributes
    ----------
    coef_, intercept_ : in the units of the data, with a coefficient for each of `terms_`
    selected_groups_ : the labels of the groups in the model
    blocks_ : the same labels, in lists of tied groups
    tau_, lam_, fusion_ : the values used
    gap_ : the relative duality gap of the final fit, which bounds its distance from the optimum
    n_iter_ : the number of penalties that tuning tried
    attained_level_ : the share of training responses below the fit
    selection_ : the pilots, weights, tuning and final fit
    """

    groups: Sequence[Any] | Mapping[Any, Sequence[str]] | np.ndarray | None = None
    tau: float | Sequence[float] | str = 0.5
    q: float = 2.0
    gamma: float = 1.0
    lam: float | str = "cv"
    fused: bool | Sequence[Any] = False
    _: KW_ONLY
    formula: str | None = None
    unpenalised: Sequence[Any] | None = None
    preset: str = "default"
    rate_constant: float | None = None
    rate_exponent: float | None = None
    fusion: float | str | None = None
    penalty: str | None = None
    concavity: float | None = None
    l1_ratio: float | None = None
    ridge: float | None = None
    pilot: str | Sequence[float] | np.ndarray | None = None
    cv_rule: str | None = None
    refit: bool | str | None = None
    shared_selection: bool = False
    fit_intercept: bool | None = None
    standardize: bool | None = None
    tol: float | None = None
    max_iter: int | None = None
    cv: Any = 5
    cv_scheme: str = "auto"
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, cv_groups: Any = None) -> Self:
        """Select the groups and estimate their coefficients.

        `y` may be left out if the formula names the response. Rows with equal `cv_groups` are a
        cluster: they stay in one fold, and standard errors allow for their dependence.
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
        results, selections = fit_taus(sample, data.columns, folds, every, is_auto(self.tau), jobs)
        response = data.response.name if data.response else str(getattr(y, "name", None) or "y")
        scheme = self.cv_scheme if isinstance(self.cv, int | np.integer | None) else "given"
        self._analysis = Analysis(results, data.coding, response=response, scheme=scheme)
        self._data, self._seed, self._several = data, int(seed), np.ndim(self.tau) > 0

        fits = [result.fit for result in results]
        self.terms_ = np.array(data.columns, dtype=object)[data.order].tolist()
        self.coef_ = self._stack([fit.coef[data.order] for fit in fits])
        self.intercept_ = self._stack([float(fit.intercept) for fit in fits])
        self.tau_ = self._stack(self._analysis.taus)
        self.lam_ = self._stack([float(fit.lam) for fit in fits])
        self.fusion_ = self._stack([float(fit.fusion) for fit in fits])
        self.gap_ = self._stack([float(fit.gap) for fit in fits])
        self.n_iter_ = self._stack([len(steps.tuning.lambdas) for steps in selections])
        self.attained_level_ = self._stack([result.attained_level for result in results])
        self.selected_groups_ = self._each([result.selected_groups for result in results])
        self.blocks_ = self._each([result.blocks for result in results])
        self.selection_ = self._each(selections)
        return self

    def predict(self, X: Any, original_scale: bool = False) -> np.ndarray:
        """The fitted quantile or expectile. Several tau give a column each, and never cross.

        `original_scale` undoes the formula's transformation of the response, such as log(y). That
        is right for quantiles only.
        """
        values = self._fitted().predict(self._matrix(X))
        if original_scale:
            values = undo(self._data.coding, values, self._analysis.results[0].settings.q)
        return values if self._several else values[:, 0]

    def predict_interval(
        self, X: Any, level: float = 0.8, original_scale: bool = False
    ) -> np.ndarray:
        """A (lower, upper) row for each row of X, which holds its response with chance `level`.

        The interval is calibrated on the residuals of cross-validation. Its width follows the data
        best if the model has a low and a high tau, such as [0.1, 0.9] for level 0.8.
        `original_scale` is as for `predict`, and is right for any q.
        """
        ends = self._fitted().predict_interval(self._matrix(X), level)
        return undo(self._data.coding, ends) if original_scale else ends

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """1 - loss / loss of the best constant, averaged over tau. R^2 at tau = 0.5, q = 2."""
        values = self._fitted().predict(self._matrix(X))
        y = inputs.response(self._data.response, X, y)
        _, y, weights = check_data(values, y, sample_weight)
        scores = []
        for fitted, result in zip(values.T, self._analysis.results, strict=True):
            tau, q = result.settings.tau, result.settings.q
            constant = solve_path(np.zeros((len(y), 1)), y, [0], tau, q, [1.0], None, None, weights)
            loss = mean_loss(y - fitted, tau, q, weights)
            base = mean_loss(y - constant.intercept[0], tau, q, weights)
            scores.append(1 - loss / base if np.ptp(y[weights > 0]) else float(loss == 0))
        return float(np.mean(scores))

    def conf_int(self, level: float = 0.95) -> np.ndarray:
        """A (lower, upper) row for each of `terms_`.

        A row is NaN if its term is not selected, or if the interval is withheld: see `summary`.
        """
        tables = (result.terms(level) for result in self._fitted().results)
        return self._stack([t[["lower", "upper"]].to_numpy()[self._data.order] for t in tables])

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, for `asymlasso predict` or `asymlasso.saved.SavedModel`."""
        from asymlasso.saved import SavedModel

        check_is_fitted(self)
        SavedModel.create(self._analysis.results, inputs.coding(self._data)).save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _each(self, by_tau: list[Any]) -> Any:
        return by_tau if self._several else by_tau[0]

    def _stack(self, by_tau: list[Any]) -> Any:
        return np.array(by_tau) if self._several else by_tau[0]

    def _matrix(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        selected = np.any([result.selected for result in self._analysis.results], axis=0)
        used = selected[self._data.sample.groups]
        return inputs.matrix(self, self._data, X, used)
