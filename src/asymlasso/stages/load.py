"""Rule prepare_data, for an entry under `datasets:`."""

from pathlib import Path
from typing import Any

import numpy as np

from asymlasso.data.prepare import prepare
from asymlasso.data.spec import Dataset
from asymlasso.stages.artifacts import write


def run(
    inputs: list[Path],
    outputs: list[Path],
    dataset: dict[str, Any],
    folds: int,
    seed: int,
    intercept: bool,
) -> None:
    prepared = prepare(Dataset(file=str(inputs[0]), **dataset), folds, seed, intercept)
    sample = prepared.sample
    test = prepared.test or sample.rows(np.arange(0))
    for what, count in prepared.counts.items():
        print(f"{dataset.get('name', 'data')}: {what}: {count}")
    row = (
        {"errors": None, "n": len(sample.y), "replication": None}
        | vars(sample)
        | {
            "labels": list(map(str, sample.labels)),
            "folds": prepared.folds,
            "terms": list(prepared.columns),
            "rows": list(map(str, prepared.rows)),
            "test_X": test.X,
            "test_y": test.y,
            "test_sample_weight": test.sample_weight,
            "test_rows": list(map(str, prepared.test_rows)) if prepared.test else [],
            "counted": list(prepared.counts),
            "counts": list(prepared.counts.values()),
        }
    )
    write(outputs[0], [row])
