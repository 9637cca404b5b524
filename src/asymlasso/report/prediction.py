"""How a data set's fit predicts, and why it predicts worse than the intercept alone if it does."""

import math
from typing import Any

import numpy as np
import pandas as pd

from asymlasso.loss import rho
from asymlasso.report.estimates import Estimate, ratio
from asymlasso.report.measures import split, values
from asymlasso.report.words import show
from asymlasso.results.result import Result
from asymlasso.results.wording import counted
from asymlasso.sample import Sample

_TIE = 1e-4  # a fit without groups equals the intercept, but for the solver's tolerance
_CAUSES = {
    "shift": "the cause is a shift in the test rows, not overfitting",
    "shift and overfitting": "the test rows are shifted, and the fit also overfits",
    "overfitting": "the fit overfits, as nothing shows a shift in the test rows",
    "chance": "the difference is within chance",
}


def _batches(rows: Sample, numbers: Any) -> np.ndarray:
    """Weighted sums over about √n batches. They are nearly independent even if the rows are not."""
    n = len(rows.y)
    return np.bincount(np.arange(n) * math.isqrt(n) // n, rows.sample_weight * numbers)


def _average(rows: Sample, numbers: np.ndarray) -> Estimate:
    value = np.average(numbers, weights=rows.sample_weight)
    errors = _batches(rows, numbers - value) / _batches(rows, 1).mean()
    return Estimate.normal(value, pd.Series(errors).sem())


def cause(test: Estimate, held_out: Estimate, shift: Estimate) -> str:
    """Why a fit loses to the intercept, from its relative losses and its residuals' shift.

    Overfitting widens new rows' residuals without moving their mean, and shows on held-out folds.
    """
    if not test.value > 1 + _TIE:
        return ""
    wins = held_out.upper < 1
    if shift.lower > 0 or shift.upper < 0 or (wins and test.lower > 1):
        return "shift and overfitting" if held_out.value >= 1 else "shift"
    return "chance" if wins else "overfitting"


def score(result: Result, test: Sample | None, full: Result | None) -> dict[str, Any]:
    """Losses and levels on the test rows, or without any on the training rows."""
    train, rows, null = result.sample, test or result.sample, result.constant

    def loss(rows: Sample, residuals: np.ndarray) -> np.ndarray:
        return _batches(rows, rho(residuals, result.tau, result.settings.q))

    residuals, before = rows.y - result.fitted(rows), train.y - result.fitted(train)
    own = loss(rows, residuals)
    found: dict[str, Any] = {
        "test_loss" if test else "training_loss": ratio(own, _batches(rows, 1)),
        "full_ratio": ratio(own, loss(rows, rows.y - full.fitted(rows))) if full else Estimate(),
        "empty_ratio": ratio(own, loss(rows, rows.y - null)),
        "training_level": result.attained_level,
    }
    if test:
        held_out = Estimate()
        if result.held_out is not None and (seen := np.isfinite(result.held_out)).any():
            part = train.rows(np.flatnonzero(seen))
            held_out = ratio(loss(part, result.held_out[seen]), loss(part, part.y - null))
        new, old = _average(test, residuals), _average(train, before)
        shift = Estimate.normal(new.value - old.value, math.hypot(new.se, old.se))
        found |= {"test_level": _average(test, residuals < 0), "held_out_ratio": held_out}
        found |= {"residual_shift": shift, "cause": cause(found["empty_ratio"], held_out, shift)}
    return found


def answer(own: pd.DataFrame) -> str:
    """The sentences that say how well one method predicts."""
    if "test_loss" not in own:
        return "There are no test rows, so prediction is not judged: the key “test” holds some out."
    ratios, settings = values(own["empty_ratio"]), counted(len(own), "setting")
    wins, lost = np.sum(ratios < 1 - _TIE), own[own["cause"] != ""]
    clear = sum(each.upper < 1 for each in own["empty_ratio"])
    better = f"{wins} of {settings} (significantly in {clear})" if wins else f"none of {settings}"
    text = (
        f"On the test rows, its median loss is {np.median(ratios):.2f} times that of the intercept "
        f"alone. It does better in {better}, and worse in {len(lost) or 'none'}."
    )
    for rows in split(lost, ["cause"]):
        shift, folds = (np.median(values(rows[c])) for c in ("residual_shift", "held_out_ratio"))
        text += (
            f" In {len(rows)} of the latter, {_CAUSES[rows['cause'].iloc[0]]}: from training to "
            f"test rows, the mean residual moves by {show(shift, '+.3g')}."
        )
        if folds > 0:
            text += f" In cross-validation, the loss was {folds:.2f} times the intercept's."
    return text
