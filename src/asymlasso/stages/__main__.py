"""Run one job: `python -m asymlasso.stages THREADS < recipe`. Every rule's command is this."""

import gc
import inspect
import json
import os
import platform
import shutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from asymlasso.errors import ConvergenceError, InputError
from asymlasso.stages.records import FORMAT, code_hash, file_hash, files_in, read_record

_LIBRARIES = (
    "numpy scipy numba llvmlite pyarrow pandas pydantic formulaic openpyxl matplotlib seaborn"
)


def _inputs(recipe: dict[str, Any]) -> tuple[list[Path], dict[str, str | None]]:
    """The function's inputs, and the hash of each file behind them. Altered ones are refused."""
    paths = list(recipe["sources"])
    hashes = {path: file_hash(path) for path in paths + recipe["needs"]}
    for need in recipe["needs"]:
        record = read_record(need)
        if record is None:
            raise InputError(f"{need} is damaged: delete it and run again")
        for path, expected in record["outputs"].items():
            if file_hash(path) != expected:
                raise InputError(f"{path} was altered after it was built: delete it and run again")
        paths += record["recipe"]["outputs"]
        hashes |= record["outputs"]
    return list(map(Path, paths)), hashes


def _versions() -> dict[str, str]:
    loaded = {name: sys.modules[name] for name in _LIBRARIES.split() if name in sys.modules}
    return {"python": platform.python_version()} | {n: m.__version__ for n, m in loaded.items()}


def _partial(path: str) -> Path:
    """Where an output is written, so that it only appears under its own name when complete."""
    partial = Path(path).with_name(f".partial-{Path(path).name}")
    partial.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(partial, ignore_errors=True)  # a folder left by a killed run
    return partial


def execute(recipe: dict[str, Any], threads: int = 1) -> None:
    inputs, hashes = _inputs(recipe)
    # Record the code that runs, which may have been edited since the run was planned.
    recipe = recipe | {"code": code_hash(recipe["function"], *recipe["assets"])}
    module, _, name = recipe["function"].partition(":")
    function = getattr(import_module(module), name)
    cores = {"threads": threads} if "threads" in inspect.signature(function).parameters else {}
    partials = list(map(_partial, recipe["outputs"]))
    function(inputs, partials, **recipe["settings"], **cores)
    for partial, path in zip(partials, recipe["outputs"], strict=True):
        partial.replace(path)
    record = {
        "format": FORMAT,
        "recipe": recipe,
        "inputs": hashes,
        "outputs": {path: file_hash(path) for path in files_in(recipe["outputs"])},
        "versions": _versions(),
    }
    partial = _partial(recipe["record"])
    partial.write_text(json.dumps(record, indent=1) + "\n")
    partial.replace(recipe["record"])


def main() -> None:
    # A job's threads go to its folds. Threads of BLAS on top would oversubscribe the cores, and
    # make the rounding depend on their number.
    for library in ("OMP", "OPENBLAS", "GOTO", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    # Most jobs are short, and collecting among the libraries' objects would be a third of one.
    gc.set_threshold(500_000)
    recipe = json.load(sys.stdin)
    try:
        execute(recipe, int(sys.argv[1]))
    except (InputError, ConvergenceError) as error:
        sys.exit(f"asymlasso: error: {recipe['record'].removesuffix('.json')}: {error}")
    gc.freeze()  # nor on the way out


if __name__ == "__main__":
    main()
