"""Time asymlasso beside its peers, at equal accuracy. docs/speed.md describes the method.

With --record, what was run replaces its own rows in the docs.
"""

import argparse
import json
import sys
from dataclasses import replace
from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from problems import CASES, OURS, PROBLEMS, baseline
from publish import (
    DOCS,
    RESULTS,
    replace_section,
    speed_figure,
    speed_table,
    this_run,
    with_recorded,
)
from runner import HERE, Failed, add_baseline_option, add_peer_options, run, store

from asymlasso.solver import compile_kernels

ACCURACY = 1e-6
REFERENCE_GAP = 1e-8
LADDER = [float(f"{digit}e-{power}") for power in range(2, 19) for digit in (3, 1)]
TOLERANCES = HERE / "tolerances.json"
DEFAULT_DEPTH = 100  # of solve_path's own lambdas
SUBSET = [8, 25, 41]  # the middle of each third of the path
COLUMNS = [
    *("problem", "case", "solver", "seconds", "scaled", "peak_mb", "added_mb", "tolerance"),
    *("excess", "gap", "ratio", "failure", "version"),
]


def loosest(is_accurate, start, calibrate):
    """Walk the ladder from `start`: tighter until accurate, or looser while it stays so."""
    step = LADDER.index(start)
    while not is_accurate(LADDER[step]) and step < len(LADDER) - 1:
        step += 1
    while calibrate and step > 0 and is_accurate(LADDER[step - 1]):
        step -= 1
    return LADDER[step]


class Cell:
    """One problem on one case, with the lowest objective that any solver has reached."""

    def __init__(self, problem, X, y, stored, options):
        self.problem, self.X, self.y, self.stored, self.options = problem, X, y, stored, options
        self.lambdas = self.best = None
        self.shortened = False

    def measure(self, solver, tolerance=None, once=False):
        points = slice(None) if solver.warm_starts else SUBSET
        lambdas = None if self.lambdas is None else self.lambdas[points]
        repeat = 0 if once else self.options.repeat
        searches = solver.environment == "baseline" and not self.shortened  # as ours has to
        given = None if searches else lambdas
        result = run(solver, self.problem, self.stored, self.options, tolerance, given, repeat)
        if self.problem.ours != OURS:  # cross-validated fits have no objective in common
            return result
        if searches and not np.allclose(result["lambdas"], lambdas, rtol=1e-9, atol=0):
            return result  # nor have paths from different values of lambda_max
        if lambdas is None:  # ours goes first, and lays out the path
            lambdas = self.lambdas = np.array(result["lambdas"])
            self.best = np.full(len(lambdas), np.inf)
        if len(result["coef"]) != len(lambdas):
            raise Failed(f"gave {len(result['coef'])} of {len(lambdas)} solutions")
        objective = self.problem.objective(
            self.X, self.y, lambdas, result.pop("intercept"), result.pop("coef")
        )
        self.best[points] = np.fmin(self.best[points], objective)
        return result | {
            "seconds": result["seconds"] * len(self.lambdas) / len(lambdas),
            "scaled": not solver.warm_starts,
            "tolerance": tolerance,
            "objective": objective,
            "points": points,
        }

    def excess(self, result):
        if "objective" not in result:
            return np.nan
        return np.max(result["objective"] / self.best[result["points"]] - 1)

    def measure_at_equal_accuracy(self, solver, start):
        measure = cache(lambda tolerance: self.measure(solver, tolerance))
        return measure(
            loosest(lambda t: self.excess(measure(t)) <= ACCURACY, start, self.options.calibrate)
        )

    def shorten(self, depth):
        """End the path at lambda_max / depth."""
        self.measure(OURS, once=True)
        self.lambdas = self.lambdas[0] / np.geomspace(1, depth, len(self.lambdas))
        self.best[:], self.shortened = np.inf, True

    def compare(self, peers, depth, tolerances):
        """A row for ours, then one for each peer. Updates `tolerances` with those it settles."""
        try:
            if self.problem.ours == OURS and depth != DEFAULT_DEPTH:
                self.shorten(depth)
            ours = self.measure(self.problem.ours, ACCURACY)
            if self.problem.ours == OURS and any(peer.has_tolerance for peer in peers):
                self.measure(OURS, REFERENCE_GAP, once=True)
        except Failed as failure:
            return [{"solver": OURS.name, "failure": str(failure)}]
        rows = [ours | {"solver": OURS.name}]
        for solver in peers:
            row = {"solver": solver.name}
            try:
                if solver.has_tolerance:
                    row |= self.measure_at_equal_accuracy(solver, tolerances.get(solver.name, 1e-7))
                    tolerances[solver.name] = row["tolerance"]
                else:
                    row |= self.measure(solver)
                row["ratio"] = row["seconds"] / ours["seconds"]
            except Failed as failure:
                row["failure"] = str(failure)
            rows.append(row)
        return [row | {"excess": self.excess(row)} for row in rows]


