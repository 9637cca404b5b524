"""Rule report_study. Each kind of study is a function that yields its exhibits in order.

To add a paragraph, table or figure, yield it there.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from asymlasso.report.measures import CELL, defined, read_study, summarise, with_references
from asymlasso.report.section import Exhibit, certificate, write_section
from asymlasso.report.setting import describe_study
from asymlasso.report.simulation import Simulation
from asymlasso.report.theory import theory
from asymlasso.report.words import counted

_EXACT = "Share of replications in which the selected groups are exactly the true groups."
_TO_ORACLE = "Mean squared error of the coefficients, over the oracle's on the same samples."
_TO_QUANTILE = (
    "Squared error over that of the same method at q = 1 on the same sample, as a geometric mean. "
    "Below 1, the quantile loss does worse."
)
_SCORES = "true_found", "null_dropped", "exact", "squared_error"


def selection(run: Simulation) -> Iterator[Exhibit]:
    yield f"Averaged over the cells, exact recovery is {run.mean_over_cells('exact')}."
    yield from run.spans(run.selecting, ["exact", "oracle_ratio"])
    yield from run.dots("exact", _EXACT, run.selecting, ["level", "q"], scale="share")
    yield from run.dots(
        "oracle_ratio", _TO_ORACLE, run.selecting, ["level", "q"], scale="log", guide=1
    )
    yield from run.table(
        "selection",
        "Selection and accuracy. Squared error is that of the coefficients, and prediction error "
        "the expected squared error of the fitted value at a new row.",
        [*_SCORES, "prediction_error", "oracle_ratio"],
    )


def comparison(run: Simulation) -> Iterator[Exhibit]:
    ratios = summarise(run.selecting, [*CELL, "method"], ["moments_hold", "quantile_ratio"])
    for holds, part in defined(ratios, "quantile_ratio").groupby("moments_hold", sort=False):
        better = sum(each.upper < 1 for each in part["quantile_ratio"])
        worse = sum(each.lower > 1 for each in part["quantile_ratio"])
        yield (
            f"Where the moment assumption {'holds' if holds else 'is broken'}, q > 1 has a smaller "
            f"squared error than the quantile loss in {better} of "
            f"{counted(len(part), 'comparison')} and a larger one in {worse}. In the other "
            f"{len(part) - better - worse}, the difference is not significant at 5%."
        )
    yield from run.spans(run.selecting, ["quantile_ratio"])
    yield from run.dots(
        "quantile_ratio", _TO_QUANTILE, run.selecting, ["errors"], "q", "log", guide=1
    )
    yield from run.dots("exact", _EXACT, run.selecting, ["errors"], "q", "share")
    yield from run.dots(
        "median_error",
        "Median squared error of the coefficients. Under heavy tails its mean need not exist.",
        run.fits,
        ["errors"],
        "q",
        "log",
    )
    yield from run.table(
        "comparison",
        "The losses compared. A ratio to the quantile's error is a geometric mean over samples.",
        ["true_found", "null_dropped", "exact", "median_error", "quantile_ratio"],
    )


def sensitivity(run: Simulation) -> Iterator[Exhibit]:
    yield from run.spans(run.selecting, ["exact", "oracle_ratio"], [*CELL, "gamma"], by="name")
    yield from run.curves("exact", _EXACT, run.selecting, "gamma", "share")
    yield from run.curves("oracle_ratio", _TO_ORACLE, run.selecting, "gamma", "log", guide=1)
    yield from run.table(
        "sensitivity", "Selection and accuracy for each γ.", [*_SCORES, "oracle_ratio"]
    )


def fusion(run: Simulation) -> Iterator[Exhibit]:
    fused = run.selecting[run.selecting["fused"]]
    unfused = run.selecting["name"][~run.selecting["fused"]].head(1)
    yield from run.spans(fused, ["blocks_exact", "unfused_ratio"])
    yield from run.dots(
        "blocks_exact",
        "Share of replications in which both the selected groups and their ties are the true ones.",
        fused,
        ["errors", "n"],
        "method",
        "share",
    )
    yield from run.dots(
        "squared_error",
        "Mean squared error of the coefficients.",
        run.fits,
        ["errors", "n"],
        "method",
        "log",
    )
    yield from run.table(
        "fusion",
        "Fused against not fused. Exact blocks asks for exact recovery and for the true ties."
        + "".join(f" The fit that is not fused is “{method}”." for method in unfused),
        ["exact", "blocks_exact", "squared_error", "unfused_ratio", "oracle_ratio"],
    )


# For each kind of study: the question that it answers, and its exhibits.
KINDS = {
    "selection": (
        "Are the true groups found, and how close is the estimate to the one that knows them?",
        selection,
    ),
    "comparison": (
        "Under which errors do the expectile and Lq losses do better than the quantile loss?",
        comparison,
    ),
    "theory": ("As n grows, do selection, error and distribution follow the theory?", theory),
    "sensitivity": ("How much does the result depend on γ, the power in the weights?", sensitivity),
    "fusion": ("Are blocks of equal groups recovered, and what does tying them gain?", fusion),
}


def run(fits: Path, coefficients: Path, folder: Path, about: Mapping[str, Any]) -> None:
    table, z = read_study([fits, coefficients], about)
    question, exhibits = KINDS.get(about["kind"], KINDS["selection"])
    write_section(
        folder,
        chain(describe_study(about, table), exhibits(Simulation(about, with_references(table), z))),
        title=about["title"],
        question=question,
        certificate=certificate(table, about["methods"]),
    )
