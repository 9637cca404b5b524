"""Rewrite the simulation tables of docs/defaults.md from the scores of `make defaults`.

python benchmarks/defaults_tables.py [DIR]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from publish import DOCS, markdown, replace_section

CELL = ["design", "errors", "n", "tau", "q"]
PEERS = {"grpreg_ebic": "grpreg", "omp": "OMP", "conquer": "conquer"}
RECOVERY = {
    "centre": "anchor* uneven* factors* wide many_or_graded cauchy unequal",
    "hard": "noise noise_upper tail far_tail serial correlated scale",
    "fresh": "survey volatility genes",
}


def share(values):
    return f"{values.mean():.3f} ({values.sem():.3f})"


def ratio(above, below):
    """Of two means over the same samples, with the delta method's standard error."""
    if not below.mean() > 0:
        return ""
    value = above.mean() / below.mean()
    return f"{value:.3f} ({(above - value * below).sem() / below.mean():.3f})"


def table(fits, header, entries):
    """`entries` gives a cell's columns from its scores, by replication and (score, method)."""
    rows = [
        [
            *(f"{v:g}" if np.isreal(v) else v for v in cell),
            *entries(own.pivot(index="replication", columns="method")),
        ]
        for cell, own in fits.groupby(CELL, sort=False)
    ]
    return markdown([*CELL, *header], rows)


def tables(read):
    for name, studies in RECOVERY.items():
        fits = read(studies)
        peers = [peer for peer in PEERS if peer in set(fits["method"])]

        def entries(own, peers=peers):
            exact, error = own["exact"].astype(float), own["squared_error"]
            theirs = (f"{exact[peer].mean():.2f}" if peer in exact else "" for peer in peers)
            return share(exact["default"]), *theirs, ratio(error["default"], error["oracle"])

        yield name, table(fits, ["asymlasso", *map(PEERS.get, peers), "error / oracle's"], entries)

    def losses(own):
        loss = own["test_loss"]
        return (
            ratio(loss[each], loss["group_lasso"]) if each in loss else ""
            for each in ("default", "grpreg_ebic", "omp")
        )

    yield "prediction", table(read("prediction*"), ["asymlasso", "grpreg", "OMP"], losses)

    def blocks(own):
        error, exact = own["squared_error"], own["blocks_exact"]["fused"].astype(float)
        rivals = ("default", "grpreg_ebic", "omp")
        return share(exact), *(ratio(error["fused"], error[each]) for each in rivals)

    header = ["exact blocks", "error / unfused fit's", "/ grpreg's", "/ OMP's"]
    yield "fusion", table(read("blocks"), header, blocks)

    for name in ("variants", "constants"):
        shares = read(f"{name}_*").groupby(["method", "design"])["exact"].mean().unstack()
        rows = [[method, *(f"{v:.2f}" for v in row)] for method, row in shares.iterrows()]
        rows.sort(key=lambda row: row[0] != "default")
        yield name, markdown(["method", *shares.columns], rows)


if __name__ == "__main__":
    scores = Path(*sys.argv[1:] or [".defaults"], "results/scores")

    def read(studies):
        paths = (p for name in studies.split() for p in sorted(scores.glob(f"{name}/fits.parquet")))
        return pd.concat(map(pd.read_parquet, paths))

    for name, text in tables(read):
        replace_section(DOCS / "defaults.md", name, text)
