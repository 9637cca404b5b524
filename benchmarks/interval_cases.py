"""The simulated cases of intervals.py, each with its true coefficients."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
from scipy import optimize, signal, stats

from asymlasso.loss import psi
from asymlasso.sample import Sample
from asymlasso.selection import plan_folds

LAWS = {
    "normal": stats.norm(),
    "lognormal": stats.lognorm(1),
    "exponential": stats.expon(),
    "t(3)": stats.t(3),
    "Poisson": stats.poisson(3.7),
}


@cache
def location(law, tau, q):
    """The law's Lq-quantile."""
    if q == 1:
        return LAWS[law].ppf(tau)
    e = LAWS[law].ppf((np.arange(400_000) + 0.5) / 400_000)
    return optimize.brentq(lambda m: psi(e - m, tau, q).mean(), e[0], e[-1])


@dataclass
class Data:
    """y = X @ slopes + (1 + X @ spread) * errors."""

    X: np.ndarray
    normal: np.ndarray  # standard normal, and turned into the errors' law
    slopes: np.ndarray | float = 1.0
    spread: np.ndarray | float = 0.0
    options: dict = field(default_factory=dict)  # for Sample.create
    dependence: dict = field(default_factory=dict)  # for plan_folds
    rounded: bool = False  # whether y is rounded to whole numbers
    blocks: np.ndarray | None = None  # the true model, if it is not that of all groups

    def build(self, law, tau, q):
        """The sample, its folds, and the true (intercept, *coefficients)."""
        slopes, spread = (np.broadcast_to(v, self.X.shape[1]) for v in (self.slopes, self.spread))
        errors = LAWS[law].ppf(stats.norm.cdf(self.normal))
        y = self.X @ slopes + (1 + self.X @ spread) * errors
        y = y.round() if self.rounded else y
        planned = {"scheme": "random"} | self.dependence
        sample, folds = plan_folds(Sample.create(self.X, y, **self.options), 5, **planned)
        return sample, folds, np.append(0, slopes) + np.append(1, spread) * location(law, tau, q)


@dataclass
class TwoCounts:
    """Two levels, with Poisson counts of these means. Only for quantiles."""

    rng: np.random.Generator
    rows: tuple
    means: tuple
    blocks = None

    def build(self, _law, tau, _q):
        level = np.repeat([0, 1], self.rows)
        y = self.rng.poisson(np.take(self.means, level))
        first, second = stats.poisson.ppf(tau, self.means)
        return Sample.create(level[:, None], y), None, np.array([first, second - first])


def plain(rng, n, columns=2, slopes=1.0):
    return Data(rng.standard_normal((n, columns)), rng.standard_normal(n), slopes)


def spreading(rng, n, columns=2):
    X = rng.uniform(0, 3, (n, columns))
    return Data(X, rng.standard_normal(n), spread=np.eye(columns)[0])


def weighted(rng, n):
    return replace(plain(rng, n), options={"sample_weight": rng.exponential(size=n)})


def rounded(rng, n):
    return replace(plain(rng, n), rounded=True)


def counts(rng, n):
    return Data(rng.integers(2, size=(n, 2)).astype(float), rng.standard_normal(n))


def skewed(rng, n):
    return Data(rng.lognormal(size=(n, 2)), rng.standard_normal(n))


def tied(rng, n):
    return replace(plain(rng, n, 4), blocks=np.array([0, 0, 0, 1]))


def panel(rng, sizes, columns=2, slopes=1.0):
    unit = np.repeat(np.arange(len(sizes)), sizes)
    draws = rng.standard_normal((len(sizes), columns + 1))[unit]
    draws = (draws + rng.standard_normal(draws.shape)) / np.sqrt(2)
    return Data(draws[:, 1:], draws[:, 0], slopes, dependence={"by": unit})


def series(rng, n, rho, scheme="blocked", columns=2, slopes=1.0):
    shocks = rng.standard_normal((n + 100, columns + 1)) * np.sqrt(1 - rho**2)
    draws = signal.lfilter([1], [1, -rho], shocks, axis=0)[100:]
    return Data(draws[:, 1:], draws[:, 0], slopes, dependence={"scheme": scheme})


def factor(rng, counts, spread=0.0, columns=1):
    """The first level is the reference, and the second can have another spread."""
    level = np.repeat(np.arange(len(counts)), counts)
    X = np.c_[np.eye(len(counts))[level, 1:], rng.standard_normal((len(level), columns))]
    groups = [0] * (len(counts) - 1) + [*range(1, columns + 1)]
    return Data(
        X, rng.standard_normal(len(X)), 1.0, spread * np.eye(X.shape[1])[0], {"groups": groups}
    )


def clustered_level(rng):
    data, unit = FIFTEEN(rng), rng.permutation(200) // 5
    normal = (data.normal + rng.standard_normal(40)[unit]) / np.sqrt(2)
    return replace(data, normal=normal, dependence={"by": unit})


