"""The parameters of the rules: from the config, only what each result depends on, as plain data.

A source is a folder of results/stages: a data set, or a batch of replications of one design.
"""

import inspect
import math
import re
from collections.abc import Collection, Iterator
from itertools import product
from pathlib import Path
from typing import Any

from asymlasso.data.simulate import Linear
from asymlasso.settings import Stage
from asymlasso.study.code import load
from asymlasso.study.config import LAWS, Config, Entry, combinations, named
from asymlasso.study.records import digest

Params = dict[str, Any]
_NOT_DATA = {"title", "file", "url", "taus", "qs", "gammas", "sweep", "methods", "settings"}
_DEFAULTS = Linear.model_construct().model_dump()
_SPLINE = 8  # columns that a formula's expression is taken to give, when memory is estimated


def batches(folder: Path, replications: int, job_size: int) -> Iterator[str]:
    """Split the replications into jobs. Those in the folder stay, so that only new ones are run."""
    found = (re.fullmatch(r"replications_(\d+)-(\d+)", path.name) for path in folder.glob("*"))
    built, first = [(int(match[1]), int(match[2])) for match in found if match], 1
    while first <= replications:
        limit = min(first + job_size - 1, replications)
        last = max((b for a, b in built if first == a <= b <= limit), default=limit)
        yield f"replications_{first}-{last}"
        first = last + 1


def sources(config: Config, name: str) -> list[str]:
    """Those of a study or data set."""
    if isinstance(study := config.owner(name), Entry):
        return [name]
    count = config.replications * study.replication_factor
    return [
        f"{name}/{design}/{batch}"
        for design in study.designs
        for batch in batches(Path("results/stages", name, design), count, config.job_size)
    ]


def check_functions(config: Config) -> None:
    """Refuse a method or generator that is not there, before any job runs."""
    owners: list[Any] = [*config.studies, *config.datasets]
    for owner in owners:
        designs = (named(config.designs, name).generator for name in getattr(owner, "designs", ()))
        for function in filter(None, (*designs, *(m.function for m, *_ in config.variants(owner)))):
            load(function)


def simulation(config: Config, source: str) -> Params:
    study, (_, name, batch) = config.owner(source), source.split("/")
    design, errors = named(config.designs, name), sorted(study.errors)
    if errors and design.generator:
        errors = errors if "errors" in inspect.signature(load(design.generator)).parameters else []
    return {
        "design": name,
        "function": design.generator or "asymlasso.data.simulate:linear",
        "options": {k: v for k, v in design.options.items() if k not in design.sweep},
        "sweep": combinations(design.sweep),
        "laws": {law: vars(LAWS[law]) for law in errors} or {"none": None},
        "sizes": sorted(n * config.size_factor for n in study.sizes),
        "cells": config.cells(study),
        "replications": [*map(int, re.findall(r"\d+", batch))],
        "folds": [config.folds, design.folds],
        "seed": config.seed,
    }


def simulated_values(config: Config, source: str) -> int:
    """Rows times columns over a batch. A user's generator is taken to give 100 columns."""
    told, total = simulation(config, source), 0
    first, last = told["replications"]
    for n, design in product(
        told["sizes"], named(config.designs, told["design"]).built_in() or [None]
    ):
        total += (n + design.test_rows) * len(design.group_of_columns(n)) if design else n * 100
    return total * len(told["laws"]) * (last - first + 1)


def coded_values(entry: Entry, file: str) -> int:
    """Rows times columns once a data set is coded. This reads its file, but builds no matrix."""
    from asymlasso.data.roles import read_described

    read = read_described(entry.model_copy(update={"file": file}), True)
    levels = {
        name: read.table[name].nunique() for name in read.kinds if read.kinds[name] == "label"
    }
    width = sum(
        math.prod(levels.get(v.name, _SPLINE if v.expression else 1) for v in term.variables)
        for term in read.roles.terms
    )
    return len(read.table) * max(width, read.table.shape[1])


def dataset(config: Config, name: str) -> Params:
    entry = config.owner(name)
    return {
        "dataset": entry.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_DATA),
        "intercepts": sorted({s.fit_intercept for *_, s in config.variants(entry)}, reverse=True),
        "folds": config.folds,
        "seed": config.seed,
    }


