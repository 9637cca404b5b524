"""Checks of arrays that users hand in."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from asymlasso.errors import InputError


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("complex numbers are not supported")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should be a dense array of real numbers: {error}") from None


def _refuse(name: str, array: np.ndarray, good: np.ndarray, allowed: str) -> None:
    if not good.all():
        where = np.unravel_index(good.argmin(), good.shape)
        value = "NaN" if np.isnan(array[where]) else array[where]
        raise InputError(f"{name}[{', '.join(map(str, where))}] is {value}: should be {allowed}")


def check_weights(
    name: str, values: ArrayLike | None, size: int, per: str, default: float, finite: bool = False
) -> np.ndarray:
    """The weights as `size` floats, none negative. None gives the `default` for each."""
    if values is None:
        return np.full(size, default)
    array = _numbers(name, values)
    if array.shape != (size,):
        raise InputError(
            f"{name} has shape {array.shape}: should have {size} entries, one per {per}"
        )
    _refuse(name, array, array >= 0, "0 or more")
    if finite:
        _refuse(name, array, np.isfinite(array), "finite")
    return array


def check_data(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Finite float arrays of matching lengths. Float input is not copied."""
    X, y = _numbers("X", X), _numbers("y", y)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X has shape {X.shape}: should be a matrix with rows and columns")
    if y.shape != (len(X),):
        raise InputError(f"y has shape {y.shape}: should have {len(X)} entries, one per row of X")
    with np.errstate(all="ignore"):
        if not np.isfinite(X @ np.ones(X.shape[1])).all():  # a quick look first, as X may be large
            _refuse("X", X, np.isfinite(X), "finite")
    _refuse("y", y, np.isfinite(y), "finite")
    weights = check_weights("sample_weight", sample_weight, len(y), "row", 1.0, finite=True)
    if not weights.any():
        raise InputError(
            "sample_weight is zero for all rows: at least one weight should be positive"
        )
    return X, y, weights


def code_groups(
    groups: Iterable[Hashable] | None, columns: int
) -> tuple[np.ndarray, tuple[Hashable, ...]]:
    """Each column's group number, by first appearance, and the groups' labels."""
    if groups is None:
        groups = range(columns)
    labels = groups.tolist() if isinstance(groups, np.ndarray) else list(groups)
    if len(labels) != columns:
        raise InputError(f"groups has {len(labels)} labels: should have {columns}, one per column")
    number = {label: j for j, label in enumerate(dict.fromkeys(labels))}
    if any(label != label for label in number):
        raise InputError("groups holds NaN: every column needs a label")
    return np.fromiter(map(number.__getitem__, labels), np.int64, columns), tuple(number)
