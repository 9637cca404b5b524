"""A section of the report: a folder of tables and figures, and the text that joins them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from asymlasso.report.charts import Chart, style
from asymlasso.report.tables import Table

Exhibit = str | Table | Chart  # a string is a paragraph


def certificate(fits: pd.DataFrame, methods: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """How the fits' duality gaps stand against the tolerances of their methods."""
    tol = fits["name"].astype(str).map({each["name"]: each["settings"]["tol"] for each in methods})
    return {
        "fits": len(fits),
        "within_tolerance": int((fits["gap"] <= tol).sum()),
        "largest_gap": float(fits["gap"].max()),
        "tolerance": float(tol.max()),
    }


def write_section(folder: Path, exhibits: Iterable[Exhibit], **about: Any) -> None:
    """Write each exhibit's files, and section.json, from which the page is made."""
    folder.mkdir()
    with style():
        parts = [{"text": e} if isinstance(e, str) else e.write(folder) for e in exhibits]
    (folder / "section.json").write_text(json.dumps(about | {"parts": parts}, indent=1) + "\n")
