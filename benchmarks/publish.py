"""Measurements as Markdown tables and a figure, and their place in the docs."""

import os
import platform
import re
import subprocess
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from problems import OURS, PROBLEMS
from runner import HERE
from threadpoolctl import threadpool_info

DOCS = HERE.parent / "docs"
RESULTS = HERE / "results"


def replace_section(page, name, text):
    """Put `text` between the lines <!-- begin NAME --> and <!-- end NAME --> of a page."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    head, rest = page.read_text().split(begin)
    page.write_text(f"{head}{begin}\n{text}\n{end}{rest.split(end)[1]}")


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def rounded(value, digits=3, unit=""):
    if pd.isna(value):
        return ""
    return np.format_float_positional(value, digits, fractional=False, trim="-") + unit


def small(value):
    return "" if pd.isna(value) else f"{value:.0e}".replace("e-0", "e-").replace("0e+00", "0")


def this_run():
    """When, at which commit and on what the measurements are made."""
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    blas = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture', 'default')} kernels)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=HERE, text=True)
    return (
        f"{date.today()}, commit {commit.strip()}. "
        f"One thread of {cpu[1] if cpu else 'a processor'} "
        f"({platform.machine()}, {memory:.0f} GiB), Python {platform.python_version()}, "
        f"{', '.join(sorted(blas))}"
    )


def with_recorded(name, results, keys):
    """The recorded results, in which those with the same `keys` as new ones are replaced.
    Rows that are compared share their keys, so each ratio still comes from one run."""
    file = RESULTS / f"{name}.csv"
    if not file.exists():
        return results
    recorded = pd.read_csv(file)
    replaced = recorded.set_index(keys).index.isin(results.set_index(keys).index)
    return pd.concat([recorded[~replaced], results], ignore_index=True)


def number_runs(results):
    """The results with a number for each run, and a list that says what the runs were."""
    numbers, runs = pd.factorize(results["run"])
    lines = []
    for number, run in enumerate(runs):
        versions = results["version"][numbers == number].dropna().unique()
        lines.append(f"{number + 1}. {run}. {'; '.join(versions)}.")
    return results.assign(run=(numbers + 1).astype(str)), "Runs:\n\n" + "\n".join(lines)


def speed_row(row):
    ours = row.solver == OURS.name
    names = [PROBLEMS[row.problem].title, row.case] if ours else ["", ""]
    if pd.notna(row.failure):
        return [*names, row.solver, f"no result: {row.failure}", *[""] * 6]
    return [
        *names,
        row.solver,
        rounded(row.seconds) + (" (scaled)" if row.scaled is True else ""),
        f"{row.peak_mb:.0f} (+{row.added_mb:.0f})",
        small(row.tolerance),
        small(row.excess),
        small(row.gap),
        rounded(row.ratio),
        row.run if ours else "",
    ]


def speed_table(results):
    results, runs = number_runs(results)
    header = ["problem", "case", "solver", "seconds", "peak MB", "tolerance", "excess", "gap"]
    return f"{markdown([*header, 'ratio', 'run'], map(speed_row, results.itertuples()))}\n\n{runs}"


def speed_figure(results):
    """A line per comparison: both times on the left, their ratio on the right."""
    ours = results[results["solver"] == OURS.name].set_index(["problem", "case"])["seconds"]
    peers = results[results["ratio"].notna() & (results["solver"] != "baseline")]
    peers = peers.join(ours.rename("ours"), on=["problem", "case"])
    at = np.arange(len(peers))
    blue, orange = "#0072B2", "#D55E00"

    figure = Figure(figsize=(10, 1.2 + 0.22 * len(peers)), layout="constrained")
    times, ratios = figure.subplots(1, 2, sharey=True)
    times.hlines(at, peers["ours"], peers["seconds"], color="0.75")
    times.plot(peers["ours"], at, "o", color=blue, label=OURS.name)
    times.plot(peers["seconds"], at, "s", color=orange, label="peer")
    labels = [f"{PROBLEMS[r.problem].title}; {r.case}; {r.solver}" for r in peers.itertuples()]
    times.set_yticks(at, labels, fontsize=8)
    times.set(xscale="log", xlabel="seconds", ylim=(len(at), -1))

    ratios.barh(at, peers["ratio"] - 1, left=1, height=0.6, color=blue)
    ratios.axvline(1, color="black", linewidth=0.8)
    ratios.set(xscale="log", xlabel=f"peer's time / {OURS.name}'s time")
    ratios.set_xlim(left=0.5)  # so that a loss shows too
    for axes in (times, ratios):
        axes.grid(axis="x", color="0.9")
        axes.set_axisbelow(True)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
