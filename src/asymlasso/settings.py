"""The method's settings, shared by the estimator, the command and the pipeline."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from asymlasso.errors import InputError

Tau = Annotated[float, Field(gt=0, lt=1)]
Power = Annotated[float, Field(ge=1)]
NonNegative = Annotated[float, Field(ge=0)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]  # safe in a path
Stage = Literal["pilot", "weights", "tuning", "final"]

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    # The papers' estimator: no intercept, no standardisation, no refit.
    "paper": {
        "pilot": "unpenalised",
        "fit_intercept": False,
        "standardize": False,
        "cv_rule": "min",
        "refit": False,
    },
    "group_lasso": {"penalty": "lasso", "cv_rule": "min", "refit": False},
}

# The first stage that reads each setting; every later stage depends on it too.
_FIRST_READ: dict[Stage, tuple[str, ...]] = {
    "pilot": (
        *("tau", "q", "fit_intercept", "standardize", "tol", "max_iter"),
        *("pilot", "penalty", "fused", "l1_ratio"),
    ),
    "weights": ("gamma",),
    "tuning": (
        "lam",
        "rate_constant",
        "rate_exponent",
        "fusion",
        "concavity",
        "ridge",
        "cv_rule",
        "refit",
    ),
    "final": ("shared_selection",),
}


def complaint(error: ErrorDetails) -> str:
    """Pydantic's message about one value, to follow the value's name."""
    message = error["msg"].removeprefix("Input ")
    return message.replace("valid tuple", "list").replace("Tuple", "the list")


class Settings(BaseModel):
    """How to select and estimate. docs/method.md explains each setting.

    A setting with a description is an option of `asymlasso fit`, with that as its help.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    tau: Tau = 0.5
    q: Power = 2.0
    gamma: NonNegative = Field(
        default=1.0, description="the power of the pilot in the adaptive weights"
    )
    lam: Literal["cv", "bic", "ebic", "rate"] | NonNegative = Field(
        default="cv", description="how lambda is chosen: cv, bic, ebic, rate or a number"
    )
    rate_constant: float = Field(
        default=1.0, gt=0, description="C in lambda = C n^-a, for lam = rate"
    )
    rate_exponent: float | None = Field(default=None, gt=0, description="a in lambda = C n^-a")
    fused: bool = False
    fusion: Literal["auto"] | NonNegative = Field(
        default="auto", description="the fusion penalty relative to lambda, or auto"
    )
    penalty: Literal["adaptive", "lasso", "scad", "mcp"] = Field(
        default="adaptive", description="adaptive, lasso, scad or mcp"
    )
    concavity: float | None = Field(default=None, gt=1, description="the parameter of scad and mcp")
    l1_ratio: float = Field(default=0.0, ge=0, le=1, description="above 0: the sparse-group LASSO")
    ridge: NonNegative = Field(default=0.0, description="above 0: the group elastic net")
    pilot: Literal["group_lasso", "cv_group_lasso", "unpenalised", "ridge"] | tuple[float, ...] = (
        Field(
            default="group_lasso",
            description="the first fit, from which the adaptive weights come: group_lasso, "
            "cv_group_lasso, unpenalised or ridge",
        )
    )
    cv_rule: Literal["paired", "min", "1se"] = Field(
        default="paired", description="how cross-validation chooses: paired, min or 1se"
    )
    refit: Literal["auto"] | bool = Field(
        default="auto", description="refit the selected groups without penalty: auto, true or false"
    )
    shared_selection: bool = Field(default=False, description="select the same groups at every tau")
    fit_intercept: bool = Field(default=True, description="fit an unpenalised intercept")
    standardize: bool = Field(default=True, description="scale the columns to variance 1")
    tol: float = Field(
        default=1e-6, gt=0, lt=1, description="the largest relative duality gap accepted"
    )
    max_iter: int = Field(default=1000, ge=1, description="the solver's limit on iterations")

    @model_validator(mode="after")
    def _scad_is_defined(self) -> Self:
        if self.penalty == "scad" and self.concavity is not None and self.concavity <= 2:
            raise ValueError(f"concavity = {self.concavity:g}: should be above 2 for scad")
        return self

    @classmethod
    def create(cls, preset: str = "default", **options: Any) -> "Settings":
        """A preset with some settings replaced. A bad value gets a one-line InputError."""
        if preset not in PRESETS:
            raise InputError(f"preset = {preset!r}: should be one of {', '.join(PRESETS)}")
        try:
            return cls(**PRESETS[preset] | options)
        except ValidationError as error:
            if not error.errors()[0]["loc"]:  # two settings that do not go together
                raise InputError(str(error.errors()[0]["ctx"]["error"])) from None
            name = str(error.errors()[0]["loc"][0])
            if name not in cls.model_fields:
                known = ", ".join(cls.model_fields)
                raise InputError(f"unknown setting {name!r}; the settings are {known}") from None
            allowed = (complaint(e) for e in error.errors() if e["loc"][0] == name)
            raise InputError(f"{name} = {options[name]!r}: {', or '.join(allowed)}") from None

    @property
    def exponent(self) -> float:
        """The power of the pilot's norms in the weights: gamma, for the adaptive penalty alone."""
        return self.gamma if self.penalty == "adaptive" else 0.0

    @property
    def refits(self) -> bool:
        """Whether the selected model is refitted, unless a shrunken fit turns out better."""
        if self.refit != "auto":
            return self.refit
        return self.lam in ("bic", "ebic") or (self.lam == "cv" and not self.ridge)

    @property
    def tests(self) -> bool:
        """Whether likelihood-ratio tests revise the model that cross-validation chose."""
        return (self.lam, self.cv_rule) == ("cv", "paired")

    def up_to(self, stage: Stage) -> dict[str, Any]:
        """The settings that decide a stage's result, as plain data."""
        stages = list(_FIRST_READ)
        names = {name for s in stages[: stages.index(stage) + 1] for name in _FIRST_READ[s]}
        return self.model_dump(mode="json", include=names)
