"""Unpacks the chosen members of an archive, and never writes outside the target folder."""

import gzip
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from icml26.errors import UserError


def unpack(archive: Path, folder: Path, root: str, pattern: str) -> None:
    """Copy the regular files under `root` whose remaining path matches `pattern`."""
    try:
        for name, stream in _regular_files(archive):
            windows = PureWindowsPath(name)  # splits at both kinds of slash
            if windows.anchor or ".." in windows.parts:
                raise UserError(f"the archive's member {name!r} would escape its folder")
            member = PurePosixPath(name)
            if not member.is_relative_to(root):
                continue
            relative = member.relative_to(root).as_posix()
            if re.fullmatch(pattern, relative):
                (folder / relative).parent.mkdir(parents=True, exist_ok=True)
                with (folder / relative).open("wb") as target:
                    shutil.copyfileobj(stream, target)
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError("the download is not a complete zip or tar archive") from error


def _regular_files(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Links are never created, so no later member can be written through one."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    with zipped.open(entry) as stream:
                        yield entry.filename, stream
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield member.name, content
