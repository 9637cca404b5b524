"""What a user says about one data set: an entry under `datasets:`, or the options of `fit`.

docs/data.md explains each key. This module stays free of pandas, as the Snakefile imports it.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from asymlasso.settings import Name

# YAML reads a level or a column called true as a switch.
Text = Annotated[str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]
Names = tuple[Text, ...]


class _Strict(BaseModel):
    # YAML reads -200 and a column called 2020 as numbers.
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Reading(_Strict):
    """How to read a file, where its content does not settle it."""

    missing: Names = ()
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None


class Folds(_Strict):
    scheme: Literal["auto", "random", "blocked", "forward", "grouped", "given"] = "auto"
    column: str | None = None
    count: Annotated[int, Field(ge=2)] | None = None

    @model_validator(mode="after")
    def _column_fits_scheme(self) -> Self:
        if self.column is None and self.scheme in ("grouped", "given"):
            raise ValueError("grouped and given folds need a column")
        if self.column is not None and self.scheme in ("auto", "random"):
            raise ValueError(
                "folds with a column need the scheme grouped, given, blocked or forward"
            )
        return self


class Reshape(_Strict):
    """Repeated measurements: a row for each unit (a day), a group for each time (an hour)."""

    unit: str
    variables: Annotated[Names, Field(min_length=1)]
    aggregate: Literal["max", "min", "mean", "median", "sum"]
    time: str | None = None  # None: the position of the row within its unit, from 1
    label: str = "time"

    @property
    def key_columns(self) -> list[str]:
        """The columns that say which measurement a row holds."""
        return [self.unit, self.time] if self.time else [self.unit]


class Dataset(Reading):
    name: Name = "data"
    title: str | None = None
    file: str
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    response: Text
    formula: str | None = None
    groups: dict[str, Names] | None = None
    ignore: Names = ()
    factors: Names = ()
    levels: dict[str, Names] = {}
    sample_weight: str | None = None
    unpenalised: Names = ()
    fuse: tuple[str | Names, ...] | None = None
    folds: Folds = Folds()
    test: Annotated[float, Field(gt=0, lt=1)] | None = None
    test_column: str | None = None
    reshape: Reshape | None = None

    @field_validator("folds", mode="before")
    @classmethod
    def _expand_short_folds(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"scheme": value}
        return {"count": value} if isinstance(value, int) else value

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for one, other in (("formula", "groups"), ("formula", "reshape"), ("test", "test_column")):
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise ValueError(f"give {one} or {other}, not both")
        if self.url and not self.sha256:
            raise ValueError("url needs sha256, the hash of the file, to check the download")
        return self
