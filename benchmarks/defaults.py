"""How well the default settings select, predict and infer. Rewrites the tables of docs/defaults.md.

python benchmarks/defaults.py [--replications 200] [--only selection prediction ...]
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
from publish import DOCS, markdown, replace_section
from scipy.optimize import brentq

from asymlasso.data.simulate import columns, generator
from asymlasso.inference import p_values, standard_errors
from asymlasso.loss import mean_loss, psi
from asymlasso.sample import Sample
from asymlasso.selection import fit_blocks, make_folds, select
from asymlasso.settings import Settings

ANCHOR = np.ravel([[0.5, 1, 1.5, 1, 0.5], [1] * 5, [-1, 0, 1, 2, 1.5], [-1.5, 1, 0.5, 0.5, 0.5]])
FIVES = np.arange(150) // 5
TEST_ROWS = 2000


def autoregressive(rng, n, count, correlation):
    X = rng.standard_normal((n, count))
    for k in range(1, count):
        X[:, k] = correlation * X[:, k - 1] + np.sqrt(1 - correlation**2) * X[:, k]
    return X


# A design gives X, the groups, the true coefficients and the errors.
def anchor(rng, n):
    return (
        columns(rng, n, 30, 5),
        FIVES,
        np.pad(ANCHOR, (0, 130)),
        3 * (rng.exponential(size=n) - 1),
    )


def uneven(rng, n):
    groups = np.repeat(np.arange(40), np.resize([1, 8, 3, 2, 6], 40))
    beta = np.isin(groups, [0, 6, 12, 18, 24, 35]) * np.resize([1.0, -0.6, 0.8], len(groups))
    return autoregressive(rng, n, len(groups), 0.5), groups, beta, 1.5 * rng.standard_t(5, n)


def factors(rng, n):
    dummies = (rng.integers(4, size=(n, 40, 1)) == np.arange(1, 4)).reshape(n, -1)
    X, groups = np.c_[dummies, columns(rng, n, 100, 3, 0.3)], np.arange(420) // 3
    beta = np.zeros((140, 3))
    beta[[0, 1, 40, 41, 90]] = [[2, -1, 1], [0, 2, 2], [1, 1, 0], [-1, 0.5, 0.5], [0.5, 0.5, 0.5]]
    return X, groups, beta.ravel(), rng.gamma(2, size=n) - 2


def weak(rng, n):
    X, groups, _, errors = anchor(rng, n)
    return X, groups, rng.normal(0, 0.2, 150), errors


def collinear(rng, n):
    _, groups, beta, errors = anchor(rng, n)
    return autoregressive(rng, n, 150, 0.98), groups, beta, errors


def blocks(rng, n):
    rows = (
        [[1, -1, 0.5]] * 5
        + [[0, 0, 0]] * 4
        + [[0.5, 1, 1]] * 5
        + [[-1, 1, 0]] * 4
        + [[0, 0, 0]] * 2
    )
    return (
        columns(rng, n, 20, 3),
        np.arange(60) // 3,
        np.ravel(rows),
        2 * (rng.exponential(size=n) - 1),
    )


def draw(design, n, replication, extra=0):
    X, groups, beta, errors = design(generator(design.__name__, n, replication), n + extra)
    return Sample.create(X, X @ beta + errors, groups), beta


def fit(sample, **options):
    return select(sample, make_folds(len(sample.y)), Settings.create(**options)).fit


def true_blocks(sample, beta, fused=False):
    rows = [tuple(beta[sample.groups == j]) for j in range(len(sample.labels))]
    new = [any(row) and not (fused and j and row == rows[j - 1]) for j, row in enumerate(rows)]
    return np.where([any(row) for row in rows], np.cumsum(new) - 1, -1)


def selection(design, n, tau, q, replication):
    sample, beta = draw(design, n, replication)
    truth, ours = true_blocks(sample, beta), fit(sample, tau=tau, q=q)
    oracle = fit_blocks(sample, truth, Settings(tau=tau, q=q))
    return (ours.blocks == truth).all(), *(np.sum((f.coef - beta) ** 2) for f in (ours, oracle))


def prediction(design, n, tau, q, replication):
    both, _ = draw(design, n, replication, TEST_ROWS)
    sample, test = both.rows(np.arange(n)), both.rows(np.arange(n, n + TEST_ROWS))
    fits = (fit(sample, preset=preset, tau=tau, q=q) for preset in ("default", "group_lasso"))
    return [mean_loss(test.y - test.X @ f.coef - f.intercept, tau, q) for f in fits]


def fusion(design, n, tau, q, replication):
    sample, beta = draw(design, n, replication)
    fused, unfused = (fit(sample, tau=tau, q=q, fused=fused) for fused in (True, False))
    exact = (fused.blocks == true_blocks(sample, beta, fused=True)).all()
    return exact, *(np.sum((f.coef - beta) ** 2) for f in (fused, unfused))


@cache
def centre(tau, q):
    """The Lq-quantile of the anchor design's errors."""
    errors = 3 * (-np.log((np.arange(10**6) + 0.5) / 10**6) - 1)
    return brentq(lambda m: psi(errors - m, tau, q).mean(), -3, 30)


