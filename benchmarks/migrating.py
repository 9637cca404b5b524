"""Run each conversion of docs/migrating.md: the peer's call and ours, on the same data.

A package's table is written from the very text that is run, if it is installed and agrees. A
conversion that disagrees makes the exit status 1.
"""

import argparse
import inspect
import sys
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from problems import draw
from publish import DOCS, markdown, replace_section, small
from runner import Failed, add_peer_options, execute
from worker import NOT_INSTALLED

from asymlasso import AdaptiveGroupLasso, solve_path

SIZES = [2, 3, 5, 4, 1, 5]
LAMBDAS = np.geomspace(0.2, 0.02, 30)
TAU, ALPHA, LAM2 = 0.8, 0.3, 0.25
EXACT = 0.005  # an objective within 1e-6 of the optimum fixes coefficients to about 1e-3
SMOOTHED = 0.05  # for an unpenalised fit of a slightly smoothed loss
OFF = 1.5  # a lambda wrong by this factor has to agree less well than the converted one

# Each program prints its version, then the intercept and coefficients at each lambda in turn.
R_PROGRAM = """
if (!suppressMessages(require({package}))) quit(status = {NOT_INSTALLED})
data <- as.matrix(read.table(commandArgs(TRUE)[1]))
y <- data[, 1]; X <- data[, -1]; n <- nrow(X)
group <- c({group}); lam <- c({lam}); tau <- {tau}; lam2 <- {lam2}
options(digits = 15)
cat(format(packageVersion("{package}")), {coefficients})
"""
R_COEFFICIENTS = {  # where coef() of one call does not give all lambdas
    "quantreg": "sapply(lam, function(lam) coef({call}))",
    "conquer": "sapply(lam, function(lam) {call}$coeff)",
}
STATSMODELS_PROGRAM = """
import sys, numpy as np, statsmodels.api as sm
data = np.loadtxt(sys.argv[1])
y, X1, tau = data[:, 0], sm.add_constant(data[:, 1:]), {tau}
print(sm.__version__)
for lam in [{lam}]:
    print(*{call}.params)
"""
ASGL_PROGRAM = """
import sys, importlib.metadata, importlib.util, numpy as np
if not importlib.util.find_spec("asgl"):
    sys.exit({NOT_INSTALLED})
from asgl import Regressor
data = np.loadtxt(sys.argv[1])
y, X = data[:, 0], data[:, 1:]
group, tau, alpha = np.array([{group}]), {tau}, {alpha}
w, v = np.array([{w}]), np.array([{v}])
print(importlib.metadata.version("asgl"))
for lam in [{lam}]:
    fit = {call}.fit(X, y, group)
    print(fit.intercept_, *fit.coef_)
"""


@dataclass(frozen=True)
class Conversion:
    package: str
    call: str
    ours: str
    within: float = EXACT


def orthonormaliser(X, group):
    T = np.zeros((X.shape[1], X.shape[1]))
    for label in np.unique(group):
        own = group == label
        R = np.linalg.qr(X[:, own] - X[:, own].mean(axis=0), mode="r")
        T[np.ix_(own, own)] = np.sqrt(len(X)) * np.linalg.inv(R)
    return T


