"""A table of the report: long as CSV, and with the methods side by side on a page or in LaTeX."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from asymlasso.report.estimates import Estimate
from asymlasso.report.measures import split
from asymlasso.report.words import Name, label, notes, show, throughout, varying, where
from asymlasso.results.text import write_csv

MOST_ROWS, MOST_COLUMNS = 150, 40  # in print; the CSV file has everything
# What a float holds at \footnotesize in an 11 pt article, the narrower of the two layouts.
_CHARACTERS, _LINES = 86, 30
_WRAP = 40  # characters in a line of a cell of text

_ESCAPES = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]*`-"}  # these mean something after \\, or make ligatures
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
    | {"–": "--", "“": "``", "”": "''"}
)
_SYMBOLS = {"τ": r"\tau ", "γ": r"\gamma ", "λ": r"\lambda ", "χ": r"\chi ", "β": r"\beta "}
_SYMBOLS |= {"−": "-", "≤": r"\le ", "√": r"\surd ", "²": "^2", "†": r"^\dagger "}
_NUMBER = r"−?\d+(?:,\d{3})*(?:\.\d+)?(?:e[−+]\d+)?"
_MATH = re.compile(  # a number that stands alone, a variable with its value, or a symbol
    rf"((?<![^ (]){_NUMBER}(?![^ )†])|(?:(?<![^ (])[npqzC]\b|[τγλ])(?: = {_NUMBER})?"
    rf"|[{''.join(_SYMBOLS)}])"
)


def latex_text(text: str) -> str:
    """The text for LaTeX: numbers and symbols in math mode, and everything else escaped."""

    def math_mode(part: str) -> str:
        part = re.sub(r"e(−?)\+?0*(\d+)", r"\\times 10^{\1\2}", part).replace(",", "{,}")
        return f"${part.translate(str.maketrans(_SYMBOLS))}$"

    parts = _MATH.split(text)
    return "".join(math_mode(p) if k % 2 else p.translate(_ESCAPES) for k, p in enumerate(parts))


@dataclass(frozen=True)
class Column:
    group: str  # a heading over several columns, or ""
    head: str
    cells: list[str]
    numeric: bool


def _column(name: str, part: pd.DataFrame, across: Sequence[str], lines: pd.Series) -> Column:
    """A measure on these lines of the table, for one value of the keys `across`."""
    texts = part[name].map(lambda value: show(value, "#.3g")).astype(object)
    if "note" in part:
        texts = texts.mask((part["note"] != "") & (texts != "–"), texts + "†")
    cells = texts.set_axis(part["line"]).reindex(lines).fillna("–").tolist()
    group, head = (label(name), where(part.iloc[0], across)) if across else ("", label(name))
    return Column(group, head, cells, numeric=not isinstance(part[name].iloc[0], str))


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    rows: pd.DataFrame
    keys: Sequence[str]  # they identify a row; in print, those with one value move to the caption
    shown: Sequence[str]  # the columns to print
    across: Sequence[str] = ()  # the keys whose values stand side by side in print
    only: Any = None  # a mask of the rows to print, if not all

    @cached_property
    def printed(self) -> tuple[str, list[Column], list[Column]]:
        """The caption, the columns of the keys, and the others."""
        rows = self.rows if self.only is None else self.rows[self.only]
        rows = rows.reset_index(drop=True).assign(line=0)
        if rows.empty:
            return self.caption, [], []
        across = varying(rows, self.across)
        down = varying(rows, [key for key in self.keys if key not in across])
        if down:
            rows["line"] = rows.groupby(down, observed=True, dropna=False, sort=False).ngroup()
        lines = rows.drop_duplicates("line").head(MOST_ROWS)
        keys = [Column("", label(k), [show(v) for v in lines[k]], False) for k in down]
        columns = [
            _column(name, part, across, lines["line"])
            for name in self.shown
            for part in split(rows, across)
        ]
        columns = [column for column in columns if set(column.cells) != {"–"}]
        caption = self.caption + notes(rows, "†") + throughout(rows, self.keys)
        if rows["line"].nunique() > MOST_ROWS or len(columns) > MOST_COLUMNS:
            caption += " The table is cut short: the CSV file has all of it."
        return caption, keys, columns[:MOST_COLUMNS]

    def write(self, folder: Path) -> dict[str, Any]:
        """Write the CSV and LaTeX files, and return what a page shows."""
        long = {}
        for name, column in self.rows.items():
            if len(column) and isinstance(column.iloc[0], Estimate):
                long[name] = [each.value for each in column]
                long[f"{name}_se"] = [each.se for each in column]
            else:
                long[name] = [each.key if isinstance(each, Name) else each for each in column]
        write_csv(pd.DataFrame(long), folder / f"{self.name}.csv")
        latex = _floats(f"tab:{folder.name}:{self.name}", *self.printed)
        (folder / f"{self.name}.tex").write_text("\n".join(latex) + "\n", encoding="utf-8")
        return self.page()

    def page(self) -> dict[str, Any]:
        caption, keys, columns = self.printed
        heads = [{"head": column.head, "numeric": column.numeric} for column in keys + columns]
        page = {"table": self.name, "caption": caption, "groups": _groups(keys + columns)}
        return {**page, "columns": heads, "rows": _cells(keys, columns)} if columns else {}


def _cells(keys: list[Column], columns: list[Column], span: slice = slice(None)) -> list[list[str]]:
    """The cells, row by row. Leading keys that repeat the row above are left blank."""
    rows = list(zip(*(column.cells[span] for column in keys + columns), strict=True))
    return [
        ["" if k < len(keys) and row[: k + 1] == above[: k + 1] else c for k, c in enumerate(row)]
        for above, row in pairwise([(), *rows])
    ]


def _groups(columns: list[Column]) -> list[tuple[str, int]]:
    """The upper headings, each with the number of columns under it."""
    groups = [(name, len(list(own))) for name, own in groupby(c.group for c in columns)]
    return groups if any(name for name, _ in groups) else []


def _wrap(text: str, width: int) -> list[str]:
    """The text in lines, which break between words but not inside "q = 2"."""
    lines = textwrap.wrap(text.replace(" = ", "\0"), width, break_long_words=False)
    return [line.replace("\0", " = ") for line in lines]


def _width(column: Column) -> int:
    """The length of the longest cell, or of the longest word of the heading, which may wrap."""
    return min(max(map(len, [*column.cells, *_wrap(column.head, 1), " " * 6])), _WRAP)


def _blocks(keys: list[Column], columns: list[Column]) -> list[list[Column]]:
    """The columns in sets that fit a line. A heading's columns stay together if they can."""

    def fit(block: list[Column]) -> bool:
        return sum(_width(column) + 1 for column in keys + block) <= _CHARACTERS

    blocks: list[list[Column]] = []
    for heading, own in groupby(columns, lambda column: column.group):
        group = list(own)
        for k, column in enumerate(group):
            if not blocks or not fit(blocks[-1] + (group if heading and not k else [column])):
                blocks.append([])
            blocks[-1].append(column)
    return blocks


