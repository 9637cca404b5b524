"""`asymlasso init`: lay out a study, from the files that this project itself runs on."""

import shlex
import shutil
from pathlib import Path

from asymlasso.errors import InputError
from asymlasso.study import TEMPLATE

# The rules stay in the package, and the Snakefile includes them.
_ALWAYS = "Snakefile", "data/NOxEmissions.csv", "data/README.md", "data/COPYING", "examples/*.*"
_PROFILE, _STARTER = "workflow/profiles/*/*.yaml", "workflow/configs/starter.yaml"


def layout(full: bool) -> dict[Path, Path]:
    """Each file of a new study, and its original. The overlays build on the full config."""
    patterns = *_ALWAYS, _PROFILE, *["workflow/configs/*"] * full
    found = {path for pattern in patterns for path in TEMPLATE.glob(pattern)}
    files = {path.relative_to(TEMPLATE): path for path in found - {TEMPLATE / _STARTER}}
    return files | {Path("config.yaml"): TEMPLATE / ("config.yaml" if full else _STARTER)}


def run(directory: Path, full: bool) -> None:
    files = layout(full)
    for name in files:
        if (directory / name).exists():
            raise InputError(f"{directory / name} exists already: choose another folder")
    for folder in {(directory / name).parent for name in files}:
        folder.mkdir(parents=True, exist_ok=True)
    for name, original in files.items():
        shutil.copyfile(original, directory / name)
    print(f"Laid out a study. Its settings are in {directory / 'config.yaml'}. To run it:")
    print(f"  cd {shlex.quote(str(directory))}\n  snakemake --cores 2")
