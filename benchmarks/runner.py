"""Run one solver in a process of its own, on one thread, within a time and a memory limit."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

from worker import NOT_INSTALLED

HERE = Path(__file__).resolve().parent
MEMORY_LIMIT = 8 * 10**9  # bytes of address space
ONE_THREAD = os.environ | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
}
INTERPRETERS = {
    "asymlasso": sys.executable,
    "adelie": sys.executable,
    "asgl": sys.executable,
    "R": "Rscript",
}


class Failed(Exception):
    """A solver gave no result. The message says why, for the table."""


def add_peer_options(parser, *environments):
    for name in environments:
        parser.add_argument(
            f"--{name}",
            default=INTERPRETERS[name],
            metavar="PROGRAM",
            help=f"the interpreter that runs {name} (default: %(default)s)",
        )


def add_baseline_option(parser):
    parser.add_argument(
        "--baseline", metavar="PYTHON", help="also time the asymlasso that this interpreter has"
    )


def store(X, y, folder, order="F"):
    """Write the data as raw doubles, which R and numpy read without a second copy."""
    files = {name: str(Path(folder, name)) for name in ("X", "y", "job", "out")}
    (X.T if order == "F" else X).tofile(files["X"])
    y.tofile(files["y"])
    return files | {"rows": X.shape[0], "columns": X.shape[1], "order": order}


def execute(command, time_limit):
    """What the command prints."""

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))

    try:
        process = subprocess.run(
            command,
            env=ONE_THREAD,
            timeout=time_limit,
            preexec_fn=limit_memory,
            capture_output=True,
            text=True,
        )
    except FileNotFoundError:
        raise Failed("not installed") from None
    except subprocess.TimeoutExpired:
        raise Failed(f"stopped after {time_limit:g} s") from None
    if process.returncode == NOT_INSTALLED:
        raise Failed("not installed")
    if process.returncode:
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise Failed(last_line or f"exit status {process.returncode}")
    return process.stdout


def run(solver, problem, stored, options, tolerance=None, lambdas=None, repeat_for=2.0, runs=1):
    """The solver's result, with its best time of as many runs as start in `repeat_for` seconds.
    A Python solver makes at least `runs`."""
    job = stored | {
        **{name: getattr(problem, name) for name in ("tau", "q", "size", "fusion", "l1")},
        "packages": solver.packages,
        "function": solver.function,
        "tolerance": tolerance,
        "lambdas": None if lambdas is None else list(lambdas),
        "repeat_for": repeat_for,
        "least_runs": runs,
    }
    Path(job["job"]).write_text(json.dumps(job))
    interpreter = (INTERPRETERS | vars(options))[solver.environment]
    # With -I, PYTHONPATH cannot put this version of asymlasso in the baseline's place.
    flags = ["-I"] if solver.environment == "baseline" else []
    worker = HERE / ("worker.R" if solver.environment == "R" else "worker.py")
    execute([interpreter, *flags, worker, job["job"]], options.time_limit)
    return json.loads(Path(job["out"]).read_text())
