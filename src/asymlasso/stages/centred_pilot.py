"""Rule fit_pilot, for a simulation: the errors must have 0 as their tau-th Lq-quantile.

That is assumption (A1q), and what makes beta the target of a fit without intercept. Either tau
comes from eq. (15), or the errors are shifted until eq. (15) gives the cell's tau.
"""

from functools import cache
from pathlib import Path
from typing import Any

from scipy.optimize import brentq

from asymlasso.data.simulate import LAWS
from asymlasso.selection.theory import tau_from_law
from asymlasso.stages.artifacts import Row, write
from asymlasso.stages.pilot import fit_all


@cache
def centre(errors: str, tau: float | str, q: float) -> tuple[float, float]:
    """tau as a number, and what to take off the law's errors."""
    law = LAWS[errors]
    if law.symmetric and (isinstance(tau, str) or tau == 0.5):
        return 0.5, 0.0  # also where the moment in eq. (15) does not exist
    if isinstance(tau, str):
        return tau_from_law(law, q), 0.0

    def excess(shift: float) -> float:
        return (tau_from_law(law.shifted(shift), q) if shift > law.lowest else 0.0) - tau

    reach = 1.0
    while excess(-reach) > 0 or excess(reach) < 0:
        reach *= 2
    return tau, brentq(excess, -reach, reach, xtol=1e-9)


def run(
    inputs: list[Path],
    outputs: list[Path],
    tau: float | str,
    q: float,
    pilots: dict[str, Any],
    threads: int,
) -> None:
    def cell(row: Row) -> Row:
        level, shift = centre(row["errors"], tau, q)
        return {"tau": level, "q": q, "shift": row["noise"] * shift}

    write(outputs[0], fit_all(inputs[0], cell, pilots, threads))
