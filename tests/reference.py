"""The solver's independent reference: the objective written out, and its optimum by CVXPY."""

import warnings

import cvxpy as cp
import numpy as np


def random_problem(n, sizes, seed=0, correlation=0.3):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    shared, own = rng.standard_normal((n, 1)), rng.standard_normal((n, len(groups)))
    X = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own + 0.5
    beta = rng.uniform(0.5, 1.5, len(groups)) * (groups < 2)
    return X, 1 + X @ beta + rng.exponential(size=n), groups


def spectra(n, wavelengths, seed=0):
    """Sums of a few broad peaks: neighbouring columns correlate above 0.999."""
    rng = np.random.default_rng(seed)
    axis = np.linspace(0, 1, wavelengths)
    peaks = np.exp(-(((axis - np.linspace(0, 1, 8)[:, None]) / 0.3) ** 2))
    X = rng.lognormal(sigma=0.4, size=(n, 8)) @ peaks + 1e-4 * rng.standard_normal((n, wavelengths))
    return X, X[:, (axis > 0.3) & (axis < 0.5)].sum(axis=1) + 0.2 * rng.standard_t(3, n)


def _terms(groups, weights=None, fusion_weights=None, l1_weights=None):
    """(weight, A) for each term weight * ||A b||."""
    groups, identity = np.asarray(groups), np.eye(len(groups))
    picks = [identity[groups == label] for label in dict.fromkeys(groups.tolist())]
    yield from zip(np.ones(len(picks)) if weights is None else weights, picks, strict=True)
    if fusion_weights is not None:
        padded = [np.pad(A, ((0, max(map(len, picks)) - len(A)), (0, 0))) for A in picks]
        yield from zip(fusion_weights, np.diff(padded, axis=0), strict=True)
    if l1_weights is not None:
        yield from zip(l1_weights, identity[:, None], strict=True)


def objective(
    X, y, groups, lam, coef, intercept, tau=0.5, q=2.0, sample_weight=None, ridge=0.0, **terms
):
    terms.pop("fit_intercept", None)
    r = y - intercept - X @ coef
    total = np.average(np.abs(tau - (r < 0)) * np.abs(r) ** q, weights=sample_weight)
    for weight, A in _terms(groups, **terms):
        if (A @ coef).any():
            total += np.inf if weight == np.inf else lam * weight * np.linalg.norm(A @ coef)
    return total + lam * ridge * (coef @ coef) / 2


def optimum(
    X, y, groups, lam, tau=0.5, q=2.0, sample_weight=None, ridge=0.0, fit_intercept=True, **terms
):
    """The objective at CVXPY's solution: never below the true optimum, and close to it."""
    s = np.ones(len(y)) if sample_weight is None else sample_weight
    b, b0 = cp.Variable(X.shape[1]), cp.Variable()
    r = y - X @ b - b0 * fit_intercept
    above, below = cp.pos(r), cp.neg(r)
    total = (s / s.sum()) @ (tau * cp.power(above, q) + (1 - tau) * cp.power(below, q))
    total += lam * ridge * cp.sum_squares(b) / 2
    zero, finite = [np.zeros((1, X.shape[1]))], {}
    for weight, A in _terms(groups, **terms):
        if weight == np.inf:
            zero.append(A)
        elif weight > 0:
            total += lam * weight * cp.norm(A @ b)
    zero = np.vstack(zero)
    with warnings.catch_warnings(action="ignore"):  # of inaccuracy, which the tests allow for
        cp.Problem(cp.Minimize(total), [zero @ b == 0]).solve(
            cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9, accept_unknown=True
        )
    coef = b.value - np.linalg.pinv(zero) @ zero @ b.value
    for name, weights in terms.items():
        finite[name] = None if weights is None else np.where(np.isinf(weights), 0, weights)
    intercept = b0.value * fit_intercept
    return objective(X, y, groups, lam, coef, intercept, tau, q, s, ridge, **finite)
