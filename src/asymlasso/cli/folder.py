"""What `--out` names: checked before the work, and written whole or not at all."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from asymlasso.errors import InputError

_MODEL = re.compile(rb'\{"format": "asymlasso model", "version": (\d+)')
_SINCE_VERSION_2 = "groups", "effects"  # beside an older model, such files are the user's


def _scratch(out: Path) -> TemporaryDirectory[str]:
    """A temporary folder on the file system of `out`, so that moving a file there is atomic."""
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    try:
        return TemporaryDirectory(prefix=".asymlasso-", dir=nearest)
    except OSError as error:
        raise InputError(f"cannot write to --out {out}: {error.strerror}") from None


def check_file(out: Path) -> None:
    """Refuse an output file that exists, or that cannot be written."""
    if out.exists():
        raise InputError(f"this would overwrite {out}: choose another --out")
    _scratch(out).cleanup()


def check_folder(out: Path, names: Sequence[str], data: Path) -> None:
    """Refuse a folder that is not writable, or where anything but an earlier fit would be lost."""
    if (out.exists() or out.is_symlink()) and not out.is_dir():
        raise InputError(f"--out {out} is a file: should be a folder")
    _scratch(out).cleanup()
    model = out / "model.json"
    earlier = model.is_file() and _MODEL.match(model.read_bytes())
    for path in (out / name for name in names if (out / name).exists()):
        ours = earlier and (int(earlier[1]) > 1 or path.stem not in _SINCE_VERSION_2)
        if not ours or not path.is_file() or (data.exists() and path.samefile(data)):
            raise InputError(f"this would overwrite {path}: choose another --out")


@contextmanager
def replacing(out: Path, names: Sequence[str]) -> Iterator[Path]:
    """A folder to write to. Once all is written, its files replace those `names` in `out`."""
    with _scratch(out) as scratch:
        yield (folder := Path(scratch))
        out.mkdir(parents=True, exist_ok=True)
        for name in names:
            if (folder / name).exists():
                (folder / name).replace(out / name)
            else:
                (out / name).unlink(missing_ok=True)
