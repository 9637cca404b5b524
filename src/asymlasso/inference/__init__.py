"""What a fit says about the truth: covariances, intervals, tests and resampling."""

from asymlasso.inference.resampling import selection_frequencies, split_p_values
from asymlasso.inference.sandwich import standard_errors

__all__ = ["selection_frequencies", "split_p_values", "standard_errors"]
