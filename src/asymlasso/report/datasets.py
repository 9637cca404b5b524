"""Rule report_dataset. To add a paragraph, table or figure, yield it from one of the parts."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.loss import rho
from asymlasso.report import dataset_charts as charts
from asymlasso.report.estimates import Estimate, ratio
from asymlasso.report.scores import KEYS, Scores
from asymlasso.report.section import Exhibit, certificate, write_section
from asymlasso.report.tables import Table
from asymlasso.report.words import counted, describe_methods, show, span
from asymlasso.results.text import plain_text

_BATCHES = "from batches of consecutive rows, which allows for serial dependence"


def _names(scores: Scores, groups: pd.DataFrame, tied: bool = False) -> str:
    """The selected groups. A run of tied groups, or of consecutive times, is named by its ends."""
    reshape = scores.entry["reshape"]
    names: list[str] = []
    prefix = f"{reshape['label']} " if reshape else ""  # said once, as in "hour 1, 7–9"
    for _, run in groupby(groups.itertuples(), attrgetter("block" if tied else "selected")):
        labels = [group.group.removeprefix(prefix) for group in run if group.selected]
        is_run = len(labels) > 1 and (tied or reshape)
        names += [f"{labels[0]}–{labels[-1]}"] if is_run else labels
    return prefix + ", ".join(names) if names else "none"


def _setting(scores: Scores) -> Iterator[Exhibit]:
    entry = scores.entry
    counts = "; ".join(f"{what}: {count:,}" for what, count in scores.counts.to_numpy())
    response = entry["response"]
    if entry["reshape"]:
        response = "the {aggregate} of {0} within each {unit}".format(response, **entry["reshape"])
    yield (
        f"The response is {response}, from {entry['file']} ({counts}). The model has "
        f"{counted(len(scores.spread), 'column')} in {counted(len(scores.linked) + 1, 'group')}. "
        f"Folds for cross-validation are {entry['folds']}."
    )
    yield describe_methods(entry["methods"])


def _selection(scores: Scores) -> Iterator[Exhibit]:
    groups = scores.groups
    for method, own in groups.groupby("method", observed=True):
        sizes = own.groupby(["tau", "q"])["selected"].sum()
        share = own.groupby("group", sort=False)["selected"].mean()
        between = " to ".join(dict.fromkeys(map(str, (sizes.min(), sizes.max()))))
        text = f"“{method}” selects {between} of the {counted(len(share), 'group')}."
        for name, which in (
            ("Always selected", share == 1),
            ("Selected in over half of the cells", (share > 0.5) & (share < 1)),
            ("Never selected", share == 0),
        ):
            if len(sizes) > 1 and which.any():
                names = _names(scores, which.rename("selected").reset_index())
                text += f" {name}: {plain_text(names, 200)}."
        yield text
    yield from charts.selected(scores)

    fits = scores.fits[scores.fits["model"] == "selected"].set_index(KEYS).sort_index()
    each = groups.groupby(KEYS, observed=True)
    yield Table(
        "selected",
        "The selected groups, the chosen λ, and whether the fit is an unpenalised refit.",
        fits[["size", "lam", "refit"]]
        .assign(groups=[_names(scores, own) for _, own in each])
        .reset_index(),
        KEYS,
    )
    if fits["fused"].any():
        blocks = fits.assign(
            number_of_blocks=[own["block"][own["selected"]].nunique() for _, own in each],
            blocks=[_names(scores, own, tied=True) for _, own in each],
        )[fits["fused"]]
        yield from charts.profiles(scores)
        yield Table(
            "blocks",
            "The blocks of each fused fit. A dash joins the ends of a run of groups whose "
            "coefficients are exactly equal. The ratio of fusion is that of its penalty to λ.",
            blocks[["fusion", "number_of_blocks", "blocks"]].reset_index(),
            KEYS,
        )


def _batch_sums(rows: pd.DataFrame, values: Any) -> np.ndarray:
    """Weighted sums over about √n batches. They are nearly independent even if the rows are not."""
    batch = np.arange(len(rows)) * math.isqrt(len(rows)) // len(rows)
    return np.bincount(batch, rows["sample_weight"] * values)


def _losses(scores: Scores, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Each fit's mean loss on these rows, also over that of each reference fit."""
    sums = {
        (tau, q, method): (
            _batch_sums(own, rho((own["y"] - own["fitted"]).to_numpy(), tau, q)),
            _batch_sums(own, 1),
        )
        for (tau, q, method), own in rows.groupby(KEYS, observed=True)
    }
    table = pd.DataFrame(list(sums), columns=KEYS).astype({"method": rows["method"].dtype})
    table[name] = [ratio(*each) for each in sums.values()]
    for model in ("full", "empty"):
        for reference in scores.fits["method"][scores.fits["model"] == model].head(1):
            table[f"{model}_ratio"] = [
                Estimate() if method == reference else ratio(loss, sums[tau, q, reference][0])
                for (tau, q, method), (loss, _) in sums.items()
            ]
    return table


