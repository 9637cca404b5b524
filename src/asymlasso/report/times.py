"""The page of run times. They differ between runs, so no other file of the report holds them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from asymlasso.report.charts import Plot
from asymlasso.report.measures import summarise
from asymlasso.report.page import Exhibit, read_sections, render, write_section
from asymlasso.report.scores import with_cells, with_names
from asymlasso.report.tables import Table
from asymlasso.report.words import About


def _exhibits(path: Path, about: About) -> Iterator[Exhibit]:
    study, name = "designs" in about, about["name"]
    keys, caption = [*["design", "n"] * study, "q", "method"], f"{about['title']}: the median fit."
    times = (with_cells if study else with_names)(pd.read_parquet(path), about)
    rows = summarise(times, keys, ["milliseconds"])
    yield Plot(name, caption, rows, keys, "milliseconds", ["method"], "log").dots(keys[-3:-1])
    yield Table(name, caption, rows, keys, ["milliseconds"], ["method"])


def run(seconds: list[Path], times: Path, abouts: list[About]) -> None:
    folder = times.with_suffix("")
    write_section(folder, (each for own in map(_exhibits, seconds, abouts) for each in own))
    render("times.html.j2", times, parts=read_sections([folder], times)[0]["parts"])
