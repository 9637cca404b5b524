"""The four steps in a row. The pipeline runs the same four, one rule each."""

from dataclasses import dataclass

import numpy as np

from asymlasso.sample import Sample
from asymlasso.selection.final import Fit, fit_final
from asymlasso.selection.pilot import Pilots, fit_pilots
from asymlasso.selection.tuning import Tuning, needs_folds, select_lambda
from asymlasso.selection.weights import Weights, compute_weights
from asymlasso.settings import Settings


@dataclass(frozen=True)
class Selection:
    pilots: Pilots
    weights: Weights
    tuning: Tuning
    fit: Fit


def select(
    sample: Sample, folds: np.ndarray | None, settings: Settings, jobs: int = 1
) -> Selection:
    folds = folds if needs_folds(sample, settings) else None
    pilots = fit_pilots(sample, folds, settings, jobs)
    weights = compute_weights(sample, folds, pilots, settings)
    tuning = select_lambda(sample, folds, pilots, weights, settings, jobs)
    return Selection(pilots, weights, tuning, fit_final(sample, weights, tuning, settings))
