"""The schema of config.yaml. docs/config.md explains each key."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from asymlasso.data.simulate import Law, Linear
from asymlasso.data.spec import Dataset
from asymlasso.data.yaml_file import read_yaml
from asymlasso.schema import SET, SETTINGS, Layer, Names, Powers, Run, Taus, distinct
from asymlasso.settings import Name, NonNegative, Settings, Tau

# To add a law, add a line.
LAWS = {
    "normal": Law("N(0, 1)", "norm", symmetric=True),
    "exponential": Law("Exp(1) − 1.5", "expon", loc=-1.5),
    "normal_chi2": Law("N(0, 1) + χ²(2) − 2.5", "exponnorm", shape=2, loc=-2.5),
    "gamma2": Law("Gamma(2) − 2", "gamma", shape=2, loc=-2),
    "gumbel": Law("Gumbel", "gumbel_r"),
    "t5": Law("t(5)", "t", shape=5, symmetric=True, moments=5),
    "t3": Law("t(3)", "t", shape=3, symmetric=True, moments=3),
    "cauchy": Law("Cauchy", "cauchy", symmetric=True, moments=1),
}
FROM_LAW = "from_law"  # in place of a tau: the one that eq. (15) gives for each error law


def _sweepable(name: str) -> str:
    # The scores have columns of these names already, for what tuning chose.
    if name not in SETTINGS - {"preset", "lam", "fusion", "refit"}:
        raise ValueError(f"{name!r} is no setting that can be swept: list a method for each value")
    return name


Count = Annotated[int, Field(ge=1)]
Function = Annotated[str, Field(pattern=r"^\w[\w.]*:\w+$")]  # "module:name"
Sweep = dict[Annotated[str, AfterValidator(_sweepable)], Annotated[tuple[Any, ...], *SET]]


def combinations(sweep: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


class Method(Layer):
    name: Name
    title: str | None = None
    # Which groups the final fit has. All but "selected" are unpenalised reference fits.
    model: Literal["selected", "oracle", "full", "empty"] = "selected"
    sweep: Sweep = Field(default={})
    function: Function | None = None
    options: dict[str, Any] = Field(default={})
    rule: str | None = None

    @property
    def own(self) -> bool:
        return bool(self.function or self.rule)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.function, self.rule, self.sweep, self.model != "selected"))) > 1:
            raise ValueError("give only one of function, rule, sweep and model")
        if self.options and not self.function:
            raise ValueError("options are for a function: write each setting as a key of its own")
        return self


class Design(BaseModel, frozen=True, extra="forbid"):
    name: Name
    title: str | None = None
    generator: Function | None = None  # None: the built-in one
    options: dict[str, Any] = Field(default={})
    folds: Literal["auto", "random", "blocked", "forward"] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _gather_options(cls, keys: Any) -> Any:
        """The built-in generator's options are keys of the design."""
        if not isinstance(keys, Mapping) or keys.get("generator") or "options" in keys:
            return keys
        options = {key: value for key, value in keys.items() if key not in cls.model_fields}
        return {key: keys[key] for key in keys.keys() - options} | {"options": options}

    @property
    def sweep(self) -> dict[str, list[Any]]:
        tables = () if self.generator else ("coefficients", "spread")
        return {k: v for k, v in self.options.items() if isinstance(v, list) and k not in tables}

    def built_in(self) -> list[Linear]:
        swept = [] if self.generator else combinations(self.sweep)
        return [Linear(**self.options | values) for values in swept]

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        for name, values in self.sweep.items():
            if not distinct([*map(repr, values)]):
                raise ValueError(f"{name} is an empty list")
        for design in self.built_in():
            sizes, spread = [*map(len, design.coefficients)], [*map(len, design.spread)]
            if spread != sizes[: len(spread)]:
                raise ValueError("spread should have rows like the first rows of coefficients")
        return self


class _Grid(Layer):
    """What studies and data sets share. None stands for the top-level value."""

    qs: Powers | None = None
    gammas: Annotated[tuple[NonNegative, ...], *SET] | None = None
    sweep: Sweep = Field(default={})


class Study(_Grid):
    name: Name
    title: str | None = None
    kind: Literal[
        "selection", "comparison", "theory", "sensitivity", "fusion", "location_scale"
    ] = "selection"
    designs: Names
    errors: Names = ()
    sizes: Annotated[tuple[Count, ...], *SET]
    taus: Annotated[tuple[Tau | Literal["from_law"], ...], *SET] | None = None
    methods: Names
    replication_factor: Count = 1


