"""From the model that cross-validation chose to one in which every term passes its test.

Terms are dropped, added and swapped until no such move passes a likelihood-ratio test. The tests
share `error_rate` by Bonferroni's rule. Only the moves that look promising by their score and Wald
statistics are refitted.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from asymlasso.selection.fitter import Estimate, Fitter
from asymlasso.selection.folds import Split
from asymlasso.selection.likelihood import Refit, critical_value, error_rate, window
from asymlasso.selection.model import Model
from asymlasso.selection.quadratic import Quadratic
from asymlasso.selection.terms import Term, Terms

TRIES = 3  # moves of each kind that are refitted
SLACK = 2.0  # the factor by which a score or Wald statistic may misjudge a move
SMOOTHING = 3.0  # times the window of the density estimate: about 1.5 standard deviations
_DISPLACES = 6  # (1 + sqrt(SLACK))^2: a term displaces none whose statistic is this much larger
_CLEAR = 100  # times its critical value: a statistic that no inflation explains
_SPARE = 20  # steps beyond one for each term, after which a search is only going in circles
_ROUNDING = 1e-4  # of a statistic, as between two copies of one column


class Move(NamedTuple):
    model: Model
    saved: float  # the thresholds of the terms that it takes out
    added: Term | None = None


class Stepwise:
    """The search on one split's training rows. In a tail, `centre` is beta at tau = 0.5."""

    def __init__(self, fitter: Fitter, split: Split, centre: np.ndarray | None = None) -> None:
        self.fitter, self.split, self.centre = fitter, split, centre
        self.level, self.unit = error_rate(fitter), fitter.spread(fitter.sample.y, split)
        self.tests = max(int(np.sum(~fitter.models.controls) + np.sum(fitter.models.linked)), 1)

    def run(self, model: Model, start: Estimate | None = None) -> Refit:
        step, seen = _Step(self, model, start), {model}
        for _ in range(self.tests + _SPARE):
            better = next(filter(None, map(step.after, step.moves(seen))), None)
            if better is None:
                break
            seen.add((step := better).model)
        return step.refit


