"""Matching the names that users type with those in their data."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from typing import Any

from asymlasso.errors import InputError


def name_key(name: str) -> str:
    """The same for names that differ only in spaces and letter case."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def listing(names: Iterable[object], most: int = 12, show: Callable[[Any], str] = repr) -> str:
    """The first names for a message, as in "'a', 'b' and 12 more"."""
    names = list(names)
    shown = ", ".join(map(show, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def lookalikes(name: str, names: Collection[str]) -> list[str]:
    """The name itself or, failing that, those that differ only in spaces and letter case."""
    key = name_key(name)
    return [name] if name in names else [other for other in names if name_key(other) == key]


def find(name: str, names: Collection[str], what: str = "column") -> str:
    found = lookalikes(name, names)
    if len(found) == 1:
        return found[0]
    close = found or get_close_matches(name, list(names), n=2, cutoff=0.75)
    hint = f"did you mean {listing(close)}?" if close else f"the {what}s are {listing(names)}"
    raise InputError(f"there is no {what} {name!r}; {hint}")


def find_all(patterns: Iterable[str], names: Collection[str], what: str = "column") -> list[str]:
    """Like `find` for each pattern, where * stands for any text."""
    found = []
    for pattern in patterns:
        matches = []
        if "*" in pattern and pattern not in names:
            regex = re.compile(".*".join(map(re.escape, name_key(pattern).split("*"))))
            matches = [name for name in names if regex.fullmatch(name_key(name))]
        found += matches or [find(pattern, names, what)]
    return found
