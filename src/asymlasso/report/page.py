"""Rule report: the sections as one HTML page that needs no other file."""

import base64
import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, path: Path, **values: Any) -> None:
    """In an HTML template, every value is escaped."""
    environment = Environment(
        loader=PackageLoader("asymlasso.report", "templates"),
        autoescape=".html" in template,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    path.write_text(environment.get_template(template).render(values), encoding="utf-8")


def run(sections: list[str], page: Path, seed: int, simulated: bool) -> None:
    """`sections` are their folders."""
    folders, numbers = map(Path, sections), {"figure": 0, "table": 0}
    found = []
    for folder in folders:
        section = json.loads((folder / "section.json").read_bytes()) | {"name": folder.name}
        for part in section["parts"]:
            for kind in numbers.keys() & part.keys():
                numbers[kind] += 1
                part["number"] = numbers[kind]
            if "figure" in part:
                image = (folder / f"{part['figure']}.png").read_bytes()
                part["image"] = base64.b64encode(image).decode()
        found.append(section)
    render("page.html.j2", page, sections=found, seed=seed, simulated=simulated)
