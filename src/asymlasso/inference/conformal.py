"""Prediction intervals, calibrated on held-out residuals.

This is conformalised quantile regression (Romano, Patterson and Candes, 2019), with each end
calibrated by itself, and with residuals divided by a fitted scale (Lei et al., 2018). The scale
lets the width follow the data even if the model has one tau, or is not a quantile.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from asymlasso.errors import ConvergenceError, InputError
from asymlasso.inference.design import model_design
from asymlasso.inference.resampling import folds_for
from asymlasso.inference.sandwich import weighted_rows
from asymlasso.inference.scale import fit_scale
from asymlasso.inference.terms import check_level
from asymlasso.sample import Sample
from asymlasso.selection import Fit, fit_blocks, select
from asymlasso.selection.threads import one_blas_thread
from asymlasso.settings import Settings

_MOST_SCORES = 999  # quantiles that are kept: enough for a level of 0.998
_ROWS_PER_PARAMETER = 10  # with as many, each fold refits the selected model, and does not select


class Calibration(BaseModel):
    """What one tau's fit needs to give intervals at any level. Plain numbers, to be saved."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    tau: float
    scale_coef: tuple[float, ...]  # log scale = scale_intercept + X @ scale_coef, within its range
    scale_intercept: float
    scale_range: tuple[float, float]
    scores: tuple[float, ...]  # quantiles of residual / scale, at the levels i / (count + 1)
    rows: int = Field(ge=0)  # that were held out

    def offset(self, X: np.ndarray, probability: float) -> np.ndarray:
        """What to add to each prediction so that y is below it with this probability."""
        count = len(self.scores)
        if min(probability, 1 - probability) * (count + 1) < 1 - 1e-9:
            raise InputError(
                f"level = {abs(2 * probability - 1):g}: {self.rows} held-out rows can calibrate a "
                f"prediction interval up to a level of {max(count - 1, 0) / (count + 1):.3g}"
            )
        score = np.interp(probability * (count + 1), np.arange(1, count + 1), self.scores)
        log_scale = np.clip(self.scale_intercept + X @ self.scale_coef, *self.scale_range)
        return np.asarray(score * np.exp(log_scale))


def _cross_validate(sample: Sample, fit: Fit, settings: Settings) -> np.ndarray:
    """Held-out residuals for a fit that was tuned without them. NaN if the rows are too few."""
    residuals = np.full(len(sample.y), np.nan)
    ample = len(sample.y) >= _ROWS_PER_PARAMETER * np.count_nonzero(fit.coef)

    def residuals_of(found: Fit) -> np.ndarray:
        return np.asarray(sample.y - sample.X @ found.coef - found.intercept)

    try:
        folds = folds_for(sample)
        for fold in range(folds.max() + 1):
            train = sample.rows(np.flatnonzero(folds != fold))
            if ample:
                found = fit_blocks(train, fit.blocks, settings)
            else:
                found = select(train, folds_for(train), settings).fit
            residuals[folds == fold] = residuals_of(found)[folds == fold]
    except (InputError, ConvergenceError):  # the fit itself must still be usable, and saved
        return np.full(len(sample.y), np.nan)
    if ample and not fit.refit:  # add what shrinkage does to the residuals
        residuals += residuals_of(fit) - residuals_of(fit_blocks(sample, fit.blocks, settings))
    return residuals


def _quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """With equal weights, and up to _MOST_SCORES values, these are the sorted values: a new one
    falls below the i-th of n with probability i / (n + 1)."""
    if not len(values):
        return values
    order, share = values.argsort(), weights / weights.sum()
    effective = 1 / (share @ share)
    count = min(int(effective + 1e-6), _MOST_SCORES)
    levels = (effective * (share[order].cumsum() - share[order] / 2) + 0.5) / (effective + 1)
    return np.asarray(np.interp(np.arange(1, count + 1) / (count + 1), levels, values[order]))


@one_blas_thread
def calibrate(
    sample: Sample, fit: Fit, settings: Settings, held_out: np.ndarray | None = None
) -> Calibration:
    """`held_out` is each row's residual from a fit that did not see it, or NaN. If there are none,
    they are found by cross-validation. The scale depends only on the groups that the fit keeps."""
    counted, sample = sample.sample_weight > 0, weighted_rows(sample)
    if held_out is None or np.isnan(held_out[counted]).all():
        residuals = _cross_validate(sample, fit, settings)
    else:
        residuals = held_out[counted]
    known = ~np.isnan(residuals)
    design = model_design(sample, fit, settings.model_copy(update={"fit_intercept": True}))
    scale = fit_scale(design.basis, sample.sample_weight, residuals)
    intercept, *coef = (design.to_terms @ scale.coef).tolist()
    scores = _quantiles((residuals / scale.left_out)[known], sample.sample_weight[known])
    return Calibration(
        tau=settings.tau,
        scale_coef=tuple(coef),
        scale_intercept=intercept,
        scale_range=scale.limits,
        scores=tuple(scores.tolist()),
        rows=int(known.sum()),
    )


def predict_interval(
    X: np.ndarray, predictions: np.ndarray, calibrations: Sequence[Calibration], level: float
) -> np.ndarray:
    """A (lower, upper) row for each row of X. `predictions` has a column for each calibration.
    Each end starts from the tau that is nearest to its probability."""
    check_level(level)
    taus, ends = np.array([calibration.tau for calibration in calibrations]), []
    for probability in ((1 - level) / 2, (1 + level) / 2):
        nearest = int(np.abs(taus - probability).argmin())
        ends.append(predictions[:, nearest] + calibrations[nearest].offset(X, probability))
    return np.sort(np.column_stack(ends), axis=1)
