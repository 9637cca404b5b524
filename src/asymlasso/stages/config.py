"""The schema of config.yaml. docs/config.md explains each key."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from asymlasso.data.simulate import LAWS, Design
from asymlasso.data.spec import Dataset
from asymlasso.errors import InputError
from asymlasso.settings import PRESETS, Name, NonNegative, Power, Settings, Tau

FROM_LAW = "from_law"  # in place of a tau: the one that eq. (15) gives for each error law
_SETTINGS = {"preset", *Settings.model_fields} - {"tau", "q"}


def _distinct(values: Iterable[Any]) -> Any:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{value!r} appears more than once")
    return values


_Set = Field(min_length=1), AfterValidator(_distinct)
Names = Annotated[tuple[str, ...], *_Set]
Taus = Annotated[tuple[Tau, ...], *_Set]
Powers = Annotated[tuple[Power, ...], *_Set]
Count = Annotated[int, Field(ge=1)]


class _Layer(BaseModel):
    """A level of the config at which any of the method's settings may be written."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    settings: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _gather_settings(cls, keys: Any) -> Any:
        if not isinstance(keys, Mapping):
            return keys
        if "settings" in keys:
            raise ValueError("unknown key 'settings': write each setting as a key of its own")
        given = {key: value for key, value in keys.items() if key in _SETTINGS}
        preset = str(given.pop("preset", "default"))
        Settings.create(preset, **given)
        others = {key: value for key, value in keys.items() if key not in _SETTINGS}
        return others | {"settings": PRESETS[preset] | given}


class Method(_Layer):
    name: Name
    # Which groups the final fit has. All but "selected" are unpenalised reference fits.
    model: Literal["selected", "oracle", "full", "empty"] = "selected"


class _Grid(_Layer):
    """What studies and data sets share. None stands for the top-level value."""

    qs: Powers | None = None
    gammas: Annotated[tuple[NonNegative, ...], *_Set] | None = None


class Study(_Grid):
    name: Name
    title: str | None = None
    kind: Literal["selection", "comparison", "theory", "sensitivity", "fusion"] = "selection"
    designs: Names
    errors: Names
    sizes: Annotated[tuple[Count, ...], *_Set]
    taus: Annotated[tuple[Tau | Literal["from_law"], ...], *_Set] | None = None
    methods: Names
    replication_factor: Count = 1


class Entry(_Grid, Dataset):
    """An entry under `datasets:`."""

    taus: Taus | None = None
    methods: Names = ("default", "unpenalised", "intercept_only")


class Config(_Layer):
    taus: Taus
    qs: Powers
    folds: Annotated[int, Field(ge=2)] = 5
    seed: Annotated[int, Field(ge=0)] = 0
    replications: Count = 30
    size_factor: Count = 1
    job_size: Count = 200
    threads: Count = 1
    methods: tuple[Method, ...]
    designs: tuple[Design, ...] = ()
    studies: tuple[Study, ...] = ()
    datasets: tuple[Entry, ...] = ()

    @classmethod
    def create(cls, keys: Mapping[str, Any]) -> "Config":
        """The checked config. A mistake gets a one-line InputError that names the key."""
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            raise InputError(f"config: {_explain(error, keys)}") from None

    def design(self, name: str) -> Design:
        return next(design for design in self.designs if design.name == name)

    def sizes(self, study: Study) -> list[int]:
        return [n * self.size_factor for n in study.sizes]

    def cells(self, owner: Study | Entry) -> Iterator[tuple[float | str, float]]:
        """Each (tau, q) of a study or data set."""
        return product(owner.taus or self.taus, owner.qs or self.qs)

    def variants(self, owner: Study | Entry) -> Iterator[tuple[Method, Settings]]:
        """Each method of a study or data set, once for each of its `gammas`."""
        methods = {method.name: method for method in self.methods}
        for method in map(methods.__getitem__, owner.methods):
            settings = Settings.create(**self.settings | owner.settings | method.settings)
            gammas = owner.gammas if method.model == "selected" else None
            for gamma in gammas or [settings.gamma]:
                yield method, settings.model_copy(update={"gamma": gamma})

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        owners: list[Study | Entry] = [*self.studies, *self.datasets]
        if not owners:
            raise ValueError("studies and datasets are both empty: there is nothing to build")
        for named in (self.methods, self.designs, owners):
            _distinct([each.name.lower() for each in named])  # folders may ignore case
        for owner in owners:
            _known(owner, "methods", [method.name for method in self.methods])
            if all(method.model != "selected" for method, _ in self.variants(owner)):
                raise ValueError(f"{owner.name}.methods: all are reference fits, and none selects")
        for study in self.studies:
            _known(study, "designs", [design.name for design in self.designs])
            _known(study, "errors", list(LAWS))
            self._check_study(study)
        for entry in self.datasets:
            if any(method.model == "oracle" for method, _ in self.variants(entry)):
                raise ValueError(f"{entry.name}.methods: only a simulation has an oracle")
        return self

    def _check_study(self, study: Study) -> None:
        for design, n in product(map(self.design, study.designs), self.sizes(study)):
            if n < 2 * self.folds:
                raise ValueError(f"{study.name}.sizes: {n} rows are too few for {self.folds} folds")
            if design.p(n) < len(design.coefficients):
                raise ValueError(
                    f"{study.name}.sizes: at n = {n}, design {design.name} has {design.p(n)} "
                    f"groups, fewer than its {len(design.coefficients)} rows of coefficients"
                )
        for errors, (tau, q) in product(study.errors, self.cells(study)):
            law = LAWS[errors]
            if q - 1 >= law.moments and not (law.symmetric and tau in (0.5, FROM_LAW)):
                raise ValueError(
                    f"{study.name}.errors: {errors} has no Lq-quantile at tau = {tau}, q = {q}"
                )


def _known(owner: Study | Entry, key: str, known: list[str]) -> None:
    for name in getattr(owner, key):
        if name not in known:
            raise ValueError(f"{owner.name}.{key}: {name!r} should be one of {', '.join(known)}")


def _explain(error: ValidationError, keys: Any) -> str:
    """The first mistake. An unknown key comes first, as a typo also makes a key go missing."""
    first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
    # Follow the location as far as it goes through the user's keys; the rest names schema parts.
    where = ""
    for step in first["loc"]:
        if isinstance(keys, Mapping) and (step in keys or first["type"] == "missing"):
            where, keys = f"{where}.{step}", keys.get(step)
        elif isinstance(keys, list) and isinstance(step, int):
            where, keys = f"{where}[{step}]", keys[step]
    where = where.removeprefix(".")
    if first["type"] == "extra_forbidden":
        typo = str(first["loc"][-1])
        models = Config, Study, Entry, Method, Design
        known = _SETTINGS.union(*(model.model_fields for model in models)) - {typo, "settings"}
        hint = "".join(f"; did you mean {key!r}?" for key in get_close_matches(typo, known, 1))
        return f"unknown key {where!r}{hint}"
    if first["type"] == "missing":
        return f"key {where!r} is missing"
    if first["type"] == "value_error":
        return f"{where}: {first['ctx']['error']}".removeprefix(": ")
    message = first["msg"].removeprefix("Input ").replace("valid tuple", "list")
    return f"{where} = {first['input']!r}: {message.replace('Tuple', 'the list')}"
