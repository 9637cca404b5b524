"""A case is one method on one sample in one cell. Each stage computes a row for each case."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from asymlasso.errors import ConvergenceError, InputError
from asymlasso.sample import Sample
from asymlasso.settings import Settings
from asymlasso.study.artifacts import Row, read, restore, write
from asymlasso.study.records import digest, file_hash, read_json, write_json

SAMPLE_KEY = "errors", "n", "options", "replication"
KEY = *SAMPLE_KEY, "cell", "method", "sweep"

Index = dict[tuple[Any, ...], Row]  # rows by their KEY


def pick(row: Row, names: Iterable[str]) -> Row:
    return {name: row[name] for name in names}


def index(*tables: Path) -> Index:
    return {tuple(row[name] for name in KEY): row for table in tables for row in read(table)}


def describe(key: Row) -> str:
    """As in "errors normal, n 100, replication 7, cell tau_0.5_q_2, method default"."""
    names = "generator", *KEY
    return ", ".join(f"{k} {key[k]}" for k in names if key.get(k) not in (None, "none", "{}"))


@contextmanager
def naming(key: Row) -> Iterator[None]:
    """Say in an error which replication and method it came from."""
    try:
        yield
    except (ConvergenceError, InputError) as error:
        raise type(error)(f"{describe(key)}: {error}") from None
    except Exception as error:  # perhaps in the user's code, which wants its traceback
        error.add_note(f"asymlasso: error: {describe(key)}: {error!r}")
        raise


def sample_of(data: Row, shift: float = 0.0) -> Sample:
    """The rows to fit, with `shift` taken off the response."""
    sample = restore(Sample, data)
    X = sample.X.astype(float, copy=False)
    return replace(sample, X=X, y=sample.y - shift, labels=tuple(sample.labels))


def blocks_of(coef: np.ndarray, groups: np.ndarray, fused: bool) -> np.ndarray:
    """-1 for a zero group, else a number from 0, which equal neighbours share if `fused`."""
    active = np.bincount(groups, coef != 0) > 0
    new = active.copy()
    for j in np.flatnonzero(active[1:] & active[:-1] & fused):
        new[j + 1] = not np.array_equal(coef[groups == j], coef[groups == j + 1])
    return np.where(active, np.cumsum(new) - 1, -1)


@dataclass(frozen=True)
class Case:
    key: Row  # the first columns of its row in every table
    method: Row
    settings: Settings
    sample: Sample
    data: Row
    beta: np.ndarray | None  # the truth of a simulation

    def find(self, rows: Index, **other: Any) -> Row:
        return rows[tuple(other.get(name, self.key[name]) for name in KEY)]


def cases(
    data: Path, cells: Row, methods: Sequence[Row], test_rows: bool = False
) -> Iterator[Case]:
    for row in read(data, test_rows):
        if test_rows:  # a matrix without rows is stored without its width
            row["test_X"] = row["test_X"].reshape(-1, len(row["groups"]))
        for cell, (tau, q) in cells.items():
            shift, beta = 0.0, None
            if "beta" in row:
                k = row["cells"].index(cell)
                tau, shift, beta = row["tau"][k], float(row["shift"][k]), row["beta"][k]
            sample = sample_of(row, shift)
            key = pick(row, ["sample", *SAMPLE_KEY])
            key |= {"cell": cell, "tau": tau, "q": q, "shift": shift}
            for method in methods:
                settings = Settings(tau=tau, q=q, **method["settings"])
                if row.get("fit_intercept") in (None, settings.fit_intercept):
                    sweep = json.dumps(method["sweep"], sort_keys=True)
                    name = {"method": method["name"], "sweep": sweep, "gamma": settings.gamma}
                    yield Case(key | name, method, settings, sample, row, beta)


class Table:
    """A stage's table in the making. It takes over the rows of the last one that still hold.

    A row's `fingerprint` is a hash of all that decides it: the code, the sample, the settings and
    the earlier stages. `times` holds the seconds of each, and the hash of the table as written.
    """

    def __init__(
        self, path: Path, times: Path, code: str, warm_up: Callable[[], Any] = int
    ) -> None:
        """`warm_up` loads what would otherwise count towards the time of the first fit."""
        self.path, self.times, self.code, self.warm_up = path, times, code, cache(warm_up)
        last = {} if os.environ.get("ASYMLASSO_REFIT") else read_json(times)
        intact = last.get("table", "") == file_hash(path)
        self.known = {row["fingerprint"]: row for row in read(path)} if intact else {}
        self.seconds: dict[str, float] = last["seconds"] if intact else {}
        self.rows: list[Row] = []

    def add(self, case: Case, after: Sequence[Row], compute: Callable[[], Row], *more: Any) -> Row:
        """The case's row. It rests on the rows `after`, and on `more` plain data."""
        steps = [row["fingerprint"] for row in after]
        fixed = pick(case.key, ("sample", "tau", "q", "shift")), case.method["settings"]
        mark = digest([self.code, *fixed, case.method["model"], steps, more])
        if mark not in self.known:
            self.warm_up()
            with naming(case.key):
                start = time.process_time()
                self.known[mark] = compute()
                self.seconds[mark] = time.process_time() - start
        first = case.key | {"model": case.method["model"], "fused": case.settings.fused}
        first |= {"fingerprint": mark, "steps": " ".join(steps)}
        self.rows.append(first | self.known[mark] | first)
        return self.rows[-1]

    def write(self) -> None:
        write(self.path, self.rows)
        seconds = {row["fingerprint"]: self.seconds[row["fingerprint"]] for row in self.rows}
        write_json(self.times, {"table": file_hash(self.path), "seconds": seconds})


def seconds_of(fit: Row, seconds: dict[str, float]) -> float:
    """Of all its stages. A pilot that several methods share counts in full for each."""
    return sum(seconds[step] for step in (fit["fingerprint"], *fit["steps"].split()))


def read_seconds(times: Iterable[Path]) -> dict[str, float]:
    return {mark: value for path in times for mark, value in read_json(path)["seconds"].items()}