class _Step:
    """One model of the search, and the moves from it."""

    def __init__(self, search: Stepwise, model: Model, start: Estimate | None) -> None:
        self.search, self.model, self.models = search, model, search.fitter.models
        self.refit = Refit(search.fitter, model, search.split, search.unit, start)

    @cached_property
    def here(self) -> Quadratic:
        return Quadratic(self.refit, self.model)

    @cached_property
    def scored(self) -> Quadratic:
        return Quadratic(self.refit, self.model, by_scores=True)

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.models, self.model)

    def critical(self, term: Term, design_effect: float = 1.0) -> float:
        """The critical value of a term's test, before any inflation."""
        search, models = self.search, self.models
        dimension = max(int(search.fitter.scaling.dimension[term.group]), 1)
        d = len(term.plus) if term.is_link else min(len(term.plus), dimension)
        level = search.level / search.tests
        if models.sparse and not term.is_link:
            others = self.model.kept & (models.groups == term.group)
            others[term.plus] = False
            if others.any():  # one of the columns of the groups that have passed their own tests
                level = search.level / np.sum(self.model.blocks[models.groups] >= 0)
            else:  # one of the ways to keep so many of a group's columns
                level /= min(math.comb(dimension, d), 1e100)
        return critical_value(d, self.refit.degrees(design_effect), level)

    def thresholds(self, terms: Terms, statistic: np.ndarray) -> np.ndarray:
        """What the Wald statistic of each of these terms has to reach for it to stay.

        A term that the centre has needs none, unless the fit here contradicts its value there.
        """
        here, centre = self.here, self.search.centre
        thresholds = np.array([self.critical(term) for term in terms])
        doubtful = statistic < _CLEAR * thresholds
        if centre is not None:
            central, change = here.wald(terms, centre) > 0, here.wald(terms, here.beta - centre)
            doubtful &= ~central | (change > thresholds)
        some = Terms(list(compress(terms, doubtful)))
        for i, unequal, effect in zip(doubtful.nonzero()[0], *here.inflation(some), strict=True):
            thresholds[i] = self.critical(terms[i], effect) * unequal * effect
        return (
            thresholds
            if centre is None
            else np.where(central & (change <= thresholds), 0, thresholds)
        )

    def threshold(self, term: Term) -> float:
        return self.thresholds(terms := Terms([term]), self.here.wald(terms))[0]

    def drops(self) -> Iterator[Move]:
        """First all that backward elimination by Wald statistics drops, then single terms."""
        terms, statistic = self.terms, self.here.wald(self.terms)
        thresholds = self.thresholds(terms, statistic)
        smaller, left = self.here, np.flatnonzero(statistic < thresholds)
        saved: list[float] = []
        while len(left) > (not saved):
            margins = smaller.wald(Terms([terms[i] for i in left])) - thresholds[left]
            if margins.min() >= 0:
                break
            i, left = left[margins.argmin()], np.delete(left, margins.argmin())
            if (model := terms[i].removed(self.models, smaller.model)).size < smaller.model.size:
                smaller = Quadratic(self.refit, model)
                saved.append(thresholds[i])
        if len(saved) > 1:
            yield Move(smaller.model, sum(saved))
        for i in np.argsort(statistic - thresholds, kind="stable"):
            if statistic[i] < SLACK * thresholds[i]:
                yield Move(terms[i].removed(self.models, self.model), thresholds[i])

    def additions(self) -> Iterator[Move]:
        base, found = self.scored, []
        for term, rough, _ in base.shortlist:
            if SLACK**2 * rough > self.critical(term):
                fit = base.with_term(term)
                if SLACK * (score := fit.fall - base.fall) > self.critical(term):
                    found.append((self.critical(term) - score, Move(fit.model, 0.0, term)))
        return (move for _, move in sorted(found, key=itemgetter(0)))

    @cached_property
    def width(self) -> float:
        """Over which swaps smooth the quantile loss; 0 for any other loss, or a perfect fit."""
        r = self.refit.residuals[self.refit.rows]
        is_kinked = self.search.fitter.settings.q == 1 and r.any()
        return SMOOTHING * window(r, self.model.size)[0] if is_kinked else 0.0

    def smoothed(self, width: float) -> Quadratic:
        return Quadratic(self.refit.smoothed(width), self.model, True) if width else self.scored

    def swaps(self) -> Iterator[Move]:
        base, found = self.smoothed(self.width), []
        weakest = base.wald(self.terms).min(initial=np.inf)
        criticals = np.array([self.critical(term) for term in self.terms])
        for term, rough, novelty in base.shortlist if self.terms else ():
            if weakest * novelty > _DISPLACES * rough:
                continue
            fit = base.with_term(term)
            others = self.terms
            if self.models.linked.any():  # the new term may have changed the blocks
                others = Terms.of(self.models, fit.model)
                criticals = np.array([self.critical(other) for other in others])
            excess = fit.wald(others) - SLACK * (fit.fall - base.fall) + self.critical(term)
            for other, margin in zip(others, excess - criticals, strict=True):
                if margin < 0 and not other.overlaps(term):
                    found.append((margin + (SLACK - 1) * fit.fall, term, fit.model, other))
        for _, term, model, other in sorted(found, key=itemgetter(0)):
            yield Move(other.removed(self.models, model), self.threshold(other), term)

    def moves(self, seen: set[Model]) -> Iterator[Move]:
        fitter, split = self.search.fitter, self.search.split
        for kind in (self.drops, self.additions, self.swaps):
            new = (move for move in kind() if move.added is None or move.model not in seen)
            yield from islice((move for move in new if fitter.can_refit(move.model, split)), TRIES)

    def after(self, move: Move) -> "_Step | None":
        """The next step, if the move passes its test."""
        old = self.refit
        new = _Step(self.search, move.model, (old.beta, old.intercept))
        better, worse = sorted((old, new.refit), key=lambda refit: refit.loss)
        # Between two values of a discrete y, any slope seems to find a density that is not there.
        dispersion = max(better.dispersion, worse.dispersion if worse.has_ties else 0)
        fall = 2 * (old.loss - new.refit.loss) / dispersion
        if move.added is None:
            return new if fall + move.saved > _ROUNDING else None
        if abs(fall) < move.saved / 2 and self.width:
            # The kink's noise is larger than the difference between two similar columns.
            before, after = (step.smoothed(self.width) for step in (self, new))
            fall = 2 * (before.refit.loss - after.refit.loss) / before.refit.dispersion
            fall += after.fall - before.fall
        gain = fall + move.saved - _ROUNDING
        return new if gain > 0 and gain > new.threshold(move.added) else None
