"""Content hashes, and the records that hold them.

A job's recipe is its function, its settings and the hash of its code. Its record, a JSON file
written once the outputs are complete, adds the hash of every file that was read and written.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

FORMAT = 2  # of records and artifacts; the audit also reads format 1
MANIFEST = "results/manifest.json"

Record = dict[str, Any]


def digest(value: Any) -> str:
    """SHA-256 of plain data."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def file_hash(path: str | Path) -> str | None:
    """SHA-256, or None for a missing file."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def read_json(path: str | Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        found = json.loads(Path(path).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")


def read_record(path: str | Path) -> Record | None:
    """None if the file is missing, damaged, or no record of a known format."""
    record = read_json(path)
    whole = {"recipe", "inputs", "outputs"} <= record.keys()
    return record if whole and record.get("format") in range(1, FORMAT + 1) else None


def record_config(table: Path, config: dict[str, Any]) -> None:
    """The last job. Its record leads to all the others, and is where an audit starts."""
    write_json(table, config)
