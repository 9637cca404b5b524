"""Measure how a path grows with the rows, and how quickly asymlasso starts.

A complete run rewrites the tables in docs/speed.md; a partial one only prints.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from problems import GROUP_SIZE, OURS, Problem, draw
from publish import DOCS, RESULTS, machine, markdown, replace_section, rounded, small, verdict
from runner import ONE_THREAD, Failed, run, store

from asymlasso.solver import compile_kernels

ROWS = [10_000, 100_000, 1_000_000]
QS = [1.0, 1.5, 2.0]
COLUMNS = 100

SMALL_DATA = """
import numpy as np
X = np.random.default_rng(0).normal(size=(200, 101))
X, y, groups = X[:, 1:], X[:, :11].sum(axis=1), np.arange(100) // 5
"""
FIRST_PATH = SMALL_DATA + "from asymlasso import solve_path; solve_path(X, y, groups)"
FIRST_FIT = SMALL_DATA + "import asymlasso; asymlasso.AdaptiveGroupLasso(groups).fit(X, y)"


def measure_growth(options):
    for rows in options.rows:
        with TemporaryDirectory() as folder:
            # Row-major, as numpy users have it: a copy into another layout counts as memory.
            stored = store(*draw(rows, COLUMNS // GROUP_SIZE), folder, order="C")
            for q in options.qs:
                row = {"q": q, "rows": rows, "x_mb": rows * COLUMNS * 8 / 1e6}
                try:
                    row |= run(OURS, Problem("", tau=0.9, q=q), stored, options, tolerance=1e-6)
                    print(f"{rows} rows, q = {q:g}: {row['seconds']:.3g} s", file=sys.stderr)
                except Failed as failure:
                    row["failure"] = str(failure)
                yield row


def growth(options):
    names = ["q", "rows", "seconds", "gap", "x_mb", "peak_mb", "added_mb", "failure", "version"]
    results = pd.DataFrame(measure_growth(options), columns=names).sort_values(["q", "rows"])
    # Python and its libraries take the same memory at any size, which would flatter the ratio.
    costs = results.assign(memory=results["x_mb"] + results["added_mb"])[["seconds", "memory"]]
    return results.join((costs / costs.groupby(results["q"]).shift()).add_suffix("_growth"))


def growth_table(results):
    header = ["q", "rows", "seconds", "growth", "peak MB", "growth", "peak / size of X", "gap"]
    rows = [
        [
            f"{row.q:g}",
            f"{row.rows:,}",
            rounded(row.seconds) or f"no result: {row.failure}",
            rounded(row.seconds_growth, unit="x"),
            rounded(row.peak_mb, 4),
            rounded(row.memory_growth, unit="x"),
            rounded(row.peak_mb / row.x_mb),
            small(row.gap),
        ]
        for row in results.itertuples()
    ]
    return markdown(header, rows)


def wall_seconds(*command, **environment):
    start = time.perf_counter()
    subprocess.run(command, env=ONE_THREAD | environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def start_up():
    def best(*command):
        return min(wall_seconds(*command) for _ in range(5))

    python = sys.executable
    with TemporaryDirectory() as empty_cache:
        compiling = wall_seconds(python, "-c", FIRST_PATH, NUMBA_CACHE_DIR=empty_cache)
    rows = [
        ("`asymlasso --help`", best(Path(python).with_name("asymlasso"), "--help"), 0.3),
        ("first `solve_path`, 200 x 100", best(python, "-c", FIRST_PATH), 2),
        ("first default `fit`, 200 x 100", best(python, "-c", FIRST_FIT), 2),
        ("first `solve_path` ever, which compiles", compiling, 60),
    ]
    return pd.DataFrame(rows, columns=["task", "seconds", "target"])


def start_up_table(results):
    rows = [
        [task, rounded(seconds), f"{target:g}: {verdict(seconds <= target)}"]
        for task, seconds, target in results.itertuples(index=False)
    ]
    return markdown(["in a new process", "seconds", "target"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["growth", "start-up"])
    parser.add_argument("--rows", nargs="+", type=int, default=ROWS)
    parser.add_argument("--qs", nargs="+", type=float, default=QS)
    parser.add_argument(
        "--time-limit", type=float, default=900, help="seconds for a path (default: 900)"
    )
    options = parser.parse_args()

    def report(name, results, text, complete):
        print(text, end="\n\n")
        if complete:
            RESULTS.mkdir(exist_ok=True)
            results.to_csv(RESULTS / f"{name}.csv", index=False)
            replace_section(DOCS / "speed.md", name, text)

    compile_kernels()
    if options.only != "start-up":
        results = growth(options)
        text = f"{growth_table(results)}\n\n{machine(results['version'])}"
        report("growth", results, text, complete=(options.rows, options.qs) == (ROWS, QS))
    if options.only != "growth":
        results = start_up()
        report("start-up", results, start_up_table(results), complete=True)


if __name__ == "__main__":
    main()
