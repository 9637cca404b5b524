"""Run one job: `python -m asymlasso.study < files`, where `files` is JSON from the rule.

The function of the job's recipe is called with those of the rule's named files and settings that
it has a parameter for. Any other setting is only there to rerun the job when it changes. A
parameter `folder` is given the path of the record without ".json", for the function to create.
"""

import gc
import inspect
import json
import os
import platform
import shutil
import sys
from pathlib import Path
from typing import Any, get_origin

from asymlasso.errors import ConvergenceError, InputError
from asymlasso.study import PACKAGE
from asymlasso.study.code import code_hash, load
from asymlasso.study.records import FORMAT, digest, file_hash, read_json, read_record, write_json

_LIBRARIES = "numpy scipy numba llvmlite pyarrow pandas pydantic formulaic openpyxl matplotlib"
# Files of these names may change while the results stay the same, so no record holds their hash.
_UNRECORDED = "recipe", "record", "times", "seconds", "kernels", "gallery"

Files = dict[str, list[str]]


def _recorded(files: Files) -> list[str]:
    return [path for name, paths in files.items() if name not in _UNRECORDED for path in paths]


def _check(paths: list[str]) -> tuple[list[str], dict[str, str | None]]:
    """The records among the inputs, and the hash of each file. Altered ones are refused."""
    hashes = {path: file_hash(path) for path in paths}
    needs = [path for path in hashes if path.startswith("results/") and path.endswith(".json")]
    for need in needs:
        if not (record := read_record(need)):
            raise InputError(f"{need} is damaged: delete it and run again")
        for path, expected in record["outputs"].items():
            if hashes.get(path, expected) != expected:
                raise InputError(f"{path} was altered after it was built: delete it and run again")
    return needs, hashes


def _check_code(recipe: dict[str, Any], since: float) -> None:
    """Refuse code that is not the recipe's. Hashing the package is slow, so dates go first."""
    functions = {recipe["settings"].get("function"): recipe["own_code"]}
    if any(path.stat().st_mtime > since for path in PACKAGE.rglob("*.py")):
        functions[recipe["function"]] = recipe["code"]
    for function, expected in functions.items():
        if function and code_hash(function) != expected:
            raise InputError(f"the code of {function} was edited during the run: run again")


def _versions() -> dict[str, str]:
    loaded = {name: sys.modules[name] for name in _LIBRARIES.split() if name in sys.modules}
    return {"python": platform.python_version()} | {n: m.__version__ for n, m in loaded.items()}


def execute(inputs: Files, outputs: Files, threads: int) -> None:
    [saved], [record] = map(Path, inputs["recipe"]), map(Path, outputs["record"])
    recipe, (needs, hashes) = read_json(saved), _check(_recorded(inputs))
    function = load(recipe["function"])
    parameters = inspect.signature(function).parameters
    _check_code(recipe, saved.stat().st_mtime)
    if "folder" in parameters:
        outputs["folder"] = [record.with_suffix("").as_posix()]
        shutil.rmtree(record.with_suffix(""), ignore_errors=True)
    given: dict[str, Any] = recipe["settings"] | {"threads": threads}
    given["code"] = digest([recipe["code"], recipe["own_code"]])
    for name in parameters.keys() & (inputs | outputs):
        paths = [Path(path) for path in (inputs | outputs)[name] if path not in needs]
        given[name] = paths if get_origin(parameters[name].annotation) is list else paths[0]
    function(**{name: given[name] for name in parameters.keys() & given})

    made = {path for need in needs for path in read_json(need)["outputs"]}
    sources = [path for path in hashes if path not in made and path not in needs]
    content = {
        "format": FORMAT,
        "recipe": recipe | {"needs": needs, "sources": sources},
        "inputs": hashes,
        "outputs": {path: file_hash(path) for path in _files_in(_recorded(outputs))},
        "versions": _versions(),
    }
    write_json(partial := record.with_name(f".partial-{record.name}"), content)
    partial.replace(record)
    # Should an earlier recipe come back, its file is then newer than this job's outputs.
    for earlier in set(saved.parent.glob("*.json")) - {saved}:
        earlier.unlink()


def _files_in(paths: list[str]) -> list[str]:
    found = (sorted(p.rglob("[!.]*")) if p.is_dir() else [p] for p in map(Path, paths))
    return [file.as_posix() for files in found for file in files]


def main() -> None:
    # A job's threads go to its folds. Threads of BLAS on top would oversubscribe the cores, and
    # make the rounding depend on their number.
    for library in ("OMP", "OPENBLAS", "GOTO", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    # Many jobs are short, and collecting among the libraries' objects would be a third of one.
    gc.set_threshold(500_000)
    job = json.load(sys.stdin)
    try:
        execute(**job)
    except (InputError, ConvergenceError) as error:
        sys.exit(f"asymlasso: error: {job['outputs']['record'][0].removesuffix('.json')}: {error}")
    gc.freeze()  # nor on the way out


if __name__ == "__main__":
    main()
