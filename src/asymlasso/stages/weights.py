"""Rule compute_weights: each method's penalty weights, from its pilots."""

from pathlib import Path
from typing import Any

from asymlasso.selection.pilot import Pilots
from asymlasso.selection.weights import compute_weights
from asymlasso.stages.artifacts import restore, write
from asymlasso.stages.cases import cases, naming


def run(inputs: list[Path], outputs: list[Path], methods: list[dict[str, Any]]) -> None:
    rows = []
    for case in cases(inputs, methods):
        pilots = restore(Pilots, case.earlier[0])
        with naming(case.key):
            weights = compute_weights(case.sample, case.folds, pilots, case.settings)
        rows.append(case.key | vars(weights))
    write(outputs[0], rows)
