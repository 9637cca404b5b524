"""Time one Python solver on one job: `python worker.py JOB`. worker.R does the same for R.

This runs in the peers' own environments, so each solver imports what it needs by itself.
"""

import json
import sys
import time
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import SimpleNamespace

import numpy as np

NOT_INSTALLED = 3  # exit status


def group_numbers(X, job):
    return np.arange(X.shape[1]) // job.size


def ours_path(X, y, job):
    from asymlasso import solve_path

    groups = group_numbers(X, job)
    path = solve_path(
        X,
        y,
        groups,
        tau=job.tau,
        q=job.q,
        lambdas=job.lambdas,
        fusion_weights=np.full(groups[-1], job.fusion) if job.fusion else None,
        l1_weights=np.full(len(groups), job.l1) if job.l1 else None,
        tol=job.tolerance or 1e-6,
    )
    return {
        "lambdas": path.lambdas,
        "intercept": path.intercept,
        "coef": path.coef,
        "gap": path.gap.max(),
    }


def ours_fit(X, y, job):
    from asymlasso import AdaptiveGroupLasso

    AdaptiveGroupLasso(groups=group_numbers(X, job), tau=job.tau, q=job.q).fit(X, y)
    return {}


def adelie_options(X, job):
    starts = np.arange(0, X.shape[1], job.size)
    return {
        "groups": starts,
        "penalty": np.ones(len(starts)),
        "lmda_path": np.array(job.lambdas),
        "tol": job.tolerance,
        "early_exit": False,
        "progress_bar": False,
    }


def adelie_grpnet(X, y, job):
    import adelie

    state = adelie.grpnet(X, adelie.glm.gaussian(y), **adelie_options(X, job))
    return {"intercept": state.intercepts, "coef": state.betas.toarray()}


def adelie_covariance(X, y, job):
    """adelie's solver for a given covariance matrix. Forming the matrix is timed too."""
    import adelie

    n, mean = len(y), X.mean(axis=0)
    covariance = X.T @ X / n - np.outer(mean, mean)
    products = X.T @ (y - y.mean()) / n
    coef = adelie.gaussian_cov(covariance.T, products, **adelie_options(X, job)).betas.toarray()
    return {"intercept": y.mean() - coef @ mean, "coef": coef}


def clarabel(X, y, job):
    """Only the solver's own time counts, not CVXPY's time to state the problem."""
    import cvxpy as cp

    n = len(y)
    intercept, blocks = cp.Variable(), cp.Variable((X.shape[1] // job.size, job.size))
    # Split residuals put X into the constraints once, where abs() or pos() would repeat it.
    above, below = cp.Variable(n, nonneg=True), cp.Variable(n, nonneg=True)
    fit = y - intercept - X @ cp.vec(blocks, order="C") == above - below
    scaled = job.tau ** (1 / job.q) * above + (1 - job.tau) ** (1 / job.q) * below
    loss = cp.sum(scaled if job.q == 1 else cp.power(scaled, job.q)) / n
    penalty = cp.sum(cp.norm(blocks, axis=1))
    if job.fusion:
        penalty += job.fusion * cp.sum(cp.norm(cp.diff(blocks), axis=1))
    tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], job.tolerance)
    result = {"intercept": [], "coef": [], "seconds": 0.0}
    for lam in job.lambdas:
        problem = cp.Problem(cp.Minimize(loss + lam * penalty), [fit])
        problem.solve("CLARABEL", max_threads=1, **tolerances)
        result["intercept"].append(intercept.value)
        result["coef"].append(blocks.value.ravel())
        result["seconds"] += problem.solver_stats.solve_time
    return result


def asgl(X, y, job):
    from asgl import Regressor

    # asgl multiplies group norms by sqrt(size), and its squared loss is twice ours.
    model, factor = ("qr", 1) if job.q == 1 else ("lm", 2)
    total = job.l1 + job.size**-0.5
    options = {"model": model, "quantile": job.tau, "alpha": job.l1 / total, "tol": 0}
    fits = [
        Regressor(penalization="sgl", lambda1=factor * total * lam, **options).fit(
            X, y, group_numbers(X, job)
        )
        for lam in job.lambdas
    ]
    return {"intercept": [fit.intercept_ for fit in fits], "coef": [fit.coef_ for fit in fits]}


SOLVERS = {
    "solve_path": ours_path,
    "fit": ours_fit,
    "grpnet": adelie_grpnet,
    "gaussian_cov": adelie_covariance,
    "Clarabel": clarabel,
    "Regressor": asgl,
}


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def timed(solve, X, y, job):
    start = time.perf_counter()
    result = solve(X, y, job)
    return {"seconds": time.perf_counter() - start} | result


def main(job):
    try:
        versions = [f"{package} {version(package)}" for package in job.packages]
    except PackageNotFoundError:
        sys.exit(NOT_INSTALLED)
    solve = SOLVERS[job.function]
    X = np.fromfile(job.X).reshape((job.rows, job.columns), order=job.order)
    y = np.fromfile(job.y)

    # The warm-up is small, so that it does not set the peak memory.
    solve(np.array(X[:100, : 4 * job.size], order=job.order), y[:100], job)
    resident = megabytes("VmRSS")
    deadline = time.perf_counter() + job.repeat_for
    result = timed(solve, X, y, job)
    peak, times = megabytes("VmHWM"), [result["seconds"]]
    while time.perf_counter() < deadline or len(times) < job.least_runs:
        times.append(timed(solve, X, y, job)["seconds"])

    result |= {"seconds": min(times), "first_seconds": times[0]}
    result |= {"peak_mb": peak, "added_mb": peak - resident, "version": ", ".join(versions)}
    Path(job.out).write_text(json.dumps(result, default=lambda array: array.tolist()))


if __name__ == "__main__":
    main(SimpleNamespace(**json.loads(Path(sys.argv[1]).read_text())))
