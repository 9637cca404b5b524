"""What the two papers claim, beside what the studies measured.

To add a claim, add an entry to PAPERS. Verdicts follow from its bounds, and are never written.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from asymlasso.report.estimates import Estimate
from asymlasso.report.measures import defined, split, summarise
from asymlasso.report.page import render
from asymlasso.report.scores import Scores
from asymlasso.report.tables import Table
from asymlasso.report.verdicts import ENOUGH, HELD, Range, overall
from asymlasso.report.words import About, is_papers, joined, label, show, title
from asymlasso.results.text import write_csv


@dataclass(frozen=True)
class Claim:
    title: str
    statement: str
    fits: str  # those that test it, as a pandas query
    measure: str
    bounds: Range
    kind: str = "theorem"  # only fits that meet its conditions test a theorem; else "remark"
    limit: bool = True  # whether it speaks of n tending to infinity


def _theorems(fits: str, untied: str) -> list[Claim]:
    """What both papers prove. The query `untied` picks those of the `fits` without true ties."""
    sparse = "The selected groups are the true groups with a probability that tends to 1."
    normal = "The true groups' estimates tend to a normal law"
    rate = "The error is of order √(p / n): on log scales, it falls with n at least as steeply."
    tails = f"{normal}, so 95% of them lie within 1.96 standard deviations."
    oracle = "In the limit, the estimator is as accurate as a fit that knows the true groups."
    return [
        Claim("Sparsity, p fixed", sparse, f"{fits} and growth == 0", "exact", Range(0.9)),
        Claim("Sparsity, p growing", sparse, f"{fits} and growth > 0", "exact", Range(0.9)),
        Claim("Rate", rate, fits, "slope_excess", Range(highest=0.1)),
        Claim("Limit law, mean", f"{normal} around the truth.", untied, "bias", Range(-0.25, 0.25)),
        Claim("Limit law, variance", f"{normal} of known variance.", untied, "variance", _NEAR_1),
        Claim("Limit law, tails", tails, untied, "inside", Range(0.92, 0.98)),
        Claim("Oracle accuracy", oracle, untied, "oracle_ratio", Range(highest=1.2)),
    ]


_NEAR_1 = Range(0.8, 1.25)
_FIRST, _SECOND = "not fused and q > 1", "fused and q == 1"
_TIED, _SKEWED = f"{_SECOND} and true_blocks < true_size", f"{_FIRST} and skewed and compared"
PAPERS = {
    "Alcaraz and Ciuperca (2022)": [
        *_theorems(_FIRST, _FIRST),
        Claim("Sparsity, p of the order of n",
              "The results remain valid when p is of the order of n. No rate of λ meets the "
              "conditions used here, so an information criterion chooses it.",
              f"{_FIRST} and moments_hold and growth == 1 and not pilot_replaced and by_bic",
              "exact", Range(0.9), "remark"),
        Claim("Selection against the quantile loss",
              "Under asymmetric errors, q > 1 selects about as well as the quantile loss.",
              _SKEWED, "exact_gain", Range(-0.1), "remark", limit=False),
        Claim("Accuracy against the quantile loss",
              "Under asymmetric errors, q > 1 is about as accurate as the quantile loss.",
              _SKEWED, "quantile_ratio", Range(highest=1.1), "remark", limit=False),
        Claim("Outliers",
              "For data with outliers, a q between 1 and 2 is preferable to the expectile.",
              f"{_FIRST} and q < 2 and heavy and compared",
              "expectile_ratio", Range(highest=1), "remark", limit=False),
    ],
    "Ciuperca (2016)": [
        *_theorems(_SECOND, f"{_SECOND} and true_blocks == true_size"),
        Claim("Limit law, variance with true ties",
              "The limit variance is that of the fit without fusion, also where neighbours are "
              "truly equal, as the paper's assumptions allow. A smaller variance contradicts the "
              "stated law, but means that the estimator is more accurate than the paper says.",
              _TIED, "untied_variance", _NEAR_1),
        Claim("Ties",
              "The fused penalty makes the differences between neighbours sparse. It is tested "
              "in its strong sense, that groups which are truly equal are estimated as equal.",
              f"{_TIED} and unmet == ''", "blocks_exact", Range(0.9), "remark"),
    ],
}  # fmt: skip


def _papers_fits(scores: Scores) -> pd.DataFrame:
    """The fits of the papers' estimator, with the columns that the claims ask about."""
    about = scores.about
    lams = {each["name"]: each["settings"]["lam"] for each in about["methods"] if is_papers(each)}
    fits = scores.fits[scores.fits["name"].isin(list(lams))]
    errors, laws = fits["errors"].map(lambda name: name.key, "ignore"), about["laws"].items()
    return fits.assign(
        compared=about["kind"] == "comparison",
        by_bic=fits["name"].map(lams).isin(["bic", "ebic"]),
        skewed=errors.isin([name for name, law in laws if not law["symmetric"]]),
        heavy=errors.isin([name for name, law in laws if law["moments"]]),
    )