def coverage(errors, n, tau, q, replication):
    sample, beta = draw(anchor, n, replication)
    signal = sample.X @ beta
    spread = 0.5 + np.abs(sample.X[:, 0]) / 2 if errors == "heteroscedastic" else 1.0
    sample = Sample.create(sample.X, signal + (sample.y - signal - centre(tau, q)) * spread, FIVES)
    ours = fit(sample, tau=tau, q=q)
    se, _ = standard_errors(sample, ours, Settings(tau=tau, q=q))
    return [np.mean(np.abs(ours.coef - beta)[:20] <= 1.959964 * se[:20])]  # unselected is a miss


def level(signal, n, tau, q, replication):
    X, _, beta, errors = anchor(generator("level", replication), n)
    beta = beta[:50] * (signal == "four true groups")
    sample = Sample.create(X[:, :50], X[:, :50] @ beta + errors, FIVES[:50])
    p = p_values(sample, Settings(tau=tau, q=q), seed=replication)
    return [(p[true_blocks(sample, beta) < 0] < 0.05).any()]


def mean(values):
    return f"{values.mean():.3f} ({values.std(ddof=1) / np.sqrt(len(values)):.3f})"


def ratio(top, bottom):
    """Of the means, with the delta method's standard error."""
    value = top.mean() / bottom.mean()
    return mean(value + (top - value * bottom) / bottom.mean())


def share_and_ratio(exact, top, bottom):
    return [mean(exact), ratio(top, bottom)]


LOSSES = [(0.5, 1), (0.5, 1.5), (0.5, 2)]
# For each study: its cells, the headings of its table, and how to sum up its replications.
STUDIES = {
    selection: (
        [
            cell
            for design, n in ((anchor, 200), (uneven, 300), (factors, 300))
            for cell in [*((design, n, *loss) for loss in LOSSES), (design, 1000, 0.9, 2)]
        ],
        ["design", "exact recovery", "squared error / oracle's"],
        share_and_ratio,
    ),
    prediction: (
        [(design, 200, *loss) for design in (weak, collinear) for loss in LOSSES],
        ["design", "test loss / group LASSO's"],
        lambda *losses: [ratio(*losses)],
    ),
    fusion: (
        [(blocks, n, 0.5, 1) for n in (100, 200, 800)],
        ["design", "exact blocks", "squared error / unfused fit's"],
        share_and_ratio,
    ),
    coverage: (
        [(e, 1000, 0.5, q) for e in ("identical", "heteroscedastic") for q in (1, 1.2, 1.5, 2, 3)],
        ["errors", "coverage of 95% intervals"],
        lambda covered: [mean(covered)],
    ),
    level: (
        [("none", 200, 0.5, 1), ("none", 200, 0.9, 2), ("four true groups", 200, 0.5, 2)],
        ["signal", "runs with a null group at p < 0.05"],
        lambda rejected: [mean(rejected)],
    ),
}


def main():
    names = [study.__name__ for study in STUDIES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200, help="below 200, only print")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        for study, (cells, (first, *headings), summarise) in STUDIES.items():
            if study.__name__ not in options.only:
                continue
            rows = []
            for cell in cells:
                runs = pool.map(partial(study, *cell), range(options.replications), chunksize=5)
                labels = [str(getattr(part, "__name__", part)) for part in cell]
                rows.append([*labels, *summarise(*np.array(list(runs), float).T)])
                print(study.__name__, *rows[-1], flush=True)
            if options.replications >= 200:
                table = markdown([first, "n", "tau", "q", *headings], rows)
                text = f"{table}\n\nReplications a row: {options.replications}."
                replace_section(DOCS / "defaults.md", study.__name__, text)


if __name__ == "__main__":
    main()