@dataclass(frozen=True)
class Case:
    name: str
    draw: Callable
    losses: tuple = ((0.5, 1), (0.5, 2))  # pairs of tau and q
    law: str = "normal"
    options: dict | None = None  # settings to select with; without them, the true model is fitted

    def runs(self, tau, q, replications, first=0):
        for i in range(first, first + replications):
            data = self.draw(np.random.default_rng([zlib.crc32(self.name.encode()), i]))
            yield data, *data.build(self.law, tau, q)


def at(*taus, qs=(1, 2)):
    return tuple((tau, q) for tau in taus for q in qs)


EVERY_Q = (1, 1.2, 1.5, 2, 3)
FIFTEEN = partial(factor, counts=[100, 15, 85])
UNEVEN = np.rint(np.geomspace(2, 40, 30)).astype(int)
SPARSE = np.r_[1.0, 1.0, np.zeros(10)]
INTERVALS = [
    Case("n = 200", partial(plain, n=200), at(0.5, 0.9, qs=EVERY_Q)),
    Case("n = 30", partial(plain, n=30)),
    Case("n = 5,000", partial(plain, n=5000), at(0.5, 0.9, qs=(1, 1.5))),
    Case(
        "n = 200, 20 columns",
        partial(plain, n=200, columns=20),
        at(0.5, 0.8, qs=(1, 1.05, 1.2, 1.5, 2)),
    ),
    Case("n = 1,500, 120 columns", partial(plain, n=1500, columns=120), at(0.1, qs=(1,))),
    Case("n = 200, t(3)", partial(plain, n=200), law="t(3)"),
    Case("n = 200, spread grows with x", partial(spreading, n=200), at(0.5, 0.9, qs=(1, 1.5, 2))),
    Case("n = 3,000, spread grows with x", partial(spreading, n=3000), at(0.5, qs=(1,))),
    Case("n = 200, exponential weights", partial(weighted, n=200), at(0.5, qs=(1, 1.5, 2))),
    Case("n = 200, y rounded", partial(rounded, n=200)),
    Case("n = 200, 0/1 columns, Poisson", partial(counts, n=200), law="Poisson"),
    Case(
        "two levels of 500 rows, Poisson 4.2 and 3.68",
        partial(TwoCounts, rows=(500, 500), means=(4.2, 3.68)),
        at(0.5, qs=(1,)),
    ),
    Case(
        "levels of 185 and 15 rows, Poisson 2 and 5",
        partial(TwoCounts, rows=(185, 15), means=(2, 5)),
        at(0.9, qs=(1,)),
    ),
    Case("n = 200, lognormal columns", partial(skewed, n=200), at(0.5, 0.9)),
    Case("n = 200, three tied groups", partial(tied, n=200)),
    Case("120 clusters of 6", partial(panel, sizes=[6] * 120), at(0.5, 0.9, qs=(1, 1.5, 2))),
    Case("30 clusters of 6", partial(panel, sizes=[6] * 30), at(0.5, 0.85)),
    Case("30 clusters of 2 to 40", partial(panel, sizes=UNEVEN)),
    Case("10 clusters of 20", partial(panel, sizes=[20] * 10)),
    Case("AR(1) 0.7, n = 400", partial(series, n=400, rho=0.7), at(0.5, 0.9, qs=(1, 1.5, 2))),
    Case("AR(1) 0.7, n = 400, undeclared", partial(series, n=400, rho=0.7, scheme="auto")),
    Case("AR(1) 0.7, n = 100", partial(series, n=100, rho=0.7)),
    Case("AR(1) 0.9, n = 400", partial(series, n=400, rho=0.9)),
    *(
        Case(f"level with {m} of 200 rows", partial(factor, counts=[100, m, 100 - m]))
        for m in (1, 2, 3, 4, 5, 8)
    ),
    Case("level with 15 of 200 rows", FIFTEEN, at(0.5, 0.75) + at(0.1, 0.9, qs=(1, 1.5, 2))),
    Case(
        "level with 15 rows, thrice the spread",
        partial(FIFTEEN, spread=2.0),
        at(0.5) + at(0.1, 0.9, qs=(1, 1.5)),
    ),
    Case(
        "level with 15 rows, exponential",
        FIFTEEN,
        at(0.5) + at(0.1, qs=(1, 1.5)) + at(0.9, qs=(1, 1.5, 2, 3)),
        "exponential",
    ),
    Case(
        "level with 15 rows, exponential, thrice the spread",
        partial(FIFTEEN, spread=2.0),
        at(0.1, 0.9, qs=(1,)),
        "exponential",
    ),
    Case("level with 15 rows, 40 clusters of 5", clustered_level, at(0.9, qs=(1,))),
    Case("level with 5 of 200 rows", partial(factor, counts=[100, 5, 95]), at(0.9)),
    Case("level with 45 of 200 rows", partial(factor, counts=[100, 45, 55]), at(0.9, qs=(1,))),
    Case(
        "two levels of 1,000 rows, one with 1/1000 of the spread",
        partial(factor, counts=[1000, 1000], spread=-0.999),
        at(0.5, qs=(1,)),
    ),
    Case("reference level with 2 rows", partial(factor, counts=[2, 99, 99])),
    Case(
        "100 levels, one with 6 of 2,500 rows",
        partial(factor, counts=[534, 6, *[20] * 98]),
        at(0.5, qs=(1,)),
    ),
    Case(
        "level with 8 of 1,500 rows, 120 columns",
        partial(factor, counts=[1492, 8], columns=120),
        at(0.5, qs=(1,)),
    ),
    Case("40 levels of 15 rows", partial(factor, counts=[15] * 40), (*at(0.5), (0.9, 1))),
    Case("lognormal, n = 100", partial(plain, n=100, columns=1), at(0.95, 0.99), "lognormal"),
    Case(
        "lognormal, n = 200",
        partial(plain, n=200, columns=1),
        at(0.5, 0.9, qs=EVERY_Q[:4]),
        "lognormal",
    ),
    Case("lognormal, n = 500", partial(plain, n=500, columns=1), at(0.99), "lognormal"),
    Case("exponential, n = 200", partial(plain, n=200), at(0.1, 0.9, qs=(1, 2, 3)), "exponential"),
    Case("selected, 2 of 12 columns", partial(plain, n=160, columns=12, slopes=SPARSE), options={}),
    Case(
        "shrunken, 2 of 12 columns",
        partial(plain, n=160, columns=12, slopes=SPARSE),
        options={"preset": "group_lasso"},
    ),
]


