"""The method's settings, shared by the estimator, the command and the pipeline."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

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
    "final": (),
}


class Settings(BaseModel):
    """How to select and estimate. docs/method.md explains each setting."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    tau: Tau = 0.5
    q: Power = 2.0
    gamma: NonNegative = 1.0
    lam: Literal["cv", "bic", "ebic", "rate"] | NonNegative = "cv"
    rate_constant: Annotated[float, Field(gt=0)] = 1.0
    rate_exponent: Annotated[float, Field(gt=0)] | None = None
    fused: bool = False
    fusion: Literal["auto"] | NonNegative = "auto"
    penalty: Literal["adaptive", "lasso", "scad", "mcp"] = "adaptive"
    concavity: Annotated[float, Field(gt=1)] | None = None
    l1_ratio: Annotated[float, Field(ge=0, le=1)] = 0.0
    ridge: NonNegative = 0.0
    pilot: Literal["group_lasso", "unpenalised", "ridge"] | tuple[float, ...] = "group_lasso"
    cv_rule: Literal["paired", "min", "1se"] = "paired"
    refit: Literal["auto"] | bool = "auto"
    fit_intercept: bool = True
    standardize: bool = True
    tol: Annotated[float, Field(gt=0, lt=1)] = 1e-6
    max_iter: Annotated[int, Field(ge=1)] = 1000

    @classmethod
    def create(cls, preset: str = "default", **options: Any) -> "Settings":
        """A preset with some settings replaced. A bad value gets a one-line InputError."""
        if preset not in PRESETS:
            raise InputError(f"preset = {preset!r}: should be one of {', '.join(PRESETS)}")
        try:
            return cls(**PRESETS[preset] | options)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            if name not in cls.model_fields:
                known = ", ".join(cls.model_fields)
                raise InputError(f"unknown setting {name!r}; the settings are {known}") from None
            allowed = (
                e["msg"].removeprefix("Input ") for e in error.errors() if e["loc"][0] == name
            )
            raise InputError(f"{name} = {options[name]!r}: {', or '.join(allowed)}") from None

    @property
    def exponent(self) -> float:
        """The power of the pilot's norms in the weights: gamma, for the adaptive penalty alone."""
        return self.gamma if self.penalty == "adaptive" else 0.0

    def up_to(self, stage: Stage) -> dict[str, Any]:
        """The settings that decide a stage's result, as plain data."""
        stages = list(_FIRST_READ)
        names = {name for s in stages[: stages.index(stage) + 1] for name in _FIRST_READ[s]}
        return self.model_dump(mode="json", include=names)
