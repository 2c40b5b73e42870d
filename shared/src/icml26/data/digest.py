"""One checksum for a folder of files."""

import gzip
import hashlib
import re
import zlib
from pathlib import Path

from icml26.errors import UserError


def chosen_files(folder: Path, pattern: str) -> list[str]:
    """The sorted relative paths under `folder` that match `pattern`."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if re.fullmatch(pattern, name))


def folder_digest(folder: Path, pattern: str) -> str:
    """SHA-256 of the `sha256sum` listing of the chosen files.

    A `.gz` file counts by its content, since distributions recompress the files they carry.
    """
    names = chosen_files(folder, pattern)
    if not names:
        raise UserError("holds none of the expected files")
    listing = hashlib.sha256()
    for name in names:
        path = folder / name
        try:
            with gzip.open(path) if name.endswith(".gz") else path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{name} is damaged ({error})") from error
        listing.update(f"{digest}  {name}\n".encode())
    return listing.hexdigest()
