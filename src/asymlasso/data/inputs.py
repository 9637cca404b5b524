"""What the estimator takes: arrays, data frames and formulas, and scikit-learn's splitters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d, validate_data

from asymlasso.checks import check_data, check_weights, code_groups
from asymlasso.data.coding import Coding
from asymlasso.data.columns import Column, is_numeric
from asymlasso.data.formula import parse
from asymlasso.data.frames import as_frame, from_polars, pick_columns
from asymlasso.data.grouping import Fuse, find_chains, find_groups, table_sample
from asymlasso.data.response import Response, check_finite
from asymlasso.data.terms import check_response, column_terms, group_terms
from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection import plan_folds

FOLDS = 5  # for cv=None, as in scikit-learn


@dataclass(frozen=True)
class Training:
    sample: Sample
    columns: list[str]
    kept: np.ndarray  # for each of the user's rows, whether its weight is above 0
    coding: Coding | None = None  # None: the user's columns are the matrix
    # Puts the sample's columns in the order of X, which scikit-learn expects of `coef_`.
    order: np.ndarray | slice = field(default_factory=lambda: slice(None))

    @property
    def response(self) -> Response | None:
        return self.coding.response if self.coding else None


def as_list(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def training(
    model: Any, X: Any, y: Any, sample_weight: Any, fuse: Fuse | None, intercept: bool
) -> Training:
    """The sample, without rows of weight 0, so that they sway neither folds nor knots."""
    X = from_polars(X)
    by_name = model.formula is not None or isinstance(model.groups, Mapping)
    if by_name or (isinstance(X, pd.DataFrame) and not _all_numeric(X)):
        return _from_table(model, as_frame(X), y, sample_weight, fuse, intercept)
    try:
        X = validate_data(model, X, ensure_all_finite=False, ensure_min_samples=2, copy=True)
    except ValueError as error:
        lines = str(error).splitlines()  # between the cause and the advice lies a dump of X
        raise InputError(" ".join(dict.fromkeys([lines[0], lines[-1]]))) from None
    X, y, weights = check_data(X, response(None, X, y), sample_weight)
    y, weights = y.copy(), weights.copy()  # the fit keeps its data, which the user may change
    names = getattr(model, "feature_names_in_", None)
    columns = [f"x{j}" for j in range(X.shape[1])] if names is None else names.tolist()
    groups = names if model.groups is None else model.groups
    labels = code_groups(groups, X.shape[1])[1]
    controls = find_groups(as_list(model.unpenalised), labels)
    chains = None if fuse is None else find_chains(fuse, labels)
    sample = Sample.create(X, y, groups, weights, controls, chains=chains)
    return Training(sample if weights.all() else sample.rows(weights > 0), columns, weights > 0)


def _all_numeric(X: pd.DataFrame) -> bool:
    return all(t.kind in "biuf" or is_numeric(X.iloc[:, j]) for j, t in enumerate(X.dtypes))


def _from_table(
    model: Any, table: pd.DataFrame, y: Any, sample_weight: Any, fuse: Fuse | None, intercept: bool
) -> Training:
    target = None
    if model.formula is not None:
        if model.groups is not None:
            raise InputError("give formula or groups, not both")
        target, terms = parse(model.formula, table, table, intercept)
        check_response(target, terms)
    elif isinstance(model.groups, Mapping):
        terms = group_terms(model.groups, table)
    else:
        groups = table.columns if model.groups is None else model.groups
        codes, labels = code_groups(groups, table.shape[1])
        terms = column_terms(table, [labels[code] for code in codes])
    weights = check_weights("sample_weight", sample_weight, len(table), "row", 1.0, finite=True)
    kept, controls = weights > 0, as_list(model.unpenalised)
    rows = table if kept.all() else table[kept]
    blank = np.zeros((len(table), 1))  # stands for X, so that y and the weights are checked first
    check_data(blank, blank[:, 0], weights)
    learned = None if target is None else Response(target)
    if target and y is None:
        learned = Response.learn(target, rows)
        y = learned.values(rows)
    else:
        y = check_data(blank, response(learned, table, y), weights)[1][kept]
    coding, sample = table_sample(terms, rows, y, weights[kept], intercept, controls, fuse)
    coding.response = learned
    validate_data(model, table, skip_check_array=True)
    layout = coding.layout()
    data = Training(sample, [name for name, _, _ in layout], kept, coding)
    places = table.columns.get_indexer([term.variables[0].columns[0] for _, _, term in layout])
    one_each = sorted(places) == list(range(table.shape[1]))
    return replace(data, order=np.argsort(places)) if one_each else data


def response(target: Response | None, X: Any, y: Any) -> np.ndarray:
    """`y`, or what the left side of the formula makes of X."""
    if y is None:
        if target is None:
            raise InputError(
                "this estimator requires y to be passed, but the target y is None; or name the "
                "response in a formula, as in 'y ~ x'"
            )
        return target.values(pick_columns(as_frame(X), target.variable.columns))
    if target is not None and target.variable.expression is not None:
        raise InputError(f"the response is both y and the formula's {target.name}: give only one")
    return column_or_1d(y, warn=True)


def matrix(model: Any, data: Training, X: Any, used: np.ndarray | None = None) -> np.ndarray:
    """New rows, coded as the training rows were. A frame needs only what `used` columns read."""
    if data.coding:
        return data.coding.matrix(pick_columns(as_frame(X), data.coding.needed(used)), used)
    X = from_polars(X)
    if not (isinstance(X, pd.DataFrame) and hasattr(model, "feature_names_in_")):
        return validate_data(model, X, reset=False)
    places = np.arange(len(data.columns)) if used is None else np.flatnonzero(used)
    table = pick_columns(as_frame(X), [data.columns[j] for j in places])
    coded = np.zeros((len(table), len(data.columns)), order="F")
    for j, (name, column) in zip(places, table.items(), strict=True):
        coded[:, j] = Column("number").read(column)
        check_finite(name, coded[:, j, None], table.index)
    return coded


def coding(data: Training) -> Coding:
    """The coding to save. A numeric matrix gets one too, since a saved model reads tables."""
    sample = data.sample
    groups = [sample.labels[g] for g in sample.groups]
    return data.coding or Coding.of_matrix(data.columns, groups, sample.X)


def folds(
    data: Training, cv: Any, scheme: str, by: Any, seed: int, required: bool = True
) -> tuple[Training, np.ndarray]:
    """The data, marked with how its rows depend on each other, and its folds.

    Where the fit does not require folds, there may be fewer of them than `cv` asks for.
    """

    def kept(name: str, labels: Any) -> np.ndarray:
        if np.shape(labels) != data.kept.shape:
            raise InputError(
                f"{name} has shape {np.shape(labels)}: should have {len(data.kept)} entries, one "
                "per row"
            )
        codes = pd.factorize(np.asarray(labels)[data.kept])[0]
        if (codes < 0).any():
            raise InputError(f"{name} has a missing value: every row needs a label")
        return codes

    clusters = None if by is None else kept("cv_groups", by)
    plan: Any = FOLDS if cv is None else cv
    if isinstance(plan, int | np.integer):
        most = len(data.sample.y) if clusters is None else clusters.max() + 1
        plan = plan if required else min(plan, most)
    elif isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(f"cv = {cv!r}: should be a number of folds, labels, a splitter or splits")
    else:
        plan = list(cv.split(data.kept, None, by) if hasattr(cv, "split") else cv)
        are_splits = plan and isinstance(plan[0], tuple | list)
        plan = _kept_splits(plan, data.kept) if are_splits else kept("cv", plan)
    sample, planned = plan_folds(data.sample, plan, scheme, clusters, seed)
    return replace(data, sample=sample), planned


def _kept_splits(splits: list[Any], kept: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """The (train, test) rows of X, as rows of the sample."""
    place = np.cumsum(kept) - 1
    try:
        return [tuple(place[rows][kept[rows]] for rows in pair) for pair in splits]
    except IndexError as error:
        raise InputError(f"cv should give the numbers of rows of X: {error}") from None