def signal_at_t_5(rng, q, n=160, columns=12):
    """One slope, of 5 times its standard error at the centre of normal errors."""
    error = np.sqrt((np.pi / 2 if q == 1 else 1) / (n - columns))
    return plain(rng, n, columns, 5 * error * np.eye(columns)[0])


def grouped(rng, n, groups, size):
    data = plain(rng, n, groups * size, np.repeat(np.eye(groups)[0], size))
    return replace(data, options={"groups": np.repeat(np.arange(groups), size)})


ONE = np.eye(12)[0]
P_VALUES = [
    Case("t = 5, n = 160, 12 columns", partial(signal_at_t_5, q=1), at(0.5, qs=(1,))),
    Case("t = 5, n = 160, 12 columns", partial(signal_at_t_5, q=2), at(0.5, qs=(1.5, 2))),
    Case(
        "n = 200, 10 groups of 4, exponential",
        partial(grouped, n=200, groups=10, size=4),
        at(0.5, 0.9, qs=(1, 1.5, 2)),
        "exponential",
    ),
    Case("120 clusters of 6, 12 columns", partial(panel, sizes=[6] * 120, columns=12, slopes=ONE)),
    Case("30 clusters of 6, 12 columns", partial(panel, sizes=[6] * 30, columns=12, slopes=ONE)),
    Case("AR(1) 0.7, n = 400, 12 columns", partial(series, n=400, rho=0.7, columns=12, slopes=ONE)),
    Case(
        "split: n = 120, 20 groups of 3",
        partial(grouped, n=120, groups=20, size=3),
        at(0.5, qs=(2,)),
    ),
    Case(
        "split: AR(1) 0.7, n = 150, 40 columns",
        partial(series, n=150, rho=0.7, columns=40, slopes=2 * np.eye(40)[0]),
        at(0.5, qs=(2,)),
    ),
    Case(
        "split: 40 clusters of 3, 40 columns",
        partial(panel, sizes=[3] * 40, columns=40, slopes=2 * np.eye(40)[0]),
        at(0.5, qs=(2,)),
    ),
]


TAUS = (0.1, 0.5, 0.9)
EQUALITY = [
    Case("location shift, n = 200", partial(plain, n=200), at(TAUS, qs=(1, 1.5, 2))),
    Case(
        "location shift, n = 1,500, 120 columns",
        partial(plain, n=1500, columns=120),
        at((0.1, 0.5), qs=(1,)),
    ),
    Case("location shift, n = 1,000", partial(plain, n=1000), at(TAUS)),
    Case("location shift, n = 300, exponential", partial(plain, n=300), at(TAUS), "exponential"),
    Case(
        "location shift, n = 400, groups of 4", partial(grouped, n=400, groups=3, size=4), at(TAUS)
    ),
    Case("location shift, 5 levels of 60 rows", partial(factor, counts=[60] * 5), at(TAUS)),
    Case("location shift, 120 clusters of 6", partial(panel, sizes=[6] * 120), at(TAUS)),
    Case("location shift, AR(1) 0.7, n = 400", partial(series, n=400, rho=0.7), at(TAUS)),
    Case("spread grows with x, n = 200", partial(spreading, n=200), at(TAUS)),
]
