"""Finds a data set: in the cache, then in the mirrors, then at its sources."""

import importlib.util
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from icml26 import log
from icml26.data.archives import unpack
from icml26.data.declare import Archive, Dataset, Download, Generated, PackageFile
from icml26.data.digest import chosen_files, folder_digest
from icml26.errors import UserError, one_line
from icml26.files import atomic_folder, cache_dir

FIRST_DIGEST_FILE = ".first-sha256"


class DataUnavailable(UserError):
    """A data set cannot be had. The message gives the cause and the remedy."""


@dataclass(frozen=True)
class LocalData:
    """A checked copy of a data set."""

    folder: Path
    sha256: str


def cached_folder(dataset: Dataset) -> Path:
    return cache_dir() / "data" / dataset.name


def verify(dataset: Dataset) -> LocalData:
    """Check the cached copy against the declared digest, or else against the first one seen."""
    folder = cached_folder(dataset)
    if not folder.is_dir():
        raise UserError("not in the cache")
    first = folder / FIRST_DIGEST_FILE
    expected = dataset.sha256 or (first.read_text() if first.is_file() else None)
    return LocalData(folder, _checked_digest(dataset, folder, expected))


def fetch(dataset: Dataset) -> LocalData:
    """Return a checked copy in the cache, filling the cache first if need be."""
    folder = cached_folder(dataset)
    folder.parent.mkdir(parents=True, exist_ok=True)
    generated = any(isinstance(source, Generated) for source in dataset.sources)
    causes = []
    with FileLock(folder.with_name(f".{dataset.name}.lock")):
        if folder.is_dir() and (dataset.sha256 or not generated):
            try:
                return verify(dataset)
            except UserError as error:
                causes.append(f"{folder}: {error}")
        for prefix, fill in _suppliers(dataset):
            try:
                with atomic_folder(folder) as scratch:
                    fill(scratch)
                    digest = _checked_digest(dataset, scratch, dataset.sha256)
                    (scratch / FIRST_DIGEST_FILE).write_text(digest)
            except (UserError, OSError) as error:
                causes.append(prefix + one_line(error))
                continue
            for cause in causes:
                log.warn(f"{dataset.name}: passed over {cause}")
            if dataset.sha256 is None and not generated:
                log.warn(f"{dataset.name} has no declared checksum; this copy's is {digest}")
            return LocalData(folder, digest)
    raise DataUnavailable(
        f"data set {dataset.name} is unavailable: {'; '.join(causes)}. Go online, or put its "
        f"files in <folder>/{dataset.name}/ and set ICML26_DATA_MIRROR=<folder>"
    )


def _checked_digest(dataset: Dataset, folder: Path, expected: str | None) -> str:
    digest = folder_digest(folder, dataset.files)
    if expected not in (None, digest):
        raise UserError(f"wrong checksum (expected {expected}, found {digest})")
    return digest


def _suppliers(dataset: Dataset) -> Iterator[tuple[str, Callable[[Path], None]]]:
    for mirror in filter(None, os.environ.get("ICML26_DATA_MIRROR", "").split(os.pathsep)):
        copy = Path(mirror).expanduser() / dataset.name
        if copy.is_dir():
            yield f"{copy}: ", partial(_fill_from_mirror, dataset, copy)
    yield "", partial(_fill_from_sources, dataset)


def _fill_from_mirror(dataset: Dataset, mirror: Path, folder: Path) -> None:
    for name in chosen_files(mirror, dataset.files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(mirror / name, folder / name)


def _fill_from_sources(dataset: Dataset, folder: Path) -> None:
    from icml26.data.download import download  # pooch and requests are slow to import

    if dataset.urls and os.environ.get("ICML26_OFFLINE", "0") not in ("", "0"):
        raise UserError("ICML26_OFFLINE forbids the download")
    for source in dataset.sources:
        match source:
            case Download(url, name):
                download(url, folder / name)
            case Archive(url, root):
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    download(url, Path(scratch, "archive"))
                    unpack(Path(scratch, "archive"), folder, root, dataset.files)
            case PackageFile(package, path):
                spec = importlib.util.find_spec(package)
                if spec is None or spec.origin is None:
                    raise UserError(f"the package {package} is not installed")
                shutil.copyfile(Path(spec.origin).parent / path, folder / Path(path).name)
            case Generated(write):
                write(folder)
