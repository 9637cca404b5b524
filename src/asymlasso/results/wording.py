"""What a reader must be told about a fit, in whole sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from asymlasso.data.names import listing
from asymlasso.results.analysis import Analysis
from asymlasso.results.result import Result
from asymlasso.results.text import plain_text

_FEW_BEYOND = 50  # rows beyond a fit, below which their number is worth saying
_MOST_NAMES = 8
_WORSE = 1.1  # times the loss without groups: more than cross-validation adds by chance
TUNING = {
    "cv": "chosen by cross-validation",
    "bic": "chosen by BIC",
    "ebic": "chosen by extended BIC",
    "rate": "at the theory's rate",
}
_SERIAL = {
    "auto": "Neighbouring rows were found to be dependent, as in a time series. So the folds are "
    "runs of consecutive rows",
    "blocked": "The rows were declared a time series. So the folds are runs of consecutive rows",
    "forward": "The rows were declared a time series. So each fold is predicted from earlier rows "
    "only",
    "given": "Neighbouring rows are taken as dependent, as in a time series. The folds are those "
    "given",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def named(names: Iterable[object], most: int = _MOST_NAMES) -> str:
    return listing(names, most, lambda name: plain_text(name, 60)) or "none"


def findings(analysis: Analysis, level: float = 0.95) -> list[str]:
    """How the rows were treated, what kind of fit came back, and what its intervals are."""
    parts = _dependence, _shrunken, _poor_prediction, _dropped, _errors, _tails, _aliased
    found = [sentence for part in parts for sentence in part(analysis)]
    return [*found, *_withheld(analysis, level), *_coding(analysis)]


def _where(analysis: Analysis, results: Sequence[Result]) -> str:
    """The words " at tau = ...", for a statement that does not hold at every tau."""
    if len(results) == len(analysis.results):
        return ""
    return " at tau = " + named(f"{result.tau:.4g}" for result in results)


def _dependence(analysis: Analysis) -> Iterator[str]:
    sample = analysis.sample
    if sample.cluster is not None:
        yield (
            f"The rows were declared to come in {len(np.unique(sample.cluster)):,} clusters. So "
            "each cluster stays in one fold, and errors and tests allow for dependence within it."
        )
    if sample.serial:
        folds = _SERIAL.get(analysis.scheme, _SERIAL["given"])
        yield folds + (", and errors and tests allow for that." if sample.cluster is None else ".")
    elif sample.cluster is None:
        yield "The rows are taken as independent."


def _shrunken(analysis: Analysis) -> Iterator[str]:
    """Where cross-validation turned down the sparse refit. Other settings never try one."""
    settings = analysis.results[0].settings
    tried = settings.refit == "auto" and settings.lam == "cv" and not settings.ridge
    shrunken = [result for result in analysis.results if result.tuning and not result.fit.refit]
    if tried and shrunken:
        yield (
            f"A shrunken fit is returned{_where(analysis, shrunken)}. The groups that a sparse "
            "model would drop carry signal together, and keeping them lowers the cross-validated "
            "loss. Use this fit to predict, but do not read its groups as the ones that matter. "
            "Setting refit to true gives the sparse model."
        )


def _poor_prediction(analysis: Analysis) -> Iterator[str]:
    losses = [(result, result.performance()) for result in analysis.results if result.tuning]
    if poor := [r for r, loss in losses if loss["cv_loss"] > _WORSE * loss["cv_null_loss"]]:
        yield (
            f"Held-out rows are predicted worse than with no groups{_where(analysis, poor)}. "
            "The fit describes these rows, but do not use it to predict others. The usual cause is "
            "a spline or a trend that had to be extrapolated."
        )


def _dropped(analysis: Analysis) -> Iterator[str]:
    everywhere = np.all([result.selected for result in analysis.results], axis=0)
    if len(analysis.results) > 1 and analysis.results[0].settings.shared_selection:
        yield (
            "One set of groups is fitted at every tau: those that any tau selects. The "
            "cross-validated losses are those of each tau's own selection."
        )
    elif some := [analysis.sample.labels[g] for g in analysis.ranking if not everywhere[g]]:
        yield (
            f"Selected at some tau only: {named(some)}. That does not show an effect to be 0 at "
            "the others. p_equal tests whether it differs, and shared_selection estimates the "
            "same groups at every tau."
        )


def _errors(analysis: Analysis) -> Iterator[str]:
    for what, how in (("Standard errors", "kind"), ("Intervals", "method")):
        alike = defaultdict(list)
        for result in analysis.results:
            alike[getattr(result.inference, how)].append(result)
        for text, results in alike.items():
            yield f"{what}{_where(analysis, results)}: {text}."
    if shrunken := [result for result in analysis.results if result.inference.shrunken]:
        yield (
            f"The estimates are shrunken{_where(analysis, shrunken)}, so errors, intervals and "
            "tests come from the unpenalised fit of all groups, where the rows allow one."
        )
    if len(shrunken) < len(analysis.results) and len(analysis.ranking):
        tests = ", p_joint and p_equal" if len(analysis.results) > 1 else " and p_joint"
        yield (
            f"Intervals{tests} ignore that the groups were selected on the same rows, so "
            "they overstate the evidence for a group that only just entered."
        )
    if "p_value" in analysis.resampled:
        yield "Each p_value is for a group, and allows for selection and for multiple testing."


def _tails(analysis: Analysis) -> Iterator[str]:
    tails = [r for r in analysis.results if abs(r.tau - 0.5) > 0.25]
    counts = [(r.inference.rows_beyond, r.tau) for r in tails]
    if few := [f"{count} at tau = {tau:.4g}" for count, tau in counts if count < _FEW_BEYOND]:
        yield f"Few rows lie beyond the fit, so its estimates are uncertain: {named(few)}."


def _aliased(analysis: Analysis) -> Iterator[str]:
    aliased = np.any([result.inference.aliased[1:] for result in analysis.results], axis=0)
    columns, sample = np.flatnonzero(aliased).tolist(), analysis.sample
    names = [analysis.results[0].columns[k] for k in columns]
    if len(names) > _MOST_NAMES:
        counts = Counter(sample.labels[group] for group in sample.groups[columns])
        names = [f"{n} of {group}" if n > 1 else str(group) for group, n in counts.items()]
    if names:
        yield (
            f"Aliased terms: {named(names)}. Each is a linear combination of others in the model, "
            "so the data cannot tell their coefficients apart."
        )


def _withheld(analysis: Analysis, level: float) -> Iterator[str]:
    """A note for each kind of reason. A spline's single columns are left out."""
    table = pd.concat(result.table(level) for result in analysis.results)
    in_spline = np.append(analysis.in_spline, False)[table.index]
    table = table[(table["withheld"] != "") & ~in_spline]
    kinds = table["withheld"].str.replace(r"\d+", "", regex=True)  # without their counts
    for _, own in table.groupby(kinds.to_numpy()):
        where = _where(analysis, [r for r in analysis.results if r.tau in own["tau"].to_numpy()])
        text, first = (
            f"No interval is given{where} for {named(own['term'].unique(), 3)}",
            own.iloc[0],
        )
        if own["withheld"].nunique() == 1:
            yield f"{text}: {first['withheld']}."
        else:
            yield (
                f"{text}. For {plain_text(first['term'])}, {first['withheld']}. The table of "
                "coefficients gives each reason, in its column `withheld`."
            )


def _coding(analysis: Analysis) -> Iterator[str]:
    if not (coding := analysis.coding):
        return
    rows, labels = coding.level_rows(), analysis.sample.labels
    if references := coding.references({labels[group] for group in analysis.ranking}):
        first = coding.references({labels[group] for group in analysis.ranking[:_MOST_NAMES]})
        levels = [
            f"{plain_text(name, 45)} ({counted(rows[name], 'row')})"
            for name in dict.fromkeys(first + references)
        ]
        yield f"Reference levels: {named(levels, 10)}."
    if any(len(reduced) > 1 and any(reduced) for reduced in coding.reduced):
        yield "Interactions are centred, so main effects hold at the other variables' means."