UNPENALISED = "AdaptiveGroupLasso(tau=tau, q=1, lam=0).fit(X, y)"
CONVERSIONS = [
    Conversion("quantreg", "rq(y ~ X, tau)", UNPENALISED),
    Conversion(
        "quantreg",
        'rq(y ~ X, tau, method="lasso", lambda=2 * n * lam)',
        "solve_path(X, y, range(p), tau, q=1, lambdas=[lam])",
    ),
    # conquer smooths the loss, which moves a penalised fit far where the objective is flat.
    Conversion("conquer", "conquer(X, y, tau, h=0.01, tol=1e-8)", UNPENALISED, within=SMOOTHED),
    Conversion(
        "conquer",
        "conquer.reg(X, y, lam, tau, h=0.01, epsilon=1e-6, iteMax=5e4)",
        'AdaptiveGroupLasso(tau=tau, q=1, lam=lam, preset="group_lasso").fit(X, y)',
        within=np.inf,
    ),
    Conversion(
        "conquer",
        'conquer.reg(X, y, lam, tau, h=0.01, penalty="group", group=group, '
        "weights=sqrt(table(group)), epsilon=1e-6, iteMax=5e4)",
        'AdaptiveGroupLasso(group, tau, q=1, lam=lam, preset="group_lasso").fit(X, y)',
        within=np.inf,
    ),
    Conversion(
        "statsmodels", "sm.QuantReg(y, X1).fit(tau, p_tol=1e-10, max_iter=10000)", UNPENALISED
    ),
    Conversion("statsmodels", "sm.OLS(y, X1).fit()", "AdaptiveGroupLasso(lam=0).fit(X, y)"),
    Conversion(
        "gglasso",
        "gglasso(X, y, group, lambda=lam, eps=1e-14)",
        "solve_path(X, y, group, lambdas=[lam], weights=root_size)",
    ),
    Conversion(
        "gglasso",
        "gglasso(X, y, group, lambda=lam, pf=rep(1, max(group)), eps=1e-14)",
        'AdaptiveGroupLasso(group, lam=lam, preset="group_lasso", standardize=False).fit(X, y)',
    ),
    Conversion(
        "SALES",
        "ernet(X, y, tau=tau, lambda=lam, standardize=FALSE, eps=1e-14)",
        "solve_path(X, y, range(p), tau, q=2, lambdas=[lam])",
    ),
    Conversion(
        "SALES",
        "ernet(X, y, tau=tau, lambda=lam, eps=1e-14)",
        'AdaptiveGroupLasso(tau=tau, q=2, lam=lam, preset="group_lasso").fit(X, y)',
    ),
    Conversion(
        "SALES",
        "ernet(X, y, tau=tau, lambda=lam, lambda2=lam2, standardize=FALSE, eps=1e-14)",
        "solve_path(X, y, range(p), tau, q=2, lambdas=[lam], ridge=lam2 / lam)",
    ),
    Conversion(
        "rqPen",
        'rq.pen(X, y, tau, lam, alg="br", scalex=FALSE)',
        "solve_path(X, y, range(p), tau, q=1, lambdas=[lam])",
    ),
    Conversion(
        "rqPen",
        'rq.pen(X, y, tau, lam, alg="br")',
        "solve_path(X, y, range(p), tau, q=1, lambdas=[lam], weights=X.std(axis=0, ddof=1))",
    ),
    Conversion(
        "rqPen",
        "rq.group.pen(X, y, tau, group, lambda=lam, scalex=FALSE)",
        "solve_path(X, y, group, tau, q=1, lambdas=[lam], weights=root_size)",
        within=np.inf,  # it smooths the loss, so only the test against a wrong lambda applies
    ),
    Conversion(
        "grpreg",
        'grpreg(X, y, group, penalty="grLasso", lambda=lam, eps=1e-10)',
        "solve_path(X @ T, y, group, lambdas=[lam], weights=root_size)",
    ),
    Conversion(
        "asgl",
        'Regressor("lm", "gl", lambda1=lam, tol=0)',
        "solve_path(X, y, group, lambdas=[lam / 2], weights=root_size)",
    ),
    Conversion(
        "asgl",
        'Regressor("qr", "gl", tau, lambda1=lam, tol=0)',
        "solve_path(X, y, group, tau, q=1, lambdas=[lam], weights=root_size)",
    ),
    Conversion(
        "asgl",
        'Regressor("lm", "sgl", lambda1=lam, alpha=alpha, tol=0)',
        "solve_path(X, y, group, lambdas=[lam / 2], weights=(1 - alpha) * root_size, "
        "l1_weights=np.full(p, alpha))",
    ),
    Conversion(
        "asgl",
        'Regressor("qr", "asgl", tau, lambda1=lam, alpha=alpha, group_weights=w, '
        "individual_weights=v, tol=0)",
        "solve_path(X, y, group, tau, q=1, lambdas=[lam], weights=(1 - alpha) * root_size * w, "
        "l1_weights=alpha * v)",
    ),
]


