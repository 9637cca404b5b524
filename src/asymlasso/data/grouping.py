"""From terms, and the names of controls and of groups to fuse, to a Sample."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.data.coding import Coding
from asymlasso.data.columns import Kind
from asymlasso.data.names import find_all
from asymlasso.data.terms import Term
from asymlasso.errors import InputError
from asymlasso.sample import Sample

Fuse = Sequence[Any | Sequence[Any]]


def find_groups(names: Iterable[Any], groups: Iterable[Any]) -> list[Any]:
    """The groups that `names` mean. Text is matched as column names are, with * for any text."""
    exact = dict.fromkeys(groups)
    by_text = {str(group): group for group in exact}
    found = []
    for name in names:
        if name in exact:
            found.append(name)
        else:
            found += [by_text[match] for match in find_all([str(name)], by_text, "group")]
    return found


def find_chains(
    fuse: Fuse, groups: Sequence[Any], levels: Mapping[Any, list[Any]] | None = None
) -> list[list[Any]]:
    """A list, a pattern or a factor is a chain of its own; all other names make one together."""
    chains, loose = [], []
    for entry in fuse:
        is_list = isinstance(entry, list | tuple | range | np.ndarray)
        found = find_groups(entry if is_list else [entry], groups)
        chain = [level for group in found for level in (levels or {}).get(group, [group])]
        if is_list or len(chain) > 1:
            chains.append(chain)
        else:
            loose += chain
    if len(loose) == 1:
        raise InputError(
            f"cannot fuse {loose[0]!r} alone: name its neighbours too, or make it a factor"
        )
    return [*chains, loose]


def table_sample(
    terms: list[Term],
    table: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray,
    intercept: bool,
    unpenalised: Iterable[Any] = (),
    fuse: Fuse | None = None,
    factors: Collection[str] = (),
    levels: Mapping[str, Sequence[str]] | None = None,
    kinds: Mapping[str, Kind] | None = None,
) -> tuple[Coding, Sample]:
    groups = list(dict.fromkeys(term.group for term in terms))
    alone = [entry for entry in fuse or () if isinstance(entry, str) and "*" not in entry]
    coding = Coding.learn(
        terms, table, weights, intercept, factors, levels, find_groups(alone, groups), kinds
    )
    layout = coding.layout()
    split = {g: [name for name, _, term in layout if term.group == g] for g in coding.by_level}
    controls = [c for g in find_groups(unpenalised, groups) for c in split.get(g, [g])]
    chains = None if fuse is None else find_chains(fuse, groups, split)
    labels = [group for _, group, _ in layout]
    X = coding.encode(table).X
    return coding, Sample.create(X, y, labels, weights, controls, coding.basis(), chains)