class Entry(_Grid, Dataset):
    """An entry under `datasets:`."""

    taus: Taus | None = None
    methods: Names = ("default", "unpenalised", "intercept_only")


class Config(Run):
    replications: Count = 30
    size_factor: Count = 1
    job_size: Count = 200
    threads: Count = 1
    methods: tuple[Method, ...]
    designs: tuple[Design, ...] = ()
    studies: tuple[Study, ...] = ()
    datasets: tuple[Entry, ...] = ()
    own: Any = None  # for a study's own rules

    @classmethod
    def read(cls, files: Sequence[str], overrides: Mapping[str, Any]) -> "Config":
        """A top-level key of a later file replaces that of an earlier one."""
        keys = {key: value for file in files for key, value in read_yaml(Path(file)).items()}
        return cls.create(keys | dict(overrides))

    @classmethod
    def _known_keys(cls) -> set[str]:
        return super()._known_keys() | set(Linear.model_fields)

    def results_keys(self) -> dict[str, Any]:
        """The keys that decide the results, with their defaults filled in."""
        return self.model_dump(mode="json", exclude={"job_size", "threads", "own"})

    def owner(self, source: str) -> Any:
        """The study or data set of a path below results/stages."""
        return named([*self.studies, *self.datasets], source.split("/")[0])

    def cells(self, owner: Study | Entry) -> dict[str, tuple[float | str, float]]:
        """Each (tau, q) of a study or data set, by name."""
        pairs = product(owner.taus or self.taus, owner.qs or self.qs)
        return {f"tau_{tau}_q_{str(q).removesuffix('.0')}": (tau, q) for tau, q in pairs}

    def variants(self, owner: Study | Entry) -> Iterator[tuple[Method, dict[str, Any], Settings]]:
        """Each method of a study or data set, once for each value of its swept settings."""
        for method in (named(self.methods, name) for name in owner.methods):
            sweep = ({"gamma": owner.gammas} if owner.gammas else {}) | owner.sweep | method.sweep
            for values in combinations({} if method.own or method.model != "selected" else sweep):
                given = self.settings | owner.settings | method.settings | values
                settings = Settings.create(**given)
                yield method, settings.model_dump(mode="json", include=set(values)), settings

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        owners: list[Study | Entry] = [*self.studies, *self.datasets]
        if not owners:
            raise ValueError("studies and datasets are both empty: there is nothing to build")
        for things in (self.methods, self.designs, owners):
            distinct([each.name.lower() for each in things])  # folders may ignore case
        for owner in owners:
            _known(owner, "methods", [method.name for method in self.methods])
            models = {method.model for method, _, _ in self.variants(owner)}
            if "selected" not in models:
                raise ValueError(f"{owner.name}.methods: all are reference fits, and none selects")
            if "oracle" in models and isinstance(owner, Entry):
                raise ValueError(f"{owner.name}.methods: only a simulation has an oracle")
        for study in self.studies:
            _known(study, "designs", [design.name for design in self.designs])
            _known(study, "errors", list(LAWS))
            self._check_study(study)
        return self

    def _check_study(self, study: Study) -> None:
        for name, size in product(study.designs, study.sizes):
            design, n = named(self.designs, name), size * self.size_factor
            if n < 2 * self.folds:
                raise ValueError(f"{study.name}.sizes: {n} rows are too few for {self.folds} folds")
            for each in design.built_in():
                if not study.errors:
                    raise ValueError(f"{study.name}.errors is missing: design {name} needs a law")
                if each.p(n) < len(each.coefficients):
                    raise ValueError(
                        f"{study.name}.sizes: at n = {n}, design {name} has {each.p(n)} groups, "
                        f"fewer than its {len(each.coefficients)} rows of coefficients"
                    )
        for errors, (tau, q) in product(study.errors, self.cells(study).values()):
            law = LAWS[errors]
            if not (law.has_moment(q - 1) or (law.symmetric and tau in (0.5, FROM_LAW))):
                raise ValueError(
                    f"{study.name}.errors: {errors} has no Lq-quantile at tau = {tau}, q = {q}"
                )


def named(things: Sequence[Any], name: str) -> Any:
    return next(each for each in things if each.name == name)


def _known(owner: Study | Entry, key: str, known: list[str]) -> None:
    for name in getattr(owner, key):
        if name not in known:
            raise ValueError(f"{owner.name}.{key}: {name!r} should be one of {', '.join(known)}")
