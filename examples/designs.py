"""The designs of workflow/configs/defaults.yaml that the built-in generator's keys cannot give."""

import numpy as np

from asymlasso.data.simulate import autoregressive, linear

ANCHOR = [[0.5, 1, 1.5, 1, 0.5], [1, 1, 1, 1, 1], [-1, 0, 1, 2, 1.5], [-1.5, 1, 0.5, 0.5, 0.5]]


def _autoregressive_columns(rng, n, errors, groups, beta, correlation, noise, test_rows=0):
    """Columns j and l have the correlation `correlation`^|j - l|, whatever their groups."""
    X = autoregressive(rng.standard_normal((len(beta), n + test_rows)), correlation)
    X = X.T.astype(np.float32)
    y = X @ beta + noise * errors.draw(len(X))
    truth = {
        "groups": groups,
        "beta": beta,
        "shift": lambda tau, q: noise * errors.quantile(tau, q),
    }
    return {"X": X[:n], "y": y[:n], "test_X": X[n:], "test_y": y[n:]} | truth


def uneven(rng, n, errors):
    groups = np.repeat(np.arange(40), np.resize([1, 8, 3, 2, 6], 40))
    beta = np.isin(groups, [0, 6, 12, 18, 24, 35]) * np.resize([1.0, -0.6, 0.8], len(groups))
    return _autoregressive_columns(rng, n, errors, groups, beta, 0.5, 1.5)


def collinear(rng, n, errors, test_rows):
    groups, beta = np.arange(150) // 5, np.pad(np.ravel(ANCHOR), (0, 130))
    return _autoregressive_columns(rng, n, errors, groups, beta, 0.98, 3, test_rows)


def factors(rng, n, errors):
    rows = np.zeros((140, 3))
    rows[[0, 1, 40, 41, 90]] = [[2, -1, 1], [0, 2, 2], [1, 1, 0], [-1, 0.5, 0.5], [0.5, 0.5, 0.5]]
    return linear(rng, n, errors, coefficients=rows, groups=140, factors=40, correlation=0.3)


def weak(rng, n, errors, test_rows):
    """Every coefficient is small and none is 0. They are drawn anew for each replication."""
    rows = rng.normal(0, 0.2, (30, 5))
    return linear(rng, n, errors, coefficients=rows, groups=30, noise=3, test_rows=test_rows)
