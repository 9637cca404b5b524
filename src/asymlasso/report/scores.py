"""A study's scores as the report reads them. docs/artifacts.md lists the stored columns."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from asymlasso.errors import InputError
from asymlasso.report import words
from asymlasso.report.estimates import Z
from asymlasso.report.measures import MEASURES, split
from asymlasso.report.verdicts import unmet_conditions
from asymlasso.report.words import About, Name, joined, named, partner, show
from asymlasso.results.wording import counted

FROM_LAW = Name("from_law", "eq. (15)")
_SELECTION = ["size", "true_found", "null_dropped", "exact", "blocks_exact"]
_NOTES = [
    "there are too few rows for an unpenalised pilot, so a group LASSO replaces it",
    "the errors lack the moment of order 2q that the theory assumes",
]


def with_names(table: pd.DataFrame, about: About) -> pd.DataFrame:
    """Name the methods and order them. A swept setting is missing for a method that ignores it."""
    swept = [m["name"] for m in about["methods"] if m["model"] == "selected" and not m["external"]]
    ignored = ~table["method"].isin(swept)
    settings = {name: table[name].mask(ignored) for name in about["sweep"]}
    return table.assign(method=named(table["method"], about["methods"]), **settings)


def with_cells(table: pd.DataFrame, about: About) -> pd.DataFrame:
    """Name the rest of a study's keys. Eq. (15) is one `asked_tau`, although its tau varies."""
    taus = [FROM_LAW if isinstance(tau, str) else tau for tau in about["taus"]]
    asked = table["tau"].map(lambda tau: tau if tau in taus else FROM_LAW)
    return with_names(table, about).assign(
        design=named(table["design"], about["designs"]),
        errors=named(table["errors"], ({"name": k} | law for k, law in about["laws"].items())),
        asked_tau=pd.Categorical(asked, pd.Index(taus, object)),
    )


def _standardised(z: pd.DataFrame, fit: list[str]) -> pd.DataFrame:
    """Each coefficient's error in standard deviations of the limit law, and its squares."""
    # Signed so that shrinkage is negative, and does not cancel between coefficients.
    error = (z["estimate"] - z["truth"]) * np.where(z["truth"] < 0, -1, 1)
    for law in ("", "untied_"):
        z[f"{law}z"] = error / z[f"{law}limit_se"].astype(float).replace(np.inf, np.nan)
        own = z.groupby([*fit[:-1], "column"], dropna=False)[f"{law}z"]
        count = own.transform("count")
        z[f"{law}z_square"] = (z[f"{law}z"] - own.transform("mean")) ** 2 * count / (count - 1)
    return z.assign(z_inside=(z["z"].abs() <= Z).astype(float).where(z["z"].notna()))


@dataclass(frozen=True)
class Scores:
    about: About
    fits: pd.DataFrame  # a row for each fit, with the scores of those that it is compared with
    z: pd.DataFrame  # a row for each fit and coefficient of the first true group

    @classmethod
    def read(cls, fits: Path, coefficients: Path, about: About) -> "Scores":
        swept = [*about["options"], *about["sweep"]]
        ours = {"name", "line", "note", "z", *(MEASURES if about["kind"] == "theory" else ())}
        if taken := ours & set(swept):
            raise InputError(
                f"rename the swept option {min(taken)!r}: the report has such a column"
            )
        fit = ["design", "errors", "n", "tau", "q", "method", *swept, "replication"]
        # A tau that is both given and the result of eq. (15) was fitted twice.
        table = pd.read_parquet(fits).drop_duplicates(fit)
        columns = [*fit, "column", "estimate", "truth", "limit_se", "untied_limit_se"]
        z = pd.read_parquet(coefficients).reindex(columns=columns)
        z = _standardised(z.drop_duplicates([*fit, "column"]), fit)
        # A replication's coefficients are dependent, so each is averaged over them first.
        means = z.groupby(fit, dropna=False)[["z", "z_square", "untied_z_square", "z_inside"]]
        table = table.merge(means.mean().reset_index().astype(table.dtypes[fit]), "left", on=fit)
        table["unmet"] = unmet_conditions(table, about)
        table["note"] = np.select([table["pilot_replaced"], ~table["moments_hold"]], _NOTES, "")
        table["name"] = table["method"]
        # A reference selects nothing, and only a fused method or the user's own can find ties.
        table[_SELECTION] = table[_SELECTION].astype(float).where(table["model"] == "selected")
        ties = table["external"] & (table["true_blocks"] < table["true_size"])
        table["blocks_exact"] = table["blocks_exact"].where(table["fused"] | ties)
        return cls(about, with_cells(table, about), with_cells(z, about))._with_references()

    @property
    def cell(self) -> list[str]:
        """The keys of one simulated setting."""
        return ["design", *self.about["options"], "errors", "n", "asked_tau", "q"]

    @property
    def variant(self) -> list[str]:
        """The keys of one method at one value of each swept setting."""
        return ["method", *self.about["sweep"]]

    @property
    def keys(self) -> list[str]:
        return self.cell + self.variant

    @property
    def replications(self) -> str:
        return counted(self.fits["replication"].nunique(), "replication")

    @property
    def selecting(self) -> pd.DataFrame:
        return self.fits[self.fits["model"] == "selected"]

    def _with_references(self) -> "Scores":
        """Beside each fit, the errors of those on the same sample that it is compared with."""
        fits, methods = self.fits, self.about["methods"]

        def beside(rows: pd.DataFrame, on: list[str], score: str = "squared_error") -> pd.Series:
            """For each fit, the score of the one among `rows` that agrees with it `on` these."""
            on = [*on, "replication"]
            found = fits[on].merge(rows[[*on, score]].drop_duplicates(on), "left", on=on)
            return found[score].astype(float).set_axis(fits.index)

        def partners(model: str) -> pd.DataFrame:
            """For each method, the fits of its partner under its own name."""
            pairs = [(m["name"], partner(m, methods, model).get("name")) for m in methods]
            table = pd.DataFrame(pairs, columns=["name", "partner"]).astype(str)
            return table.merge(fits.rename(columns={"name": "partner"}), on="partner")

        on, other_q = [*self.cell, "name"], [key for key in self.keys if key != "q"]
        quantile, is_other = fits[fits["q"] == 1], fits["q"] != 1
        references = {
            "oracle_error": beside(partners("oracle"), on),
            "unfused_error": beside(partners("selected"), [*on, *self.about["sweep"]]),
            "quantile_error": beside(quantile, other_q).where(is_other),
            "quantile_exact": beside(quantile, other_q, "exact").where(is_other),
            "expectile_error": beside(fits[fits["q"] == 2], other_q),
        }
        return Scores(self.about, fits.assign(**references), self.z)

    def describe(self) -> list[str]:
        """The paragraphs that say what was simulated and fitted."""
        sizes = joined(map(show, np.unique(self.fits["n"])))
        said = [f"Each setting has {self.replications} at n = {sizes}."]
        for own in split(self.fits, ["design"]):
            p, columns, true, blocks = (
                words.span(own[name]) for name in ("p", "columns", "true_size", "true_blocks")
            )
            tied = "" if blocks == true else f", in {blocks} blocks of equal groups"
            name = own["design"].iloc[0]
            said.append(f"“{name}” has {columns} columns in {p} groups, {true} of them true{tied}.")
        if len(laws := self.fits["errors"].dropna().unique().sort_values()):
            said.append(f"The errors are {joined(laws)}.")
        return [" ".join(said), words.describe_methods(self.about["methods"])]
