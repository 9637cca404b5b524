"""A method and a generator of one's own. study.yaml uses both."""

import numpy as np
from scipy.stats import norm


def ridge(X, y, groups, tau, q, folds):
    """Least squares with a ridge penalty, chosen on the study's folds. It ignores the loss."""

    def fit(rows, penalty):
        means, mean = X[rows].mean(axis=0), y[rows].mean()
        Z = X[rows] - means
        coef = np.linalg.solve(Z.T @ Z + penalty * np.eye(len(groups)), Z.T @ (y[rows] - mean))
        return coef, mean - means @ coef

    def held_out_loss(penalty):
        fits = ((folds == k, *fit(folds != k, penalty)) for k in np.unique(folds))
        return sum(np.sum((y[out] - X[out] @ coef - b0) ** 2) for out, coef, b0 in fits)

    return fit(slice(None), min(np.logspace(-2, 3, 11), key=held_out_loss))


def draw(rng, n, strength):
    """Six groups of two. The first moves the response, and the second widens it."""
    X, errors = rng.uniform(0, 2, (n, 12)), rng.standard_normal(n)
    location, scale = np.zeros((2, 12))
    location[:2], scale[2:4] = strength, 0.5

    def beta(tau, q):
        assert q == 1 or tau == 0.5, "this truth is worked out for quantiles and for the centre"
        return location + scale * norm.ppf(tau)

    y = X @ location + X @ scale * errors
    return {"X": X, "y": y, "groups": np.arange(12) // 2, "beta": beta}
