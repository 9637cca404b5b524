"""From a sample to its results: the route that the estimator and the command share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from asymlasso.errors import InputError
from asymlasso.results.progress import status
from asymlasso.results.result import Result
from asymlasso.sample import Sample
from asymlasso.selection import Selection, select, select_taus, tau_from_errors
from asymlasso.settings import Settings


def settings_by_tau(tau: Any, options: Mapping[str, Any]) -> list[Settings]:
    """Checked settings for one tau or several. For "auto", `fit_taus` has yet to set it."""
    if is_auto(tau):
        settings = Settings.create(**options)
        if settings.fit_intercept:
            raise InputError(
                "tau = 'auto' needs fit_intercept set to false: with an intercept, every tau "
                "gives a valid model, so give the one that you want"
            )
        return [settings]
    every = [Settings.create(tau=t, **options) for t in np.ravel(tau).tolist()]
    if not every or len({settings.tau for settings in every}) < len(every):
        raise InputError(f"tau = {tau!r}: should be a number, or a list of different numbers")
    return every


def is_auto(tau: Any) -> bool:
    return isinstance(tau, str) and tau == "auto"


def fit_taus(
    sample: Sample,
    columns: Sequence[str],
    folds: np.ndarray | None,
    every: list[Settings],
    auto: bool = False,
    jobs: int = 1,
) -> tuple[list[Result], list[Selection]]:
    """The result at each tau, and the steps that led to it. `auto` chooses the one tau first."""
    if auto:
        with status("choosing tau"):
            every = [_choose_tau(sample, folds, every[0], jobs)]
    with status("fitting tau = " + ", ".join(f"{settings.tau:.3g}" for settings in every)):
        selections = select_taus(sample, folds, every, every[0].shared_selection, jobs)
    results = [
        Result(sample, columns, settings, steps.fit, steps.tuning)
        for settings, steps in zip(every, selections, strict=True)
    ]
    return results, selections


def _choose_tau(
    sample: Sample, folds: np.ndarray | None, settings: Settings, jobs: int
) -> Settings:
    """Apply eq. (15) to estimated errors. Only a fit with an intercept gives slopes for that."""
    central = settings.model_copy(update={"tau": 0.5, "fit_intercept": True})
    errors = sample.y - sample.X @ select(sample, folds, central, jobs).fit.coef
    tau = tau_from_errors(errors, settings.q, sample.sample_weight)
    return settings.model_copy(update={"tau": tau})