def measure_case(case, options, tolerances):
    names = [name for name in options.problems if case in PROBLEMS[name].cases]
    if not names:
        return
    X, y = CASES[case].draw()
    with TemporaryDirectory() as folder:
        stored = store(X, y, folder)
        for name in names:
            problem = replace(PROBLEMS[name], size=PROBLEMS[name].size or CASES[case].size)
            peers = [peer for peer, cases in problem.peers.items() if case in (cases or [case])]
            peers = [] if options.ours else peers
            if options.baseline:  # right after ours, since a machine's speed drifts
                peers.insert(0, baseline(problem.ours))
            settled = tolerances.setdefault(f"{name} {case}", {})
            for row in Cell(problem, X, y, stored, options).compare(
                peers, CASES[case].depth, settled
            ):
                outcome = row.get("failure") or f"{row['seconds']:.3g} s"
                print(f"{name}, {case}, {row['solver']}: {outcome}", file=sys.stderr)
                yield row | {"problem": name, "case": case}


def in_order(results):
    cells = [(name, case) for name, problem in PROBLEMS.items() for case in problem.cases]
    ranks = [cells.index(cell) for cell in zip(results["problem"], results["case"], strict=True)]
    return results.iloc[np.argsort(ranks, kind="stable")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--ours", action="store_true", help="leave out the peers")
    scope.add_argument("--record", action="store_true", help="update these rows in the docs")
    parser.add_argument(
        "--repeat", type=float, default=2, help="seconds in which runs may start (default: 2)"
    )
    parser.add_argument("--csv", help="also write the rows to this file")
    parser.add_argument(
        "--calibrate",
        action="store_true",
        help=f"try looser tolerances too, and record the loosest in {TOLERANCES.name}",
    )
    parser.add_argument(
        "--time-limit", type=float, default=300, help="seconds for a process (default: 300)"
    )
    add_peer_options(parser, "adelie", "asgl", "R")
    add_baseline_option(parser)
    options = parser.parse_args()

    compile_kernels()
    tolerances = json.loads(TOLERANCES.read_text())
    rows = [row for case in options.cases for row in measure_case(case, options, tolerances)]
    if not rows:
        parser.error("none of these problems has one of these cases")
    results = in_order(pd.DataFrame(rows, columns=COLUMNS).assign(run=this_run()))
    print(speed_table(results))

    if options.csv:
        results.to_csv(options.csv, index=False)
    if options.calibrate:
        recorded = {cell: found for cell, found in tolerances.items() if found}
        TOLERANCES.write_text(json.dumps(recorded, indent=1, sort_keys=True) + "\n")
    if options.record:
        results = in_order(with_recorded("speed", results, ["problem", "case"]))
        results.to_csv(RESULTS / "speed.csv", index=False)
        speed_figure(results).savefig(DOCS / "speed.png", dpi=130)
        figure = "![Seconds of each solver, and our speed-up over each peer](speed.png)"
        replace_section(DOCS / "speed.md", "speed", f"{figure}\n\n{speed_table(results)}")


if __name__ == "__main__":
    main()
