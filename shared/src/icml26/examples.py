"""What every paper's `example` command does around the files that it writes."""

from collections.abc import Callable
from pathlib import Path

from icml26 import log
from icml26.files import atomic_folder, check_unused


def give_example(folder: Path, write: Callable[[Path], object], what: str, as_json: bool) -> None:
    """`write` fills an empty folder, which becomes `folder` once it is whole."""
    check_unused(folder)
    with atomic_folder(folder) as scratch:
        write(scratch)
        names = sorted(path.name + "/" * path.is_dir() for path in scratch.iterdir())
    listed = ", ".join(names)
    result = {"folder": log.shown(folder), "files": names}
    log.finish(as_json, result, f"{log.shown(folder)} holds {what}: {listed}")
