"""Which rows cross-validation fits to, and which it tests on.

Folds are a label for each row or, where a fold does not train on all other rows, a matrix with a
row for each fold: 1 for its test rows, 0 for its training rows, and -1 for the rest.
"""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection.dependence import is_serial

SCHEMES = ("auto", "random", "blocked", "forward")


class Split(NamedTuple):
    name: str
    train: np.ndarray  # for each row, whether it is fitted to
    test: np.ndarray


def splits(n: int, folds: np.ndarray | None) -> list[Split]:
    """First the fit to all rows, which tests none; then each fold."""
    roles = np.empty((0, n)) if folds is None else folds
    if roles.ndim == 1:
        roles = roles == np.arange(roles.max() + 1)[:, None]
    each = (Split(f"fold {k + 1}", role == 0, role == 1) for k, role in enumerate(roles))
    return [Split("all rows", np.ones(n, bool), np.zeros(n, bool)), *each]


def _codes(name: str, labels: ArrayLike | None, n: int) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != (n,):
        raise InputError(f"{name} has shape {labels.shape}: should have {n} labels, one per row")
    sortable = labels.astype(str) if labels.dtype == object else labels
    return np.unique(sortable, return_inverse=True)[1]


def make_folds(
    n: int,
    folds: int | ArrayLike = 5,
    scheme: str = "random",
    by: ArrayLike | None = None,
    seed: int = 0,
) -> np.ndarray:
    """`folds` is their number, or one label per row. Rows with one value of `by` stay together.

    "blocked" folds are runs of consecutive rows. "forward" folds are too, but train only on
    earlier rows, as scikit-learn's TimeSeriesSplit does. Any other scheme is random.
    """
    if np.ndim(folds):
        codes = _codes("folds", folds, n)
        if codes.max() == 0:
            raise InputError("folds has one label for all rows: should have at least 2 folds")
        return codes
    if not isinstance(folds, Integral) or folds < 2:
        raise InputError(f"folds = {folds!r}: should be a whole number, 2 or more")
    count, parts = int(folds), int(folds) + (scheme == "forward")
    unit = np.arange(n) if by is None else _codes("the grouping of folds", by, n)
    sizes = np.bincount(unit)
    if len(sizes) < parts:
        what = "rows" if by is None else "groups of rows"
        raise InputError(f"{count} folds need at least {parts} {what}, but there are {len(sizes)}")
    if scheme not in ("blocked", "forward"):
        # Dealt out like cards, the largest units first, so that the folds are of about one size.
        order = np.random.default_rng(seed).permutation(len(sizes))
        order = order[np.argsort(-sizes[order], kind="stable")]
        return (order.argsort() % count)[unit]
    run = np.cumsum(np.append(0, unit[1:] != unit[:-1]))
    if run[-1] >= len(sizes):
        raise InputError(
            f"{scheme} folds are runs of consecutive rows, but the rows to keep together are not "
            "consecutive: sort the rows, or ask for only one of the two"
        )
    if scheme == "blocked":
        return run * count // len(sizes)
    fold = count - 1 - (run[-1] - run) // (len(sizes) // parts)  # below 0 before the first test
    return np.select([fold == (k := np.arange(count)[:, None]), fold < k], [1, 0], -1).astype("i1")


def _from_pairs(n: int, pairs: Any) -> np.ndarray:
    """From the (train, test) indices of a scikit-learn splitter."""
    roles = np.full((len(pairs), n), -1, "i1")
    for role, (train, test) in zip(roles, pairs, strict=True):
        role[train], role[test] = 0, 1
        if (role[train] == 1).any() or not {0, 1} <= set(np.unique(role)):
            raise InputError("each fold needs training rows and test rows, and none that is both")
    tested = (roles == 1).sum(axis=0)
    if len(pairs) < 2 or tested.max() > 1:
        raise InputError(
            "the splits should be 2 or more, and test no row twice, as those of KFold, GroupKFold "
            "and TimeSeriesSplit do"
        )
    return roles.argmax(axis=0) if tested.all() and roles.min() == 0 else roles


def _scheme_of(n: int, folds: np.ndarray) -> str | None:
    """The time-series scheme that given folds follow, if any."""
    rows = [(train.nonzero()[0], test.nonzero()[0]) for _, train, test in splits(n, folds)[1:]]
    if all(train[-1] < test[0] for train, test in rows):
        return "forward"
    return "blocked" if all(test[-1] - test[0] < len(test) for _, test in rows) else None


def plan_folds(
    sample: Sample,
    folds: Any = 5,
    scheme: str = "auto",
    by: ArrayLike | None = None,
    seed: int = 0,
) -> tuple[Sample, np.ndarray]:
    """The folds, and the sample marked with how its rows depend on each other.

    `folds` is their number, a label for each row, or a list of (train, test) indices. Rows with
    one value of `by` are a cluster. The scheme "auto" is "blocked" if neighbouring rows turn out
    to be dependent, and otherwise "random".
    """
    if scheme not in SCHEMES:
        raise InputError(f"fold scheme {scheme!r}: should be one of {', '.join(SCHEMES)}")
    n, in_time = len(sample.y), scheme in ("blocked", "forward")
    cluster = None if by is None else _codes("the grouping of folds", by, n)
    serial = in_time or (scheme == "auto" and cluster is None and is_serial(sample))
    if not hasattr(folds, "__len__"):
        folds = make_folds(n, folds, "blocked" if serial and not in_time else scheme, cluster, seed)
        return replace(sample, cluster=cluster, serial=serial), folds

    are_pairs = isinstance(folds, list) and all(isinstance(f, tuple | list) for f in folds[:1])
    folds = _from_pairs(n, folds) if are_pairs else make_folds(n, folds)
    if in_time and _scheme_of(n, folds) != scheme:
        raise InputError(f"the given folds are not {scheme}: give the folds or their scheme")
    for name, train, test in splits(n, folds):
        if cluster is not None and np.isin(cluster[test], cluster[train]).any():
            raise InputError(f"{name} of the given folds separates rows that should stay together")
    serial = serial or _scheme_of(n, folds) == "forward"
    return replace(sample, cluster=cluster, serial=serial), folds
