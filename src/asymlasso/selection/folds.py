"""Which rows cross-validation leaves out together."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from asymlasso.errors import InputError

SCHEMES = ("random", "blocked", "grouped")


def _codes(name: str, labels: ArrayLike | None, n: int) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != (n,):
        raise InputError(f"{name} has shape {labels.shape}: should have {n} labels, one per row")
    return np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)[
        1
    ]


def make_folds(
    n: int,
    folds: int | ArrayLike = 5,
    scheme: str = "random",
    by: ArrayLike | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Each row's fold, from 0.

    `folds` is their number, or one label per row. "blocked" folds are runs of consecutive rows, and
    "grouped" folds keep the rows with one value of `by` together.
    """
    if scheme not in SCHEMES:
        raise InputError(f"fold scheme {scheme!r}: should be one of {', '.join(SCHEMES)}")
    if np.ndim(folds):
        codes = _codes("folds", folds, n)
        if codes.max() == 0:
            raise InputError("folds has one label for all rows: should have at least 2 folds")
        return codes
    if not isinstance(folds, Integral) or folds < 2:
        raise InputError(f"folds = {folds!r}: should be a whole number, 2 or more")
    count = int(folds)
    unit = _codes("the grouping of folds", by, n) if scheme == "grouped" else np.arange(n)
    sizes = np.bincount(unit)
    if len(sizes) < count:
        what = "groups of rows" if scheme == "grouped" else "rows"
        raise InputError(f"{count} folds need at least {count} {what}, but there are {len(sizes)}")
    if scheme == "blocked":
        return unit * count // n
    # Dealt out like cards, the largest units first, so that the folds are of about one size.
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    return (order.argsort() % count)[unit]


def left_out(folds: np.ndarray | None) -> dict[str, np.ndarray | None]:
    """The rows that each fit leaves out, by its name: first none, then each fold."""
    each = () if folds is None else range(folds.max() + 1)
    return {"all rows": None, **{f"fold {k + 1}": np.asarray(folds == k) for k in each}}
