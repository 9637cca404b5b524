"""Measure how asymlasso grows with the rows and the columns, and how quickly it starts.

With --record, what was run replaces its own rows in docs/speed.md.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from problems import GROUP_SIZE, OURS, OURS_FIT, Problem, Solver, draw
from publish import (
    DOCS,
    RESULTS,
    markdown,
    number_runs,
    replace_section,
    rounded,
    this_run,
    with_recorded,
)
from runner import ONE_THREAD, Failed, add_baseline_option, run, store

from asymlasso.solver import compile_kernels


@dataclass(frozen=True)
class Series:
    title: str
    solver: Solver
    tau: float
    shapes: list[tuple[int, int]]  # rows and columns


SERIES = {
    "path": Series("path", OURS, 0.9, [(n, 100) for n in (10_000, 100_000, 1_000_000)]),
    "fit-rows": Series(
        "default fit", OURS_FIT, 0.7, [(n, 100) for n in (2_000, 20_000, 200_000, 1_000_000)]
    ),
    "fit-columns": Series("default fit", OURS_FIT, 0.7, [(500, p) for p in (200, 2_000, 20_000)]),
}
QS = [1.0, 1.5, 2.0]

SMALL_DATA = """
import numpy as np
X = np.random.default_rng(0).normal(size=(200, 101))
X, y, groups = X[:, 1:], X[:, :11].sum(axis=1), np.arange(100) // 5
"""
FIRST_PATH = SMALL_DATA + "from asymlasso import solve_path; solve_path(X, y, groups)"
FIRST_FIT = SMALL_DATA + "import asymlasso; asymlasso.AdaptiveGroupLasso(groups, q={}).fit(X, y)"
COMMAND = "asymlasso fit small.csv --response y --tau 0.1 0.5 0.9 --out fitted"
# For each task: its command, and whether it starts with an empty cache.
START_UP = {
    "`asymlasso --help`": (["asymlasso", "--help"], False),
    "first `solve_path`, 200 x 100": (["python", "-c", FIRST_PATH], False),
    "first default `fit`, 200 x 100": (["python", "-c", FIRST_FIT.format(2)], False),
    "`asymlasso fit`, 90 x 10, three tau": (COMMAND.split(), False),
    "first default `fit` ever, which compiles, q 2": (["python", "-c", FIRST_FIT.format(2)], True),
    "first default `fit` ever, which compiles, q 1": (["python", "-c", FIRST_FIT.format(1)], True),
}


def measure_growth(name, options):
    series = SERIES[name]
    for rows, columns in series.shapes:
        with TemporaryDirectory() as folder:
            # Row-major, as numpy users have it: a copy into another layout counts as memory.
            stored = store(*draw(rows, columns // GROUP_SIZE), folder, order="C")
            for q in options.qs:
                row = {"series": name, "q": q, "rows": rows, "columns": columns}
                problem = Problem("", series.tau, q, size=GROUP_SIZE)
                try:
                    row |= run(series.solver, problem, stored, options, repeat_for=0, runs=2)
                    print(
                        f"{name}, {rows} x {columns}, q {q:g}: {row['seconds']:.3g} s",
                        file=sys.stderr,
                    )
                except Failed as failure:
                    row["failure"] = str(failure)
                yield row


def growth_table(results):
    results = results.sort_values(["series", "q", "rows", "columns"])
    x_mb = results["rows"] * results["columns"] * 8 / 1e6
    # Python and its libraries take the same memory at any size, which would flatter the ratio.
    costs = pd.DataFrame({"size": x_mb, "memory": x_mb + results["added_mb"]})
    costs = costs.assign(once=results["first_seconds"], time=results["seconds"])
    steps = np.log10(costs).groupby([results["series"], results["q"]]).diff()
    tenfold = 10 ** steps[["once", "time", "memory"]].div(steps["size"], axis=0)
    results, runs = number_runs(results.join(tenfold).assign(x_mb=x_mb))
    header = ["task", "q", "rows", "columns", "first run, s", "growth", "best of two, s", "growth"]
    header += ["peak MB", "growth", "peak / size of X", "run"]
    rows = [
        [
            SERIES[row.series].title,
            f"{row.q:g}",
            f"{row.rows:,}",
            f"{row.columns:,}",
            rounded(row.first_seconds) or f"no result: {row.failure}",
            rounded(row.once, unit="x"),
            rounded(row.seconds),
            rounded(row.time, unit="x"),
            rounded(row.peak_mb, 4),
            rounded(row.memory, unit="x"),
            rounded(row.peak_mb / row.x_mb),
            row.run,
        ]
        for row in results.itertuples()
    ]
    return f"{markdown(header, rows)}\n\n{runs}"


def wall_seconds(python, command, empty_cache):
    """Of a command of that interpreter's environment, in a new folder that holds a small table."""
    with TemporaryDirectory() as folder:
        X, y = draw(90, 2, coefficients=[(1, -1, 0.5, 0, 0.5)])
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(Path(folder, "small.csv"), index=False)
        environment = ONE_THREAD | ({"NUMBA_CACHE_DIR": folder} if empty_cache else {})
        if python != sys.executable:  # or it might import this version of asymlasso
            environment.pop("PYTHONPATH", None)
        command = [Path(python).absolute().with_name(command[0]), *command[1:]]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def measure_start_up(options):
    for task, (command, cold) in START_UP.items():
        row = {"task": task, "version": f"numba {version('numba')}"}
        for name, python in (("seconds", sys.executable), ("baseline", options.baseline)):
            times = (wall_seconds(python, command, cold) for _ in range(1 if cold else 3))
            row[name] = min(times) if python else np.nan
        yield row


def start_up_table(results):
    results, runs = number_runs(results)
    rows = [
        [row.task, *map(rounded, (row.seconds, row.baseline, row.baseline / row.seconds)), row.run]
        for row in results.itertuples()
    ]
    return (
        f"{markdown(['in a new process', 'seconds', 'baseline', 'ratio', 'run'], rows)}\n\n{runs}"
    )


def main():
    parts = [*SERIES, "start-up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--qs", nargs="+", type=float, default=QS)
    parser.add_argument("--record", action="store_true", help="update these rows in the docs")
    parser.add_argument(
        "--time-limit", type=float, default=900, help="seconds for a process (default: 900)"
    )
    add_baseline_option(parser)
    options = parser.parse_args()

    def report(name, results, table, keys):
        results = results.assign(run=this_run())
        print(table(results), end="\n\n")
        if options.record:
            results = with_recorded(name, results, keys)
            results.to_csv(RESULTS / f"{name}.csv", index=False)
            replace_section(DOCS / "speed.md", name, table(results))

    compile_kernels()
    rows = [row for name in SERIES if name in options.only for row in measure_growth(name, options)]
    if rows:
        names = ["series", "q", "rows", "columns", "first_seconds", "seconds", "peak_mb"]
        results = pd.DataFrame(rows, columns=[*names, "added_mb", "failure", "version"])
        report("growth", results, growth_table, ["series", "q"])
    if "start-up" in options.only:
        report("start-up", pd.DataFrame(measure_start_up(options)), start_up_table, ["task"])


if __name__ == "__main__":
    main()
