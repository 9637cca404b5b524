"""Score and Wald statistics, which tell without a refit how the loss would change with a model."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from asymlasso.selection.gram import gram
from asymlasso.selection.likelihood import Refit
from asymlasso.selection.model import Model
from asymlasso.selection.scaling import Scaling
from asymlasso.selection.terms import Term, Terms

SHORTLIST = 8  # terms outside a model that are looked at closely
_ALIASED = 1e-10  # of a column's variance: if other columns leave less, it adds nothing
_TINY = 1e-300


class Outsider(NamedTuple):
    term: Term
    score: float  # a rough statistic, as if its columns were uncorrelated; infinite if unknown
    novelty: float  # the share of its variance that the model does not explain


def _normal_equations(scaling: Scaling, model: Model) -> tuple[np.ndarray, ...]:
    """The model's rows of the Gram matrix, the inverse of its own part, and each column's place
    in that. A last row and column of zeros are for the coefficients that are held at 0."""
    rows = gram(scaling, model.columns)
    H = model.merged(model.merged(rows[:, model.columns]).T)
    H.flat[:: model.size + 1] += _ALIASED * H.diagonal() + _TINY
    inverse = np.zeros((model.size + 1, model.size + 1))
    inverse[:-1, :-1] = np.linalg.inv(H)
    parameter = np.full(len(model.kept) + 1, model.size)
    parameter[model.columns] = model.parameter
    return rows, inverse, parameter


class Quadratic:
    """A model's fit under the quadratic approximation of the loss around a refit.

    Without `by_scores` the refit counts as the loss's minimum, as it is among smaller models.
    Changes of the loss are in the units of a likelihood-ratio statistic.
    """

    def __init__(self, refit: Refit, model: Model, by_scores: bool = False) -> None:
        self.refit, self.model, self.unit = refit, model, refit.curvature / refit.dispersion
        scaling = refit.fitter.scaling
        self.rows, self.inverse, self.parameter = model.derive(_normal_equations, scaling)
        fitted = model.merged(self.rows @ refit.beta)
        pull = model.merged(refit.scores[model.columns]) / refit.curvature if by_scores else 0.0
        self.theta = self.inverse[:, :-1] @ (fitted + pull)
        # One step of iterative refinement: in a perfect fit, even the ridge's bias is significant.
        self.theta += self.inverse[:, :-1] @ (fitted + pull - model.merged(self.rows @ self.beta))
        # How far the loss falls, if the model contains the refit's.
        self.fall = self.unit * float(pull @ self.inverse[:-1, :-1] @ pull) if by_scores else 0.0
        self._larger: dict[bytes, Quadratic] = {}

    def with_term(self, term: Term) -> "Quadratic":
        """The fit by scores of the model with one more term. Additions and swaps share it."""
        if (key := term.plus.tobytes() + term.minus.tobytes()) not in self._larger:
            model = term.added(self.refit.fitter.models, self.model)
            self._larger[key] = Quadratic(self.refit, model, by_scores=True)
        return self._larger[key]

    @property
    def beta(self) -> np.ndarray:
        return self.theta[self.parameter[:-1]]

    def _covariance(self, plus: np.ndarray, minus: np.ndarray) -> np.ndarray:
        """C inverse(H) C' for a batch of contrasts C, given by their parameters."""
        V, left, right = self.inverse, np.s_[:, :, None], np.s_[:, None]
        covariance = V[plus[left], plus[right]]
        if minus.min() < self.model.size:
            mixed = V[plus[left], minus[right]]
            covariance += V[minus[left], minus[right]] - mixed - mixed.swapaxes(1, 2)
        diagonal = np.einsum("mii->mi", covariance)
        diagonal += 1e-12 * diagonal.sum(axis=1, keepdims=True) + _TINY
        return covariance

    def wald(self, terms: Terms, beta: np.ndarray | None = None) -> np.ndarray:
        """The rise in the loss from taking out each term, if the coefficients were beta."""
        values = self.theta[self.parameter] if beta is None else np.append(beta, 0)
        statistics = np.empty(len(terms))
        for index, plus, minus in terms.batches:
            contrast = (values[plus] - values[minus])[..., None]
            covariance = self._covariance(self.parameter[plus], self.parameter[minus])
            statistics[index] = (contrast * np.linalg.solve(covariance, contrast)).sum(axis=(1, 2))
        return self.unit * statistics

    def inflation(self, terms: Terms) -> np.ndarray:
        """`Refit.inflation`, along what each term adds to the rest of the model."""
        found, model = np.empty((2, len(terms))), self.model
        for index, plus, minus in terms.batches:
            plus, minus = self.parameter[plus], self.parameter[minus]
            values, vectors = np.linalg.eigh(self._covariance(plus, minus))
            along = vectors.swapaxes(1, 2) @ (self.inverse[plus] - self.inverse[minus])
            along = (along / np.sqrt(np.abs(values))[..., None])[..., model.parameter]
            z = along.reshape(plus.size, -1) @ self.refit.fitter.scaling.Z.T[model.columns]
            found[:, index] = self.refit.inflation(z.reshape(*plus.shape, -1), self.refit.slopes)
        return found

    @cached_property
    def regression(self) -> np.ndarray:
        """The coefficients of every column on the model's parameters."""
        return self.model.merged(self.rows.T) @ self.inverse[:-1, :-1]

    def partial_scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's score and variance, less what the model's own columns explain of them.
        The variance is infinite for a column that they span."""
        scaling, model, scores = self.refit.fitter.scaling, self.model, self.refit.scores
        explained = np.einsum("kj,kj->k", self.regression, model.merged(self.rows.T))
        variance = scaling.variance - explained
        variance[variance <= 100 * _ALIASED * scaling.variance] = np.inf
        return scores - self.regression @ model.merged(scores[model.columns]), variance

    @cached_property
    def shortlist(self) -> list[Outsider]:
        """The terms outside the model whose scores are the furthest above their null means."""
        models, scaling, model = self.refit.fitter.models, self.refit.fitter.scaling, self.model
        scores, variance = self.partial_scores()
        squares = ~model.kept * scores**2 / variance * self.unit / self.refit.curvature**2
        totals = np.bincount(models.groups, squares) * (model.blocks < 0)
        sizes = np.bincount(models.groups, variance < np.inf)
        columns = [
            ((models.groups == j) & models.varies).nonzero()[0]
            for j in _highest(np.sqrt(totals) - np.sqrt(sizes), totals > 0)
        ]
        if models.sparse:
            columns += list(_highest(squares, squares > 0)[:, None])
        novelty = np.where(variance < np.inf, variance, 0) / (scaling.variance + _TINY)
        terms = [Outsider(Term.of(models, k), squares[k].sum(), novelty[k].min()) for k in columns]
        if model.tied.any():  # a block's scores sum to 0, and their partial sums show a break
            blocks, sums = model.blocks, models.padded(scores * model.kept).cumsum(axis=0)
            left = 1 + np.arange(len(blocks)) - np.maximum.accumulate(blocks).searchsorted(blocks)
            variances = np.maximum(left * (1 - left / np.bincount(blocks + 1)[blocks + 1]), 0.5)
            breaks = (np.sum(sums**2, axis=1) / variances)[:-1]
            terms += [
                Outsider(Term.link(models, model, j), np.inf, 0)
                for j in _highest(breaks, model.tied)
            ]
        return terms


def _highest(values: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    index = np.flatnonzero(allowed)
    return index[np.argsort(-values[index], kind="stable")[:SHORTLIST]]
