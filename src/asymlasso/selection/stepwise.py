"""From the model that cross-validation chose to one in which every group passes its test.

Terms are dropped, added and swapped until no such move passes a likelihood-ratio test. The tests
share `error_rate` by Bonferroni's rule. Only the moves that a quadratic approximation finds
promising are refitted.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from asymlasso.selection.fitter import Estimate, Fitter
from asymlasso.selection.folds import Split
from asymlasso.selection.likelihood import Refit, critical_value, error_rate
from asymlasso.selection.model import Model
from asymlasso.selection.moves import Quadratic, Term, terms_of

TRIES = 3  # moves of each kind that are refitted
SLACK = 2.0  # the factor by which the approximation may misjudge a move
_CLEAR = 100  # times its critical value: no inflation of a test is as large
_SPARE = 20  # steps beyond one for each term, after which a search is only going in circles
_GAIN = 1e-4  # of a chi-squared statistic: less is rounding, as between two copies of a column


class Move(NamedTuple):
    model: Model
    start: Estimate
    saved: float  # the critical values of what it takes out
    added: Term | None = None


class _Step:
    """One model of the search, and the moves from it."""

    def __init__(self, search: "Stepwise", model: Model, start: Estimate | None) -> None:
        self.search, self.model, self.models = search, model, search.fitter.models
        self.refit = Refit(search.fitter, model, search.split, search.unit, start)

    @cached_property
    def scores(self) -> np.ndarray:
        return self.refit.slopes @ self.search.fitter.scaling.Z

    @cached_property
    def here(self) -> Quadratic:
        return Quadratic(self.refit, np.zeros(len(self.model.kept)), self.model)

    def critical(self, term: Term, effect: float = 1.0) -> float:
        search, count = self.search, len(term.plus)
        dimension = max(int(search.fitter.scaling.dimension[term.group]), 1)
        d = count if term.is_link else min(count, dimension)
        level = search.level / search.tests
        if self.models.sparse and not term.is_link:
            own, kept = self.models.groups == term.group, self.model.kept.copy()
            kept[term.plus] = False
            if kept[own].any():  # one of the columns of the groups that have passed their tests
                level = search.level / np.sum(self.model.blocks[self.models.groups] >= 0)
            else:  # one of the ways to keep so many of a group's columns
                level /= min(math.comb(dimension, d), 1e100)
        return critical_value(d, self.refit.degrees(effect), level)

    def _as_at_centre(self, term: Term) -> bool:
        """Whether the centre has this term, and the fit here does not contradict its value."""
        centre = self.search.centre
        if centre is None or not term.contrast(centre).any():
            return False
        change = self.here.rise(term, term.contrast(self.refit.beta - centre))
        return change < self._inflated(term)

    def _inflated(self, term: Term) -> float:
        unequal = effect = 1.0
        if self.here.rise(term) < _CLEAR * self.critical(term):
            unequal, effect = self.refit.inflation(self.here.directions(term))
        return self.critical(term, effect) * unequal * effect

    def threshold(self, term: Term) -> float:
        """The statistic that a term of this model needs to stay in it."""
        return 0.0 if self._as_at_centre(term) else self._inflated(term)

    def _plain(self, term: Term) -> float:
        """A quick lower bound of the threshold."""
        return 0.0 if self._as_at_centre(term) else self.critical(term)

    def pruned(self) -> Iterator[Move]:
        """Backward elimination on the approximation alone, which saves a refit for each term."""
        smaller, saved = self.here, []
        terms = list(terms_of(self.models, self.model))
        weak = [
            (term, plain) for term in terms if smaller.rise(term) < (plain := self._plain(term))
        ]
        while len(weak) + len(saved) > 1 and weak:
            margins = [smaller.rise(term) - plain for term, plain in weak]
            if min(margins) >= 0:
                break
            term, plain = weak.pop(int(np.argmin(margins)))
            if (model := term.removed(self.models, smaller.model)).size < smaller.model.size:
                smaller = Quadratic(self.refit, np.zeros(len(model.kept)), model)
                saved.append(plain)
        if len(saved) > 1:
            yield Move(smaller.model, smaller.estimate(), sum(saved))

    def drops(self) -> Iterator[Move]:
        terms = list(terms_of(self.models, self.model))
        thresholds = np.array([self.threshold(term) for term in terms])
        ratios = np.array([self.here.rise(term) for term in terms]) / (thresholds + 1e-300)
        for i in np.argsort(ratios, kind="stable")[: np.sum(ratios < SLACK)]:
            model = terms[i].removed(self.models, self.model)
            yield Move(model, (self.refit.beta, self.refit.intercept), thresholds[i])

    @cached_property
    def larger(self) -> list[tuple[Term, Quadratic, float]]:
        """The shortlisted terms, each with the model that holds it, and what that gains."""
        base = Quadratic(self.refit, self.scores, self.model).gain
        terms = self.here.shortlist(self.scores)
        fits = (Quadratic(self.refit, self.scores, t.added(self.models, self.model)) for t in terms)
        return [(term, fit, fit.gain - base) for term, fit in zip(terms, fits, strict=True)]

    def additions(self) -> Iterator[Move]:
        for term, fit, gain in sorted(self.larger, key=lambda x: self.critical(x[0]) - x[2]):
            if SLACK * gain > self.critical(term):
                yield Move(fit.model, (self.refit.beta, self.refit.intercept), 0.0, term)

    def swaps(self) -> Iterator[Move]:
        found = []
        for term, fit, gain in self.larger:
            for other in terms_of(self.models, fit.model):
                margin = fit.rise(other) - gain + self.critical(term) - self.critical(other)
                if margin < (SLACK - 1) * gain and not other.overlaps(term):
                    found.append((margin, term, fit, other))
        for _, term, fit, other in sorted(found, key=lambda each: each[0]):
            model = other.removed(self.models, fit.model)
            yield Move(model, fit.estimate(), self.threshold(other), term)


class Stepwise:
    """The search on one split's training rows. `centre` is beta at tau = 0.5, for a tail."""

    def __init__(self, fitter: Fitter, split: Split, centre: np.ndarray | None = None) -> None:
        self.fitter, self.split, self.centre = fitter, split, centre
        self.level, self.unit = error_rate(fitter), fitter.spread(fitter.sample.y, split)
        self.tests = max(np.sum(~fitter.models.controls) + np.sum(fitter.models.linked), 1)

    def _take(self, step: _Step, move: Move) -> _Step | None:
        new = _Step(self, move.model, move.start)
        better = min(step.refit, new.refit, key=lambda refit: refit.loss)
        gain = 2 * (step.refit.loss - new.refit.loss) / better.dispersion + move.saved - _GAIN
        if move.added is None:
            return new if gain > 0 else None
        return new if gain > new._plain(move.added) and gain > new.threshold(move.added) else None

    def run(self, model: Model, start: Estimate | None = None) -> Refit:
        step, seen = _Step(self, model, start), {model}

        def moves(step: _Step) -> Iterator[Move]:
            for kind in (step.pruned, step.drops, step.additions, step.swaps):
                new = (move for move in kind() if not move.added or move.model not in seen)
                yield from islice(
                    (m for m in new if self.fitter.can_refit(m.model, self.split)), TRIES
                )

        while len(seen) <= self.tests + _SPARE and (
            found := next(filter(None, (self._take(step, move) for move in moves(step))), None)
        ):
            step = found
            seen.add(step.model)
        return step.refit
