"""The paragraphs that say what a study simulated."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from asymlasso.data.simulate import Design
from asymlasso.report.words import counted, describe_methods, listing, show

_LAWS = {
    "normal": "mean 0, variance 1",
    "exponential": "Exp(1) − 1.5",
    "normal_chi2": "N(0, 1) + χ²(2) − 2.5",
    "t3": "Student's law, 3 degrees of freedom",
}


def _design(design: Design, sizes: list[int]) -> str:
    def count(of: Any) -> str:
        return " to ".join(dict.fromkeys(show(int(of(n))) for n in (sizes[0], sizes[-1])))

    true = count(lambda n: design.blocks(n, fused=False).max() + 1)
    blocks = count(lambda n: design.blocks(n, fused=True).max() + 1)
    about = [f"{true} true" + ("" if blocks == true else f", in {blocks} blocks of equal groups")]
    if design.growth:
        about.append("p grows as n" + ("" if design.growth == 1 else f"^{design.growth:g}"))
    for name in ("correlation", "noise"):
        if getattr(design, name) != Design.model_fields[name].default:
            about.append(f"{name} {getattr(design, name):g}")
    columns = counted(len(design.coefficients[0]), "column")
    return f"“{design.name}” has {count(design.p)} groups of {columns} ({'; '.join(about)})"


def describe_study(study: Mapping[str, Any], fits: pd.DataFrame) -> Iterator[str]:
    sizes = sorted(fits["n"].unique())
    designs = listing(_design(Design(**design), sizes) for design in study["designs"])
    laws = listing(
        name + (f" ({_LAWS[name]})" if name in _LAWS else "") for name in study["errors"]
    )
    yield (
        f"Each cell has {counted(fits['replication'].nunique(), 'replication')} at n = "
        f"{listing(map(show, sizes))}. Design {designs}. The errors are {laws}."
    )
    methods = describe_methods(study["methods"])
    unpenalised = any(each["settings"]["pilot"] == "unpenalised" for each in study["methods"])
    if unpenalised and (fits["columns"] >= fits["n"]).any():
        methods += " With as many columns as rows, a penalised pilot replaces the unpenalised one."
    yield methods
