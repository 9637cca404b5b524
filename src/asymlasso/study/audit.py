"""`asymlasso audit`: check the records, the config, and every final fit's certificate."""

import json
import os
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, nullcontext
from functools import cache
from pathlib import Path

from tqdm import tqdm

from asymlasso.errors import InputError
from asymlasso.selection import Fit, certify
from asymlasso.settings import Settings
from asymlasso.study.artifacts import read, restore
from asymlasso.study.cases import describe, sample_of
from asymlasso.study.code import HOME, code_hash
from asymlasso.study.config import Config
from asymlasso.study.records import MANIFEST, Record, file_hash, read_record

_FINAL = "asymlasso.study.fitting:final", "asymlasso.stages.final:run"  # the second is of format 1
_OWN = "asymlasso.study.own:fit_function", "asymlasso.study.own:import_fits"
_SAMPLE = "errors", "n", "replication", "sample"
_FEW = 4  # tables, for which more processes do not pay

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


def certificates(record: Record) -> tuple[list[float], dict[str, str]]:
    """The gaps of a fit_final job, as recomputed, and those above their tolerance."""
    [file], gaps, problems = record["outputs"], [], {}
    data = read(Path(record["recipe"]["needs"][0]).with_suffix(".parquet"))
    samples = {tuple(map(row.get, _SAMPLE)): row for row in data}
    methods = record["recipe"]["settings"]["methods"]
    for row in read(Path(file)):
        method = next(
            each
            for each in methods
            if (each["name"], each["settings"]["gamma"]) == (row["method"], row["gamma"])
            and each.get("sweep", {}) == json.loads(row.get("sweep", "{}"))
        )
        settings = Settings(tau=row["tau"], q=row["q"], **method["settings"])
        sample = sample_of(samples[tuple(map(row.get, _SAMPLE))], row["shift"])
        gaps.append(gap := certify(sample, restore(Fit, row), settings))
        if not gap <= settings.tol:
            problem = f"duality gap {gap:.2g}, above the tolerance {settings.tol:g}"
            problems[f"{file}: {describe(row)}"] = problem
    return gaps, problems


def _changed(function: str, recorded: str) -> bool:
    try:
        return code_hash(function) != recorded
    except (InputError, SyntaxError):
        return True


def stale_config(manifest: Record) -> dict[str, str]:
    """The keys in which the config files of the run now differ from what it built."""
    ran = manifest["recipe"]["settings"]
    if "files" not in ran or not all(map(os.path.exists, ran["files"])):
        print(
            "Note: the config files of this run are not known or not here, and were not compared."
        )
        return {}
    if added := [*ran["files"][1:], *(f"{k}={v}" for k, v in ran["overrides"].items())]:
        print(f"Note: this run added {', '.join(added)} to {ran['files'][0]}.")
    try:
        now = Config.read(ran["files"], ran["overrides"]).results_keys()
    except InputError as error:
        return {"the present config": str(error)}
    now, then = ({**keys, **keys["settings"], "settings": None} for keys in (now, ran["config"]))
    keys = ", ".join(sorted(key for key in now | then if now.get(key) != then.get(key)))
    return {"results": f"not those of the present config, which differs in {keys}"} if keys else {}


def _audit(chain: Chain, problems: dict[str, str]) -> int:
    recipes = [record["recipe"] for record in chain.values()]
    finals = [
        record
        for record in chain.values()
        if record["recipe"]["function"] in _FINAL
        and problems.keys().isdisjoint(record["inputs"] | record["outputs"])
    ]
    gaps = []
    workers = min(len(finals), os.cpu_count() or 1)
    with ProcessPoolExecutor(workers) if len(finals) > _FEW else nullcontext() as pool:
        checked = (pool.map if pool else map)(certificates, finals)
        for found, too_large in tqdm(
            checked, "certificates", len(finals), False, delay=2, disable=None
        ):
            gaps += found
            problems |= too_large
    older = 0
    for recipe in recipes:
        older += _changed(recipe["function"], recipe["code"])
        if (own := recipe["settings"].get("function")) and not own.startswith("asymlasso."):
            os.environ[HOME] = recipe["home"]
            if _changed(own, recipe["own_code"]):
                problems[own] = "altered or removed since results were built with it"
    for what, problem in problems.items():
        print(f"{what}: {problem}")
    files = {file for record in chain.values() for file in record["outputs"]}
    print(f"Checked {len(files):,} files of {len(chain):,} jobs.")
    if gaps:
        print(f"Recomputed {len(gaps):,} duality gaps; the largest is {max(gaps):.2g}.")
    own_fits = (path for path in chain if chain[path]["recipe"]["function"] in _OWN)
    if mine := sorted({Path(path).stem for path in own_fits}):
        print(f"Checked the code and files of your methods, which have no gap: {', '.join(mine)}.")
    if older:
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
        finished = read_record(MANIFEST)
        every = (path.as_posix() for path in sorted(Path("results").rglob("[!.]*.json")))
        chain = chain_behind([MANIFEST] if finished else every)
        if trace is None:
            unfinished = {MANIFEST: "missing or damaged: did the run finish?"}
            problems = stale_config(finished) if finished else unfinished
            return _audit(chain, problems | broken_links(chain))
        makers = [path for path, record in chain.items() if trace.as_posix() in record["outputs"]]
        if not makers:
            raise InputError(f"no job of the last run wrote {trace}")
        chain = chain_behind(makers)
        _print_trace(chain)
        return _audit(chain, broken_links(chain))
