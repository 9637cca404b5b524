"""What is timed: the data, the objectives and the peers."""

from dataclasses import dataclass, field, replace

import numpy as np

from asymlasso.data.simulate import Errors, generator, linear
from asymlasso.loss import mean_loss
from asymlasso.study.config import LAWS

GROUP_SIZE = 5
ANCHOR = [(0.5, 1, 1.5, 1, 0.5), (1, 1, 1, 1, 1), (-1, 0, 1, 2, 1.5), (-1.5, 1, 0.5, 0.5, 0.5)]


def draw(rows, groups, coefficients=None, noise=2.0, law="exponential"):
    """X and y. The errors are `noise` times Exp(1) - 1 or t(3). By default the first groups of 5
    have random coefficients."""
    if coefficients is None:
        coefficients = _uniform(groups, min(groups // 4, 10), GROUP_SIZE)
    names, options = (0, "speed", rows, 0), {"groups": groups, "noise": noise}
    errors = Errors(LAWS[law], generator(*names, law))
    drawn = linear(generator(*names), rows, errors, coefficients=coefficients, **options)
    shift = noise / 2 if law == "exponential" else 0.0  # that law is Exp(1) - 1.5
    return drawn["X"].astype(float), drawn["y"] + shift


def _uniform(groups, true, size):
    return generator("speed", groups).uniform(-1.5, 1.5, (true, size)).tolist()


@dataclass(frozen=True)
class Case:
    rows: int
    groups: int
    size: int = GROUP_SIZE
    depth: float = 100  # a path ends at lambda_max / depth
    options: dict = field(default_factory=dict)  # of `draw`

    def draw(self):
        return draw(self.rows, self.groups, **self.options)


def heavy_tailed(rows, groups, size, depth=100):
    """A case with 8 true groups and t(3) errors."""
    options = {"coefficients": _uniform(groups, 8, size), "noise": 1.0, "law": "t3"}
    return Case(rows, groups, size, depth, options)


CASES = {
    "small": Case(200, 20),
    "medium": Case(2_000, 100),
    "wide": Case(500, 2_000),
    "tall": Case(100_000, 40),
    "anchor": Case(200, 30, options={"coefficients": ANCHOR, "noise": 3.0}),
    "200x100": heavy_tailed(200, 100, 1),
    "300x1000": heavy_tailed(300, 1_000, 1, depth=10),
    "300x5000": heavy_tailed(300, 5_000, 1, depth=10),
    "2000x500": heavy_tailed(2_000, 500, 1),
    "200x30x5": heavy_tailed(200, 30, 5),
    "400x1000x4": heavy_tailed(400, 1_000, 4),
    "5000x100x5": heavy_tailed(5_000, 100, 5),
    "20000x20x5": heavy_tailed(20_000, 20, 5),
    "200000x20x5": heavy_tailed(200_000, 20, 5),
}
FOUR_SHAPES = ("small", "medium", "wide", "tall")
TO_MEDIUM = ("small", "medium")
CROSS_VALIDATED = ("200x30x5", "300x1000", "2000x500", "400x1000x4", "5000x100x5")
MANY_ROWS = ("20000x20x5", "200000x20x5")


@dataclass(frozen=True)
class Solver:
    name: str
    environment: str  # which interpreter runs it
    packages: tuple[str, ...]
    function: str  # its key in worker.py or worker.R
    has_tolerance: bool = True
    # Without warm starts each lambda is a separate solve, so a few of them stand for the path.
    warm_starts: bool = True


OURS = Solver("asymlasso", "asymlasso", ("asymlasso", "numpy", "numba"), "solve_path")
OURS_FIT = Solver("asymlasso", "asymlasso", OURS.packages, "fit", has_tolerance=False)
ADELIE = Solver("adelie", "adelie", ("adelie", "numpy"), "grpnet")
ADELIE_COV = Solver("adelie gaussian_cov", "adelie", ADELIE.packages, "gaussian_cov")
GGLASSO = Solver("gglasso", "R", ("gglasso",), "gglasso")
SALES = Solver("SALES", "R", ("SALES",), "ernet")
GPER = Solver("GPER", "R", ("GPER",), "gper")
HRQGLAS = Solver("hrqglas", "R", ("hrqglas",), "hrq_glasso", has_tolerance=False)
HDQR = Solver("hdqr", "R", ("hdqr",), "hdqr", has_tolerance=False)
CLARABEL = Solver("Clarabel", "asymlasso", ("cvxpy", "clarabel"), "Clarabel", warm_starts=False)
ASGL = Solver("asgl", "asgl", ("asgl",), "Regressor", has_tolerance=False, warm_starts=False)
CV_GGLASSO = Solver("cv.gglasso", "R", ("gglasso",), "cv.gglasso", has_tolerance=False)
CV_HRQGLAS = Solver("cv.hrq_glasso", "R", ("hrqglas",), "cv.hrq_glasso", has_tolerance=False)
CONQUER = Solver("conquer", "R", ("conquer",), "conquer.cv.reg", has_tolerance=False)


def baseline(solver):
    """The same call, in another installed version of asymlasso."""
    return replace(solver, name="baseline", environment="baseline", has_tolerance=False)


@dataclass(frozen=True)
class Problem:
    title: str
    tau: float
    q: float
    peers: dict = field(default_factory=dict)  # the cases of each; None for all
    size: int | None = None  # of a group, if it is not the case's
    fusion: float = 0.0
    l1: float = 0.0
    cases: tuple[str, ...] = FOUR_SHAPES
    ours: Solver = OURS

    def objective(self, X, y, lambdas, intercept, coef):
        """The objective at each lambda: the one function that judges every solver."""
        coef = np.asarray(coef)
        residuals = y - coef @ X.T - np.asarray(intercept)[:, None]
        blocks = coef.reshape(len(coef), -1, self.size)
        penalty = (
            np.linalg.norm(blocks, axis=2).sum(axis=1)
            + self.fusion * np.linalg.norm(np.diff(blocks, axis=1), axis=2).sum(axis=1)
            + self.l1 * np.abs(coef).sum(axis=1)
        )
        return np.array([mean_loss(u, self.tau, self.q) for u in residuals]) + lambdas * penalty


def default_fit(tau, q, cases, peers):
    return Problem(f"default fit, tau {tau:g}, q {q:g}", tau, q, peers, cases=cases, ours=OURS_FIT)


PROBLEMS = {
    "least-squares": Problem(
        "tau 0.5, q 2",
        tau=0.5,
        q=2,
        peers={ADELIE: None, ADELIE_COV: ("small", "medium", "tall"), GGLASSO: None},
    ),
    "expectile-lasso": Problem("tau 0.9, q 2, groups of one", 0.9, 2, {SALES: None}, size=1),
    "expectile": Problem("tau 0.9, q 2", 0.9, 2, {GPER: None}),
    "quantile-lasso": Problem(
        "tau 0.7, q 1, groups of one",
        tau=0.7,
        q=1,
        peers={HDQR: None},
        cases=("200x100", "300x1000", "300x5000", "2000x500"),
    ),
    "quantile": Problem("tau 0.9, q 1", 0.9, 1, {HRQGLAS: None, CLARABEL: ("medium",)}),
    "lq": Problem("tau 0.9, q 1.5", 0.9, 1.5, {CLARABEL: TO_MEDIUM}),
    "fused": Problem("tau 0.9, q 1, fused", 0.9, 1, {CLARABEL: TO_MEDIUM}, fusion=0.5),
    "sparse-group": Problem(
        "tau 0.5, q 2, sparse-group", 0.5, 2, {ASGL: None}, l1=0.5, cases=("medium",)
    ),
    "sparse-group-quantile": Problem(
        "tau 0.9, q 1, sparse-group", 0.9, 1, {ASGL: None}, l1=0.5, cases=("medium",)
    ),
    "fit": default_fit(0.5, 2, ("anchor", *CROSS_VALIDATED, *MANY_ROWS), {CV_GGLASSO: ("anchor",)}),
    "fit-expectile": default_fit(0.7, 2, MANY_ROWS, {}),
    "fit-median": default_fit(0.5, 1, ("anchor",), {CV_HRQGLAS: None}),
    "fit-quantile": default_fit(0.7, 1, (*CROSS_VALIDATED, *MANY_ROWS), {CONQUER: CROSS_VALIDATED}),
}
