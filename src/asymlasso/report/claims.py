"""Rule claims: what the two papers claim, beside what the studies measured.

To add a claim, add an entry to CLAIMS. Verdicts follow from its bounds, and are never written.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from asymlasso.report.estimates import Estimate, minus
from asymlasso.report.measures import KEYS, defined, read_study, summarise, with_references
from asymlasso.report.page import render
from asymlasso.report.setting import describe_study
from asymlasso.report.tables import Table
from asymlasso.report.words import is_papers, label

ENOUGH = 200  # replications
HELD, FAILED, UNDECIDED = "held", "did not hold", "undecided"


@dataclass(frozen=True)
class Claim:
    title: str
    statement: str
    fits: str  # those that test it, as a pandas query
    measure: str
    lowest: float = -math.inf
    highest: float = math.inf

    @property
    def rule(self) -> str:
        if math.isinf(self.highest):
            bounds = f"at least {self.lowest:g}"
        elif math.isinf(self.lowest):
            bounds = f"at most {self.highest:g}"
        else:
            bounds = f"from {self.lowest:g} to {self.highest:g}"
        return f"{label(self.measure)} {minus(bounds)}"

    def verdict(self, estimate: Estimate) -> str:
        if self.lowest <= estimate.lower and estimate.upper <= self.highest:
            return HELD
        return (
            FAILED if estimate.upper < self.lowest or estimate.lower > self.highest else UNDECIDED
        )


def _oracle_properties(fits: str) -> list[Claim]:
    """Both papers prove these, for p fixed and for p = O(n^c) with c < 1."""
    fits += " and kind == 'theory' and moments_hold and growth < 1"
    normal = "The true groups' estimates tend to a normal law"
    sparse = "The selected groups are the true groups with a probability that tends to 1"
    return [
        Claim("Sparsity, p fixed", f"{sparse}.", f"{fits} and growth == 0", "exact", 0.9),
        Claim(
            "Sparsity, p growing", f"{sparse} as p grows.", f"{fits} and growth > 0", "exact", 0.9
        ),
        Claim(
            "Rate",
            "The error is of order √(p / n). Measured is the slope of the log of the root mean "
            "squared error on log n, over all n, less that of √(p / n).",
            fits,
            "slope_excess",
            highest=0.1,
        ),
        Claim("Limit law, mean", f"{normal} centred on the truth.", fits, "bias", -0.25, 0.25),
        Claim("Limit law, variance", f"{normal} of known variance.", fits, "variance", 0.8, 1.25),
        Claim("Limit law, tails", f"{normal}, tails included.", fits, "inside", 0.92, 0.98),
        Claim(
            "Oracle accuracy",
            "In the limit, nothing is lost by not knowing the true model.",
            fits,
            "oracle_ratio",
            highest=1.2,
        ),
    ]


_FIRST, _SECOND = "not fused and q > 1", "fused and q == 1"
_SKEWED = f"{_FIRST} and kind == 'comparison' and skewed"
_NEAR_N = f"{_FIRST} and kind != 'comparison' and moments_hold and growth == 1 and columns < n"
CLAIMS = {
    "Alcaraz and Ciuperca (2022): expectile and Lq loss": [
        *_oracle_properties(_FIRST),
        Claim(
            "Sparsity, p of the order of n",
            "The results remain valid when p is of the same order as n.",
            _NEAR_N,
            "exact",
            0.9,
        ),
        Claim(
            "Selection against the quantile loss",
            "Under asymmetric errors, these losses select about as well as the quantile loss.",
            _SKEWED,
            "exact_gain",
            -0.1,
        ),
        Claim(
            "Accuracy against the quantile loss",
            "Under asymmetric errors, they are about as accurate as the quantile loss. Measured is "
            "the geometric mean of the paired ratios.",
            _SKEWED,
            "quantile_ratio",
            highest=1.1,
        ),
        Claim(
            "Outliers",
            "For data with outliers, a q between 1 and 2 is preferable to the expectile. Measured "
            "is the geometric mean of the paired ratios.",
            f"{_FIRST} and q < 2 and heavy",
            "expectile_ratio",
            highest=1,
        ),
    ],
    "Ciuperca (2016): the fused quantile estimator": [
        *_oracle_properties(_SECOND),
        Claim(
            "Ties",
            "The fused penalty makes the differences between neighbouring groups sparse: groups "
            "that are truly equal come out equal.",
            f"{_SECOND} and kind == 'theory'",
            "blocks_exact",
            0.9,
        ),
        Claim(
            "Same variance as without fusion",
            "The limit variance is that of the adaptive group LASSO without fusion. A ratio below "
            "the range contradicts this in the fused estimator's favour.",
            _SECOND,
            "unfused_ratio",
            0.8,
            1.25,
        ),
    ],
}


def overall(verdicts: Sequence[str]) -> str:
    """A claim's verdict, from those of its cells."""
    if FAILED in verdicts:
        return "held in part" if HELD in verdicts else FAILED
    if HELD in verdicts:
        return "held where decided" if UNDECIDED in verdicts else HELD
    return UNDECIDED if verdicts else "not tested"