def _prediction(scores: Scores) -> Iterator[Exhibit]:
    test = bool(scores.predictions["test"].any())
    part = "test" if test else "training"
    rows = scores.predictions[scores.predictions["test"] == test]
    table = _losses(scores, rows, f"{part}_loss")
    if not test:
        yield (
            "There are no test rows, so these losses are on the rows that were fitted, and favour "
            "the larger model. The key “test” of the data set holds some rows out."
        )
    selecting = table[table["method"].isin(scores.groups["method"])]
    for method, own in selecting.groupby("method", observed=True):
        said = [
            f"is below that of the {name} fit in {sum(each.value < 1 for each in own[column])} of "
            f"{counted(len(own), 'cell')} (in {sum(each.upper < 1 for each in own[column])} "
            f"significantly, at 5%); their ratio {span(own, column, ['tau', 'q'])}."
            for column, name in (("full_ratio", "unpenalised"), ("empty_ratio", "intercept-only"))
            if column in table
        ]
        if said:
            yield f"On the {part} rows, the loss of “{method}” {' It '.join(said)}"
    yield from charts.losses(
        table, f"Loss on the {part} rows: less is better. Bars are 95% intervals {_BATCHES}."
    )
    caption = f"Mean loss on the {part} rows. Standard errors, in brackets, come {_BATCHES}."
    yield Table("loss", caption, table, KEYS)


def _levels(scores: Scores) -> Iterator[Exhibit]:
    fits = scores.fits.sort_values(KEYS)
    table = fits[KEYS].assign(training_level=fits["train_level"])
    caption = "The quantile level that each fit attains: the share of responses below it."
    if len(rows := scores.predictions[scores.predictions["test"]]):
        errors = (
            ratio(_batch_sums(own, own["y"] < own["fitted"]), _batch_sums(own, 1)).se
            for _, own in rows.groupby(KEYS, observed=True)
        )
        table["test_level"] = list(map(Estimate.normal, fits["test_level"], errors))
        caption += f" Standard errors, in brackets, come {_BATCHES}."
        moved = (fits["test_level"] - fits["train_level"])[fits["method"] == scores.main].mean()
        yield (
            f"From the training rows to the test rows, the quantile level that “{scores.main}” "
            f"attains moves by {show(moved, '+.2f')} on average over the cells. A large move means "
            "that the test rows differ from the training rows, or that the fit follows noise."
        )
    yield charts.levels(table[table["method"] == scores.main])
    yield Table("levels", caption, table, KEYS)


def _coefficients(scores: Scores) -> Iterator[Exhibit]:
    table = scores.coefficients[scores.coefficients["selected"]]
    if table.empty:
        yield "No fit selects any group, so there are no coefficients to show."
        return
    yield (
        "Intervals are robust to heteroscedasticity. They take the selection as right and the rows "
        "as independent, so they are too narrow for a group that only just entered, or under "
        "serial dependence. Where a fit is not a refit, they are centred on shrunken estimates."
    )
    yield from charts.coefficients(scores)
    intercepts = scores.fits[(scores.fits["model"] == "selected") & (scores.fits["intercept"] != 0)]
    intercepts = intercepts[KEYS].assign(
        term="(Intercept)", estimate=intercepts["intercept"], se=intercepts["se_intercept"]
    )
    table = pd.concat([intercepts, table]).sort_values(KEYS, kind="stable")
    estimates = list(map(Estimate.normal, table["estimate"], table["se"]))
    yield Table(
        "coefficients",
        "The selected coefficients in the units of the data, with standard errors in brackets and "
        "the ends of their 95% intervals.",
        table[[*KEYS, "term"]].assign(
            estimate=estimates,
            lower=[each.lower for each in estimates],
            upper=[each.upper for each in estimates],
        ),
        [*KEYS, "term"],
    )


def run(
    fits: Path,
    coefficients: Path,
    predictions: Path,
    counts: Path,
    data: Path,
    folder: Path,
    about: Mapping[str, Any],
) -> None:
    scores = Scores.read([fits, coefficients, predictions, counts, data], about)
    parts = _setting, _selection, _prediction, _levels, _coefficients
    write_section(
        folder,
        chain.from_iterable(part(scores) for part in parts),
        title=about["title"],
        question="Which groups matter at each (τ, q), and how well do they predict?",
        certificate=certificate(scores.fits, about["methods"]),
    )
