"""The page of run times. They differ between runs, so no other file of the report holds them."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from asymlasso.report.charts import Plot
from asymlasso.report.measures import summarise
from asymlasso.report.page import Exhibit, read_sections, render, write_section
from asymlasso.report.scores import with_cells, with_names
from asymlasso.report.tables import Table
from asymlasso.report.words import About


def _exhibits(path: Path, about: About) -> Iterator[Exhibit]:
    times, name, caption = (
        pd.read_parquet(path),
        about["name"],
        f"{about['title']}: the median CPU time of a fit.",
    )
    if "designs" in about:
        times, keys, along = with_cells(times, about), ["design", "n", "q", "method"], ["n", "q"]
    else:
        times, keys, along = with_names(times, about), ["q", "method"], ["q"]
    rows = summarise(times, keys, ["milliseconds"])
    yield Plot(name, caption, rows, keys, "milliseconds", ["method"], "log").dots(along)
    yield Table(name, caption, rows, keys, ["milliseconds"], ["method"])


def run(seconds: list[Path], times: Path, abouts: list[About]) -> None:
    folder = times.with_suffix("")
    write_section(folder, chain.from_iterable(map(_exhibits, seconds, abouts)))
    render("times.html.j2", times, parts=read_sections([folder], times)[0]["parts"])