def _theirs(study: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The methods that are the papers' estimator, and the oracles."""
    return [m for m in study["methods"] if m["model"] == "oracle" or is_papers(m["settings"])]


def _papers_fits(paths: Sequence[Path], study: Mapping[str, Any]) -> pd.DataFrame:
    """The fits of the papers' estimator, with the columns that the claims ask about."""
    fits, _ = read_study(paths, study)
    fits = with_references(fits[fits["name"].isin([each["name"] for each in _theirs(study)])])
    laws = [study["laws"].get(name, {}) for name in fits["errors"]]
    return fits.assign(
        study=study["name"],
        kind=study["kind"],
        skewed=[not law.get("symmetric") for law in laws],
        heavy=[bool(law.get("moments")) for law in laws],
    )[fits["model"] == "selected"]


def _measure(claim: Claim, fits: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """At a study's largest n, beside the same at its smallest, which shows the trend."""
    rows = summarise(fits.query(claim.fits), keys, [claim.measure])
    if "n" not in keys:
        return rows
    cells = rows.groupby([key for key in keys if key != "n"], observed=True)[claim.measure]
    rows.insert(len(keys), "at_the_smallest_n", cells.transform("first"))
    return rows[rows["n"] == rows["n"].max()]


def _test(claim: Claim, studies: Sequence[pd.DataFrame]) -> dict[str, Any]:
    keys = [key for key in ("study", *KEYS) if key != "n" or claim.measure != "slope_excess"]
    rows = defined(pd.concat(_measure(claim, fits, keys) for fits in studies), claim.measure)
    if "n" in keys and rows["at_the_smallest_n"].equals(rows[claim.measure]):
        rows = rows.drop(columns="at_the_smallest_n")
    verdicts = list(map(claim.verdict, rows[claim.measure]))
    table = Table("", "", rows.assign(verdict=verdicts), keys).printed() if verdicts else None
    counts = [verdicts.count(each) for each in (HELD, FAILED, UNDECIDED)]
    return {"claim": claim, "verdict": overall(verdicts), "counts": counts, "table": table}


def run(
    fits: list[Path],
    coefficients: list[Path],
    page: Path,
    studies: list[Mapping[str, Any]],
    seed: int,
) -> None:
    every = [_papers_fits([fits[k], coefficients[k]], study) for k, study in enumerate(studies)]
    used = [
        ({**study, "methods": _theirs(study)}, fits)
        for study, fits in zip(studies, every, strict=True)
        if len(fits)
    ]
    render(
        "claims.md.j2",
        page,
        papers={paper: [_test(claim, every) for claim in own] for paper, own in CLAIMS.items()},
        studies={study["name"]: list(describe_study(study, fits)) for study, fits in used},
        replications=min((fits["replication"].nunique() for _, fits in used), default=0),
        enough=ENOUGH,
        seed=seed,
    )
