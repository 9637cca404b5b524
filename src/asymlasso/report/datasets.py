"""A data set's section. Its coefficients, effects and intervals are those of asymlasso.results."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pandas as pd

from asymlasso.report import prediction
from asymlasso.report.charts import DPI, Chart, Plot
from asymlasso.report.estimates import Estimate
from asymlasso.report.measures import split
from asymlasso.report.page import Exhibit, certificate, write_section
from asymlasso.report.scores import with_names
from asymlasso.report.tables import Table
from asymlasso.report.words import About, describe_methods, span, where
from asymlasso.results import figures, wording
from asymlasso.results.analysis import Analysis
from asymlasso.results.text import plain_text
from asymlasso.study.analyses import analyses
from asymlasso.study.artifacts import Row

_BATCHES = "Standard errors come from batches of consecutive rows, to allow for serial dependence."


def _runs(labels: Sequence[object], blocks: np.ndarray, about: About) -> str:
    """The groups whose block is not -1. A block of several is named by its ends."""
    names, prefix = [], f"{about['reshape']['label']} " if about["reshape"] else ""
    for block, run in groupby(zip(labels, blocks, strict=True), lambda pair: pair[1]):
        own = [str(label).removeprefix(prefix) for label, _ in run]
        if block >= 0:
            names.append(f"{own[0]}–{own[-1]}" if len(own) > 1 else own[0])
    return prefix + ", ".join(names) if names else "none"


def _groups(labels: Sequence[object], selected: np.ndarray, about: About) -> str:
    """The groups of reshaped data are times, so a run of them is named as in "hour 1, 7–9"."""
    blocks = 0 if about["reshape"] else np.arange(len(labels))
    return _runs(labels, np.where(selected, blocks, -1), about)


def _fits(restored: dict[tuple[str, str, float], Analysis], about: About) -> Iterator[Row]:
    """A row for each fit, with its analysis."""
    models = {method["name"]: method["model"] for method in about["methods"]}
    full = {q: each for (name, _, q), each in restored.items() if models[name] == "full"}
    for (name, swept, q), analysis in restored.items():
        for result in analysis.results:
            keys = {"method": name, "tau": result.tau, "q": q}
            keys |= dict.fromkeys(about["sweep"], np.nan) | json.loads(swept)
            unpenalised = full[q].at(result.tau) if full else None
            yield (
                keys
                | prediction.score(result, analysis.test, unpenalised)
                | {
                    "analysis": analysis,
                    "model": models[name],
                    "ours": bool(result.tuning),
                    "fused": result.settings.fused,
                    "selected": result.selected,
                    "size": result.selected.sum(),
                    "groups": _groups(result.sample.labels, result.selected, about),
                    "blocks": _runs(result.sample.labels, result.fit.blocks, about),
                    "number_of_blocks": len(result.blocks),
                    "lam": result.fit.lam,
                    "fusion": result.fit.fusion,
                    "refit": result.fit.refit,
                }
            )


def _compared(fits: pd.DataFrame, variant: list[str], about: About) -> Iterator[Exhibit]:
    """All methods side by side: the answers, then their losses, levels and groups."""
    keys, selecting = ["tau", "q", *variant], fits[fits["model"] == "selected"]
    for own in split(selecting, variant):
        labels = own["analysis"].iloc[0].sample.labels
        usual = np.mean(own["selected"].tolist(), axis=0) > 0.5
        groups = wording.counted(len(labels), "group")
        text = f"“{where(own.iloc[0], variant)}” selects {span(own['size'])} of the {groups}"
        if usual.any():
            text += f"; in most settings, {plain_text(_groups(labels, usual, about), 200)}"
        yield f"{text}. {prediction.answer(own)}"

    def table(name: str, caption: str, rows: pd.DataFrame, shown: str, more: str = "") -> Table:
        rows = rows.sort_values(keys).filter([*keys, *shown.split(), *more.split()])
        return Table(name, caption, rows, keys, list(rows.filter(shown.split())), variant)

    tested, drawn = "test_loss" in fits, fits[fits["model"] != "empty"]
    loss = f"The mean loss on the {'test' if tested else 'training'} rows"
    # Losses at different tau and q have different units, so the figure shows a ratio.
    caption = f"{loss}, relative to that of the intercept alone, with 95% intervals. {_BATCHES}"
    yield Plot("loss", caption, drawn, keys, "empty_ratio", variant, "log", 1).dots(["tau", "q"])
    caption = f"{loss}. {_BATCHES}"
    yield table("loss", caption, fits, "test_loss training_loss", "full_ratio empty_ratio")
    if tested:
        caption = (
            "The fits that predict the test rows worse than the intercept alone. The held-out "
            "ratio is the same ratio of losses in cross-validation on the training rows. The shift "
            f"is the change in the mean residual from training to test rows. {_BATCHES}"
        )
        lost = selecting[selecting["cause"] != ""]
        shown = "empty_ratio held_out_ratio residual_shift cause"
        yield replace(table("causes", caption, lost, shown), across=())
        caption = (
            "The share of test responses below the fit, with 95% intervals. For a quantile it "
            "should be τ (dashed); for q > 1 it need not be."
        )
        drawn = drawn.assign(aim=drawn["tau"].where(drawn["q"] == 1))
        plot = Plot("levels", caption, drawn, keys, "test_level", variant, "share", "aim")
        yield plot.curves("tau")
    caption = f"The quantile level attained: the share of responses below the fit. {_BATCHES}"
    yield table("levels", caption, fits, "test_level training_level")
    yield table("selected", "The selected groups.", selecting, "groups", "size lam refit")
    caption = "The blocks of a fused fit. A dash joins the ends of a run of equal groups."
    yield table("blocks", caption, fits[fits["fused"]], "blocks", "number_of_blocks fusion")


def _estimates(each: pd.DataFrame, variant: list[str]) -> Iterator[Exhibit]:
    """The estimates of the analyses in `each`. The page shows the first; CSV files hold all."""

    def charts(own: pd.Series, *names: str, file: str = "") -> Iterator[Chart]:
        for name, caption, figure in figures.figures(own["analysis"], names=names, dpi=DPI):
            yield Chart(file or name, f"{caption} Shown: {where(own, [*variant, 'q'])}.", figure)

    def stacked(table: Callable[[Analysis], pd.DataFrame]) -> pd.DataFrame:
        rows = pd.concat(dict(enumerate(map(table, each["analysis"])))).droplevel(1)
        return each[["q", *variant]].reset_index(drop=True).join(rows, how="inner")

    first, keys = each.iloc[0], ["tau", "q", *variant]
    yield f"The estimates below are those of “{where(first, variant)}” at q = {first['q']:g}."
    yield wording.findings(first["analysis"])
    if not first["empty"]:
        yield from charts(first, "groups", "effects", "coefficients", "taus")
    if each["fused"].any() and not first["fused"]:
        yield from charts(each[each["fused"]].iloc[0], "effects", file="profile")
    rows = stacked(Analysis.group_summary)
    caption = (
        "The importance of each selected group (the standard deviation of what it adds to the "
        "fitted values), and the p-value for the hypothesis that all its coefficients are 0."
    )
    only = (rows.index == 0) & rows["selected"]
    yield Table("groups", caption, rows, [*keys, "group"], ["importance", "p_joint"], ["tau"], only)
    rows = stacked(Analysis.summary).query("selected").drop(columns="selected")
    rows["estimate"] = list(map(Estimate, rows["estimate"], rows.pop("std_error")))
    caption, only = "The selected coefficients, with their standard errors.", rows.index == 0
    yield Table("coefficients", caption, rows, [*keys, "term"], ["estimate"], ["tau"], only)
    caption = "Prediction intervals: the share of test rows that they cover, and their mean width."
    keys = ["q", "level", *variant]
    rows = stacked(Analysis.interval_coverage).sort_values(keys)
    yield Table("intervals", caption, rows, keys, ["coverage", "mean_width"], variant)


def run(
    fits: Path, data: Path, tuning: Path, final: list[Path], cells: Row, methods: list[Row],
    folder: Path, about: About,
) -> None:  # fmt: skip
    restored, variant = analyses(data, tuning, final, cells, methods), ["method", *about["sweep"]]
    table = with_names(pd.DataFrame(_fits(restored, about)), about)
    # The page shows the first analysis. An empty or a shrunken fit says least about the groups.
    ours = table[table["ours"]].drop_duplicates([*variant, "q"])
    ours = ours.assign(
        empty=[len(each.ranking) == 0 for each in ours["analysis"]],
        shrunken=[not all(r.fit.refit for r in each.results) for each in ours["analysis"]],
    ).sort_values(["empty", *variant, "shrunken", "q"])
    response = about["response"]
    if reshape := about["reshape"]:
        response = f"the {reshape['aggregate']} of {response} within each {reshape['unit']}"
    counts = "; ".join(f"{what}: {n:,}" for what, n in table["analysis"][0].counts.items())
    setting = f"The response is {response}, from {about['file']} ({counts})."
    write_section(
        folder,
        chain(_compared(table, variant, about), _estimates(ours, variant) if len(ours) else ()),
        title=about["title"],
        question="Which groups matter at each τ and q, and how well do they predict?",
        setting=[setting, describe_methods(about["methods"])],
        certificate=certificate(pd.read_parquet(fits), about["methods"]),
    )
