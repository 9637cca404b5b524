"""The first-order expansion of a fit, from which every error and test follows:

    estimate - truth = inv(A) sum_i s_i psi(e_i) d_i,    A = sum_i s_i h_i d_i d_i',

where d_i is row i of the selected model's design, s_i its weight, and h_i the loss's curvature.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asymlasso.inference.density import curvatures
from asymlasso.inference.dependence import Dependence, bandwidth
from asymlasso.inference.design import ModelDesign, model_design
from asymlasso.inference.scale import fit_scale
from asymlasso.loss import median, psi
from asymlasso.sample import Sample
from asymlasso.selection import Fit, fit_blocks
from asymlasso.selection.threads import one_blas_thread
from asymlasso.settings import Settings

_ON_FIT = 1e-6  # times the typical residual: what is smaller is 0 up to the solver's tolerance
_CAP = 4.0  # typical residuals: a larger one counts as this large in the choice of a bandwidth
_SOLVED = 1e-10  # times the spread of y: a residual this small is not a typical one
_ROUNDING = 1e-13  # times the size of y


def weighted_rows(sample: Sample) -> Sample:
    """Without the rows of weight 0, and with weights of mean 1."""
    if not sample.sample_weight.all():
        sample = sample.rows(sample.sample_weight.nonzero()[0])
    return replace(sample, sample_weight=sample.sample_weight / sample.sample_weight.mean())


def typical_size(values: np.ndarray, floor: float = 0.0) -> float:
    """The median of the sizes above `floor`, or 0. Neither outliers nor many zeros move it."""
    sizes = np.abs(values)
    sizes = sizes[sizes > floor]
    return median(sizes) if len(sizes) else 0.0


def exact_zeros(r: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Residuals, with 0 for the rows that the fit passes through."""
    rounding = _ROUNDING * typical_size(y)
    noise = _SOLVED * typical_size(y - median(y))
    typical = typical_size(r, max(noise, rounding))
    return np.where(np.abs(r) > max(_ON_FIT * typical, rounding), r, 0.0) * (typical > 0)


def balanced_psi(
    basis: np.ndarray, weights: np.ndarray, r: np.ndarray, tau: float, q: float
) -> np.ndarray:
    """psi(r). Near q = 1 it jumps at 0, so the rows on the fit get the values that make the fit
    optimal. At q = 1 these are the regression rank scores, less 1 - tau."""
    values, on = np.where(r == 0, 0.0, psi(r, tau, q)), r == 0
    if q < 2 and on.any() and basis.size:
        needed = -(weights * values) @ basis
        found = np.linalg.lstsq(basis[on].T * weights[on], needed, rcond=1e-9)[0]
        values[on] = np.clip(found, values.min() - (q == 1), values.max() + (q == 1))
    return values.clip(tau - 1, tau) if q == 1 else values


