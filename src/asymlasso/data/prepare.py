"""From a data set's description to the sample, folds and test rows that selection takes."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from asymlasso.data.cells import (
    as_labels,
    as_numbers,
    is_factor,
    is_text,
    mostly_distinct,
    mostly_numbers,
)
from asymlasso.data.coding import MAX_LEVELS, Coding, response_values
from asymlasso.data.download import check_hash
from asymlasso.data.files import read_table
from asymlasso.data.grouping import table_sample
from asymlasso.data.names import find, find_all, listing, lookalikes
from asymlasso.data.reshape import resolve, time_groups, widen
from asymlasso.data.spec import Dataset, Folds, Reshape
from asymlasso.data.terms import (
    Term,
    Variable,
    check_response,
    column_terms,
    columns_of,
    group_terms,
)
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


def prepare(dataset: Dataset, folds: int = 5, seed: int = 0, intercept: bool = True) -> Prepared:
    """Read, reshape, drop incomplete rows, hold out test rows, and code what remains."""
    table = read_table(dataset.file, dataset)
    if dataset.sha256:
        check_hash(Path(dataset.file).read_bytes(), dataset, dataset.file)
    counts = {"rows read": len(table)}
    roles = (dataset.sample_weight, dataset.folds.column, dataset.test_column)
    weight, fold, flag = (name and find(name, table) for name in roles)
    helpers = [name for name in (weight, fold, flag) if name]
    factors = find_all(dataset.factors, table)
    levels = {find(name, table): order for name, order in dataset.levels.items()}
    response, terms = _terms(dataset, table, helpers, intercept)
    if not (dataset.formula or dataset.groups or dataset.reshape):
        terms = _without_idle_columns(terms, table, factors, counts)
    # Before rows are dropped, since the row with a stray word may be among them.
    as_numbers(table[response.columns[0]])
    for name in (v.name for term in terms for v in term.variables if v.expression is None):
        is_factor(table[name], declared=name in factors or name in levels)

    reshape, noun = dataset.reshape and resolve(dataset.reshape, table), "rows"
    times: list[str] = []
    if reshape:
        table, times = widen(table, reshape, response.name, [*columns_of(terms), *helpers])
        terms += group_terms(time_groups(reshape, times), table)
        noun = "units"
        counts[f"units ({reshape.unit})"] = len(table)
    check_response(response, terms)

    table = table[list(dict.fromkeys([*response.columns, *columns_of(terms), *helpers]))]
    table = _complete(table, counts, noun)
    weights = _weights(table, weight)
    if not weights.all():
        counts[f"{noun} dropped for a weight of 0"] = int((weights == 0).sum())
        table, weights = table[weights > 0], weights[weights > 0]
    y = response_values(response, table)
    by = as_labels(table[fold]).to_numpy(str) if fold else None
    held = _flags(table[flag]) if flag else _hold_out(dataset, len(table), by, seed)
    train = ~held
    if train.sum() < 2:
        raise InputError(f"{dataset.file} leaves {train.sum()} {noun} to fit to")

    coding, sample = table_sample(
        terms,
        table[train],
        y[train],
        weights[train],
        intercept,
        dataset.unpenalised,
        dataset.fuse,
        factors,
        levels,
    )
    counts[f"training {noun}"] = int(train.sum())
    test = None
    if held.any():
        known = coding.has_known_levels(table)
        if not known.all():
            counts[f"test {noun} dropped for a level not seen in training"] = int((~known).sum())
        held = held & known
        counts[f"test {noun}"] = int(held.sum())
    if held.any():
        test = replace(sample, X=coding.matrix(table[held]), y=y[held], sample_weight=weights[held])

    sample, assignment = _folds(
        dataset.folds, sample, None if by is None else by[train], folds, seed
    )
    rows = table.index.to_numpy(str if reshape else int)
    columns = tuple(name for name, _, _ in coding.layout())
    return Prepared(
        *(sample, assignment, test, columns, rows[train], rows[held], counts),
        *(response.name, coding, reshape, times),
    )


def _terms(
    dataset: Dataset, table: pd.DataFrame, helpers: list[str], intercept: bool
) -> tuple[Variable, list[Term]]:
    response = Variable.column(find(dataset.response, table))
    taken = {response.name, *helpers, *find_all(dataset.ignore, table)}
    spare = [name for name in table if name not in taken]
    if dataset.formula is not None:
        from asymlasso.data.formula import parse

        parsed = parse(dataset.formula, table, spare, intercept)
        if parsed.response and response.name not in parsed.response.columns:
            raise InputError(
                f"the formula's response is {parsed.response.name!r}, not {response.name!r}"
            )
        return parsed.response or response, parsed.terms
    if dataset.groups is None and dataset.reshape is None:
        return response, column_terms(spare, spare)
    terms = group_terms(dataset.groups or {}, table)
    # A control need not be listed twice.
    listed = [*(dataset.groups or {}), *columns_of(terms)]
    controls = [
        column
        for name in dataset.unpenalised
        if not lookalikes(name, listed)
        for column in lookalikes(name, spare)
    ]
    return response, column_terms(controls, controls) + terms


def _without_idle_columns(
    terms: list[Term], table: pd.DataFrame, factors: list[str], counts: dict[str, int]
) -> list[Term]:
    for reason, applies in (("empty", _is_empty), ("row labels", _labels_rows)):
        if idle := [c for c in columns_of(terms) if c not in factors and applies(table[c])]:
            counts[f"columns left out as {reason} ({listing(idle)})"] = len(idle)
            terms = [term for term in terms if term.group not in idle]
    return terms


def _is_empty(column: pd.Series) -> bool:
    return column.count() == 0


def _labels_rows(column: pd.Series) -> bool:
    """Names of countries or of patients in a small table. `Coding` refuses a larger such column."""
    return (
        is_text(column)
        and mostly_distinct(column)
        and column.nunique() <= MAX_LEVELS
        and not mostly_numbers(column)
    )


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
    words = as_labels(column).str.lower()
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
    cluster = pd.factorize(by)[0] if dataset.folds.scheme == "grouped" else np.arange(n)
    count = cluster.max() + 1
    rank = np.arange(count)
    if dataset.folds.scheme not in ("blocked", "forward"):
        rank = np.random.default_rng([seed, 1]).permutation(count)
    return rank[cluster] >= count - max(1, round(dataset.test * count))
