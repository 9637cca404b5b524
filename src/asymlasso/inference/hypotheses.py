"""Tests of a whole group: that it has no effect, and that its effect is the same at every tau."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from asymlasso.inference.dependence import Dependence
from asymlasso.inference.intervals import FEWEST_ROWS, PLENTY, tail_share
from asymlasso.inference.sandwich import Sandwich, can_fit, unpenalised
from asymlasso.inference.scores import null_scores
from asymlasso.sample import Sample
from asymlasso.selection import Fit
from asymlasso.selection.threads import one_blas_thread
from asymlasso.settings import Settings


def _testable(sandwich: Sandwich, group: int, fewest: float) -> np.ndarray:
    """Orthonormal contrasts that are 0 if the group's coefficients are. Those that rest on under
    `fewest` units are left out, so that a rare level does not spoil the test of its factor."""
    contrasts = sandwich.design.hypothesis(np.append(False, sandwich.sample.groups == group))
    z = sandwich.design.basis @ contrasts.T * np.sqrt(sandwich.sample.sample_weight)[:, None]
    leverage = sandwich.dependence.totals(np.sum(z**2, axis=1))
    if sandwich.dependence.unit is not None:
        leverage = leverage[sandwich.dependence.unit]
    axes = np.linalg.eigh((z.T * leverage) @ z).eigenvectors  # these isolate each rare level
    return (axes.T @ contrasts)[sandwich.dependence.effective_units(z @ axes) >= fewest]


def _p_value(estimate: np.ndarray, covariance: np.ndarray, units: float, known: bool) -> float:
    """Hotelling's test, for a covariance estimated from `units`. If it is `known`, the F test with
    `units` residual degrees of freedom."""
    m = len(estimate)
    degrees = units if known else units - m
    if degrees < 1 or np.linalg.matrix_rank(covariance, hermitian=True) < m:
        return np.nan
    statistic = estimate @ np.linalg.solve(covariance, estimate) / m
    return float(fdtrc(m, degrees, statistic * (1 if known else degrees / (units - 1))))


def joint_p_value(sandwich: Sandwich, group: int) -> float:
    """That the group's coefficients are all 0: a score test below q = 2, and Wald's from there."""
    if sandwich.degrees < 1 or not len(contrasts := _testable(sandwich, group, FEWEST_ROWS)):
        return np.nan
    z, known = sandwich.influence(contrasts), sandwich.known_variance
    estimate = contrasts @ sandwich.parameters
    beyond = Dependence().effective_units(z).min() * tail_share(sandwich)
    if sandwich.settings.q < 2 and (beyond < PLENTY or sandwich.tied):
        estimate = null_scores(sandwich, contrasts)
    units = sandwich.degrees if known else sandwich.dependence.joint_units(z)
    return _p_value(estimate, contrasts @ sandwich.covariance @ contrasts.T, units, known)


def equality_p_value(sandwiches: Sequence[Sandwich], group: int) -> float:
    """Wald's test of Koenker and Bassett (1982), for fits of one design at several tau."""
    if min(sandwich.degrees for sandwich in sandwiches) < 1:
        return np.nan
    first = sandwiches[0]
    dependence = max((s.dependence for s in sandwiches), key=lambda d: d.bandwidth)
    # A Wald test needs rows beyond every fit: one for each contrast, at the least.
    fewest = FEWEST_ROWS if dependence.unit is not None else 1 / min(map(tail_share, sandwiches))
    if not (m := len(contrasts := _testable(first, group, max(fewest, FEWEST_ROWS)))):
        return np.nan
    z = [sandwich.influence(contrasts) for sandwich in sandwiches]
    if known := first.known_variance:
        taus = np.repeat([sandwich.settings.tau for sandwich in sandwiches], m)
        stacked = np.hstack(z)
        covariance = (np.minimum.outer(taus, taus) - np.outer(taus, taus)) * (stacked.T @ stacked)
    else:
        scores = [part * s.noise[:, None] for part, s in zip(z, sandwiches, strict=True)]
        root = dependence.root(np.hstack(scores))
        covariance = root.T @ root
    differences = np.kron(np.diff(np.eye(len(sandwiches)), axis=0), np.eye(m))
    estimate = differences @ np.concatenate([contrasts @ s.parameters for s in sandwiches])
    units = first.degrees if known else dependence.joint_units(z[0])
    return _p_value(estimate, differences @ covariance @ differences.T, units, known)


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
    p[kept] = [equality_p_value(sandwiches, group) for group in kept.nonzero()[0]]
    return p
