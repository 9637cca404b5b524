"""`asymlasso audit`: check the chain of records, and every final fit's certificate."""

import os
from collections.abc import Iterable
from contextlib import chdir
from functools import cache
from pathlib import Path

from tqdm import tqdm

from asymlasso.errors import InputError
from asymlasso.selection.final import Fit, certify
from asymlasso.stages.artifacts import read, restore
from asymlasso.stages.cases import cases, describe
from asymlasso.stages.plan import MANIFEST
from asymlasso.stages.records import Record, code_hash, file_hash, read_record

Chain = dict[str, Record]  # by path


def chain_behind(roots: Iterable[str]) -> Chain:
    """These records, then all that they rest on. Unreadable ones are left to the hashes."""
    paths = dict.fromkeys(roots)
    queue, chain = list(paths), {}
    for path in queue:
        if record := read_record(path):
            chain[path] = record
            queue += [need for need in record["recipe"]["needs"] if need not in paths]
            paths |= dict.fromkeys(record["recipe"]["needs"])
    return chain


def broken_links(chain: Chain) -> dict[str, str]:
    """What is wrong with each file that is not as a record says."""
    found, problems = cache(file_hash), {}
    for side in ("outputs", "inputs"):
        for path, record in chain.items():
            for file, expected in record[side].items():
                if file in problems or found(file) == expected:
                    continue
                if found(file) is None:
                    problems[file] = "missing"
                elif side == "outputs":
                    problems[file] = "altered since it was built"
                else:
                    problems[file] = f"altered or rebuilt since {path} was built from it"
    return problems


def certificates(record: Record) -> list[tuple[str, float, float]]:
    """For each fit of a fit_final job: its name, its gap as recomputed, and the tolerance."""
    data, pilot = (Path(need).with_suffix(".parquet") for need in record["recipe"]["needs"][:2])
    [final] = record["outputs"]
    each = zip(
        cases([data, pilot], record["recipe"]["settings"]["methods"]),
        read(Path(final)),
        strict=True,
    )
    return [
        (
            describe(case.key),
            certify(case.sample, restore(Fit, row), case.settings),
            case.settings.tol,
        )
        for case, row in each
    ]


def _other_code(record: Record) -> bool:
    recipe = record["recipe"]
    try:
        now = code_hash(recipe["function"], *recipe["assets"])
    except ModuleNotFoundError:
        return True
    return now != recipe["code"]


def _audit(chain: Chain, problems: dict[str, str]) -> int:
    finals = [
        record
        for record in chain.values()
        if record["recipe"]["function"] == "asymlasso.stages.final:run"
        and problems.keys().isdisjoint(record["inputs"] | record["outputs"])
    ]
    gaps = []
    for record in tqdm(finals, "certificates", unit=" cells", delay=2, leave=False, disable=None):
        for name, gap, tol in certificates(record):
            gaps.append(gap)
            if not gap <= tol:
                [file] = record["outputs"]
                problems[f"{file}: {name}"] = f"duality gap {gap:.2g}, above the tolerance {tol:g}"
    for what, problem in problems.items():
        print(f"{what}: {problem}")
    files = {file for record in chain.values() for file in record["outputs"]}
    print(f"Checked {len(files):,} files of {len(chain):,} jobs.")
    if gaps:
        print(f"Recomputed {len(gaps):,} duality gaps; the largest is {max(gaps):.2g}.")
    if older := sum(map(_other_code, chain.values())):
        print(f"Note: {older:,} jobs ran with other code than is installed; snakemake reruns them.")
    print(f"FAILED: {len(problems):,} problem(s), listed above." if problems else "Audit passed.")
    return int(bool(problems))


def _print_trace(chain: Chain) -> None:
    for path, record in chain.items():
        recipe = record["recipe"]
        print(f"{path}  ({recipe['function']}, code {recipe['code'][:12]})")
        for file in (*recipe["sources"], *record["outputs"]):
            verb = "read " if file in recipe["sources"] else "wrote"
            print(f"  {verb} {file}")


def run(directory: Path, trace: Path | None = None) -> int:
    if not (directory / "results").is_dir():
        raise InputError(f"there is no folder {directory / 'results'}: run snakemake first")
    if trace and trace.exists():
        trace = Path(os.path.relpath(trace, directory))
    with chdir(directory):
        # The manifest leaves out what earlier settings built. Without it, take all there is.
        finished = read_record(MANIFEST) is not None
        every = (path.as_posix() for path in sorted(Path("results").rglob("[!.]*.json")))
        chain = chain_behind([MANIFEST] if finished else every)
        if trace is None:
            unfinished = {} if finished else {MANIFEST: "missing or damaged: did the run finish?"}
            return _audit(chain, unfinished | broken_links(chain))
        makers = [path for path, record in chain.items() if trace.as_posix() in record["outputs"]]
        if not makers:
            raise InputError(f"no job of the last run wrote {trace}")
        chain = chain_behind(makers)
        _print_trace(chain)
        return _audit(chain, broken_links(chain))
