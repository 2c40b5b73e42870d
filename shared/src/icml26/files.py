"""Where things are kept, and how they are written so that nothing is ever half there."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from icml26.errors import UserError


def cache_dir() -> Path:
    """The folder for data sets and default models: ICML26_CACHE, or the user's cache folder."""
    return Path(os.environ.get("ICML26_CACHE") or user_cache_path("icml26")).expanduser()


def require_file(path: Path, max_bytes: int) -> None:
    """Raise a `UserError` unless `path` is a file that holds between 1 and `max_bytes` bytes."""
    if not path.is_file():
        raise UserError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    size = path.stat().st_size
    if size == 0:
        raise UserError(f"{path}: the file is empty")
    if size > max_bytes:
        raise UserError(f"{path}: {size / 1e6:,.0f} MB is past the {max_bytes / 1e6:,.0f} MB limit")


def require_folder(path: Path) -> None:
    if not path.is_dir():
        raise UserError(f"{path}: {'not a folder' if path.exists() else 'no such folder'}")


def check_unused(folder: Path) -> None:
    """Fail unless `folder` is absent or empty, and so can be replaced with nothing lost."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: exists and is not an empty folder")
    if folder.exists() and folder.samefile(Path.cwd()):  # the shell would stay in the deleted one
        raise UserError(f"{folder}: is the current folder; name a new one")


def check_writable(path: Path, suffixes: tuple[str, ...]) -> None:
    """Fail now, and not after the work, if `path` cannot be a command's output."""
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{path}: the output's name must end in {' or '.join(suffixes)}")
    if path.is_dir():
        raise UserError(f"{path}: is a folder")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"{path}: cannot be written ({error.strerror})") from error


def check_apart(out: Path, inputs: Iterable[Path | None]) -> None:
    """Fail if writing the file or folder `out` would replace one of the command's inputs."""
    if any(path and path.resolve().is_relative_to(out.resolve()) for path in inputs):
        raise UserError(f"{out}: is or holds one of the inputs; choose a new name")


def unfinished(out: Path, run: str) -> Path:
    """Where the run that will write `out` keeps what it needs to resume."""
    return out.resolve().with_name(f"{out.resolve().name}.unfinished-{run}")


def _scratch_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a name to write to. That file takes the place of `path` only if the block succeeds."""
    scratch = _scratch_beside(path)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as scratch, scratch.open("wb") as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    scratch, previous = _scratch_beside(path), _scratch_beside(path)
    scratch.mkdir()
    try:
        yield scratch
        if path.exists():
            path.rename(previous)
        try:
            scratch.rename(path)
        except BaseException:
            if previous.exists():
                previous.rename(path)
            raise
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
