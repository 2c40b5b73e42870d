"""The inputs and outputs that the commands have in common."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26 import log
from icml26.errors import UserError
from maltree.readers import read_samples
from maltree.samples import Samples


@dataclass(frozen=True)
class Source:
    table: Path
    distances: bool
    labels: Path | None
    normalise: bool

    def read(self, more: Path | None = None) -> Samples:
        samples = read_samples(self.table, self.distances)
        if more:
            samples = samples.joined_with(read_samples(more, self.distances))
        if self.labels:
            samples = samples.labelled_by(read_samples(self.labels, features=False))
        return samples.normalised() if self.normalise else samples


def check_output(out: Path | None, *inputs: Path | None) -> None:
    """Fail before the work if `out` cannot be written, or would replace an input."""
    if out is None:
        return
    if out.exists() and not out.is_file():
        raise UserError(f"{out}: exists and is not a file; name a file to write")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise UserError(f"{out}: is also an input; choose another name")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise UserError(f"{out}: cannot write in {out.parent} ({error.strerror})") from error


def report(result: dict[str, Any], sentence: str, as_json: bool) -> None:
    if as_json:
        log.print_json(result)
    else:
        print(sentence)