def _tabular(keys: list[Column], columns: list[Column], span: slice) -> Iterator[str]:
    def stack(text: str, width: int, align: str) -> str:
        if len(lines := _wrap(text, width)) < 2:
            return latex_text(text)
        inside = r"\\".join(map(latex_text, lines))
        return rf"\begin{{tabular}}[t]{{@{{}}{align}@{{}}}}{inside}\end{{tabular}}"

    every = keys + columns
    aligns = ["r" if column.numeric else "l" for column in every]
    yield rf"\begin{{tabular}}{{@{{}}{''.join(aligns)}@{{}}}}\toprule"
    if groups := _groups(every):
        heads = (rf"\multicolumn{{{count}}}{{c}}{{{latex_text(name)}}}" for name, count in groups)
        yield " & ".join(heads) + r" \\"
        end = 0
        for name, count in groups:
            end += count
            if name:
                yield rf"\cmidrule(l){{{end - count + 1}-{end}}}"
    yield " & ".join(stack(c.head, _width(c), a) for c, a in zip(every, aligns, strict=True))
    yield r"\\ \midrule"
    for row in _cells(keys, columns, span):
        yield " & ".join(stack(cell, _WRAP, "l") for cell in row) + r" \\"
    yield r"\bottomrule\end{tabular}"


def _floats(name: str, caption: str, keys: list[Column], columns: list[Column]) -> Iterator[str]:
    """As many floats as the table needs, under one number. A longtable fails in two columns."""
    yield r"% Needs \usepackage{booktabs,graphicx}."
    heading = rf"\caption{{{latex_text(caption)}}}\label{{{name}}}"
    for block in _blocks(keys, columns):
        rows = _cells(keys, block)
        tallest = max(len(_wrap(cell, _WRAP)) for row in rows for cell in row)
        step = math.ceil(len(rows) / math.ceil(len(rows) * tallest / _LINES))
        for start in range(0, len(rows), step):
            yield rf"\begin{{table*}}[tp]{heading}"
            yield r"\centering\medskip\footnotesize\setlength{\tabcolsep}{3pt}\sbox0{%"
            yield from _tabular(keys, block, slice(start, start + step))
            # Widths are only estimated here, so LaTeX shrinks what is still too wide.
            yield r"\unskip}\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}%"
            yield r"\else\usebox0\fi\end{table*}"
            heading = r"\addtocounter{table}{-1}\caption[]{(continued)}"
