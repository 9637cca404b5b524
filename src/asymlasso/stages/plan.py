"""From the config to the jobs: which cells exist, and what each stage is told."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asymlasso.errors import InputError
from asymlasso.stages.config import Config, Entry, Study
from asymlasso.stages.records import Job

STAGES = "results/stages"
SCORES = "results/scores"
KERNELS = f"{STAGES}/kernels.json"
MANIFEST = "results/manifest.json"
STUDY_TABLES = "fits", "coefficients"
DATASET_TABLES = "fits", "coefficients", "tuning", "predictions", "counts"
_NOT_DATA = {"title", "file", "url", "taus", "qs", "gammas", "methods", "settings"}  # of an entry
_WITHOUT_FOLDS = "bic", "ebic", "rate"


def batches(folder: Path, replications: int, job_size: int) -> Iterator[tuple[int, int]]:
    """Split the replications into jobs, as (first, last).

    Batches that are already in the folder are kept, so that more replications add only the new.
    """
    built = [
        tuple(map(int, match.groups()))
        for path in folder.glob("*")
        if (match := re.fullmatch(r"replications_(\d+)-(\d+)", path.name))
    ]
    first = 1
    while first <= replications:
        limit = min(first + job_size - 1, replications)
        last = max((b for a, b in built if first == a <= b <= limit), default=limit)
        yield first, last
        first = last + 1


class Plan:
    """Every job of a config, by the path of its record. `home` is the Snakefile's folder."""

    def __init__(self, config: Config, home: Path) -> None:
        self.config = config
        self.home = home
        self.jobs: dict[str, Job] = {}
        self.downloads: dict[str, Entry] = {}  # by the file that is still to be fetched
        self.jobs[KERNELS] = Job("asymlasso.stages.kernels:run", KERNELS, [])
        self.scores = {study.name: self._study(study) for study in config.studies}
        self.scores |= {entry.name: self._dataset(entry) for entry in config.datasets}

    def add(self, function: str, record: str, outputs: list[str], **options: Any) -> Job:
        """Add a job. The options are the fields of Job."""
        self.jobs[record] = Job(function, record, outputs, seed=self.config.seed, **options)
        return self.jobs[record]

    def add_manifest(self) -> None:
        """The last job. Its record lists all the others, and is where an audit starts."""
        keys = self.config.model_dump(mode="json", exclude={"job_size", "threads"})
        self.add(
            "asymlasso.stages.manifest:run",
            MANIFEST,
            ["results/config.json"],
            settings={"config": keys},
            needs=list(self.jobs.values()),
        )

    def records(self, name: str) -> list[str]:
        """The records of one stage."""
        return [record for record in self.jobs if record.endswith(f"/{name}.json")]

    def _stage(self, module: str, path: str, needs: list[Job], **settings: Any) -> Job:
        function = f"asymlasso.stages.{module}:run"
        return self.add(
            function, f"{path}.json", [f"{path}.parquet"], settings=settings, needs=needs
        )

    def _score(
        self, module: str, name: str, tables: tuple[str, ...], needs: list[Job], **settings: Any
    ) -> Job:
        return self.add(
            f"asymlasso.stages.{module}:run",
            f"{SCORES}/{name}/scores.json",
            [f"{SCORES}/{name}/{table}.parquet" for table in tables],
            settings=settings,
            needs=needs,
        )

    def _study(self, study: Study) -> Job:
        config, cells = self.config, self._cells(study)
        designs = [config.design(name).model_dump(mode="json") for name in study.designs]
        replications = config.replications * study.replication_factor
        finals = []
        for design in designs:
            folder = Path(STAGES, study.name, design["name"])
            for first, last in batches(folder, replications, config.job_size):
                data = self._stage(
                    "simulate",
                    f"{folder.as_posix()}/replications_{first}-{last}/data",
                    [],
                    design=design,
                    errors=study.errors,
                    sizes=config.sizes(study),
                    first=first,
                    last=last,
                    folds=config.folds,
                    seed=config.seed,
                )
                finals += [self._fit(data, "centred_pilot", *cell)[-1] for cell in cells]
        return self._score("score_study", study.name, STUDY_TABLES, finals, designs=designs)

    def _dataset(self, entry: Entry) -> Job:
        config = self.config
        keys = entry.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_DATA)
        data = self.add(
            "asymlasso.stages.load:run",
            f"{STAGES}/{entry.name}/data.json",
            [f"{STAGES}/{entry.name}/data.parquet"],
            settings={
                "dataset": keys,
                "folds": config.folds,
                "seed": config.seed,
                "intercept": next(config.variants(entry))[1].fit_intercept,
            },
            sources=[self._find(entry)],
        )
        fitted = [job for cell in self._cells(entry) for job in self._fit(data, "pilot", *cell)]
        return self._score("score_dataset", entry.name, DATASET_TABLES, [data, *fitted])

    def _find(self, entry: Entry) -> str:
        """The data file: in the working directory, else beside the Snakefile, else to fetch."""
        for path in (Path(entry.file), Path(os.path.relpath(self.home / entry.file))):
            if path.is_file():
                return path.as_posix()
        if not entry.url:
            raise InputError(f"config: {entry.name}.file: there is no file {entry.file!r}")
        self.downloads[entry.file] = entry
        return entry.file

    def _cells(self, owner: Study | Entry) -> list[tuple[str, dict[str, dict[str, Any]]]]:
        """Each cell's name, and for each stage only the settings that it depends on."""
        variants = list(self.config.variants(owner))
        pilots: dict[str, Any] = {}
        methods: dict[str, list[Any]] = {"weights": [], "tuning": [], "final": []}
        for method, settings in variants:
            about = {"name": method.name, "model": method.model}
            if method.model != "selected":
                methods["final"].append(about | {"settings": _common(settings.up_to("weights"))})
                continue
            # Methods that agree up to the pilot share it, so its name must not be a method's.
            each_fold = settings.pilot != "unpenalised" or settings.lam not in _WITHOUT_FOLDS
            pilot = {"each_fold": each_fold, "settings": _common(settings.up_to("pilot"))}
            kind = settings.pilot if isinstance(settings.pilot, str) else "given"
            about["pilot"] = f"{kind}-{hashlib.sha256(json.dumps(pilot).encode()).hexdigest()[:6]}"
            pilots[about["pilot"]] = pilot
            for stage in ("weights", "tuning", "final"):
                methods[stage].append(about | {"settings": _common(settings.up_to(stage))})
        return [
            (
                f"tau_{tau}_q_{str(q).removesuffix('.0')}",
                {"pilot": {"tau": tau, "q": q, "pilots": dict(sorted(pilots.items()))}}
                | {stage: {"methods": each} for stage, each in methods.items()},
            )
            for tau, q in self.config.cells(owner)
        ]

    def _fit(
        self, data: Job, pilot_module: str, cell: str, told: dict[str, dict[str, Any]]
    ) -> tuple[Job, Job]:
        """The four jobs of a cell; returns the last two."""
        folder = f"{data.record.removesuffix('/data.json')}/{cell}"
        first = [data, self.jobs[KERNELS]]
        needs = [data, self._stage(pilot_module, f"{folder}/pilot", first, **told["pilot"])]
        for stage in ("weights", "tuning", "final"):
            needs = [*needs, self._stage(stage, f"{folder}/{stage}", needs, **told[stage])]
        return needs[-2], needs[-1]


def _common(settings: dict[str, Any]) -> dict[str, Any]:
    """Without tau and q, which belong to the cell."""
    return {name: value for name, value in settings.items() if name not in ("tau", "q")}
