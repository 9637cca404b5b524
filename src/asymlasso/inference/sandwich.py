"""The oracle theory's covariance, as a sandwich that allows for heteroscedastic errors:

inv(A) B inv(A),   A = sum_i s_i h_i d_i d_i',   B = sum_i s_i^2 psi(r_i)^2 d_i d_i',

where d_i is row i of the selected model's design, in which tied groups share their columns, and
h_i estimates the loss's curvature E[psi'(e_i)].
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from asymlasso.loss import psi
from asymlasso.sample import Sample
from asymlasso.selection.curvature import curvatures
from asymlasso.selection.final import Fit
from asymlasso.selection.fitter import Fitter, one_blas_thread
from asymlasso.settings import Settings
from asymlasso.solver.design import orthonormaliser


@dataclass(frozen=True)
class Sandwich:
    """The covariance of (coefficients, intercept) is root @ root.T."""

    root: np.ndarray
    degrees: int  # of freedom that the residuals have left

    def p_value(self, coef: np.ndarray, columns: np.ndarray) -> float:
        """Wald's test that the given coefficients are 0."""
        if self.degrees < 1:
            return 1.0
        basis = orthonormaliser(self.root[:-1][columns])
        statistic = np.sum((basis @ coef[columns]) ** 2)
        return float(fdtrc(len(basis), self.degrees, statistic / len(basis))) if len(basis) else 1.0


def sandwich(sample: Sample, fit: Fit, settings: Settings) -> Sandwich:
    fitter, tau, q = Fitter(sample, settings), settings.tau, settings.q
    rows, beta = sample.sample_weight > 0, fitter.scaling.from_user(fit.coef)
    parameter = fitter.parameters(fit.blocks, beta if settings.l1_ratio else fitter.scaling.varies)
    used = (parameter >= 0).nonzero()[0]
    count = parameter.max() + 1

    # From the parameters, and the intercept of the centred design, to beta and the intercept.
    spread_out = np.zeros((count + 1, len(beta) + 1))
    spread_out[parameter[used], used] = 1.0
    D = np.ones((count + 1, rows.sum()))
    D[:-1] = spread_out[:-1, used] @ fitter.Z[np.ix_(rows, used)].T
    centre = D[:-1].mean(axis=1) * settings.fit_intercept
    D[:-1] -= centre[:, None]
    D[-1], spread_out[:, -1] = settings.fit_intercept, np.append(-centre, settings.fit_intercept)
    spread_out[:, :-1] = fitter.scaling.to_user(spread_out[:, :-1])

    s, r = sample.sample_weight[rows], (sample.y - sample.X @ fit.coef - fit.intercept)[rows]
    basis = orthonormaliser(D * np.sqrt(s))
    D, spread_out, k = basis @ D, basis @ spread_out, len(basis)
    if k >= len(r) or k == 0 or not r.any():
        return Sandwich(np.full((len(beta) + 1, 1), np.nan if k >= len(r) else 0.0), len(r) - k)
    h = curvatures(r, k, tau, q)
    h += 1e-6 * h.mean()
    influence = np.linalg.solve(D * (s * h) @ D.T, D)
    leverage = s * h * np.einsum("ki,ki->i", influence, D)
    # A fit pulls its own residuals towards 0, and most of all those with leverage.
    pulled = np.maximum(1 - leverage, 0.1) if q >= 2 else np.sqrt(1 - k / len(r))
    influence *= s * psi(r, tau, q) / pulled
    triangle = np.asarray(np.linalg.qr(influence.T, mode="r"))
    return Sandwich(spread_out.T @ triangle.T, len(r) - k)


@one_blas_thread
def standard_errors(sample: Sample, fit: Fit, settings: Settings) -> tuple[np.ndarray, float]:
    """For each column, NaN where it is not selected, and for the intercept."""
    errors = np.linalg.norm(sandwich(sample, fit, settings).root, axis=1)
    selected = fit.coef != 0
    return np.where(selected, errors[:-1], np.nan), errors[-1] if settings.fit_intercept else np.nan