def fits(config: Config, source: str, stage: Stage, own: Collection[str] = ()) -> Params:
    """The cells and the built-in methods of a stage, and these of the user's `own` methods."""
    owner, methods = config.owner(source), {}
    for method, swept, settings in config.variants(owner):
        about = {"name": method.name, "sweep": swept, "model": method.model}
        told = settings.up_to(stage if method.model == "selected" else "pilot")
        if method.own:
            told = {name: told[name] for name in ("fit_intercept", "fused")}
        elif method.model == "selected":
            # Methods that agree up to the pilot share it. Most need it without each fold too.
            no_folds = settings.pilot == "unpenalised" and settings.lam in ("bic", "ebic", "rate")
            pilot = settings.up_to("pilot") | {"lam": "bic" if no_folds else "cv"}
            about["pilot"] = f"pilot-{digest(pilot)[:8]}"
            if stage == "pilot":
                about, told = about | {"name": about["pilot"], "sweep": {}}, pilot
        if stage == "final":
            told["gamma"] = settings.gamma  # a key of the scores, also where it has no effect
        about["settings"] = {k: v for k, v in told.items() if k not in ("tau", "q")}
        if method.name in own if method.own else stage == "final" or method.model == "selected":
            methods[about["name"], digest(about["sweep"])] = about
    return {"cells": config.cells(owner), "methods": [methods[key] for key in sorted(methods)]}


def own_fits(config: Config, source: str, name: str) -> Params:
    told, method = fits(config, source, "final", [name]), named(config.methods, name)
    [about] = (each for each in told["methods"] if each["name"] == name)
    del about["settings"]["gamma"]
    return told | {"methods": [about], "function": method.function, "options": method.options}


def scores(config: Config, name: str) -> Params:
    owner = config.owner(name)
    told = fits(config, name, "final", owner.methods)
    if isinstance(owner, Entry):  # its tables follow the order of the config
        return told | {
            "methods": sorted(told["methods"], key=lambda m: owner.methods.index(m["name"]))
        }
    designs = (named(config.designs, each) for each in sorted(owner.designs))
    return told | {
        "designs": {each.name: None if each.generator else each.options for each in designs},
        "laws": {law: vars(LAWS[law]) for law in sorted(owner.errors)},
    }


def tasks(config: Config, source: str, method: str | None = None) -> dict[str, Params]:
    """The jobs of a user's rule, by folder: the replications of one law, size, option and cell."""
    if isinstance(owner := config.owner(source), Entry):
        whole = dataset(config, source)
        used = {s.fit_intercept for m, _, s in config.variants(owner) if method in (None, m.name)}
        parts: list[Params] = [{"intercepts": [each]} for each in used]
    else:
        whole = simulation(config, source)
        each = product(whole["laws"].items(), whole["sizes"], whole["sweep"])
        parts = [{"laws": dict([law]), "sizes": [n], "sweep": [swept]} for law, n, swept in each]
    whole.pop("cells", None)
    return {
        f"{cell}_{digest(part)[:8]}": {"cells": {cell: pair}, "function": whole.get("function")}
        | {"samples": whole | part}
        for part, (cell, pair) in product(parts, config.cells(owner).items())
    }


def about(config: Config, name: str) -> Params:
    """What the scores and the report are told of a study or data set."""
    owner, methods = config.owner(name), {}
    sweep: dict[str, list[Any]] = {}
    for method, swept, settings in config.variants(owner):
        methods[method.name] = method.model_dump(include={"name", "title", "model"}) | {
            "external": method.own,
            "settings": settings.model_dump(mode="json", exclude={"tau", "q", *swept}),
        }
        for key, value in swept.items():
            sweep[key] = [*dict.fromkeys([*sweep.get(key, ()), value])]
    told = {"name": name, "title": owner.title or name, "methods": [*methods.values()]}
    told |= {"sweep": sweep, "taus": owner.taus or config.taus, "qs": owner.qs or config.qs}
    if isinstance(owner, Entry):
        keys = owner.model_dump(mode="json", include={"file", "response", "reshape"})
        return told | keys | {"folds": owner.folds.scheme}
    designs = [named(config.designs, each) for each in owner.designs]
    drawn = (simulation(config, f"{name}/{each}/")["laws"] for each in owner.designs)
    return told | {
        "kind": owner.kind,
        "errors": [*owner.errors, *["none"] * ({"none": None} in drawn)],
        "laws": {law: vars(LAWS[law]) for law in owner.errors},
        "options": [*dict.fromkeys(key for design in designs for key in design.sweep)],
        "designs": [
            each.model_dump(mode="json")
            | {"options": ({} if each.generator else _DEFAULTS) | each.options}
            for each in designs
        ],
    }
