"""The four steps in a row. The pipeline runs the same four, one rule each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from asymlasso.sample import Sample, ties
from asymlasso.selection.final import Fit, fit_final
from asymlasso.selection.fitter import Fitter
from asymlasso.selection.pilot import Pilots, fit_pilots
from asymlasso.selection.scaling import Scaling
from asymlasso.selection.threads import one_blas_thread
from asymlasso.selection.tuning import Tuning, needs_folds, select_lambda
from asymlasso.selection.weights import Weights, compute_weights
from asymlasso.settings import Settings


@dataclass(frozen=True)
class Selection:
    pilots: Pilots
    weights: Weights
    tuning: Tuning
    fit: Fit


def share(sample: Sample, tunings: Sequence[Tuning], settings: Settings) -> list[Tuning]:
    """One model for all tau, to be refitted at each: the groups that any of them selected."""
    models = Fitter(sample, None, settings).models
    model = models.union([models.create(each.kept, ties(each.blocks)) for each in tunings])
    return [replace(each, refit=True, blocks=model.blocks, kept=model.kept) for each in tunings]


@one_blas_thread
def select_taus(
    sample: Sample,
    folds: np.ndarray | None,
    every: Sequence[Settings],
    shared: bool = False,
    jobs: int = 1,
) -> list[Selection]:
    """For settings that differ in tau alone. With `shared`, all get the same groups."""
    _held = Scaling.of(sample, every[0])  # so that all steps use it
    folds = folds if needs_folds(sample, every[0]) else None
    earlier, tunings = [], []
    for settings in every:
        pilots = fit_pilots(sample, folds, settings, jobs)
        weights = compute_weights(sample, folds, pilots, settings)
        earlier.append((pilots, weights))
        tunings.append(select_lambda(sample, folds, pilots, weights, settings, jobs))
    if shared and len(every) > 1:
        tunings = share(sample, tunings, every[0])
    return [
        Selection(pilots, weights, tuning, fit_final(sample, weights, tuning, settings))
        for (pilots, weights), tuning, settings in zip(earlier, tunings, every, strict=True)
    ]


def select(
    sample: Sample, folds: np.ndarray | None, settings: Settings, jobs: int = 1
) -> Selection:
    return select_taus(sample, folds, [settings], jobs=jobs)[0]
