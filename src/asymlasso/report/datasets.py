"""A data set's section. Its coefficients, effects and intervals are those of asymlasso.results."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pandas as pd

from asymlasso.report import prediction
from asymlasso.report.charts import Chart, Plot
from asymlasso.report.estimates import Estimate
from asymlasso.report.measures import split
from asymlasso.report.page import Exhibit, certificate, write_section
from asymlasso.report.scores import with_names
from asymlasso.report.tables import Table
from asymlasso.report.words import About, describe_methods, span, where
from asymlasso.results import figures, wording
from asymlasso.results.analysis import Analysis
from asymlasso.study.analyses import analyses
from asymlasso.study.artifacts import Row

_BATCHES = "Standard errors come from batches of consecutive rows, to allow for serial dependence."


def _runs(labels: Sequence[object], blocks: np.ndarray, prefix: str) -> str:
    """The groups whose block is not -1. A block of several is named by its ends."""
    names = []
    for block, run in groupby(zip(labels, blocks, strict=True), lambda pair: pair[1]):
        own = [str(label).removeprefix(prefix) for label, _ in run]
        names += ["–".join(dict.fromkeys([own[0], own[-1]]))] * int(block >= 0)
    return prefix + ", ".join(names) if names else "none"


def _fits(restored: dict[tuple[str, str, float], Analysis], about: About) -> Iterator[Row]:
    """A row for each fit, with its analysis."""
    models = {method["name"]: method["model"] for method in about["methods"]}
    full = {q: each for (name, _, q), each in restored.items() if models[name] == "full"}
    # The groups of reshaped data are times, of which a run is named as in "hour 1, 7–9".
    prefix = f"{about['reshape']['label']} " if about["reshape"] else ""
    for (name, swept, q), analysis in restored.items():
        for result in analysis.results:
            fit, labels, tau = result.fit, result.sample.labels, result.tau
            groups = np.where(result.selected, 0 if prefix else range(len(labels)), -1)
            row = dict.fromkeys(about["sweep"], np.nan) | json.loads(swept)
            row |= {"method": name, "tau": tau, "q": q, "model": models[name], "analysis": analysis}
            row |= {"ours": bool(result.tuning), "fused": result.settings.fused, "lam": fit.lam}
            row |= {"size": result.selected.sum(), "groups": _runs(labels, groups, prefix)}
            row |= {"number_of_blocks": len(result.blocks), "refit": fit.refit}
            row |= {"blocks": _runs(labels, fit.blocks, prefix), "fusion": fit.fusion}
            yield row | prediction.score(result, analysis.test, full[q].at(tau) if full else None)


def _compared(fits: pd.DataFrame, variant: list[str]) -> Iterator[Exhibit]:
    """All methods side by side: the answers, then their losses, levels and groups."""
    keys, selecting = ["tau", "q", *variant], fits[fits["model"] == "selected"]
    for own in split(selecting, variant):
        groups = wording.counted(len(own["analysis"].iloc[0].sample.labels), "group")
        name, sizes = where(own.iloc[0], variant), span(own["size"])
        yield f"“{name}” selects {sizes} of the {groups}. {prediction.answer(own)}"

    def table(name: str, caption: str, rows: pd.DataFrame, shown: str, more: str = "") -> Table:
        rows = rows.sort_values(keys).filter([*keys, *shown.split(), *more.split()])
        return Table(name, caption, rows, keys, list(rows.filter(shown.split())), variant)

    tested, drawn = "test_loss" in fits, fits[fits["model"] != "empty"]
    caption = f"Mean loss on the {'test' if tested else 'training'} rows. {_BATCHES}"
    # Losses at different tau and q have different units, so the figure shows a ratio.
    yield Plot("loss", caption, drawn, keys, "empty_ratio", variant, "log", 1).dots(["tau", "q"])
    yield table("loss", caption, fits, "test_loss training_loss", "full_ratio empty_ratio")
    if tested:
        caption = (
            "The fits that lose to the intercept on the test rows. The held-out ratio is from the "
            f"training rows' folds, and the shift is the change in the mean residual. {_BATCHES}"
        )
        lost = selecting[selecting["cause"] != ""]
        shown = "empty_ratio held_out_ratio residual_shift cause"
        yield replace(table("causes", caption, lost, shown), across=())
        caption = "The share of test responses below the fit. Only at q = 1 does it aim at τ."
        drawn = drawn.assign(aim=drawn["tau"].where(drawn["q"] == 1))
        plot = Plot("levels", caption, drawn, keys, "test_level", variant, "share", "aim")
        yield plot.curves("tau")
    caption = f"The level that a fit attains is the share of responses below it. {_BATCHES}"
    yield table("levels", caption, fits, "test_level training_level")
    yield table("selected", "The selected groups.", selecting, "groups", "size lam refit")
    caption = "The blocks of a fused fit. A dash joins the ends of a run of equal groups."
    yield table("blocks", caption, fits[fits["fused"]], "blocks", "number_of_blocks fusion")


def _estimates(each: pd.DataFrame, variant: list[str]) -> Iterator[Exhibit]:
    """`each` has a row for each analysis. The page shows the first, and the CSV files hold all."""

    def charts(own: pd.Series, *names: str, file: str = "") -> Iterator[Chart]:
        for name, caption, figure in figures.figures(own["analysis"], names=names, dpi=200):
            yield Chart(file or name, f"{caption} Shown: {where(own, [*variant, 'q'])}.", figure)

    def stacked(table: Callable[[Analysis], pd.DataFrame]) -> pd.DataFrame:
        rows = pd.concat(dict(enumerate(map(table, each["analysis"])))).droplevel(1)
        return each[["q", *variant]].reset_index(drop=True).join(rows, how="inner")

    first, keys = each.iloc[0], ["tau", "q", *variant]
    said = " ".join(wording.findings(first["analysis"]))
    yield f"What follows is the fit of “{where(first, variant)}” at q = {first['q']:g}. {said}"
    if not first["empty"]:
        yield from charts(first, "groups", "effects", "coefficients", "taus")
    if each["fused"].any() and not first["fused"]:
        yield from charts(each[each["fused"]].iloc[0], "effects", file="profile")
    rows = stacked(Analysis.group_summary)
    caption = "The importance of the selected groups, and a test that their coefficients are 0."
    only = (rows.index == 0) & rows["selected"]
    yield Table("groups", caption, rows, [*keys, "group"], ["importance", "p_joint"], ["tau"], only)
    rows = stacked(Analysis.summary).query("selected").drop(columns="selected")
    rows["estimate"] = list(map(Estimate, rows["estimate"], rows.pop("std_error")))
    caption, only = "The selected coefficients, with their standard errors.", rows.index == 0
    yield Table("coefficients", caption, rows, [*keys, "term"], ["estimate"], ["tau"], only)
    caption = "Prediction intervals on the test rows: the share that they cover, and their width."
    rows, keys = stacked(Analysis.interval_coverage), ["level", *keys[1:]]
    yield Table("intervals", caption, rows, keys, ["coverage", "mean_width"], variant)


def run(
    fits: Path, data: Path, tuning: Path, final: list[Path], cells: Row, methods: list[Row],
    folder: Path, about: About,
) -> None:  # fmt: skip
    restored, variant = analyses(data, tuning, final, cells, methods), ["method", *about["sweep"]]
    table = with_names(pd.DataFrame(_fits(restored, about)), about)
    ours = table[table["ours"]].assign(empty=table["size"] == 0)
    ours = ours.sort_values(["empty", *variant, "q"]).drop_duplicates([*variant, "q"])
    response = about["response"]
    if reshape := about["reshape"]:
        response = f"the {reshape['aggregate']} of {response} within each {reshape['unit']}"
    counts = "; ".join(f"{what}: {n:,}" for what, n in table["analysis"][0].counts.items())
    setting = f"The response is {response}, from {about['file']} ({counts})."
    write_section(
        folder,
        chain(_compared(table, variant), _estimates(ours, variant) if len(ours) else ()),
        title=about["title"],
        question="Which groups matter at each τ and q, and how well do they predict?",
        setting=[setting, describe_methods(about["methods"])],
        certificate=certificate(pd.read_parquet(fits), about["methods"]),
    )
