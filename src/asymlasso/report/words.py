"""How the report names columns, cells and methods. All text is plain Unicode."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.report.estimates import Estimate, minus
from asymlasso.results.text import plain_text
from asymlasso.settings import PRESETS, Settings

FROM_LAW = "eq. (15)"

# A column that is not here is headed by its name, with spaces for underscores.
_LABELS = {
    "tau": "τ",
    "level": "τ",
    "gamma": "γ",
    "lam": "λ",
    "name": "method",
    "size": "groups selected",
    "true_found": "true groups found",
    "null_dropped": "null groups dropped",
    "exact": "exact recovery",
    "blocks_exact": "exact blocks",
    "median_error": "median squared error",
    "root_error": "root mean squared error",
    "oracle_ratio": "squared error / oracle's",
    "quantile_ratio": "squared error / quantile's",
    "expectile_ratio": "squared error / expectile's",
    "unfused_ratio": "squared error / not fused",
    "exact_gain": "recovery − quantile's",
    "slope_excess": "slope − predicted",
    "bias": "mean of z",
    "variance": "variance of z",
    "inside": "share of |z| ≤ 1.96",
    "coverage": "coverage of 95% intervals",
    "full_ratio": "loss / unpenalised",
    "empty_ratio": "loss / intercept only",
    "fusion": "ratio of fusion",
    "gap": "duality gap",
}
# In a sentence, where the heading would not read well.
_PROSE = {
    "blocks_exact": "exact recovery of the blocks",
    "oracle_ratio": "the ratio of the squared error to the oracle's",
    "quantile_ratio": "the typical ratio of the squared error to that at q = 1",
    "unfused_ratio": "the ratio of the squared error to that without fusion",
    "slope_excess": "the slope of the log error, less the predicted slope,",
    "bias": "the mean of z",
    "variance": "the variance of z",
}
_PHRASES = {"design": "design {}", "errors": "{} errors", "study": "study {}"}
_BARE = "method", "name", "term", "panel"
_REFERENCES = {
    "oracle": "the unpenalised fit on the true groups",
    "full": "the unpenalised fit on all groups",
    "empty": "the fit without any group",
}
_TUNING = {
    "cv": "chosen by cross-validation",
    "bic": "chosen by BIC",
    "ebic": "chosen by extended BIC",
    "rate": "at the theory's rate",
}


def label(column: str) -> str:
    return _LABELS.get(column, column.replace("_", " "))


def prose(measure: str) -> str:
    return _PROSE.get(measure, label(measure))


def show(value: Any, form: str = ".4g") -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float):
        return minus(format(value, form).rstrip(".")) if np.isfinite(value) else str(Estimate())
    return plain_text(value, 400)


def listing(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def phrase(key: str, value: Any) -> str:
    """As in "q = 2" or "normal errors"."""
    if key == "moments_hold":
        return f"the moment assumption {'holds' if value else 'is broken'}"
    if value == FROM_LAW and key == "level":
        return f"τ from {FROM_LAW}"
    form = "{}" if key in _BARE else _PHRASES.get(key, f"{label(key)} = {{}}")
    return form.format(show(value))


def where(row: Mapping[str, Any] | pd.Series, keys: Iterable[str]) -> str:
    return ", ".join(phrase(key, row[key]) for key in keys)


def varying(table: pd.DataFrame, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if table[key].nunique() > 1]


def throughout(table: pd.DataFrame, keys: Sequence[str]) -> str:
    """The sentence that ends a caption: the keys that have one value only."""
    same = [key for key in keys if key not in varying(table, keys)]
    row = table.iloc[0]
    said = (f"method “{row[k]}”" if k in ("method", "name") else phrase(k, row[k]) for k in same)
    return f" Throughout: {', '.join(said)}." if same else ""


def span(table: pd.DataFrame, measure: str, keys: Sequence[str]) -> str:
    """A measure's lowest and highest estimates and where they are, to follow its name."""
    values = pd.Series([each.value for each in table[measure]]).dropna()
    if values.empty:
        return "is not defined"
    if values.nunique() == 1:
        return f"is {table[measure].iloc[values.idxmin()]}{' in every cell' * (len(values) > 1)}"

    def end(at: int) -> str:
        row, ties = table.iloc[at], (values == values[at]).sum()
        place = f"in {ties} cells" if ties > 1 else f"at {where(row, varying(table, keys))}"
        return f"{row[measure]} {place}"

    return f"runs from {end(values.idxmin())}, to {end(values.idxmax())}"


def is_papers(settings: Mapping[str, Any]) -> bool:
    """Whether these settings are the papers' estimator, however lambda is chosen."""
    theirs = Settings.create("paper").model_dump(mode="json")
    fixed = *PRESETS["paper"], "penalty", "l1_ratio", "ridge"
    return all(settings[name] == theirs[name] for name in fixed)


def describe_method(method: Mapping[str, Any]) -> str:
    """From its settings, since its name could be anything."""
    settings, papers = method["settings"], is_papers(method["settings"])
    if method["model"] != "selected":
        tied = method["model"] == "oracle" and settings["fused"]
        text = _REFERENCES[method["model"]] + (", with equal neighbours tied" if tied else "")
        return text + ("" if settings["fit_intercept"] else ", with no intercept")
    start = Settings.create("paper" if papers else "default").model_dump(mode="json")
    kind = "fused " if settings["fused"] else ""
    text = (
        f"the papers' {kind}estimator (unpenalised pilot; no intercept, standardisation or refit)"
        if papers
        else f"asymlasso's {kind}estimator"
    )
    lam = _TUNING.get(settings["lam"], f"= {settings['lam']}")
    changed = (
        f", {name} = {'given' if isinstance(value, list) else str(value).lower()}"
        for name, value in settings.items()
        if value != start[name] and name not in ("gamma", "lam", "fused")
    )
    adapts = "gamma" in settings and settings["penalty"] == "adaptive"
    gamma = f"γ = {settings['gamma']:g} and " if adapts else ""
    return f"{text}, with {gamma}λ {lam}{''.join(changed)}"


def describe_methods(methods: Sequence[Mapping[str, Any]]) -> str:
    return " ".join(f"“{each['name']}” is {describe_method(each)}." for each in methods)


def name_methods(table: pd.DataFrame, methods: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Keep the config's `name` of each method, and let `method` tell its gammas apart.

    Both are ordered as in the config.
    """
    name = pd.Categorical(table["method"], [each["name"] for each in methods])
    table = table.assign(name=name).sort_values(["name", "gamma"], kind="stable")
    several = table.groupby("method")["gamma"].transform("nunique") > 1
    method = table["method"].where(
        ~several, table["method"] + table["gamma"].map(", γ = {:g}".format)
    )
    return table.assign(method=pd.Categorical(method, method.unique())).reset_index(drop=True)
