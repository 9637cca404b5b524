"""The models one step from a given one, and a quadratic approximation of their losses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asymlasso.selection.gram import gram
from asymlasso.selection.likelihood import Refit
from asymlasso.selection.model import Model, Models

SHORTLIST = 8  # larger models that are looked at closely, of those with the highest scores
_ALIASED = 1e-10  # of a column's variance: if other columns leave less, it adds nothing


class Term(NamedTuple):
    """What one test is about: a block of groups, a single column, or the link between two groups.

    It is absent from a model where beta[plus] = beta[minus]. The index one past the last column
    stands for 0.
    """

    plus: np.ndarray
    minus: np.ndarray
    group: int  # its group; for a link, the one on the left
    is_link: bool = False

    def contrast(self, beta: np.ndarray) -> np.ndarray:
        padded = np.append(beta, 0)
        return padded[self.plus] - padded[self.minus]

    def overlaps(self, other: "Term") -> bool:
        return self.is_link == other.is_link and not set(self.plus).isdisjoint(other.plus)

    def removed(self, models: Models, model: Model) -> Model:
        kept, tied = model.kept.copy(), model.tied
        if self.is_link:
            tied[self.group] = True
        else:
            kept[self.plus] = False
            if not models.sparse:
                kept[model.blocks[models.groups] == model.blocks[self.group]] = False
        return models.create(kept, tied)

    def added(self, models: Models, model: Model) -> Model:
        kept, tied = model.kept.copy(), model.tied
        if self.is_link:
            tied[self.group] = False
        else:
            kept[self.plus] = True
        return models.create(kept, tied)


def _columns(models: Models, columns: np.ndarray) -> Term:
    return Term(columns, np.full_like(columns, len(models.groups)), models.groups[columns[0]])


def _link(models: Models, model: Model, left: int) -> Term:
    pair = models.table[left : left + 2]
    plus, minus = pair[:, np.append(model.kept, False)[pair].any(axis=0)]
    return Term(plus, minus, left, True)


def terms_of(models: Models, model: Model) -> Iterator[Term]:
    """What could be taken out of the model."""
    blocks, kept = model.blocks, np.append(model.kept, False)
    controlled = set(blocks[models.controls].tolist())
    for j in np.flatnonzero((blocks >= 0) & np.append(True, ~model.tied)):
        if blocks[j] not in controlled:
            columns = models.table[j][kept[models.table[j]]]
            yield _columns(models, columns)
            if models.sparse and len(columns) > 1:
                yield from (_columns(models, column) for column in columns[:, None])
    for j in np.flatnonzero(models.linked & (blocks[:-1] >= 0) & (blocks[1:] > blocks[:-1])):
        yield _link(models, model, j)


class Quadratic:
    """The fit of any model under the quadratic approximation of the loss around a refit.

    `gain` and `rise` are changes of 2 sum(rho) / dispersion: the score and Wald statistics.
    """

    def __init__(self, refit: Refit, scores: np.ndarray, model: Model) -> None:
        self.refit, self.model, self.unit = refit, model, refit.curvature / refit.dispersion
        rows, count = gram(refit.fitter.scaling, model.columns), len(scores)
        H = model.merged(model.merged(rows[:, model.columns]).T)
        target = model.merged(rows @ refit.beta + scores[model.columns] / refit.curvature)
        # With a row and column of zeros at the end, for what is held at 0.
        self.inverse = np.zeros((model.size + 1, model.size + 1))
        self.inverse[:-1, :-1] = np.linalg.inv(H + np.diag(_ALIASED * H.diagonal() + 1e-300))
        self.theta = self.inverse[:, :-1] @ target
        self.gain = self.unit * float(self.theta[:-1] @ target)
        self.parameter = np.full(count + 1, model.size)
        self.parameter[model.columns] = model.parameter

    def _contrasts(self, term: Term) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the term's contrasts C: C theta, C inverse(H) and C inverse(H) C'."""
        plus, minus = self.parameter[term.plus], self.parameter[term.minus]
        cross = self.inverse[plus] - self.inverse[minus]
        covariance = cross[:, plus] - cross[:, minus]
        covariance.flat[:: len(plus) + 1] += 1e-12 * covariance.trace() + 1e-300
        return self.theta[plus] - self.theta[minus], cross, covariance

    def rise(self, term: Term, change: np.ndarray | None = None) -> float:
        """From taking the term out, or from another change of its contrasts."""
        values, _, covariance = self._contrasts(term)
        values = values if change is None else change
        if len(values) == 1:
            return self.unit * values[0] ** 2 / covariance[0, 0]
        return self.unit * float(values @ np.linalg.solve(covariance, values))

    def directions(self, term: Term) -> np.ndarray:
        """Orthonormal columns: what the term adds to the rest of the model."""
        _, cross, covariance = self._contrasts(term)
        values, vectors = np.linalg.eigh(covariance)
        along = (cross.T @ vectors / np.sqrt(np.abs(values)))[self.model.parameter]
        return self.refit.fitter.scaling.Z[:, self.model.columns] @ along

    def estimate(self) -> tuple[np.ndarray, float]:
        return self.theta[self.parameter[:-1]], self.refit.intercept

    def left_of_columns(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's score and variance, less what the model's own columns explain of them.
        The variance is infinite for a column that they span."""
        scaling, model = self.refit.fitter.scaling, self.model
        cross = model.merged(gram(scaling, model.columns).T)
        explained = cross @ self.inverse[:-1, :-1]
        variance = scaling.variance - np.einsum("kj,kj->k", explained, cross)
        variance[variance <= 100 * _ALIASED * scaling.variance] = np.inf
        return scores - explained @ model.merged(scores[model.columns]), variance

    def shortlist(self, scores: np.ndarray) -> list[Term]:
        """The terms outside the model whose scores are the furthest above their null means."""
        models, model = self.refit.fitter.models, self.model
        scores, variance = self.left_of_columns(scores)
        squares = (
            np.where(model.kept, 0, scores**2 / variance) * self.unit / self.refit.curvature**2
        )
        totals = np.bincount(models.groups, squares) * (model.blocks < 0)
        sizes = np.bincount(models.groups, (variance < np.inf) & ~model.kept).clip(1)
        terms = [
            _columns(models, np.flatnonzero((models.groups == j) & models.varies))
            for j in _highest(np.sqrt(totals) - np.sqrt(sizes), totals > 0)
        ]
        if models.sparse:
            terms += [_columns(models, k) for k in _highest(squares, squares > 0)[:, None]]
        if model.tied.any():  # a block's scores sum to 0, and their partial sums show a break
            blocks, inside = model.blocks, models.padded(scores * model.kept)
            before = np.arange(len(blocks)) - np.searchsorted(np.maximum.accumulate(blocks), blocks)
            length = np.bincount(blocks + 1)[blocks + 1]
            spread = np.maximum((before + 1) * (length - before - 1) / length, 0.5)
            breaks = (np.sum(inside.cumsum(axis=0) ** 2, axis=1) / spread)[:-1]
            terms += [_link(models, model, j) for j in _highest(breaks, model.tied)]
        return terms


def _highest(values: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    index = np.flatnonzero(allowed)
    return index[np.argsort(-values[index].astype(np.float32), kind="stable")[:SHORTLIST]]
