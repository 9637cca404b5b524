"""A section is a folder of tables and figures, with the text that joins them. A page shows them."""

import base64
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from asymlasso.report.charts import Chart
from asymlasso.report.tables import Table
from asymlasso.report.words import About
from asymlasso.results.canvas import style

# A string is a paragraph, and the first one is the section's answer. A list holds notes.
Exhibit = str | list[str] | Table | Chart


def certificate(fits: pd.DataFrame, methods: Sequence[About]) -> dict[str, Any]:
    """How the duality gaps stand against their methods' tolerances. A user's method has no gap."""
    tols = {each["name"]: each["settings"].get("tol") for each in methods}
    gaps, tol = fits["gap"], fits.get("tol", fits["method"].astype(str).map(tols)).astype(float)
    counts = {"fits": gaps.count(), "within": (gaps <= tol).sum(), "own": gaps.isna().sum()}
    return {name: int(count) for name, count in counts.items()} | {"gap": gaps.fillna(0).max()}


def _write(exhibit: Exhibit, folder: Path) -> dict[str, Any]:
    if isinstance(exhibit, Table | Chart):
        return exhibit.write(folder)
    return {"text" if isinstance(exhibit, str) else "notes": exhibit}


def write_section(folder: Path, exhibits: Iterable[Exhibit], **about: Any) -> None:
    """Write each exhibit's files, and section.json, from which a page is made."""
    folder.mkdir(parents=True, exist_ok=True)
    with style():
        parts = [_write(exhibit, folder) for exhibit in exhibits if exhibit]
    section = about | {"parts": [part for part in parts if part]}
    (folder / "section.json").write_text(json.dumps(section, indent=1) + "\n")


def render(template: str, path: Path, **values: Any) -> None:
    """Write a template to a file. In an HTML template, every value is escaped."""
    environment = Environment(
        loader=PackageLoader("asymlasso.report", "templates"),
        autoescape=".html" in template,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    path.write_text(environment.get_template(template).render(values), encoding="utf-8")


def read_sections(folders: list[Path], page: Path) -> list[dict[str, Any]]:
    """Each folder's section, with its exhibits numbered, linked from the page, and embedded."""
    sections, numbers = [], Counter[str]()
    for folder in folders:
        section = json.loads((folder / "section.json").read_bytes()) | {"name": folder.name}
        for part in section["parts"]:
            for kind in part.keys() & {"figure", "table"}:
                numbers[kind] += 1
                part["number"] = numbers[kind]
                part["path"] = (folder.relative_to(page.parent) / part[kind]).as_posix()
            if "figure" in part:
                image = (folder / f"{part['figure']}.png").read_bytes()
                part["image"] = base64.b64encode(image).decode()
        sections.append(section)
    return sections


def run(sections: list[str], verdicts: list[Path], page: Path, seed: int) -> None:
    """Write report.html. `verdicts` holds the claims' table if the run has studies."""
    claims = [claim for path in verdicts for claim in pd.read_csv(path).dropna().to_dict("records")]
    values = {"claims": claims, "seed": seed, "simulated": bool(verdicts)}
    render("report.html.j2", page, sections=read_sections([*map(Path, sections)], page), **values)
