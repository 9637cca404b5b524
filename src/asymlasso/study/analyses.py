"""A data set's fits as the estimator shows them, and their tables of scores."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from asymlasso.data.coding import Coding
from asymlasso.results.analysis import Analysis
from asymlasso.results.result import Result
from asymlasso.selection import Fit
from asymlasso.study.artifacts import Row, restore
from asymlasso.study.cases import Case, cases, index, pick, read_seconds, seconds_of
from asymlasso.study.fitting import tuned
from asymlasso.study.scores import about_fit, write_scores

_KEY = ["tau", "q", "method", "gamma", "sweep"]
_ROWS = "X", "y", "sample_weight"
_NO_FIT = dict.fromkeys((field.name for field in fields(Fit)), np.empty(0))  # what own methods lack


def _each(
    data: Path, tuning: Path, final: list[Path], cells: Row, methods: list[Row]
) -> Iterator[tuple[list[Case], list[Row], Analysis]]:
    """For each method and q: its cases and final rows at every tau, and their Analysis."""
    fits, tunings = index(*final), index(tuning)
    across_tau: dict[tuple[str, str, float], list[Case]] = {}
    for case in cases(data, cells, methods, test_rows=True):
        across_tau.setdefault((case.key["method"], case.key["sweep"], case.key["q"]), []).append(
            case
        )
    for own in across_tau.values():
        row, sample, results = own[0].data, own[0].sample, []
        for case in own:
            fit = restore(Fit, _NO_FIT | case.find(fits))
            choice = tuned(case, cells, tunings)[1]() if "pilot" in case.method else None
            results.append(Result(sample, row["terms"], case.settings, fit, choice))
        tested = {name: row[f"test_{name}"] for name in _ROWS}
        test = replace(sample, cluster=None, **tested) if len(tested["y"]) else None
        coding = TypeAdapter(Coding).validate_json(row["coding"])
        counts = dict(zip(row["counted"], row["counts"], strict=True))
        analysis = Analysis(results, coding, test, row["response"], counts, row["scheme"])
        yield own, [case.find(fits) for case in own], analysis


def analyses(
    data: Path, tuning: Path, final: list[Path], cells: Row, methods: list[Row]
) -> dict[tuple[str, str, float], Analysis]:
    """By method, swept settings as JSON, and q. A user's own method has no inference."""
    return {
        (case.key["method"], case.key["sweep"], case.key["q"]): analysis
        for (case, *_), _, analysis in _each(data, tuning, final, cells, methods)
    }


def _coefficients(result: Result, external: bool) -> pd.DataFrame:
    """The estimator's table. Intervals can be slow, so only a selecting method gets them."""
    sample, blocks = result.sample, result.fit.blocks[result.sample.groups]
    if result.tuning:
        table = result.terms()
    else:
        table = pd.DataFrame({"group": np.array(sample.labels)[sample.groups]})
        errors = np.nan if external else result.inference.std_error[1:]
        table = table.assign(term=result.columns, estimate=result.fit.coef, std_error=errors)
        table["selected"] = blocks >= 0
    free = sample.unpenalised[sample.groups]
    return table.assign(se=table["std_error"], block=blocks, unpenalised=free)


def _predictions(data: Row, analysis: Analysis) -> Iterator[pd.DataFrame]:
    X, y, weights = (np.r_[data[name], data[f"test_{name}"]] for name in _ROWS)
    rows = {"row": data["rows"] + data["test_rows"], "test": np.arange(len(y)) >= data["n"]}
    for result, ordered in zip(analysis.results, analysis.predict(X).T, strict=True):
        fitted = {"fitted": X @ result.fit.coef + result.fit.intercept, "rearranged": ordered}
        yield pd.DataFrame(rows | {"y": y, "sample_weight": weights} | fitted)


def score_dataset(
    data: Path, tuning: Path, final: list[Path], times: list[Path],
    fits: Path, coefficients: Path, candidates: Path, predictions: Path, counts: Path,
    seconds: Path, cells: Row, methods: list[Row],
) -> None:  # fmt: skip
    tables: dict[Path, list[pd.DataFrame]] = {}
    clock = read_seconds(times)
    for own, rows, analysis in _each(data, tuning, final, cells, methods):
        predicted = _predictions(own[0].data, analysis)
        for case, fit, result in zip(own, rows, analysis.results, strict=True):
            alone = analysis.only(result.tau)
            about = about_fit(case, fit) | {"intercept": fit["intercept"]}
            about["se_intercept"] = np.nan if about["external"] else result.inference.std_error[0]
            for path, table in (
                (fits, alone.performance().assign(**about)),
                (coefficients, _coefficients(result, about["external"])),
                (candidates, alone.candidates()),
                (predictions, next(predicted)),
                (seconds, pd.DataFrame({"seconds": [seconds_of(fit, clock)]})),
            ):
                keyed = table.assign(**pick(case.key, _KEY))
                tables.setdefault(path, []).append(keyed[[*dict.fromkeys([*_KEY, *table])]])
    for path, parts in tables.items():
        write_scores(pd.concat([*filter(len, parts)] or parts, ignore_index=True), path)
    write_scores(pd.DataFrame(analysis.counts.items(), columns=["what", "count"]), counts)
