"""Error laws, and the built-in generator of samples. docs/config.md describes both."""

import hashlib
import math
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

Rows = tuple[Annotated[tuple[float, ...], Field(min_length=1)], ...]  # a row for each group
Correlation = Annotated[float, Field(gt=-1, lt=1)]
# scipy would draw these in another way, which would change the samples of existing studies.
_SAMPLERS: dict[Any, Any] = {
    ("cauchy", None, 0.0): lambda rng, n: rng.standard_cauchy(n),
    ("exponnorm", 2, -2.5): lambda rng, n: rng.standard_normal(n) + rng.chisquare(2, n) - 2.5,
}


def generator(*names: object) -> np.random.Generator:
    """Random numbers that depend on these names alone, not on what else is simulated."""
    return np.random.default_rng(list(hashlib.sha256(repr(names).encode()).digest()))


def autoregressive(Z: np.ndarray, correlation: float) -> np.ndarray:
    """Turn independent standard normal rows, in place, into a stationary AR(1) sequence."""
    for j in range(1, len(Z) if correlation else 0):
        Z[j] = correlation * Z[j - 1] + math.sqrt(1 - correlation**2) * Z[j]
    return Z


@dataclass(frozen=True)
class Law:
    """An error law: `loc` plus a distribution of scipy.stats."""

    title: str
    distribution: str
    shape: float | None = None
    loc: float = 0.0
    symmetric: bool = False
    moments: float | None = None  # E|e|^k is finite for k below this; None: for all k

    def has_moment(self, order: float) -> bool:
        return self.moments is None or order < self.moments

    def shifted(self, shift: float = 0.0) -> Any:
        from scipy import stats  # slow to import, and the Snakefile has no need of it

        shapes = () if self.shape is None else (self.shape,)
        return getattr(stats, self.distribution)(*shapes, loc=self.loc - shift)


@cache
def centre(law: Law, tau: float | str, q: float) -> tuple[float, float]:
    """tau as a number, and the law's tau-th Lq-quantile. For "from_law", that is 0: eq. (15)."""
    from scipy.optimize import brentq

    from asymlasso.selection.theory import tau_from_law

    if law.symmetric and (isinstance(tau, str) or tau == 0.5):
        return 0.5, 0.0  # also where the moment in eq. (15) does not exist
    with np.errstate(over="ignore"):  # of a density far out in its tail
        if isinstance(tau, str):
            return tau_from_law(law.shifted(), q), 0.0
        lowest = law.shifted().support()[0]

        def excess(shift: float) -> float:
            return (tau_from_law(law.shifted(shift), q) if shift > lowest else 0.0) - tau

        if abs(excess(0.0)) < 1e-12:  # this tau came from eq. (15)
            return tau, 0.0
        reach = 1.0
        while excess(-reach) > 0 or excess(reach) < 0:
            reach *= 2
        return tau, brentq(excess, -reach, reach, xtol=1e-9)


@dataclass(frozen=True)
class Errors:
    """What a generator gets as `errors`. They have their own stream, so all laws share one X."""

    law: Law
    rng: np.random.Generator

    def draw(self, n: int, serial: float = 0.0) -> np.ndarray:
        """With `serial`, a Gaussian AR(1) sequence is mapped to the law, which stays the same."""
        if serial:
            from scipy.special import ndtr

            normal = autoregressive(self.rng.standard_normal(n), serial)
            return self.law.shifted().ppf(ndtr(normal))
        if sampler := _SAMPLERS.get((self.law.distribution, self.law.shape, self.law.loc)):
            return sampler(self.rng, n)
        return self.law.shifted().rvs(n, random_state=self.rng)

    def quantile(self, tau: float, q: float) -> float:
        return centre(self.law, tau, q)[1]


class Linear(BaseModel):
    """The options of `linear`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    coefficients: Annotated[Rows, Field(min_length=1)]
    repeat: bool = False  # whether further groups repeat these rows, or are 0
    groups: Annotated[float, Field(gt=0)]  # p = groups * n^growth
    growth: Annotated[float, Field(ge=0)] = 0.0
    correlation: Correlation = 0.6
    shared: Annotated[float, Field(ge=0, le=1)] = 0.5
    noise: Annotated[float, Field(ge=0)] = 1.0
    spread: tuple[tuple[Annotated[float, Field(ge=0)], ...], ...] = ()
    factors: Annotated[int, Field(ge=0)] = 0
    serial: Correlation = 0.0
    test_rows: Annotated[int, Field(ge=0)] = 0

    def p(self, n: int) -> int:
        return round(self.groups * n**self.growth)

    def group_of_columns(self, n: int) -> np.ndarray:
        """Each column's group. Further groups repeat the sizes of the rows of `coefficients`."""
        return np.arange(self.p(n)).repeat(np.resize([*map(len, self.coefficients)], self.p(n)))

    def covariance(self, n: int) -> np.ndarray | None:
        """Upsilon, the covariance of a row of X, if its columns are normal."""
        if self.factors or self.spread:
            return None
        group = self.group_of_columns(n)
        between = self.correlation ** np.abs(np.subtract.outer(group, group))
        return self.shared * between + (1 - self.shared) * np.eye(len(group))


def linear(rng: np.random.Generator, n: int, errors: Errors, **options: Any) -> dict[str, Any]:
    """y = X beta + (noise + X spread) e, where X_jk = sqrt(shared) Z_j + sqrt(1 - shared) R_jk."""
    from scipy.special import ndtr

    design = Linear(**options)
    group, rows = design.group_of_columns(n), n + design.test_rows
    beta, spread = np.zeros((2, len(group)))
    for values, given in ((beta, design.coefficients), (spread, design.spread)):
        flat = [value for row in given for value in row]
        end = len(group) if design.repeat and values is beta else len(flat)
        values[:end] = np.resize(flat, end)
    Z = autoregressive(rng.standard_normal((design.p(n), rows)), design.correlation)
    X = math.sqrt(1 - design.shared) * rng.standard_normal((rows, len(group)))
    X = autoregressive(X + math.sqrt(design.shared) * Z[group].T, design.serial)
    X[:, spread > 0] = ndtr(X[:, spread > 0])  # so that the errors' scale is positive
    for j in range(min(design.factors, len(Z))):
        size = np.sum(group == j)
        X[:, group == j] = rng.integers(size + 1, size=(rows, 1)) == np.arange(1, size + 1)
    X = X.astype(np.float32)  # halves the stored data; y is made from what is stored
    y = X @ beta + (design.noise + X @ spread) * errors.draw(rows, design.serial)
    return {"X": X[:n], "y": y[:n], "test_X": X[n:], "test_y": y[n:], "groups": group + 1} | {
        "beta": lambda tau, q: beta + spread * errors.quantile(tau, q),
        "shift": lambda tau, q: design.noise * errors.quantile(tau, q),
        "factors": np.unique(group + 1)[: design.factors],
    }
