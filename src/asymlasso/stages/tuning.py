"""Rule select_lambda: each method's candidates, their scores, and the choice among them."""

from pathlib import Path
from typing import Any

from asymlasso.selection.pilot import Pilots
from asymlasso.selection.tuning import select_lambda
from asymlasso.selection.weights import Weights
from asymlasso.stages.artifacts import restore, write
from asymlasso.stages.cases import cases, naming


def run(
    inputs: list[Path], outputs: list[Path], methods: list[dict[str, Any]], threads: int
) -> None:
    rows = []
    for case in cases(inputs, methods):
        pilots, weights = restore(Pilots, case.earlier[0]), restore(Weights, case.earlier[1])
        with naming(case.key):
            tuning = select_lambda(case.sample, case.folds, pilots, weights, case.settings, threads)
        rows.append(case.key | vars(tuning))
    write(outputs[0], rows)
