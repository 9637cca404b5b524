"""From a data set's description to the sample, folds and test rows that selection takes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from asymlasso.data.coding import Coding
from asymlasso.data.columns import Kind, advice_for_files, as_numbers
from asymlasso.data.grouping import table_sample
from asymlasso.data.labels import as_labels
from asymlasso.data.names import listing
from asymlasso.data.numerals import Notation
from asymlasso.data.reshape import time_groups, widen
from asymlasso.data.response import Response
from asymlasso.data.roles import Described, read_described
from asymlasso.data.spec import Dataset, Folds, Reshape
from asymlasso.data.terms import check_response, columns_of, group_terms
from asymlasso.errors import InputError
from asymlasso.sample import Sample
from asymlasso.selection.folds import plan_folds


@dataclass(frozen=True)
class Prepared:
    sample: Sample  # the training rows
    folds: np.ndarray
    test: Sample | None
    columns: tuple[str, ...]  # a name for each column of sample.X
    rows: np.ndarray  # for each training row, its row in the file or its unit
    test_rows: np.ndarray
    counts: dict[str, int]  # what became of the file's rows, in words for the user
    response: str
    coding: Coding
    reshape: Reshape | None
    times: list[str]
    notation: Notation | None = None


@advice_for_files()
def prepare(dataset: Dataset, folds: int = 5, seed: int = 0, intercept: bool = True) -> Prepared:
    """Read, reshape, drop incomplete rows, hold out test rows, and code what remains."""
    data = _usable_rows(read_described(dataset, intercept))
    pa.default_memory_pool().release_unused()  # Arrow would keep the memory of the file's text
    prepared = _split(data, dataset, folds, seed, intercept)
    if dataset.test and dataset.folds.scheme == "auto" and prepared.sample.serial:
        # Among their neighbours in time, test rows would look easier to predict than they are.
        blocked = {"folds": dataset.folds.model_copy(update={"scheme": "blocked"})}
        return _split(data, dataset.model_copy(update=blocked), folds, seed, intercept)
    return prepared


def _usable_rows(data: Described) -> Described:
    """The complete rows, or units, that have a weight."""
    table, roles, counts = data.table, data.roles, data.counts
    if reshape := roles.reshape:
        constants = [*columns_of(roles.terms), *roles.helpers]
        table, times = widen(table, reshape, roles.response.name, constants)
        measured = group_terms(time_groups(reshape, times), dict.fromkeys(table))
        kinds: dict[str, Kind] = {**data.kinds, **dict.fromkeys(columns_of(measured), "number")}
        roles = replace(roles, terms=roles.terms + measured)
        data = replace(data, roles=roles, kinds=kinds, times=times)
        counts[f"units ({reshape.unit})"] = len(table)
    check_response(roles.response, roles.terms)
    table = _complete(table, counts, roles.noun)
    if (weightless := _weights(table, roles.weight) == 0).any():
        counts[f"{roles.noun} dropped for a weight of 0"] = int(weightless.sum())
        table = table[~weightless]
    return replace(data, table=table)


def _split(data: Described, dataset: Dataset, folds: int, seed: int, intercept: bool) -> Prepared:
    """Training rows, with their coding and folds, and test rows."""
    table, roles, noun = data.table, data.roles, data.roles.noun
    weights = _weights(table, roles.weight)
    by = as_labels(table[roles.fold]).codes if roles.fold else None
    held = _flags(table[roles.flag]) if roles.flag else _hold_out(dataset, len(table), by, seed)
    train = table[~held] if held.any() else table
    if len(train) < 2:
        raise InputError(f"{dataset.file} leaves {len(train)} {noun} to fit to")
    counts = data.counts | {f"training {noun}": len(train)}

    response = Response.learn(roles.response, train)
    coding, sample = table_sample(
        roles.terms, train, response.values(train), weights[~held], intercept,
        dataset.unpenalised, dataset.fuse, roles.factors, roles.levels, data.kinds,
    )  # fmt: skip
    coding.response = response
    test = None
    if held.any():
        X, unusual = coding.encode(table[held])
        test = replace(sample, X=X, y=response.values(table[held]), sample_weight=weights[held])
        counts[f"test {noun}"] = len(X)
        counts |= {f"test {noun} {how}": count for how, count in unusual.items()}

    sample, plan = _folds(dataset.folds, sample, None if by is None else by[~held], folds, seed)
    rows = table.index.to_numpy(str if roles.reshape else int)
    columns = tuple(name for name, _, _ in coding.layout())
    return Prepared(
        sample, plan, test, columns, rows[~held], rows[held], counts,
        response.name, coding, roles.reshape, data.times, data.notation,
    )  # fmt: skip


def _complete(table: pd.DataFrame, counts: dict[str, int], noun: str) -> pd.DataFrame:
    missing = table.isna()
    lost = missing.any(axis=1)
    worst = missing.sum().sort_values(ascending=False, kind="stable")
    if lost.all():
        raise InputError(
            f"all {len(table):,} {noun} have missing values, most in "
            f"{listing(worst.index[worst > 0], 3)}: leave such columns out with `ignore`"
        )
    counts[f"{noun} dropped for missing values"] = int(lost.sum())
    if noun == "rows":
        counts |= {f"of them missing {name}": int(n) for name, n in worst[:3].items() if n}
    return table[~lost] if lost.any() else table


def _weights(table: pd.DataFrame, name: str | None) -> np.ndarray:
    if name is None:
        return np.ones(len(table))
    weights = as_numbers(table[name])
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"column {name!r} holds {weights[bad][0]} in row {table.index[bad][0]}: a weight "
            "should be finite, and 0 or more"
        )
    return weights


def _flags(column: pd.Series) -> np.ndarray:
    words = pd.Series(as_labels(column), column.index).astype(str).str.lower()
    if not (known := words.isin(["1", "test", "0", "train"])).all():
        raise InputError(
            f"column {column.name!r} holds {words[~known].iloc[0]!r} in row {known.idxmin()}: "
            "mark test rows with 1, true or test, and the others with 0, false or train"
        )
    return words.isin(["1", "test"]).to_numpy()


def _folds(
    plan: Folds, sample: Sample, by: np.ndarray | None, count: int, seed: int
) -> tuple[Sample, np.ndarray]:
    # Numbered by first appearance, as the estimator does: as text, 10 would sort before 2.
    by = None if by is None else pd.factorize(by)[0]
    if plan.scheme == "given":
        return plan_folds(sample, by)
    scheme = "auto" if plan.scheme == "grouped" else plan.scheme
    return plan_folds(sample, plan.count or count, scheme, by, seed)


def _hold_out(dataset: Dataset, n: int, by: np.ndarray | None, seed: int) -> np.ndarray:
    """Test rows that are as independent of the training rows as the folds are of each other."""
    if dataset.test is None:
        return np.zeros(n, bool)
    cluster = np.arange(n) if by is None or dataset.folds.scheme == "given" else pd.factorize(by)[0]
    count = cluster.max(initial=0) + 1
    rank = np.arange(count)
    if dataset.folds.scheme not in ("blocked", "forward"):
        rank = np.random.default_rng([seed, 1]).permutation(count)
    return rank[cluster] >= count - max(1, round(dataset.test * count))
