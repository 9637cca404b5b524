"""From the options of `fit`, or a config that it wrote, to a checked description of the run."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field

from asymlasso.data.spec import Dataset
from asymlasso.errors import InputError
from asymlasso.schema import Run
from asymlasso.settings import PRESETS, Settings

_HEADING = """\
# Repeat this run with either of
#   asymlasso fit --config config.yaml --out DIR
#   snakemake --cores all --configfile config.yaml    (in a study from `asymlasso init`)
"""


class OneFit(Run):
    """A config with one data set, one q and no studies."""

    # Settings checks their ranges.
    taus: tuple[float, ...] | Literal["auto"] = (0.5,)  # type: ignore[assignment]
    qs: Annotated[tuple[float, ...], Field(min_length=1, max_length=1)] = (2.0,)
    studies: Annotated[tuple[Any, ...], Field(max_length=0)] = ()
    datasets: tuple[Dataset]

    def to_yaml(self, taus: list[float], settings: Settings) -> str:
        """The run as a config. It spells out every setting, so that it can overlay any other."""
        dataset = self.datasets[0].model_dump(mode="json", exclude_defaults=True)
        dataset = {"name": "data", **dataset, "file": str(Path(dataset["file"]).absolute())}
        keys: dict[str, Any] = {"studies": [], "taus": taus}
        keys |= self.model_dump(mode="json", include={"qs", "folds", "seed"})
        keys |= settings.model_dump(mode="json", exclude={"tau", "q"}) | {"datasets": [dataset]}
        return _HEADING + yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, width=1000)


def describe_run(config: Path | None, options: dict[str, Any]) -> OneFit:
    """The run in `config`, if there is one, changed by the options that were given."""
    keys: dict[str, Any] = {}
    if config:
        from asymlasso.data.yaml_file import read_yaml  # slow to import

        keys = read_yaml(config)
    datasets = keys.get("datasets") or [{}]
    if not (isinstance(datasets, list) and len(datasets) == 1 and isinstance(datasets[0], dict)):
        raise InputError(f"{config}: `datasets` should be a list of one data set")
    dataset = dict(datasets[0])
    for name in ("groups", "levels"):
        if name in options:
            dataset[name] = {first: rest for first, *rest in options.pop(name)}
    if "preset" in options:  # a written config spells out the settings that presets choose
        keys = {k: v for k, v in keys.items() if not any(k in p for p in PRESETS.values())}
    if "fuse" in options:
        options |= {"fused": True, "fuse": [c[0] if len(c) == 1 else c for c in options["fuse"]]}
    for scheme in ("random", "blocked", "forward"):
        if options.pop(scheme, False):
            dataset["folds"] = scheme
    for name, scheme in (("keep_together", "grouped"), ("fold_column", "given")):
        if name in options:
            dataset["folds"] = {"scheme": scheme, "column": options.pop(name)}
    if options.get("taus") == ["auto"]:
        options["taus"] = "auto"
    for name, value in options.items():
        (dataset if name in Dataset.model_fields and name != "folds" else keys)[name] = value
    for name, option in (("file", "FILE"), ("response", "--response COLUMN")):
        if name not in dataset:
            raise InputError(f"{option} is required (see asymlasso fit --help)")
    try:
        return OneFit.create(keys | {"datasets": [dataset]}, source="")
    except InputError as error:  # there is only one data set, and its keys are the options' names
        raise InputError(re.sub(r"datasets\[0\](\.|: )", "", str(error))) from None
