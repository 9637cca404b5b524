"""How the report names columns, cells and methods. All text is plain Unicode."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.report.measures import MEASURES
from asymlasso.results.text import plain_text
from asymlasso.results.wording import TUNING
from asymlasso.settings import PRESETS, Settings

About = Mapping[str, Any]  # what the config says of a study, data set, design or method

# A column that is neither here nor a measure is headed by its name, with spaces for underscores.
_LABELS = {
    "asked_tau": "τ",
    "gamma": "γ",
    "lam": "λ",
    "rate_constant": "C",
    "rate_exponent": "a",
    "full_ratio": "loss / unpenalised",
    "empty_ratio": "loss / intercept only",
    "p_joint": "joint p-value",
}
_REFERENCES = {
    "oracle": "the unpenalised fit on the true groups",
    "full": "the unpenalised fit on all groups",
    "empty": "the fit without any group",
}


@dataclass(frozen=True)
class Name:
    """Programs read its `key`, in CSV files. People read its `title`."""

    key: str
    title: str

    def __str__(self) -> str:
        return self.title


def named(column: pd.Series, entries: Iterable[About]) -> pd.Categorical:
    """A column of the entries' names as Names, in the order of the config."""
    names = {each["name"]: Name(each["name"], title(each)) for each in entries}
    return pd.Categorical(column.map(names), list(names.values()))


def title(entry: About) -> str:
    return str(entry.get("title") or entry["name"])


def label(column: str) -> str:
    if column in MEASURES:
        return MEASURES[column].label
    return _LABELS.get(column, column.replace("_", " "))


def show(value: Any, form: str = ".4g") -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float):
        return format(value, form).rstrip(".").replace("-", "−") if np.isfinite(value) else "–"
    return "–" if value is None else plain_text(value, 400)


def joined(items: Iterable[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def span(counts: pd.Series) -> str:
    """The range of the counts, as in "3 to 5" or "3"."""
    return " to ".join(dict.fromkeys(map(show, (counts.min(), counts.max()))))


def phrase(key: str, value: Any) -> str:
    """A key's value in words, as in "q = 2" or "normal errors"; "" if the key does not apply."""
    if pd.isna(value):
        return ""
    if isinstance(value, Name):
        return {"errors": "{} errors", "asked_tau": "τ from {}"}.get(key, "{}").format(show(value))
    return f"{label(key)} = {show(value)}"


def where(row: pd.Series, keys: Iterable[str]) -> str:
    return ", ".join(filter(None, (phrase(key, row[key]) for key in keys)))


def varying(table: pd.DataFrame, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if table[key].nunique(dropna=False) > 1]


def throughout(table: pd.DataFrame, keys: Sequence[str]) -> str:
    """The sentence that ends a caption: the keys that have one value only."""
    same = where(table.iloc[0], [key for key in keys if key not in varying(table, keys)])
    return same and f" Throughout: {same}."


def notes(table: pd.DataFrame, mark: str) -> str:
    """The sentence that explains the mark on the rows that have a note."""
    said = "; or ".join(filter(None, dict.fromkeys(table.get("note", ()))))
    return said and f" {mark}: {said}."


def is_papers(method: About) -> bool:
    """Whether a method is the papers' estimator, however lambda is chosen."""
    theirs = Settings.create("paper").model_dump(mode="json")
    fixed = *PRESETS["paper"], "penalty", "l1_ratio", "ridge"
    selects = method["model"] == "selected" and not method["external"]
    return selects and all(method["settings"].get(name) == theirs[name] for name in fixed)


def describe_method(method: About) -> str:
    """A method in words. They come from its settings, since its name could be anything."""
    settings, papers = method["settings"], is_papers(method)
    if method["external"]:
        return "the study's own method"
    if method["model"] != "selected":
        tied = method["model"] == "oracle" and settings.get("fused")
        text = _REFERENCES[method["model"]] + (", with equal neighbours tied" if tied else "")
        return text + ("" if settings.get("fit_intercept", True) else ", with no intercept")
    start = Settings.create("paper" if papers else "default").model_dump(mode="json")
    kind = "fused " if settings.get("fused") else ""
    said = [f"the papers' {kind}estimator" if papers else f"asymlasso's {kind}estimator"]
    if "lam" in settings:
        said.append(f"with λ {TUNING.get(settings['lam']) or '= ' + show(settings['lam'])}")
    if (settings.get("lam"), settings.get("cv_rule")) == ("cv", "paired"):
        said.append("and the groups then revised by likelihood-ratio tests")
    for name, value in settings.items():
        if name not in ("lam", "fused") and value != start[name]:
            said.append(f"{label(name)} = {'given' if isinstance(value, list) else show(value)}")
    return ", ".join(said)


def partner(method: About, methods: Sequence[About], model: str) -> About:
    """The method that this one is compared with, or {} if the study has none.

    For "oracle", that is an oracle which is fused if the method is. For "selected", it is a fused
    method's counterpart without fusion. Of several, the one with the most similar settings wins.
    """
    own, fused = method["settings"], method["settings"].get("fused")
    if method["model"] != "selected" or (model == "selected" and not fused):
        return {}

    def distance(other: About) -> tuple[bool, int]:
        differ = {name for name, value in other["settings"].items() if own.get(name) != value}
        return "fit_intercept" in differ, len(differ)

    wanted = fused if model == "oracle" else False
    ours = [other for other in methods if other["model"] == model and not other["external"]]
    return min((m for m in ours if m["settings"].get("fused") == wanted), key=distance, default={})


def describe_methods(methods: Sequence[About]) -> str:
    said = [f"“{title(each)}” is {describe_method(each)}." for each in methods]
    for each in methods:
        oracle = partner(each, methods, "oracle")
        if oracle and oracle["settings"]["fit_intercept"] != each["settings"].get("fit_intercept"):
            said.append(f"“{title(each)}” and its oracle differ in the intercept.")
    return " ".join(said)
