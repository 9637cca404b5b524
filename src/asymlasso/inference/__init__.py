"""What a fit says about the truth: covariances, intervals, tests and prediction intervals."""

from asymlasso.inference.conformal import Calibration, calibrate, predict_interval
from asymlasso.inference.hypotheses import equality_p_values
from asymlasso.inference.resampling import p_values, selection_frequencies
from asymlasso.inference.sandwich import standard_errors
from asymlasso.inference.terms import Inference, Intervals

__all__ = [
    "Calibration",
    "Inference",
    "Intervals",
    "calibrate",
    "equality_p_values",
    "p_values",
    "predict_interval",
    "selection_frequencies",
    "standard_errors",
]
