"""A table of the report, as CSV, as LaTeX, and as the text of its cells."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from asymlasso.report.estimates import Estimate
from asymlasso.report.words import label, show, throughout, varying
from asymlasso.results.text import write_csv

MOST_ROWS = 1000  # in print; the CSV file has them all
_PAGE = 40  # rows that are seen at once

_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]*`-"}  # these mean something after \\, or make ligatures
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
    | {"τ": r"$\tau$", "γ": r"$\gamma$", "λ": r"$\lambda$", "β": r"$\beta$"}
    | {"−": "$-$", "≤": r"$\le$", "√": r"$\surd$", "–": "--", "“": "``", "”": "''"}
)


def latex_text(text: str) -> str:
    return text.translate(_LATEX)


@dataclass(frozen=True)
class Table:
    """The `keys` identify a row. In print, those with one value only move to the caption."""

    name: str
    caption: str
    rows: pd.DataFrame
    keys: Sequence[str]

    def printed(self) -> dict[str, Any]:
        """The caption, the columns, and each cell as (text, standard error)."""
        rows, keys = self.rows.head(MOST_ROWS), varying(self.rows, self.keys)
        names = keys + [name for name in rows if name not in self.keys]
        caption = self.caption + throughout(self.rows, self.keys)
        if len(rows) < len(self.rows):
            caption += f" The first {len(rows):,} of {len(self.rows):,} rows."
        long = len(rows) > _PAGE
        forms = [".4g" if name in keys else "#.3g" for name in names]
        cells: list[list[tuple[str, str]]] = []
        above: tuple[Any, ...] = ()
        for row in rows[names].itertuples(index=False, name=None):
            # Leading keys that repeat the row above are left blank, if that row stays in sight.
            same = 0 if long else sum(row[: k + 1] == above[: k + 1] for k in range(len(keys)))
            texts = [
                v.parts() if isinstance(v, Estimate) else (show(v, form), "")
                for v, form in zip(row, forms, strict=True)
            ]
            cells.append([("", "")] * same + texts[same:])
            above = row
        columns = [{"label": label(name), "kind": self._kind(name)} for name in names]
        return {"caption": caption, "columns": columns, "cells": cells, "long": long}

    def _kind(self, column: str) -> str:
        first = self.rows[column].iloc[0]
        if isinstance(first, Estimate):
            return "estimate"
        return "key" if column in self.keys else "text" if isinstance(first, str) else "number"

    def write(self, folder: Path) -> dict[str, Any]:
        columns = {}
        for name, values in self.rows.items():
            if self._kind(name) == "estimate":
                columns[name] = [each.value for each in values]
                columns[f"{name}_se"] = [each.se for each in values]
            else:
                columns[name] = values.tolist()
        write_csv(pd.DataFrame(columns), folder / f"{self.name}.csv")
        printed = self.printed()
        (folder / f"{self.name}.tex").write_text(_latex(printed), encoding="utf-8")
        return {"table": self.name} | printed


def _latex(printed: dict[str, Any]) -> str:
    """A longtable, which may run over several pages."""
    caption, columns, cells = printed["caption"], printed["columns"], printed["cells"]
    heads, layout = [], ""
    for k, column in enumerate(columns):
        align = "r" if column["kind"] in ("estimate", "number") else "l"
        lines = textwrap.wrap(column["label"], 11, break_long_words=False)
        stack = "\\\\".join(rf"\strut {latex_text(line)}" for line in lines)
        heads.append(rf"\shortstack[{align}]{{{stack}}}")
        wraps = any(len(row[k][0]) > 30 for row in cells)
        layout += r"p{0.35\linewidth}" if wraps else align
    body = (
        " & ".join(latex_text(" ".join(cell).strip()) for cell in row) + r" \\" for row in cells
    )
    head = rf"\toprule {' & '.join(heads)} \\ \midrule"
    document = [
        r"% Needs \usepackage{booktabs,longtable}.",
        r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}",
        rf"\begin{{longtable}}{{{layout}}}",
        rf"\caption{{{latex_text(caption)}}} \\",
        rf"{head} \endfirsthead",
        rf"{head} \endhead",
        r"\bottomrule \endfoot",
        *body,
        r"\end{longtable}\endgroup",
    ]
    return "\n".join(document) + "\n"
