"""Predictions from plain numbers, for a fit in memory and for a saved model alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asymlasso.data.coding import Coding
from asymlasso.errors import InputError
from asymlasso.selection import rearrange


def predictions(
    X: np.ndarray, coef: Sequence[Any], intercept: Sequence[float], taus: Sequence[float]
) -> np.ndarray:
    """A column for each tau, in which a larger tau never predicts less."""
    return rearrange(X @ np.transpose(coef) + intercept, taus)


def original_name(coding: Coding | None, q: float = 1) -> str | None:
    """The column behind a response such as log(price), if values can be put on its scale.

    An increasing transformation keeps quantiles, such as the ends of an interval, but no expectile.
    """
    if q == 1 and coding and coding.response and coding.response.can_undo:
        return coding.response.variable.columns[0]
    return None


def undo(coding: Coding | None, values: np.ndarray, q: float = 1) -> np.ndarray:
    """Predictions of the transformed response, on its original scale."""
    if not (coding and coding.response and original_name(coding, q)):
        raise InputError(
            "only quantiles (q = 1) and prediction intervals of an increasing transformation of "
            "one column, such as log(y), can be put on the original scale"
        )
    return coding.response.undo(values)
