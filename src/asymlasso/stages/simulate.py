"""Rule prepare_data, for a simulation: a batch of replications of one design."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from asymlasso.data.simulate import Design, generator
from asymlasso.selection.folds import make_folds
from asymlasso.stages.artifacts import write


def run(
    inputs: list[Path],
    outputs: list[Path],
    design: dict[str, Any],
    errors: list[str],
    sizes: list[int],
    first: int,
    last: int,
    folds: int,
    seed: int,
) -> None:
    model, rows = Design(**design), []
    for law, n, replication in product(errors, sizes, range(first, last + 1)):
        sample = model.draw(n, law, replication, seed)
        fold_seed = int(generator(seed, model.name, n, replication, "folds").integers(2**32))
        rows.append(
            {"errors": law, "n": n, "replication": replication}
            | vars(sample)
            | {
                "X": sample.X.astype(np.float32),
                "folds": make_folds(n, folds, seed=fold_seed),
                "noise": model.noise,
                "beta": model.beta(n).ravel(),
                "blocks": model.blocks(n, fused=False),
                "tied_blocks": model.blocks(n, fused=True),
            }
        )
    write(outputs[0], rows)
