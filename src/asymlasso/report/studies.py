"""A study's section. Its kind decides the question, the answer, the figures and the tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from asymlasso.report import answers
from asymlasso.report.exhibits import axes, figure, qq, table
from asymlasso.report.page import Exhibit, certificate, write_section
from asymlasso.report.scores import Scores
from asymlasso.report.words import About


@dataclass(frozen=True)
class Kind:
    question: str
    answer: Callable[[Scores], Iterator[str]]
    figures: str  # measures, and "qq"
    tables: dict[str, str]  # the measures of each
    x: tuple[str, ...] = ()  # the axis of the curves if it varies; else a swept key is
    along: tuple[str, ...] = ("asked_tau", "q")  # the lines of a figure without curves
    hue: tuple[str, ...] = ()  # the series, if they are not the methods


_SCORES = "exact oracle_ratio squared_error prediction_error size true_found null_dropped"
_FIGURES = "exact oracle_ratio"
KINDS = {
    "selection": Kind(
        "Are the true groups found, and how accurate is the estimate?",
        answers.selection, _FIGURES, {"selection": _SCORES},
    ),
    "sensitivity": Kind(
        "How much does the result depend on a setting?",
        answers.selection, _FIGURES, {"sensitivity": _SCORES},
    ),
    "comparison": Kind(
        "When is an expectile or Lq loss better than the quantile loss?",
        answers.comparison, "quantile_ratio exact median_error",
        {"comparison": "exact quantile_ratio median_error size true_found null_dropped"},
        x=("asked_tau",), along=("errors",), hue=("q",),
    ),
    "location_scale": Kind(
        "Are groups found that act on the tails alone?",
        answers.location_scale, f"size {_FIGURES}", {"location_scale": f"{_SCORES} true_size"},
        x=("asked_tau",),
    ),
    "theory": Kind(
        "As n grows, do selection, error and distribution follow the theory?",
        answers.theory, "exact blocks_exact root_error qq variance coverage",
        {
            "recovery": "exact blocks_exact oracle_ratio squared_error",
            "rate": "slope slope_excess predicted_slope",
            "limit_law": "bias variance inside coverage untied_variance",
        },
        x=("n",),
    ),
    "fusion": Kind(
        "Are blocks of equal groups recovered, and what does tying them gain?",
        answers.fusion, "blocks_exact squared_error",
        {"fusion": "blocks_exact squared_error exact unfused_ratio oracle_ratio"},
        along=("errors", "n"),
    ),
}  # fmt: skip


def _exhibits(scores: Scores, kind: Kind) -> Iterator[Exhibit]:
    yield from kind.answer(scores)
    x = next(iter(axes(scores, *kind.x)), None)
    hue = [key for key in kind.hue or scores.variant if key != x]
    for name in kind.figures.split():
        if name == "oracle_ratio" and not scores.fits["oracle_error"].gt(0).any():
            name = "squared_error"
        yield from qq(scores) if name == "qq" else figure(scores, name, x, kind.along, hue)
    for name, measures in kind.tables.items():
        yield from table(scores, name, measures.split(), hue)


def run(fits: Path, coefficients: Path, folder: Path, about: About) -> None:
    scores, kind = Scores.read(fits, coefficients, about), KINDS[about["kind"]]
    told = {"title": about["title"], "question": kind.question, "setting": scores.describe()}
    gaps = certificate(pd.read_parquet(fits), about["methods"])
    write_section(folder, _exhibits(scores, kind), certificate=gaps, **told)