@dataclass(frozen=True)
class Sandwich:
    """A fit with its expansion. A contrast is a linear combination of the design's parameters, and
    a matrix of them has one in each row."""

    sample: Sample  # from `weighted_rows`
    settings: Settings
    design: ModelDesign
    terms: np.ndarray  # the estimates of (intercept, *columns)
    residuals: np.ndarray

    @classmethod
    def create(cls, sample: Sample, fit: Fit, settings: Settings) -> "Sandwich":
        sample = weighted_rows(sample)
        residuals = exact_zeros(sample.y - sample.X @ fit.coef - fit.intercept, sample.y)
        design = model_design(sample, fit, settings)
        return cls(sample, settings, design, np.append(fit.intercept, fit.coef), residuals)

    @property
    def least_squares(self) -> bool:
        return (self.settings.tau, self.settings.q) == (0.5, 2)

    @property
    def degrees(self) -> int:
        """The residual degrees of freedom; 0 for a perfect fit."""
        n, k = self.design.basis.shape
        return n - k if self.residuals.any() else 0

    @cached_property
    def tied(self) -> bool:
        """Whether y has many ties at the fit, so that the estimate is far from normal. Many is over
        half a standard deviation of the number of rows above a true quantile."""
        (n, k), tau = self.design.basis.shape, self.settings.tau
        size = np.abs(self.residuals)  # where the optimum is flat, the fit can lie between two ties
        return bool(np.count_nonzero(size == size.min()) - k > np.sqrt(n * tau * (1 - tau)) / 2)

    @cached_property
    def parameters(self) -> np.ndarray:
        return (self.sample.sample_weight * (self.sample.y - self.residuals)) @ self.design.basis

    @cached_property
    def sigma(self) -> np.ndarray:
        """The relative spread of each row's error."""
        return fit_scale(self.design.basis, self.sample.sample_weight, self.residuals).sigma

    @cached_property
    def left_out(self) -> np.ndarray:
        """Each row's residual from the fit of the other rows, to first order."""
        return np.asarray(self.residuals + self.row_variance * self.sample.sample_weight * self.psi)

    @cached_property
    def curvature(self) -> np.ndarray:
        tau, q = self.settings.tau, self.settings.q
        steps = np.diff(np.unique(self.sample.y)) if self.tied else ()
        s, step = self.sample.sample_weight, float(min(steps, default=0))
        return curvatures(self.design.basis, s, self.residuals, tau, q, step)

    @cached_property
    def bread(self) -> np.ndarray:
        """inv(A)."""
        scaled = self.design.basis * np.sqrt(self.sample.sample_weight * self.curvature)[:, None]
        return np.linalg.inv(scaled.T @ scaled)

    @cached_property
    def row_variance(self) -> np.ndarray:
        """d_i' inv(A) d_i."""
        return np.asarray(np.einsum("ik,ik->i", self.design.basis @ self.bread, self.design.basis))

    @cached_property
    def psi(self) -> np.ndarray:
        tau, q = self.settings.tau, self.settings.q
        return balanced_psi(self.design.basis, self.sample.sample_weight, self.residuals, tau, q)

    @cached_property
    def dependence(self) -> Dependence:
        if self.sample.cluster is not None:
            return Dependence(np.unique(self.sample.cluster, return_inverse=True)[1])
        if not self.sample.serial:
            return Dependence()
        # The basis mixes persistent columns with others, which would hide their autocorrelation.
        # So take the rotation of it that is closest to the original columns.
        axes = self.design.whiten / np.linalg.norm(self.design.whiten, axis=0)
        columns = self.design.basis @ axes.T * self.sample.sample_weight[:, None]
        # The lag-1 correlation of signs understates their memory, so that of residuals counts too.
        cap = _CAP * typical_size(self.residuals)
        scores = (columns * v[:, None] for v in (self.psi, self.residuals.clip(-cap, cap)))
        return Dependence.of_series(len(columns), max(map(bandwidth, scores)), self.settings.q)

    @property
    def known_variance(self) -> bool:
        """At a quantile, psi has the variance tau (1 - tau) whatever the law of the errors."""
        return self.settings.q == 1 and self.dependence.unit is None

    @cached_property
    def noise(self) -> np.ndarray:
        """For each row, the value that takes the place of the unknown psi(e_i) in the variance B:
        its known standard deviation, or psi of the residual with a small-sample correction."""
        if self.known_variance:
            return np.full(
                len(self.residuals), np.sqrt(self.settings.tau * (1 - self.settings.tau))
            )
        s, h = self.sample.sample_weight, self.curvature
        hat = (self.design.basis * np.sqrt(s * h)[:, None]) @ np.linalg.cholesky(self.bread)
        power, unit = min(self.settings.q / 2, 1), np.sqrt(s / h)
        return self.dependence.corrected(self.psi * unit, hat, power) / unit

    def influence(self, contrasts: np.ndarray) -> np.ndarray:
        """Rows x contrasts: the factor of each psi(e_i) in the error of each contrast."""
        return self.design.basis @ (self.bread @ contrasts.T) * self.sample.sample_weight[:, None]

    def plain_influence(self, contrasts: np.ndarray) -> np.ndarray:
        """The same at a constant curvature. It depends on the design alone, and not on y."""
        return self.design.basis @ contrasts.T * self.sample.sample_weight[:, None]

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of the parameters: inv(A) B inv(A), where B is that of the sum of the scores."""
        scores = self.design.basis * (self.sample.sample_weight * self.noise)[:, None]
        root = self.dependence.root(scores)
        return self.bread @ (root.T @ root) @ self.bread

    def std_error(self, contrasts: np.ndarray) -> np.ndarray:
        if self.degrees < 1:
            return np.full(len(contrasts), np.nan)
        if not contrasts.any():
            return np.zeros(len(contrasts))
        return np.sqrt(np.maximum(np.sum(contrasts @ self.covariance * contrasts, axis=1), 0))


def can_fit(sample: Sample, blocks: np.ndarray) -> bool:
    """Whether there are rows enough, two for each parameter, to judge an unpenalised fit."""
    first = (blocks >= 0) & (blocks != np.append(-1, blocks[:-1]))
    return bool(2 * (first[sample.groups].sum() + 1) <= np.count_nonzero(sample.sample_weight))


def unpenalised(sample: Sample, blocks: np.ndarray, settings: Settings) -> Sandwich:
    """The sandwich of the unpenalised fit with these zeros and ties."""
    settings = settings.model_copy(update={"l1_ratio": 0.0, "ridge": 0.0})
    return Sandwich.create(sample, fit_blocks(sample, blocks, settings), settings)


@one_blas_thread
def standard_errors(sample: Sample, fit: Fit, settings: Settings) -> tuple[np.ndarray, float]:
    """The oracle theory's errors, for each column and for the intercept; NaN where the model has no
    such term. They are for simulations: nothing is withheld, and shrinkage is ignored."""
    sandwich = Sandwich.create(sample, fit, settings)
    errors = np.where(sandwich.design.free, sandwich.std_error(sandwich.design.to_terms), np.nan)
    return errors[1:], float(errors[0])
