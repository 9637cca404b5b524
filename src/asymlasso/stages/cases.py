"""A case is one method on one sample of a cell. This pairs up the rows that belong to it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from asymlasso.errors import ConvergenceError, InputError
from asymlasso.sample import Sample
from asymlasso.settings import Settings
from asymlasso.stages.artifacts import Row, read, restore

SAMPLE_KEY = "errors", "n", "replication"
CELL_KEY = "tau", "q", "shift"  # may differ between the error laws of one cell


def pick(row: Row, names: Sequence[str]) -> Row:
    return {name: row[name] for name in names}


def sample_of(data: Row, shift: float) -> Sample:
    """The rows to fit, with `shift` taken off the response."""
    sample = restore(Sample, data)
    X = sample.X.astype(float, copy=False)
    return replace(sample, X=X, y=sample.y - shift, labels=tuple(sample.labels))


def describe(key: Row) -> str:
    """As in "errors normal, n 100, replication 7, method default, gamma 1.0"."""
    return ", ".join(f"{k} {v}" for k, v in key.items() if k not in CELL_KEY and v is not None)


@contextmanager
def naming(key: Row) -> Iterator[None]:
    """Say in an error which replication and method it came from."""
    try:
        yield
    except (ConvergenceError, InputError) as error:
        raise type(error)(f"{describe(key)}: {error}") from None


@dataclass(frozen=True)
class Case:
    key: Row  # the first columns of its row in every artifact
    model: str
    settings: Settings
    sample: Sample
    folds: np.ndarray | None
    data: Row
    earlier: list[Row]  # its row of the pilot and of each later input; none for a reference fit


def _index(path: Path, names: Sequence[str]) -> dict[tuple[Any, ...], Row]:
    return {tuple(row[name] for name in (*SAMPLE_KEY, *names)): row for row in read(path)}


def cases(inputs: Sequence[Path], methods: list[dict[str, Any]]) -> Iterator[Case]:
    """`inputs` are the data, the pilots, and the stages after those."""
    pilots = _index(inputs[1], ["pilot"])
    cell = {key[:-1]: pick(row, CELL_KEY) for key, row in pilots.items()}
    later = [_index(path, ["method", "gamma"]) for path in inputs[2:]]
    for data in read(inputs[0]):
        at = tuple(data[name] for name in SAMPLE_KEY)
        sample = sample_of(data, cell[at]["shift"])
        for method in methods:
            settings = Settings(tau=cell[at]["tau"], q=cell[at]["q"], **method["settings"])
            name = method["name"], settings.gamma
            key = pick(data, SAMPLE_KEY) | cell[at] | {"method": name[0], "gamma": name[1]}
            earlier, folds = [], None
            if method["model"] == "selected":
                earlier = [pilots[*at, method["pilot"]], *(rows[*at, *name] for rows in later)]
                folds = data["folds"] if len(earlier[0]["coef"]) > 1 else None
            yield Case(key, method["model"], settings, sample, folds, data, earlier)
