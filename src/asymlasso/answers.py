"""The estimator's tables, summary and plots. The fit's Analysis computes them."""

from collections.abc import Callable, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils.validation import check_is_fitted

from asymlasso.data.inputs import as_list
from asymlasso.results.analysis import Analysis, Progress
from asymlasso.results.printout import describe
from asymlasso.results.progress import resampling, status
from asymlasso.results.wording import findings

if TYPE_CHECKING:  # matplotlib is slow to import, so each plot does so itself
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Answers:
    """The tables and plots of a fitted `AdaptiveGroupLasso`. docs/python.md has examples."""

    n_jobs: int | None
    _analysis: Analysis
    _seed: int
    _several: bool  # whether tau is a list

    def _fitted(self, tau: float | None = None) -> Analysis:
        check_is_fitted(self)
        return self._analysis if tau is None else self._analysis.only(tau)

    def _resampled(self, frequencies: int, p_values: int, progress: Progress | None) -> Analysis:
        analysis, jobs = self._fitted(), effective_n_jobs(self.n_jobs)
        return analysis.resample(frequencies, p_values, self._seed, jobs, progress or resampling)

    def describe(self, level: float = 0.95) -> str:
        """A summary to print: the groups, the cross-validated loss, notes and coefficients."""
        with status("computing intervals and tests"):
            return describe(self._fitted(), level)

    def group_summary(
        self,
        frequencies: bool | int = False,
        p_values: bool | int = False,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """A row for each group and tau: `group`, `tau`, `selected` and these columns.

        importance : the standard deviation of what the group adds to the fitted values
        p_joint : the p-value of all its coefficients being 0; NaN where it is not selected
        p_equal : the p-value of its coefficients being the same at every tau

        Both tests ignore that the groups were selected on the same rows. `frequencies` and
        `p_values` add columns that allow for it, as in `summary`.
        """
        return self._resampled(frequencies, p_values, progress).group_summary()

    def performance(self) -> pd.DataFrame:
        """A row for each tau, with the loss and the share of responses below the fit.

        `cv_loss` and `cv_level` are on held-out rows, and `train_loss` and `train_level` on the
        fitted rows. Each `null_loss` is that of a fit without any group.
        """
        return self._fitted().performance().filter(regex="^(?!test_)")

    def summary(
        self,
        level: float = 0.95,
        frequencies: bool | int = False,
        p_values: bool | int = False,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """A row for each tau and term, with its group, estimate, standard error and interval.

        `rows` counts the rows of a factor's level. Where the data cannot support an interval,
        `withheld` says why. `attrs["notes"]` holds the notes of `describe`.

        `frequencies` adds how often each group is selected in resamples, and `p_values` adds
        p-values that hold after selection. Each is True or a number of resamples, and repeats the
        whole fit that often. `progress` wraps the resamples, as `tqdm` does.
        """
        analysis = self._resampled(frequencies, p_values, progress)
        table = analysis.summary(level)
        table.attrs["notes"] = findings(analysis, level)
        return table

    def covariance(self, tau: float | None = None) -> pd.DataFrame | list[pd.DataFrame]:
        """The covariance of the intercept and the selected terms, in the order of `summary`.

        A model of several tau gives a list, unless `tau` picks one.
        """
        found = [result.covariance() for result in self._fitted(tau).results]
        return found if self._several and tau is None else found[0]

    def effect(self, term: Any, level: float = 0.95, tau: float | None = None) -> pd.DataFrame:
        """What a term adds to the fitted value, less its average over the training rows.

        `term` names a group, a term such as "bs(age, df=4)", or that term's column. The table has
        its variables on a grid, then `estimate`, and `lower` and `upper` for a pointwise band.
        An interaction comes with its main effects. Where a term is not `selected`, the estimate
        is 0 and there is no band.
        """
        return self._fitted(tau).effect(term, level)

    def plot_groups(self) -> "Figure":
        """The importance of each selected group at each tau."""
        return self._figure("groups", self._fitted())

    def plot_effects(
        self, terms: Sequence[Any] | str = (), level: float = 0.95, tau: float | None = None
    ) -> "Figure":
        """A panel for each term: a curve with a band, a factor's levels, or a fused chain's steps.

        `terms` names up to 12, as for `effect`. By default the most important ones are shown.
        """
        return self._figure("effects", self._fitted(tau), level, as_list(terms))

    def plot_taus(self, level: float = 0.95) -> "Figure":
        """Each selected coefficient against tau."""
        return self._figure("taus", self._fitted(), level)

    def plot_coefficients(
        self, ax: "Axes | None" = None, tau: float | None = None, level: float = 0.95
    ) -> "Axes":
        """The selected coefficients with their intervals."""
        from asymlasso.results.plots import plot_coefficients

        analysis = self._fitted(tau)
        if ax is None:
            return self._figure("coefficients", analysis, level).axes[0]
        return _on(ax, plot_coefficients, analysis.thinned()[0], level)

    def plot_path(self, ax: "Axes | None" = None, tau: float | None = None) -> "Axes":
        """Each group's importance against lambda, with dots for the model that was returned."""
        from asymlasso.results.tuning_plots import named_groups, plot_path

        result, named = self._fitted().at(tau), named_groups(self._analysis.results)
        return _on(ax, plot_path, result, named, xlabel="λ", ylabel="importance")

    def plot_cv(self, ax: "Axes | None" = None, tau: float | None = None) -> "Axes":
        """The cross-validated loss, or the BIC, against lambda."""
        from asymlasso.results.tuning_plots import criterion_name, plot_criterion

        result = self._fitted().at(tau)
        return _on(ax, plot_criterion, result, xlabel="λ", ylabel=criterion_name(result))

    def _figure(self, name: str, analysis: Analysis, *options: Any) -> "Figure":
        from matplotlib import pyplot

        from asymlasso.results import figures

        figure = pyplot.figure(layout="none")
        try:
            getattr(figures, name)(analysis, figure, *options)
        except BaseException:
            pyplot.close(figure)
            raise
        return figure


def _on(ax: "Axes | None", plot: Callable[..., dict], *what: Any, **labels: str) -> "Axes":
    """Draw on these axes, or on new ones, with the legend at their side."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(7.5, 4.5), layout="constrained").subplots()
    if legend := plot(*what, ax):
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        ax.legend(list(legend.values()), [fill(label, 32) for label in legend], **place)
    ax.set(**labels)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
