"""Simulated samples: y = X beta + noise * error, with a known beta."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from asymlasso.sample import Sample
from asymlasso.settings import Name


@dataclass(frozen=True)
class Law:
    """The law of an error, less `shift`."""

    draw: Callable[[np.random.Generator, int], np.ndarray]
    density: Callable[[float], float]
    lowest: float = -math.inf
    symmetric: bool = False
    moments: float = math.inf  # E|e|^k is finite for k below this
    shift: float = 0.0

    def pdf(self, e: float) -> float:
        return self.density(e + self.shift)

    def support(self) -> tuple[float, float]:
        return self.lowest - self.shift, math.inf

    def shifted(self, shift: float) -> "Law":
        return replace(self, shift=shift)

    def meets_assumption(self, q: float) -> bool:
        """Assumption (A1q) asks for a finite E|e|^(2q). The quantile loss needs no moment."""
        return q == 1 or 2 * q < self.moments


def _normal_plus_chi2(e: float) -> float:
    """The density of N(0, 1) + chi-square(2) - 2.5: an exponentially modified Gaussian."""
    x = max(e + 2.5, -40.0)  # 0 in floating point from here down, where exp would overflow
    return math.exp(1 / 8 - x / 2) * math.erfc((0.5 - x) / math.sqrt(2)) / 4


# To add a law, add a line.
LAWS = {
    "normal": Law(
        lambda rng, n: rng.standard_normal(n),
        lambda e: math.exp(-e * e / 2) / math.sqrt(2 * math.pi),
        symmetric=True,
    ),
    "exponential": Law(
        lambda rng, n: rng.standard_exponential(n) - 1.5,
        lambda e: math.exp(-e - 1.5) if e >= -1.5 else 0.0,
        lowest=-1.5,
    ),
    "normal_chi2": Law(
        lambda rng, n: rng.standard_normal(n) + rng.chisquare(2, n) - 2.5, _normal_plus_chi2
    ),
    "t3": Law(
        lambda rng, n: rng.standard_t(3, n),
        lambda e: 6 * math.sqrt(3) / math.pi / (3 + e * e) / (3 + e * e),
        symmetric=True,
        moments=3,
    ),
    "cauchy": Law(
        lambda rng, n: rng.standard_cauchy(n),
        lambda e: 1 / (math.pi * (1 + e * e)),
        symmetric=True,
        moments=1,
    ),
}


def generator(*names: object) -> np.random.Generator:
    """Random numbers that depend on these names alone, not on what else is simulated."""
    return np.random.default_rng(list(hashlib.sha256(repr(names).encode()).digest()))


def columns(
    rng: np.random.Generator, n: int, groups: int, size: int, correlation: float = 0.6
) -> np.ndarray:
    """X_jk = (Z_j + R_jk) / sqrt(2), all standard normal, Cov(Z_j, Z_l) = correlation^|j-l|."""
    Z = rng.standard_normal((groups, n))
    for j in range(1, groups):
        Z[j] = correlation * Z[j - 1] + math.sqrt(1 - correlation**2) * Z[j]
    X = rng.standard_normal((n, groups, size))
    X += Z.T[:, :, None]
    X /= math.sqrt(2)
    return X.reshape(n, -1)


class Design(BaseModel):
    """How many groups of `columns` there are at each n, and their true coefficients."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: Name
    coefficients: Annotated[tuple[tuple[float, ...], ...], Field(min_length=1)]  # a row a group
    repeat: bool = False  # whether further groups repeat these rows, or are 0
    groups: Annotated[float, Field(gt=0)]  # p = groups * n^growth
    growth: Annotated[float, Field(ge=0)] = 0.0
    correlation: Annotated[float, Field(gt=-1, lt=1)] = 0.6
    noise: Annotated[float, Field(gt=0)] = 1.0

    @model_validator(mode="after")
    def _rows_agree(self) -> Self:
        if len(set(map(len, self.coefficients))) > 1 or not np.any(self.coefficients):
            raise ValueError("coefficients should be rows of one length, not all zero")
        return self

    def p(self, n: int) -> int:
        return round(self.groups * n**self.growth)

    def beta(self, n: int) -> np.ndarray:
        """The true coefficients, a row for each group."""
        rows = np.array(self.coefficients)
        if self.repeat:
            return np.resize(rows, (self.p(n), rows.shape[1]))
        return np.pad(rows, ((0, self.p(n) - len(rows)), (0, 0)))

    def blocks(self, n: int, fused: bool) -> np.ndarray:
        """-1 for a zero group, else a number from 0, which equal neighbours share if `fused`."""
        beta = self.beta(n)
        tied = fused & (beta[1:] == beta[:-1]).all(axis=1)
        active = beta.any(axis=1)
        return np.where(active, np.cumsum(active & np.r_[True, ~tied]) - 1, -1)

    def covariance(self, n: int) -> np.ndarray:
        """Upsilon: the covariance of a row of X."""
        p, size = self.beta(n).shape
        group = np.arange(p).repeat(size)
        return (self.correlation ** np.abs(np.subtract.outer(group, group)) + np.eye(p * size)) / 2

    def draw(self, n: int, errors: str, replication: int, seed: int) -> Sample:
        """One replication. Its X is the same under every error law."""
        beta = self.beta(n)
        p, size = beta.shape
        names = seed, self.name, n, replication
        # Single precision halves the stored data, and y is made from what is stored.
        X = columns(generator(*names), n, p, size, self.correlation).astype(np.float32)
        y = X @ beta.ravel() + self.noise * LAWS[errors].draw(generator(*names, errors), n)
        return Sample.create(X, y, np.arange(1, p + 1).repeat(size))
