"""Rule report_dataset. To add a paragraph, table or figure, yield it from one of the parts."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain, groupby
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
from asymlasso.report.words import counted, describe_methods, listing, span
from asymlasso.text import plain_text

_MOST_NAMED = 12  # groups or runs of groups, in one sentence or cell


def _names(names: list[str]) -> list[str]:
    more = len(names) - _MOST_NAMED
    return names[:_MOST_NAMED] + ([f"{more:,} more"] if more > 0 else [])


def _runs(groups: pd.DataFrame, by: str, shortest: float) -> list[str]:
    """The selected groups. Neighbours that agree in column `by` are named by their two ends."""
    names = []
    for _, run in groupby(groups.itertuples(), lambda group: getattr(group, by)):
        labels = [plain_text(group.group) for group in run if group.selected]
        names += [f"{labels[0]} – {labels[-1]}"] if len(labels) >= shortest else labels
    return _names(names)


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
    groups, in_order = scores.groups, scores.entry["reshape"] is not None
    for method, own in groups.groupby("method", observed=True):
        sizes = own.groupby(["tau", "q"])["selected"].sum()
        share = own.groupby("group", sort=False)["selected"].mean()
        between = " to ".join(dict.fromkeys(map(str, (sizes.min(), sizes.max()))))
        text = f"“{method}” selects {between} of the {counted(len(share), 'group')}."
        for name, which in (("every", share == 1), ("no", share == 0)):
            if len(sizes) > 1 and which.any():
                names = _runs(
                    which.rename("selected").reset_index(), "selected", 3 if in_order else math.inf
                )
                text += f" Selected at {name} (τ, q): {listing(names)}."
        yield text
    yield from charts.selected(scores)

    fits = scores.fits[scores.fits["model"] == "selected"].set_index(KEYS).sort_index()
    each = groups.groupby(KEYS, observed=True)
    shortest = 3 if in_order else math.inf
    names = [", ".join(_runs(own, "selected", shortest)) or "none" for _, own in each]
    yield Table(
        "selected",
        "The selected groups, the chosen λ, and whether the fit is an unpenalised refit."
        + (" A dash takes in the groups between." if in_order else ""),
        fits[["size", "lam", "refit"]].assign(groups=names).reset_index(),
        KEYS,
    )
    if fits["fused"].any():
        blocks = fits.assign(
            number_of_blocks=[own["block"][own["selected"]].nunique() for _, own in each],
            blocks=[", ".join(_runs(own, "block", 2)) or "none" for _, own in each],
        )[fits["fused"]]
        yield from charts.profiles(scores)
        yield Table(
            "blocks",
            "The blocks of each fused fit. A dash joins the ends of a run of groups whose "
            "coefficients are exactly equal. The ratio of fusion is that of its penalty to λ.",
            blocks[["fusion", "number_of_blocks", "blocks"]].reset_index(),
            KEYS,
        )


def losses(scores: Scores, test: bool) -> pd.DataFrame:
    """Each fit's mean loss, also over that of each reference fit.

    Rows may depend on those before them, so standard errors come from about √n batches of rows.
    """
    totals = {}
    rows = scores.predictions[scores.predictions["test"] == test]
    for (tau, q, method), own in rows.groupby(KEYS, observed=True):
        weight = own["sample_weight"].to_numpy()
        loss = weight * rho((own["y"] - own["fitted"]).to_numpy(), tau, q)
        batch = np.arange(len(own)) * math.isqrt(len(own)) // len(own)
        totals[tau, q, method] = np.bincount(batch, loss), np.bincount(batch, weight)
    table = pd.DataFrame(list(totals), columns=KEYS).astype({"method": rows["method"].dtype})
    table["test_loss" if test else "training_loss"] = [ratio(*each) for each in totals.values()]
    for model in ("full", "empty"):
        for reference in scores.fits["method"][scores.fits["model"] == model].head(1):
            table[f"{model}_ratio"] = [
                Estimate() if method == reference else ratio(loss, totals[tau, q, reference][0])
                for (tau, q, method), (loss, _) in totals.items()
            ]
    return table


def _prediction(scores: Scores) -> Iterator[Exhibit]:
    test = bool(scores.predictions["test"].any())
    table, rows = losses(scores, test), "test rows" if test else "training rows"
    if not test:
        yield (
            "There are no test rows, so these losses are on the rows that were fitted, and favour "
            "the larger model. The key “test” of the data set holds some rows out."
        )
    selecting = table[table["method"].isin(scores.groups["method"])]
    for method, own in selecting.groupby("method", observed=True):
        said = [
            f"is below that of the {name} fit in {sum(each.value < 1 for each in own[column])} of "
            f"{counted(len(own), 'cell')}, and in {sum(each.upper < 1 for each in own[column])} "
            f"by more than the 95% margin; their ratio {span(own, column, ['tau', 'q'])}."
            for column, name in (("full_ratio", "unpenalised"), ("empty_ratio", "intercept-only"))
            if column in table
        ]
        if said:
            yield f"On the {rows}, the loss of “{method}” {' It '.join(said)}"
    batches = "batches of consecutive rows, which allows for serial dependence"
    yield from charts.losses(table, rows, batches)
    caption = f"Mean loss on the {rows}. Standard errors, in brackets, come from {batches}."
    yield Table("loss", caption, table, KEYS)

    levels = scores.fits[[*KEYS, "train_level", "test_level"]].dropna(axis=1).sort_values(KEYS)
    own = levels[levels["method"] == scores.main]
    if test:
        moved = own["test_level"] - own["train_level"]
        yield (
            f"From the training rows to the test rows, the quantile level that “{scores.main}” "
            f"attains moves by {moved.mean():+.2f} on average over the cells. A large move means "
            "that the test rows differ from the training rows, or that the fit follows noise."
        )
    yield charts.levels(own)
    caption = "The quantile level that each fit attains: the share of responses below it."
    yield Table("levels", caption, levels.round({"train_level": 3, "test_level": 3}), KEYS)


def _coefficients(scores: Scores) -> Iterator[Exhibit]:
    table = scores.coefficients[scores.coefficients["selected"]]
    if table.empty:
        yield "No fit selects any group, so there are no coefficients to show."
        return
    yield (
        "Intervals are robust to heteroscedasticity. They take the selection as right and the rows "
        "as independent, so they are too narrow for a group that only just entered, or under "
        "serial dependence."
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


def run(inputs: list[Path], outputs: list[Path], about: Mapping[str, Any]) -> None:
    scores = Scores.read(inputs, about)
    parts = _setting, _selection, _prediction, _coefficients
    write_section(
        outputs[0],
        chain.from_iterable(part(scores) for part in parts),
        title=about["title"],
        question="Which groups matter at each (τ, q), and how well do they predict?",
        certificate=certificate(scores.fits, about["methods"]),
    )
