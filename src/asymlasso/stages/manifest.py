"""Rule record_run: the config as it was understood, with overlays and defaults filled in."""

import json
from pathlib import Path
from typing import Any


def run(inputs: list[Path], outputs: list[Path], config: dict[str, Any]) -> None:
    outputs[0].write_text(json.dumps(config, indent=1) + "\n")
