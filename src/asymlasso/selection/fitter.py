"""Certified fits to the standardised sample, or to the training rows of a fold."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from asymlasso.errors import ConvergenceError, InputError
from asymlasso.loss import median, rho
from asymlasso.sample import Sample
from asymlasso.selection.dependence import copies
from asymlasso.selection.folds import Split, splits
from asymlasso.selection.gram import compress
from asymlasso.selection.model import Model, Models
from asymlasso.selection.scaling import Scaling
from asymlasso.settings import Settings
from asymlasso.solver import Path, Problem, Solver, Weights, fit_unpenalised, solver_at

Estimate = tuple[np.ndarray, float]  # beta and the intercept, for the standardised columns
_FEW = 0.1  # of the columns: copying more of them takes longer than reading all
_MANY_ROWS = 1000  # from which least squares gains by compressing the rows of each fold


class Fitter:
    def __init__(self, sample: Sample, folds: np.ndarray | None, settings: Settings) -> None:
        self.sample, self.folds, self.settings = sample, folds, settings
        self.scaling = Scaling.of(sample, settings)
        self.models = Models(self.scaling, settings.l1_ratio > 0)
        self.splits = splits(len(sample.y), folds)
        self._training: dict[bytes, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    @cached_property
    def copies(self) -> float:
        return copies(self.sample)

    def row_weights(self, rows: np.ndarray) -> np.ndarray:
        """The sample weights, with 0 outside these rows."""
        weights = self.sample.sample_weight * rows
        if not weights.any():
            raise InputError("too few rows with a positive sample weight for these folds")
        return weights

    def training(self, split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The Z, y and weights that the solver gets."""
        (n, p), s, folds = self.scaling.Z.shape, self.settings, self.folds
        if (key := split.train.tobytes()) not in self._training:
            arrays = self.scaling.Z, self.sample.y, self.row_weights(split.train)
            fold = next((k for k, own in enumerate(self.splits, -1) if own is split), None)
            labelled = folds is not None and folds.ndim == 1 and fold is not None
            if labelled and (s.tau, s.q) == (0.5, 2) and n > max(_MANY_ROWS, len(self.splits) * p):
                few = compress(self.scaling, folds, fold)  # type: ignore[arg-type]
                arrays = (*few, np.ones(p + 2)) if few else arrays
            self._training[key] = arrays
        return self._training[key]

    def problem(self, weights: Weights, split: Split) -> Problem:
        s = self.settings
        return Problem(*self.training(split), weights, s.tau, s.q, s.fit_intercept)

    def certified(self, path: Path, name: str) -> Path:
        if not path.converged.all():
            i, s, y = path.converged.argmin(), self.settings, self.sample.y
            if (ratio := np.ptp(y) / self.spread(y, self.splits[0])) > 1 / np.finfo(float).eps:
                raise InputError(
                    f"the response's range is {ratio:.0e} times its typical deviation, which is "
                    "more than floating point can fit: take its logarithm, or drop the far rows"
                )
            raise ConvergenceError(
                f"the fit did not converge ({name}, lambda = {path.lambdas[i]:.6g}): its gap is "
                f"{path.gap[i]:.2g}, above tol = {s.tol:g}, with max_iter = {s.max_iter}"
            )
        return path

    def fit(self, weights: Weights, lam: float, split: Split, name: str) -> tuple[Path, Solver]:
        """One precise fit."""
        s = self.settings
        solver, given = solver_at(self.problem(weights, split), lam, s.tol, s.max_iter)
        path = replace(solver.solve(np.array([given])), lambdas=np.array([lam]))
        return self.certified(path, name), solver

    def can_refit(self, model: Model, split: Split) -> bool:
        rows = np.count_nonzero(self.row_weights(split.train))
        return bool(model.size + self.settings.fit_intercept < rows)

    def refit(self, model: Model, split: Split, start: Estimate | None = None) -> Estimate:
        (Z, y, weights), s = self.training(split), self.settings
        design = model.merged(Z[:, model.columns]) if model.size else np.zeros((len(y), 1))
        if start is not None:
            theta = np.zeros(design.shape[1])
            theta[model.parameter] = start[0][model.columns]
            start = theta, start[1]
        loss = s.tau, s.q, s.fit_intercept
        path = fit_unpenalised(design, y, weights, *loss, s.tol, s.max_iter, start)
        self.certified(path, f"refit, {split.name}")
        beta = np.zeros(Z.shape[1])
        beta[model.columns] = path.coef[0, model.parameter]
        return beta, float(path.intercept[0])

    def residuals(
        self, beta: np.ndarray, intercept: np.ndarray | float, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """For one beta, or a row for each of several; on all rows, or on some."""
        used, Z, y = np.atleast_2d(beta).any(axis=0), self.scaling.Z.T, self.sample.y
        if rows is not None:
            Z, beta, y = Z[np.ix_(used, rows)], beta[..., used], y[rows]
        elif np.count_nonzero(used) < _FEW * used.size:
            Z, beta = Z[used], beta[..., used]
        return y - beta @ Z - np.asarray(intercept)[..., None]

    def losses(self, residuals: np.ndarray) -> np.ndarray:
        return rho(residuals, self.settings.tau, self.settings.q)

    def to_user(self, beta: np.ndarray, intercept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        coef = self.scaling.to_user(beta)
        return coef, intercept - coef @ self.scaling.centre

    def spread(self, values: np.ndarray, split: Split) -> float:
        """A median absolute deviation of the values on the training rows, and never 0."""
        values = values[self.row_weights(split.train) > 0]
        deviations = np.abs(values - median(values))
        return float(median(deviations) or deviations.mean() or 1.0)