def variables():
    """The names that the calls use. Unequal groups and scales expose a wrong conversion."""
    # With a whole number for rows * tau, a quantile fit need not be unique.
    X, y = draw(201, 4, coefficients=[(1, -1, 0.5, 0, 0.5), (0, 0, 0, 0.5, 0.25)], noise=1.0)
    p = X.shape[1]
    X = X * np.resize([0.5, 1, 2], p) + 0.5
    group = np.repeat(np.arange(len(SIZES)) + 1, SIZES)
    return {
        **{"X": X, "y": y, "p": p, "group": group, "root_size": np.sqrt(SIZES)},
        **{"tau": TAU, "alpha": ALPHA, "lam2": LAM2, "T": orthonormaliser(X, group)},
        **{"w": np.linspace(0.5, 2, len(SIZES)), "v": np.linspace(0.5, 1.5, p)},
    }


def theirs(conversion, names, options):
    """The peer's version, and a row of intercept and coefficients for each lambda."""
    python = {
        "asgl": (options.asgl, ASGL_PROGRAM),
        "statsmodels": (sys.executable, STATSMODELS_PROGRAM),
    }
    interpreter, template = python.get(conversion.package, (options.R, R_PROGRAM))
    in_r = R_COEFFICIENTS.get(conversion.package, "as.matrix(coef({call}))")
    vectors = names | {"lam": LAMBDAS}
    listed = {name: ", ".join(map(str, vectors[name])) for name in ("group", "lam", "w", "v")}
    listed["coefficients"] = in_r.format(call=conversion.call)
    with TemporaryDirectory() as folder:
        program, data = Path(folder, "program"), Path(folder, "data")
        program.write_text(
            template.format(**names | listed | vars(conversion), NOT_INSTALLED=NOT_INSTALLED)
        )
        np.savetxt(data, np.c_[names["y"], names["X"]])
        output = execute([interpreter, program, data], time_limit=120)
    version, *numbers = output.split()
    return version, np.array(numbers, dtype=float).reshape(len(LAMBDAS), -1)


def ours(conversion, names, lam):
    tools = {"np": np, "solve_path": solve_path, "AdaptiveGroupLasso": AdaptiveGroupLasso}
    result = eval(conversion.ours, names | tools | {"lam": lam})
    if isinstance(result, AdaptiveGroupLasso):
        return np.r_[result.intercept_, result.coef_]
    coef = names["T"] @ result.coef[0] if "X @ T" in conversion.ours else result.coef[0]
    return np.r_[result.intercept, coef]


def compare(conversion, names, options):
    """The peer's version, the largest difference in a coefficient, and whether the calls agree."""
    version, expected = theirs(conversion, names, options)
    lower, difference, higher = (
        np.abs([ours(conversion, names, factor * lam) for lam in LAMBDAS] - expected).max()
        for factor in (1 / OFF, 1, OFF)
    )
    return version, difference, difference <= min(conversion.within, lower, higher)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="*", help="default: all")
    add_peer_options(parser, "asgl", "R")
    options = parser.parse_args()

    names = variables()
    page, wrong = DOCS / "migrating.md", False
    replace_section(page, "orthonormaliser", f"```python\n{inspect.getsource(orthonormaliser)}```")
    for package, conversions in groupby(CONVERSIONS, lambda conversion: conversion.package):
        if options.packages and package not in options.packages:
            continue
        rows, complete = [], True
        for conversion in conversions:
            try:
                version, difference, agrees = compare(conversion, names, options)
            except Failed as failure:
                print(f"{conversion.call}: no result: {failure}")
                complete = False
                continue
            print(f"{conversion.call}: {difference:.1e}", "agrees" if agrees else "DISAGREES")
            wrong, complete = wrong or not agrees, complete and agrees
            rows.append([f"`{conversion.call}`", f"`{conversion.ours}`", small(difference)])
        if complete:
            heading = [f"{package} {version}", "asymlasso", "difference"]
            replace_section(page, package, markdown(heading, rows))
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
