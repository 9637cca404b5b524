"""The exhibits of a study of the theorems: sparsity, the rate, and the limit law."""

from collections.abc import Iterator

import numpy as np
import seaborn as sns
from scipy.special import ndtri

from asymlasso.report.charts import GUIDE, Chart, Grid, axis_label, curves
from asymlasso.report.measures import CELL, KEYS, summarise
from asymlasso.report.section import Exhibit
from asymlasso.report.simulation import Simulation

_OVER_N = [key for key in KEYS if key != "n"]
_Z = (
    "z is the error of a coefficient of the first true group, in standard deviations of the limit "
    "law, and signed so that shrinkage is negative. The theory makes it standard normal."
)
_MOST_POINTS = 200  # of one QQ plot


def _rate(run: Simulation) -> Chart:
    rows = summarise(run.fits, KEYS, ["moments_hold", "root_error", "limit_root_error"])
    # On a steep line, a sideways shift would pass for a difference.
    grid = curves(rows, KEYS, "root_error", "n", "method", "log", apart=0)
    for ax, part in grid:
        limits = part[np.isfinite(part["limit_root_error"])].groupby("method", observed=True)
        # Fused and other methods have different limit laws, and the rest share one.
        for line in {
            tuple(map(tuple, own[["n", "limit_root_error"]].T.values)) for _, own in limits
        }:
            ax.plot(*line, **GUIDE)
    caption = run.caption(
        "Error of the coefficients against n. The dashed line is the error under the limit law.",
        rows,
    )
    return grid.chart("root_error", caption, "n", axis_label("root_error", "log"))


def _qq(run: Simulation) -> Iterator[Chart]:
    z = run.z[(run.z["n"] == run.z["n"].max()) & run.z["z"].notna()]
    if z.empty:
        return
    grid = Grid(z, KEYS, [], "method", height=1.9)
    for ax, part in grid:
        ax.axline((0, 0), slope=1, **GUIDE)
        for rows, colour, marker, _ in grid.series(part):
            values = np.sort(rows["z"])
            normal = ndtri((np.arange(len(values)) + 0.5) / len(values))
            # Thinned evenly along the axis, which keeps the points of both tails.
            kept = np.unique(normal.searchsorted(np.linspace(normal[0], normal[-1], _MOST_POINTS)))
            looks = {"color": colour, "marker": marker, "s": 5, "linewidth": 0}
            sns.scatterplot(x=normal[kept], y=values[kept], ax=ax, **looks)
    caption = f"Normal QQ plot of z at the largest n, over {run.replications}. {_Z}"
    yield grid.chart("qq", caption, "quantile of the standard normal law", "quantile of z")


def theory(run: Simulation) -> Iterator[Exhibit]:
    fused = run.selecting[run.selecting["fused"]]
    blocks = ["blocks_exact"] if len(fused) else []
    n = run.fits["n"].max()
    largest, opening = run.selecting[run.selecting["n"] == n], f"At n = {n:,}, for"

    yield from run.spans(largest, ["exact", *blocks, "oracle_ratio"], opening=opening)
    yield from run.curves(
        "exact",
        "Sparsity: the share of replications that select exactly the true groups should tend to 1.",
        run.selecting,
        "n",
        "share",
    )
    yield from run.curves(
        "blocks_exact",
        "Share of replications in which both the selected groups and their ties are the true ones.",
        fused,
        "n",
        "share",
    )
    by_n = [*_OVER_N, "n"]
    measures = ["exact", *blocks, "squared_error", "oracle_ratio"]
    yield from run.table("recovery", "Recovery and error against n.", measures, by_n)

    yield from run.spans(run.selecting, ["slope_excess"], [key for key in CELL if key != "n"])
    yield _rate(run)
    if run.fits["n"].nunique() > 1:
        yield from run.table(
            "rate",
            "The slope of the log of the root mean squared error on log n, and that of the "
            "predicted rate √(p / n). It is an upper bound, which a steeper slope also meets.",
            ["slope", "predicted_slope", "slope_excess"],
            _OVER_N,
        )

    yield f"In what follows, {_Z}"
    yield from run.spans(largest, ["bias", "variance"], opening=opening)
    yield from _qq(run)
    yield from run.curves(
        "variance", "Variance of z, which should tend to 1.", run.fits, "n", "log", guide=1
    )
    yield from run.spans(largest, ["coverage"], opening=opening)
    yield from run.curves(
        "coverage",
        "Share of the true groups' coefficients that lie in their 95% intervals, which use "
        "estimated standard errors. A dropped group counts as a miss.",
        run.fits,
        "n",
        "linear",
        0.95,
    )
    yield from run.table(
        "limit_law",
        f"The estimates against their limit law. {_Z}",
        ["bias", "variance", "inside", "coverage"],
        by_n,
    )