def _judge(claim: Claim, scores: Scores, fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each setting. A limit is judged at the largest n, with its trend from the least."""
    fits = fits.query(claim.fits)
    if claim.kind == "theorem":
        fits = fits[fits["unmet"] == ""]
    if claim.limit and fits["n"].nunique() < 2:
        fits = fits[:0]
    across_n = [key for key in scores.keys if key != "n"]
    keys = across_n if claim.measure == "slope_excess" else scores.keys
    rows = defined(summarise(fits, keys, [claim.measure]), claim.measure)
    enough, judged = fits["replication"].nunique() >= ENOUGH, []
    for own in split(rows, across_n if claim.limit else keys):
        last, first = own[claim.measure].iloc[-1], Estimate()
        result = str(last)
        if len(own) > 1:
            first = own[claim.measure].iloc[0]
            result = f"{replace(first, se=math.nan)} → {last}"
        verdict, trend = claim.bounds.judge(last, first, claim.limit) if enough else ("", "")
        result = f"{result} {verdict}, {trend}".strip(", ")
        judged.append(own[keys].iloc[-1].to_dict() | {"verdict": verdict, "result": result})
    return pd.DataFrame(judged, columns=[*keys, "verdict", "result"]).astype(rows.dtypes[keys])


def _table(judged: pd.DataFrame) -> dict[str, Any]:
    keys = list(judged.columns.drop(["verdict", "result"]))
    across = "rate_constant" if "rate_constant" in keys else "asked_tau"
    return Table("", "", judged, keys, ["result"], [across]).page()


def _test(claim: Claim, studies: Sequence[tuple[Scores, pd.DataFrame]]) -> dict[str, Any]:
    """The claim's verdict over all studies, and a table from each study that tests it."""
    judged = {scores.about["name"]: _judge(claim, scores, fits) for scores, fits in studies}
    judged = {name: rows for name, rows in judged.items() if len(rows)}
    every = pd.concat([pd.DataFrame(columns=["verdict", "rate_constant"]), *judged.values()])
    held = every["verdict"].eq(HELD).groupby(every["rate_constant"]).all()
    verdict = overall(list(every["verdict"]), claim.limit, held.any())
    if verdict == HELD and not held.all():
        verdict += f" for C = {joined(show(c, 'g') for c in held.index[held])}"
    return {
        "claim": claim.title,
        "kind": claim.kind,
        "statement": claim.statement,
        "rule": f"{label(claim.measure)} {claim.bounds}",
        "verdict": verdict,
        "studies": " ".join(judged),
        "tables": list(map(_table, judged.values())),
    }


def run(
    fits: list[Path], coefficients: list[Path], page: Path, verdicts: Path,
    studies: list[About], seed: int,
) -> None:  # fmt: skip
    every = map(Scores.read, fits, coefficients, studies)
    used = [(scores, own) for scores in every if len(own := _papers_fits(scores))]
    papers = {paper: [_test(claim, used) for claim in own] for paper, own in PAPERS.items()}
    tests = [{"paper": paper} | test for paper, own in papers.items() for test in own]
    write_csv(pd.DataFrame(tests).drop(columns="tables"), verdicts)
    names = {name for test in tests for name in test["studies"].split()}
    described = {title(s.about): s.describe() for s, _ in used if s.about["name"] in names}
    render("claims.md.j2", page, papers=papers, studies=described, enough=ENOUGH, seed=seed)
