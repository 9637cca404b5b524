"""The paragraphs that say what a study simulated."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from asymlasso.report.words import counted, describe_methods, listing, show


def _design(name: str, fits: pd.DataFrame) -> str:
    def count(column: str) -> str:
        return " to ".join(dict.fromkeys(map(show, fits[column].agg(["min", "max"]))))

    return f"“{name}” has {count('p')} groups ({count('true_size')} true)"


def describe_study(study: Mapping[str, Any], fits: pd.DataFrame) -> Iterator[str]:
    sizes = sorted(fits["n"].unique())
    designs = listing(_design(*each) for each in fits.groupby("design", observed=True))
    laws = listing(study["errors"])
    yield (
        f"Each cell has {counted(fits['replication'].nunique(), 'replication')} at n = "
        f"{listing(map(show, sizes))}. Design {designs}. The errors are {laws}."
    )
    methods = describe_methods(study["methods"])
    unpenalised = any(each["settings"]["pilot"] == "unpenalised" for each in study["methods"])
    if unpenalised and (fits["columns"] >= fits["n"]).any():
        methods += " With as many columns as rows, a penalised pilot replaces the unpenalised one."
    yield methods
