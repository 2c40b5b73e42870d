"""What xpert keeps beside a dense model's checkpoint."""

from pathlib import Path
from typing import Any, Literal

from icml26.settings import Settings
from xpert.knowledge import Manifest
from xpert.stored import read_json

RECORD_FILE = "xpert.json"


class Record(Settings):
    """Where a model came from."""

    format: Literal[1] = 1
    knowledge: Manifest | None = None
    """None for a random start."""
    validation: str = ""
    """A digest of the validation tokens. Losses are comparable only where it is the same."""
    training: dict[str, Any] = {}  # noqa: RUF012
    """The settings of its last training, the seed, and a digest of the text."""
    curve: tuple[tuple[int, float], ...] = ()
    """(tokens trained on, validation loss) of its last training. Earlier tokens count."""

    @classmethod
    def of(cls, folder: Path) -> "Record":
        return read_json(folder / RECORD_FILE, cls, "a record of xpert's")
