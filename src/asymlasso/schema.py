"""The config that `asymlasso fit` and the pipeline share. docs/config.md explains each key."""

from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from asymlasso.errors import InputError
from asymlasso.settings import PRESETS, Power, Settings, Tau, complaint

SETTINGS = {"preset", *Settings.model_fields} - {"tau", "q"}


def distinct(values: Iterable[Any]) -> Any:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{value!r} appears more than once")
    return values


SET = Field(min_length=1), AfterValidator(distinct)
Names = Annotated[tuple[str, ...], *SET]
Taus = Annotated[tuple[Tau, ...], *SET]
Powers = Annotated[tuple[Power, ...], *SET]


class Layer(BaseModel):
    """A level of the config at which any of the method's settings may be written."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    settings: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _gather_settings(cls, keys: Any) -> Any:
        if not isinstance(keys, Mapping):
            return keys
        if "settings" in keys:
            raise ValueError("unknown key 'settings': write each setting as a key of its own")
        given = {key: value for key, value in keys.items() if key in SETTINGS}
        preset = str(given.pop("preset", "default"))
        Settings.create(preset, **given)
        others = {key: value for key, value in keys.items() if key not in SETTINGS}
        return others | {"settings": PRESETS[preset] | given}


class Run(Layer):
    """The top level of a config. The command and the pipeline each add what they can run."""

    taus: Taus
    qs: Powers
    folds: Annotated[int, Field(ge=2)] = 5
    seed: Annotated[int, Field(ge=0)] = 0

    @classmethod
    def create(cls, keys: Mapping[str, Any], source: str = "config: ") -> Self:
        """The checked config. A mistake gets a one-line InputError that names the key."""
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            raise InputError(source + cls._explain(error, keys)) from None

    @classmethod
    def _explain(cls, error: ValidationError, keys: Any) -> str:
        """The first mistake. An unknown key comes first, as a typo also makes a key go missing."""
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        # Follow the location as far as it goes through the user's keys; the rest names types.
        where = ""
        for step in first["loc"]:
            if isinstance(keys, Mapping) and (step in keys or first["type"] == "missing"):
                where, keys = f"{where}.{step}", keys.get(step)
            elif isinstance(keys, list) and isinstance(step, int):
                where, keys = f"{where}[{step}]", keys[step]
        where = where.removeprefix(".")
        if first["type"] == "extra_forbidden":
            typo = str(first["loc"][-1])
            close = get_close_matches(typo, cls._known_keys() - {typo}, 1)
            return f"unknown key {where!r}" + (f"; did you mean {close[0]!r}?" if close else "")
        if first["type"] == "missing":
            return f"key {where!r} is missing"
        if first["type"] == "value_error":
            return f"{where}: {first['ctx']['error']}".removeprefix(": ")
        return f"{where} = {first['input']!r}: {complaint(first)}"

    @classmethod
    def _known_keys(cls) -> set[str]:
        schema = cls.model_json_schema()
        parts = [schema, *schema.get("$defs", {}).values()]
        return SETTINGS.union(*(part.get("properties", ()) for part in parts)) - {"settings"}
