"""Labels: the levels of a factor, and the names of folds, units and times."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.data.numerals import exact_values

_MIDNIGHT = " 00:00:00"


def label(value: object) -> str:
    """Text as it was typed, but for spacing. The numbers 2 and 2.0 are both "2"."""
    if isinstance(value, bool | np.bool_ | float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(_MIDNIGHT)
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def as_labels(values: Any) -> pd.Categorical:
    """The label of each value, with the categories in order of first appearance."""
    codes, distinct = pd.factorize(values)
    merged, labels = pd.factorize(np.array([label(v) for v in np.asarray(distinct)], dtype=object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(labels, dtype=object))


def are_numbers(labels: Iterable[str]) -> bool:
    return all(map(exact_values, labels))


def _are_different_numbers(labels: Collection[str]) -> bool:
    return are_numbers(labels) and len({exact_values(text)[0] for text in labels}) == len(labels)


def level_names(labels: Collection[str]) -> list[str]:
    """The labels in the order of levels: numbers by value, and "9:00" before "10:00".

    Among different numbers, 2.0 is named 2, as it is in a data frame.
    """
    if _are_different_numbers(labels):
        labels = [re.sub(r"(?<=\d)[.,]00?$", "", text) for text in labels]
    if are_numbers(labels):
        return sorted(labels, key=lambda text: (exact_values(text)[0], text))
    return sorted(labels, key=lambda s: (re.sub(r"\d+", lambda m: m[0].zfill(20), s), s))


def match_levels(labels: Iterable[str], levels: Sequence[str]) -> np.ndarray:
    """For each label, the position of its level, or -1.

    A label that is no level as typed may be one level spelt another way: in other letter case or,
    where all levels are different numbers, as 1.0 for 1.
    """
    exact = {level: j for j, level in enumerate(levels)}
    by_value = _are_different_numbers(levels)

    def spellings(text: str) -> Collection[Hashable]:
        return exact_values(text) if by_value else [text.casefold().removesuffix(_MIDNIGHT)]

    spelt: dict[Hashable, set[int]] = {}
    for level, j in exact.items():
        for spelling in spellings(level):
            spelt.setdefault(spelling, set()).add(j)

    def position(text: str) -> int:
        found = {j for spelling in spellings(text) for j in spelt.get(spelling, ())}
        return found.pop() if len(found) == 1 else -1

    return np.array([exact[text] if text in exact else position(text) for text in labels], int)


def respell(labels: pd.Categorical, levels: Sequence[str]) -> pd.Categorical:
    """Replace each label that matches one of the levels by that level's spelling."""
    positions = match_levels(labels.categories, levels)
    spelt = [
        levels[j] if j >= 0 else own for own, j in zip(labels.categories, positions, strict=True)
    ]
    return as_labels(np.array(spelt, dtype=object)).take(labels.codes, allow_fill=True)


def case_variants(labels: Collection[str]) -> list[str]:
    """Labels that differ only in letter case, if there are any."""
    [(folded, count)] = Counter(text.casefold() for text in labels).most_common(1)
    return [text for text in labels if count > 1 and text.casefold() == folded]
