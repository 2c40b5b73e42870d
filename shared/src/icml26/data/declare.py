"""What a paper states about a data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

Origin = Literal["real", "simulated", "generated"]


@dataclass(frozen=True)
class Download:
    """One file, stored as `name`."""

    url: str
    name: str


@dataclass(frozen=True)
class Archive:
    """A zip or tar file. Members under the folder `root` are stored without that prefix."""

    url: str
    root: str = ""


@dataclass(frozen=True)
class PackageFile:
    """A file that an installed package carries, found without importing the package."""

    package: str
    path: str


@dataclass(frozen=True)
class Generated:
    """Files that `write(folder)` makes. Without a checksum they are made afresh for every run."""

    write: Callable[[Path], None]


Source = Download | Archive | PackageFile | Generated


@dataclass(frozen=True)
class Dataset:
    """A folder of files, and how to get it.

    `files` is a regular expression for the relative paths that belong to the set. `sha256` is the
    one digest over them that `icml26 data fetch` prints; None means that nobody has checked one.
    `size` counts the items (images, clips, documents).
    """

    name: str
    description: str
    sources: tuple[Source, ...]
    files: str
    sha256: str | None
    size: int
    licence: str
    credit: str
    origin: Origin = "real"

    @property
    def urls(self) -> list[str]:
        return [source.url for source in self.sources if isinstance(source, Download | Archive)]


def github_file(repo: str, commit: str, path: str, name: str | None = None) -> Download:
    url = f"https://raw.githubusercontent.com/{repo}/{commit}/{quote(path)}"
    return Download(url, name or path.rpartition("/")[2])


def github_archive(repo: str, commit: str, folder: str = "") -> Archive:
    root = f"{repo.partition('/')[2]}-{commit}/{folder}"
    return Archive(f"https://github.com/{repo}/archive/{commit}.tar.gz", root)
