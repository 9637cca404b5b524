"""Throw-away projects for the pipeline's tests."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from asymlasso.study import PACKAGE, TEMPLATE
from asymlasso.study.scaffold import layout

# One simulated cell and one cell of a data set.
TINY = {
    "taus": [0.75],
    "qs": [2],
    "gamma": 1,
    "folds": 3,
    "seed": 1,
    "replications": 3,
    "methods": [
        {"name": "default"},
        {"name": "oracle", "model": "oracle"},
        {"name": "unpenalised", "model": "full"},
        {"name": "intercept_only", "model": "empty"},
    ],
    "designs": [{"name": "small", "coefficients": [[2, -1], [1, 1]], "groups": 4}],
    "studies": [
        {
            "name": "sim",
            "designs": ["small"],
            "errors": ["exponential"],
            "sizes": [40],
            "methods": ["default", "oracle"],
        }
    ],
    "datasets": [{"name": "own", "file": "own data.csv", "response": "y", "test": 0.25}],
}


def own_data(seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", "my var", "c"])
    table["kind"] = rng.choice(["u", "v", "w"], 60)
    table["y"] = 2 * table.a + 3 * (table.kind == "v") + rng.exponential(size=60)
    return table


def shipped_config(*overlays):
    paths = [TEMPLATE / "config.yaml", *(TEMPLATE / f"workflow/configs/{o}.yaml" for o in overlays)]
    return {key: value for p in paths for key, value in yaml.safe_load(p.read_text()).items()}


class Project:
    """A study in `folder`, with its own copy of the package, which a test may edit."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.package = self.folder / "code" / "asymlasso"
        self.environment = os.environ | {"PYTHONPATH": str(self.package.parent)}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each job compiles the package

    @classmethod
    def create(cls, folder, **keys):
        project = cls(folder)
        for name, original in layout(full=False).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, folder / name)
        shutil.copytree(PACKAGE, project.package)
        shutil.copytree(TEMPLATE / "workflow", project.package / "template/workflow")
        own_data().to_csv(folder / "own data.csv", index=False)
        (folder / "config.yaml").write_text(yaml.safe_dump(TINY | keys))
        return project

    def copy(self, folder):
        return Project(shutil.copytree(self.folder, folder))

    def configure(self, **keys):
        path = self.folder / "config.yaml"
        path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys))

    def edit(self, module, added="assert True"):
        with open(self.package / module, "a") as file:
            file.write(f"\n{added}\n")

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", "--cores", "1", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *arguments, succeeds=True):
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output
        return output

    def jobs(self, *arguments):
        """What a run would do, as the records it would write, without results/ and .json."""
        output = self.run("--dry-run", "--printshellcmds", *arguments)
        return set(re.findall(r'"record": \["results/([^"]+)\.json"', output))

    def artifacts(self):
        """The files that must not differ between two runs of one config."""
        files = self.folder.glob("results/s[tc]*/**/[!.]*.*")
        return {p.relative_to(self.folder): p.read_bytes() for p in files if p.stem != "times"}

    def seconds(self):
        """Of every step of every fit, by fingerprint. They change if it is computed again."""
        files = (json.loads(p.read_text()) for p in self.folder.glob("results/timings/**/*.json"))
        return {mark: seconds for file in files for mark, seconds in file["seconds"].items()}

    def table(self, path):
        return pd.read_parquet(self.folder / "results" / path)
