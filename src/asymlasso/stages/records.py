"""A job's recipe, and the record of having followed it. Reruns and the audit both rest on these.

A recipe holds all that decides a job's result. The record, a JSON file written once the outputs
are complete, repeats the recipe and adds the hash of every file read and written. A job is up to
date exactly when its record has today's recipe and today's input hashes: dates play no part.
"""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

FORMAT = 1  # of records and artifacts
PACKAGE = Path(__file__).parents[1]

Record = dict[str, Any]


def file_hash(path: str | Path) -> str | None:
    """SHA-256, or None for a missing file."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def files_in(paths: Iterable[str | Path]) -> list[str]:
    """These files, with each folder replaced by the files in it."""
    found = (sorted(p.rglob("[!.]*")) if p.is_dir() else [p] for p in map(Path, paths))
    return [file.as_posix() for files in found for file in files if not file.is_dir()]


def read_record(path: str | Path) -> Record | None:
    """None if the file is missing, damaged, or not a record of this format."""
    try:
        record = json.loads(Path(path).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    whole = isinstance(record, dict) and {"recipe", "inputs", "outputs"} <= record.keys()
    return record if whole and record.get("format") == FORMAT else None


def _source(module: str) -> Path | None:
    top, *parts = module.split(".")
    path = PACKAGE.joinpath(*parts)
    files = path / "__init__.py", path.with_suffix(".py")
    return next((f for f in files if top == PACKAGE.name and f.is_file()), None)


@cache
def _imports(source: Path) -> list[Path]:
    """The package's modules that a module imports, at the top or inside functions."""
    package = ".".join(source.parent.relative_to(PACKAGE.parent).parts)

    def sources() -> Iterator[Path | None]:
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (_source(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (_source(f"{module}.{a.name}") or _source(module) for a in node.names)

    return [found for found in sources() if found]


def modules_used(module: str) -> list[Path]:
    """A module's file, and all of the package's that it imports, directly or not."""
    start = _source(module)
    if start is None:
        raise ModuleNotFoundError(module)
    used = [start]
    for source in used:
        used += [found for found in dict.fromkeys(_imports(source)) if found not in used]
    return sorted(used)


@cache
def code_hash(function: str, *assets: str) -> str:
    """Of all the code behind "module:name"."""
    files = [*modules_used(function.partition(":")[0]), *(PACKAGE / asset for asset in assets)]
    hashes = {file.relative_to(PACKAGE).as_posix(): file_hash(file) for file in files}
    return hashlib.sha256(json.dumps(hashes).encode()).hexdigest()


@dataclass(frozen=True)
class Job:
    """One call of `function(inputs, outputs, **settings)`, where both are lists of paths.

    The inputs are `sources`, then the outputs of each job in `needs`.
    """

    function: str  # "module:name"
    record: str
    outputs: list[str]  # files, or folders for the function to create
    settings: dict[str, Any] = field(default_factory=dict)  # plain JSON data
    needs: list["Job"] = field(default_factory=list, repr=False)
    sources: list[str] = field(default_factory=list)  # files that no job makes
    assets: tuple[str, ...] = ()  # templates and the like, relative to the package: hashed as code
    seed: int | None = None

    def recipe(self) -> str:
        recipe = vars(self) | {
            "needs": [job.record for job in self.needs],
            "code": code_hash(self.function, *self.assets),
        }
        return json.dumps(recipe, allow_nan=False)

    def up_to_date(self) -> bool:
        record = read_record(self.record)
        # The record of a needed job stands for its outputs, as it holds their hashes.
        inputs = [*self.sources, *(job.record for job in self.needs)]
        return (
            record is not None
            and json.dumps(record["recipe"]) == self.recipe()
            and all(record["inputs"].get(path) == file_hash(path) for path in inputs)
            and all(Path(path).exists() for path in record["outputs"])
        )
