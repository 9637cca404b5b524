"""The report's statistics and verdicts, against values worked out by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from asymlasso.report import claims
from asymlasso.report.estimates import (
    Estimate,
    log_slope,
    mean,
    median,
    ratio,
    share,
    typical_ratio,
)
from asymlasso.report.measures import KEYS, read_study, summarise, with_references
from asymlasso.report.tables import Table
from asymlasso.report.words import describe_method, span
from asymlasso.settings import Settings


def method(name, model="selected", preset="default", **options):
    settings = Settings.create(preset, **options).model_dump(mode="json", exclude={"tau", "q"})
    return {"name": name, "model": model, "settings": settings}


STUDY = {
    "name": "hand",
    "kind": "theory",
    "designs": [{"name": "d", "coefficients": [[-1.0]], "groups": 4}],
    "errors": ["exponential"],
    "taus": ["from_law"],
    "methods": [
        method("theirs", preset="paper", lam="rate"),
        method("ours"),
        method("best", "oracle"),
    ],
}


def scores(folder, repeat=1):
    """Four replications at each of two sizes. The squared errors fall as 1 / n."""
    squared = {"theirs": [1, 2, 3, 6], "ours": [9, 9, 9, 9], "best": [1, 1, 2, 4]}
    fits = pd.DataFrame(
        {"design": "d", "errors": "exponential", "n": n, "tau": 0.76, "q": 2.0, "gamma": 1.0}
        | {"method": name, "model": "oracle" if name == "best" else "selected", "fused": False}
        | {"replication": r + 1, "p": 4, "columns": 4, "growth": 0.0, "moments_hold": True}
        | {"exact": r % 4 != 0, "squared_error": errors[r % 4] * 100 / n}
        | {"column": 1, "truth": -1.0, "limit_se": 0.1, "estimate": [-1.1, -1, -0.9, -0.6][r % 4]}
        for n in (100, 400)
        for name, errors in squared.items()
        for r in range(4 * repeat)
    )
    paths = [folder / "fits.parquet", folder / "coefficients.parquet"]
    for path in paths:
        fits.to_parquet(path)
    return paths


def test_means_and_shares_agree_with_scipy():
    x = [1.0, 2, 3, 6]
    found, interval = mean([*x, math.nan]), stats.ttest_1samp(x, 0).confidence_interval()
    assert (found.value, found.se) == approx((3, math.sqrt(14 / 3 / 4)))
    assert (found.lower, found.upper) == approx(tuple(interval))
    for hits in (0, 7, 10):
        found = share(np.arange(10) < hits)
        wilson = stats.binomtest(hits, 10).proportion_ci(method="wilson")
        assert (found.lower, found.upper) == approx(tuple(wilson), abs=1e-12)


@pytest.mark.parametrize(
    "statistic",
    [
        lambda a, b: median(a),
        ratio,
        typical_ratio,
        lambda a, b: ratio(a, power=0.5),
        lambda a, b: log_slope([100, 200, 800], [ratio(a[k::3]) for k in range(3)]),
    ],
)
def test_a_standard_error_is_the_spread_over_repeated_studies(statistic):
    rng = np.random.default_rng(0)
    below = rng.chisquare(5, (400, 150))
    found = [statistic(b * rng.uniform(1, 2, 150), b) for b in below]
    spread = np.std([each.value for each in found])
    assert np.mean([each.se for each in found]) == approx(spread, rel=0.12)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(0.15234, 0.0149), "0.152 (0.015)"),
        (Estimate(-12.345, 4.56), "−12.3 (4.6)"),
        (Estimate(0.0333, 0.333), "0.03 (0.33)"),
        (Estimate(1 - 1e-9, 1e-9), "1.00 (0.00)"),
        (Estimate(3.21e-7, 4e-8), "3.21e−07 (4.0e−08)"),
        (Estimate(-0.0001, 0.01, decimals=3), "0.000 (0.010)"),
        (mean([2.5]), "2.50"),
        (mean([math.nan]), "–"),
    ],
)
def test_rounding(estimate, text):
    assert str(estimate) == text


def test_table_entries(tmp_path):
    fits = with_references(read_study(scores(tmp_path), STUDY)[0])
    measures = ["exact", "squared_error", "oracle_ratio", "bias", "variance", "inside"]
    Table("t", "Caption.", summarise(fits, KEYS, measures), KEYS).write(tmp_path)
    table = pd.read_csv(tmp_path / "t.csv")
    assert list(table.method) == ["theirs", "ours", "best"] * 2  # the config's order
    row = table.iloc[0]
    assert (row.exact, row.exact_se) == approx((0.75, 0.25))
    assert (row.squared_error, row.squared_error_se) == approx((3, math.sqrt(14 / 12)))
    # The residuals of 1.5 times the oracle's errors are -.5, .5, 0, 0; its mean error is 2.
    assert (row.oracle_ratio, row.oracle_ratio_se) == approx((1.5, math.sqrt(0.5 / 3 / 4) / 2))
    # The truth is negative, so z = 1, 0, -1, -4.
    assert (row.bias, row.variance, row.inside) == approx((-1, 14 / 3, 0.75))
    assert math.isnan(table.oracle_ratio[2])
    latex = (tmp_path / "t.tex").read_text()
    assert r"100 & theirs & 0.750 (0.250) & 3.0 (1.1) & 1.50 (0.10) & $-$1.000" in latex
    assert r"Throughout: design d, exponential errors, $\tau$ from eq. (15), q = 2." in latex

    slopes = summarise(fits, ["method"], ["slope", "predicted_slope"]).iloc[0]
    assert (slopes.slope.value, slopes.predicted_slope) == approx((-0.5, -0.5))
    assert slopes.slope.se == approx(math.sqrt(2 * 14 / 12) / 3 / 2 / math.log(4))


def test_a_sentence_follows_its_numbers():
    table = pd.DataFrame({"q": [1.0, 1.5, 2.0], "n": 9})
    table["m"] = [Estimate(0.5, 0.1), Estimate(), Estimate(0.25, 0.1)]
    said = "runs from 0.25 (0.10) at q = 2, to 0.50 (0.10) at q = 1"
    assert span(table, "m", ["n", "q"]) == said
    assert span(table.head(2), "m", ["n", "q"]) == "is 0.50 (0.10)"


def test_a_method_is_described_by_its_settings_not_its_name():
    assert "the papers' estimator" in describe_method(method("x", preset="paper", lam="bic"))
    changed = describe_method(method("paper", preset="paper", refit=True, lam=0.1))
    assert changed.startswith("asymlasso's estimator, with γ = 1 and λ = 0.1")
    assert "refit = true" in changed


@pytest.mark.parametrize(
    ("value", "se", "verdict"),
    [(1, 0.1, "held"), (1, 0.2, "undecided"), (1.3, 0.1, "undecided"), (1, math.nan, "undecided")]
    + [(value, 0.1, "did not hold") for value in (0.5, 1.5)],
)
def test_verdicts(value, se, verdict):
    claim = claims.Claim("", "", "", "variance", 0.8, 1.25)
    assert claim.verdict(Estimate.normal(value, se)) == verdict


def test_cells_that_disagree():
    assert claims.overall(["held", "did not hold"]) == "held in part"
    assert claims.overall(["undecided", "did not hold"]) == "did not hold"
    assert claims.overall(["undecided", "held"]) == "held where decided"


@pytest.mark.parametrize("repeat", [1, 50])
def test_the_claims_page_reports_failures_and_only_the_papers_estimator(tmp_path, repeat):
    claims.run(scores(tmp_path, repeat), [tmp_path / "claims.md"], [STUDY], seed=1)
    page = (tmp_path / "claims.md").read_text(encoding="utf-8")
    assert ("A preview" in page) == (repeat == 1)
    assert page.count("match no published table") == 1
    assert "### Ties: not tested" in page
    if repeat == 50:
        assert "### Sparsity, p fixed: did not hold" in page
        assert "| 0.750 (0.031) | did not hold |" in page  # sqrt(0.75 * 0.25 / 199)
        assert "| Rate | slope − predicted at most 0.1 | 1 | 0 | 0 | **held** |" in page
        assert "“ours”" not in page
