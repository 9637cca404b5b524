"""`asymlasso init`: lay out a study, from the files that this project itself runs on."""

import shlex
import shutil
from pathlib import Path

from asymlasso.errors import InputError
from asymlasso.stages.records import PACKAGE, files_in

# A wheel carries the files in template/ (see pyproject.toml); a checkout has them at its top.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
_STARTER = "workflow/configs/starter.yaml"
_EXAMPLE = "data/NOxEmissions.csv", "data/README.md", "data/COPYING"


def layout(full: bool) -> dict[Path, Path]:
    """Each file of a new study, and its original."""
    originals = files_in(TEMPLATE / name for name in ("Snakefile", "workflow", *_EXAMPLE))
    files = {Path(path).relative_to(TEMPLATE): Path(path) for path in originals}
    starter = files.pop(Path(_STARTER))
    if full:
        return files | {Path("config.yaml"): TEMPLATE / "config.yaml"}
    # The overlays build on the methods and designs of the full config.
    kept = {name: path for name, path in files.items() if name.parent != Path(_STARTER).parent}
    return kept | {Path("config.yaml"): starter}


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
