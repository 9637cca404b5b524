"""Tests of a whole group: that it has no effect, and that its effect is the same at every tau."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from asymlasso.inference.dependence import effective_rows
from asymlasso.inference.sandwich import Sandwich, can_fit, unpenalised
from asymlasso.inference.scores import null_scores, wald_suffices
from asymlasso.inference.support import FEWEST_ROWS, FEWEST_UNITS
from asymlasso.sample import Sample
from asymlasso.selection import Fit
from asymlasso.selection.threads import one_blas_thread
from asymlasso.settings import Settings


def _testable(sandwich: Sandwich, group: int) -> np.ndarray:
    """Orthonormal contrasts that are 0 if the group's coefficients are. Those that rest on under
    5 rows or 3 units are left out, so that a rare level does not spoil the test of its factor."""
    contrasts = sandwich.design.hypothesis(np.append(False, sandwich.sample.groups == group))
    z = sandwich.design.basis @ contrasts.T * np.sqrt(sandwich.sample.sample_weight)[:, None]
    leverage = sandwich.dependence.totals(np.sum(z**2, axis=1))
    if sandwich.dependence.unit is not None:
        leverage = leverage[sandwich.dependence.unit]
    axes = np.linalg.eigh((z.T * leverage) @ z).eigenvectors  # these isolate each rare level
    fewest = FEWEST_ROWS if sandwich.dependence.unit is None else FEWEST_UNITS
    units = sandwich.dependence.effective_units(z @ axes)
    return np.asarray(axes.T @ contrasts)[units.round() >= fewest]


def _p_value(
    estimate: np.ndarray, covariance: np.ndarray, sandwich: Sandwich, contrasts: np.ndarray
) -> float:
    """The F test that the estimate's mean is 0. If the covariance was estimated from the residuals,
    it is Hotelling's, with as many units as these contrasts effectively rest on."""
    m, degrees, factor = len(estimate), float(sandwich.degrees), 1.0
    if not sandwich.known_variance:
        z = sandwich.plain_influence(contrasts)
        units = min(sandwich.dependence.joint_units(z), sandwich.degrees + 1)
        degrees, factor = units - m, (units - m) / max(units - 1, 1)
    if degrees < 1 or np.linalg.matrix_rank(covariance, hermitian=True) < m:
        return np.nan
    return float(fdtrc(m, degrees, factor * estimate @ np.linalg.solve(covariance, estimate) / m))


def _departure(sandwich: Sandwich, contrasts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The contrasts' estimates less the values under test. Below q = 2 the scores stand in for
    them: these have the same covariance, and an error in the density's size cancels."""
    rows = effective_rows(sandwich.influence(contrasts)).min()
    if sandwich.settings.q < 2 and not wald_suffices(sandwich, rows):
        return null_scores(sandwich, contrasts, values)
    return np.asarray(contrasts @ sandwich.parameters - values)


def joint_p_value(sandwich: Sandwich, group: int) -> float:
    """For the hypothesis that the group's coefficients are all 0."""
    if sandwich.degrees < 1 or not len(contrasts := _testable(sandwich, group)):
        return np.nan
    estimate = _departure(sandwich, contrasts, np.zeros(len(contrasts)))
    return _p_value(estimate, contrasts @ sandwich.covariance @ contrasts.T, sandwich, contrasts)


def _joint_covariance(sandwiches: Sequence[Sandwich], contrasts: np.ndarray) -> np.ndarray:
    """The covariance of the contrasts at the first tau, then at the second, and so on."""
    if sandwiches[0].known_variance:
        taus = np.repeat([sandwich.settings.tau for sandwich in sandwiches], len(contrasts))
        z = np.hstack([sandwich.influence(contrasts) for sandwich in sandwiches])
        return np.asarray((np.minimum.outer(taus, taus) - np.outer(taus, taus)) * (z.T @ z))
    dependence = max((s.dependence for s in sandwiches), key=lambda d: d.bandwidth)
    root = dependence.root(
        np.hstack([s.influence(contrasts) * s.noise[:, None] for s in sandwiches])
    )
    return np.asarray(root.T @ root)


def equality_p_value(sandwiches: Sequence[Sandwich], group: int) -> float:
    """The test of Koenker and Bassett (1982), for fits of one design at several tau. Its score
    form is taken at the coefficients' common estimate, by generalised least squares."""
    if min(sandwich.degrees for sandwich in sandwiches) < 1:
        return np.nan
    if not (m := len(contrasts := _testable(sandwiches[0], group))):
        return np.nan
    covariance, count = _joint_covariance(sandwiches, contrasts), len(sandwiches)
    differences = np.kron(np.diff(np.eye(count), axis=0), np.eye(m))
    among = differences @ covariance @ differences.T
    estimates = np.concatenate([contrasts @ sandwich.parameters for sandwich in sandwiches])
    weighed = np.linalg.pinv(among, hermitian=True) @ differences @ estimates
    common = (estimates - covariance @ differences.T @ weighed)[:m]
    departures = np.concatenate([_departure(s, contrasts, common) for s in sandwiches])
    return _p_value(differences @ departures, among, sandwiches[0], contrasts)


@one_blas_thread
def equality_p_values(
    sample: Sample, fits: Sequence[Fit], settings: Sequence[Settings]
) -> np.ndarray:
    """For each group, the p-value that its coefficients are the same at every tau.

    The groups that any tau selects are fitted at all of them, without a penalty, so that a dropped
    group is not taken for a sure 0. The other groups get NaN.
    """
    blocks = np.array([fit.blocks for fit in fits])
    kept, p = (blocks >= 0).any(axis=0), np.full(len(sample.labels), np.nan)
    if len(fits) < 2 or not kept.any():
        return p
    # Neighbours stay tied if every tau that keeps either of them ties them.
    same = (blocks[:, 1:] == blocks[:, :-1]).all(axis=0)
    union = np.where(kept, np.cumsum(kept & ~np.append(False, same)) - 1, -1)
    if not can_fit(sample, union):
        return p
    sandwiches = [unpenalised(sample, union, each) for each in settings]
    p[kept] = [equality_p_value(sandwiches, group) for group in np.flatnonzero(kept).tolist()]
    return p
