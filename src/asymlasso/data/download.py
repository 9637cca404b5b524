"""Fetching a data file that is known by its hash."""

import hashlib
import io
import zipfile
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from asymlasso.data.spec import Dataset
from asymlasso.errors import InputError

MAX_BYTES = 1_000_000_000


def check_hash(content: bytes, dataset: Dataset, source: str) -> None:
    if (found := hashlib.sha256(content).hexdigest()) != dataset.sha256:
        raise InputError(f"{source} has SHA-256 {found}, but `sha256` says {dataset.sha256}")


def download(dataset: Dataset) -> None:
    """Write `dataset.file` from `dataset.url`, which may be a zip archive with a file so named."""
    target, url = Path(dataset.file), str(dataset.url)
    try:
        with urlopen(url, timeout=60) as reply:
            content = reply.read(MAX_BYTES)
        if zipfile.is_zipfile(io.BytesIO(content)):
            archive = zipfile.ZipFile(io.BytesIO(content))
            for member in archive.namelist():
                if PurePosixPath(member).name == target.name:
                    content = archive.open(member).read(MAX_BYTES)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot download {url} ({error}): put a copy at {target}") from None
    check_hash(content, dataset, f"the download from {url}")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + ".part")
    partial.write_bytes(content)
    partial.replace(target)
