"""What is timed: the data, the objectives, the peers and the ratios to reach."""

from dataclasses import dataclass, field

import numpy as np

from asymlasso.data.simulate import Errors, generator, linear
from asymlasso.loss import mean_loss
from asymlasso.study.config import LAWS

GROUP_SIZE = 5
CASES = {"small": (200, 20), "medium": (2_000, 100), "wide": (500, 2_000), "tall": (100_000, 40)}
ANCHOR = [(0.5, 1, 1.5, 1, 0.5), (1, 1, 1, 1, 1), (-1, 0, 1, 2, 1.5), (-1.5, 1, 0.5, 0.5, 0.5)]
EVERY_CASE = tuple(CASES)
TO_MEDIUM = ("small", "medium")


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
CLARABEL = Solver("Clarabel", "asymlasso", ("cvxpy", "clarabel"), "Clarabel", warm_starts=False)
ASGL = Solver("asgl", "asgl", ("asgl",), "Regressor", has_tolerance=False, warm_starts=False)
CV_GGLASSO = Solver("cv.gglasso", "R", ("gglasso",), "cv.gglasso", has_tolerance=False)
CV_HRQGLAS = Solver("cv.hrq_glasso", "R", ("hrqglas",), "cv.hrq_glasso", has_tolerance=False)


@dataclass(frozen=True)
class Rival:
    """A peer on some cases, with the speed-up over it that we require and that we aim for."""

    solver: Solver
    cases: tuple[str, ...] = EVERY_CASE
    target: float | None = None
    goal: float | None = None


@dataclass(frozen=True)
class Problem:
    title: str
    tau: float
    q: float
    rivals: list[Rival] = field(default_factory=list)
    size: int = GROUP_SIZE
    fusion: float = 0.0
    l1: float = 0.0
    cases: tuple[str, ...] = EVERY_CASE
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


PROBLEMS = {
    "least-squares": Problem(
        "tau 0.5, q 2",
        tau=0.5,
        q=2,
        rivals=[
            Rival(ADELIE, target=2, goal=5),
            Rival(ADELIE_COV, ("small", "medium", "tall")),
            Rival(GGLASSO),
        ],
    ),
    "expectile-lasso": Problem(
        "tau 0.9, q 2, groups of one",
        tau=0.9,
        q=2,
        size=1,
        rivals=[Rival(SALES, target=10, goal=30)],
    ),
    "expectile": Problem("tau 0.9, q 2", tau=0.9, q=2, rivals=[Rival(GPER, target=10, goal=50)]),
    "quantile": Problem(
        "tau 0.9, q 1",
        tau=0.9,
        q=1,
        rivals=[Rival(HRQGLAS, target=4, goal=10), Rival(CLARABEL, ("medium",), target=50)],
    ),
    "lq": Problem(
        "tau 0.9, q 1.5",
        tau=0.9,
        q=1.5,
        rivals=[Rival(CLARABEL, TO_MEDIUM, target=200, goal=1000)],
    ),
    "fused": Problem(
        "tau 0.9, q 1, fused",
        tau=0.9,
        q=1,
        fusion=0.5,
        rivals=[
            Rival(CLARABEL, ("small",), target=40, goal=100),
            Rival(CLARABEL, ("medium",), target=200, goal=1000),
        ],
    ),
    "sparse-group": Problem(
        "tau 0.5, q 2, sparse-group",
        tau=0.5,
        q=2,
        l1=0.5,
        cases=("medium",),
        rivals=[Rival(ASGL, target=50)],
    ),
    "sparse-group-quantile": Problem(
        "tau 0.9, q 1, sparse-group",
        tau=0.9,
        q=1,
        l1=0.5,
        cases=("medium",),
        rivals=[Rival(ASGL, target=50)],
    ),
    "fit": Problem(
        "default fit, q 2",
        tau=0.5,
        q=2,
        cases=("anchor",),
        ours=OURS_FIT,
        rivals=[Rival(CV_GGLASSO, ("anchor",), target=10)],
    ),
    "fit-quantile": Problem(
        "default fit, q 1",
        tau=0.5,
        q=1,
        cases=("anchor",),
        ours=OURS_FIT,
        rivals=[Rival(CV_HRQGLAS, ("anchor",), target=4)],
    ),
}


def draw(rows, groups, coefficients=None, noise=2.0):
    """X and y, with errors noise * (Exp(1) - 1) and by default random non-zero groups."""
    if coefficients is None:
        shape = min(groups // 4, 10), GROUP_SIZE
        coefficients = generator("speed", groups).uniform(-1.5, 1.5, shape).tolist()
    names, options = (0, "speed", rows, 0), {"groups": groups, "noise": noise}
    errors = Errors(LAWS["exponential"], generator(*names, "exponential"))
    drawn = linear(generator(*names), rows, errors, coefficients=coefficients, **options)
    return drawn["X"].astype(float), drawn["y"] + noise / 2  # that law is Exp(1) - 1.5


def draw_case(case):
    return draw(200, 30, ANCHOR, noise=3.0) if case == "anchor" else draw(*CASES[case])
