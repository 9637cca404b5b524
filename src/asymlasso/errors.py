"""What can go wrong that is not a bug."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


class ConvergenceError(RuntimeError):
    """A fit that selection depends on has a duality gap above the tolerance."""


class GapWarning(UserWarning):
    """A solution is returned with a duality gap above the tolerance."""


class PredictionWarning(UserWarning):
    """Some rows to predict have a new level, or lie outside the range of a spline."""
