"""Rule fit_final: each method's fit, with its dual point and standard errors."""

from pathlib import Path
from typing import Any

import numpy as np

from asymlasso.inference.sandwich import standard_errors
from asymlasso.selection.final import Fit, fit_blocks, fit_final
from asymlasso.selection.tuning import Tuning
from asymlasso.selection.weights import Weights
from asymlasso.stages.artifacts import restore, write
from asymlasso.stages.cases import Case, cases, naming


def _fit(case: Case) -> Fit:
    if case.model == "selected":
        weights, tuning = restore(Weights, case.earlier[1]), restore(Tuning, case.earlier[2])
        return fit_final(case.sample, weights, tuning, case.settings)
    if case.model == "oracle":
        blocks = case.data["tied_blocks" if case.settings.fused else "blocks"]
    else:
        every = np.arange(len(case.sample.labels))
        blocks = every if case.model == "full" else np.full_like(every, -1)
    return fit_blocks(case.sample, blocks, case.settings)


def run(inputs: list[Path], outputs: list[Path], methods: list[dict[str, Any]]) -> None:
    rows = []
    for case in cases(inputs, methods):
        with naming(case.key):
            fit = _fit(case)
            se, se_intercept = standard_errors(case.sample, fit, case.settings)
        about = {"model": case.model, "fused": case.settings.fused}
        rows.append(case.key | about | vars(fit) | {"se": se, "se_intercept": se_intercept})
    write(outputs[0], rows)
