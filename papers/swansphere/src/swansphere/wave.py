"""A WAV file that is whole after every write, so that a player can follow it as it grows.

libsndfile fills in the length only when a file is closed.
"""

import struct
from pathlib import Path
from typing import Self

from icml26 import UserError
from swansphere.ambisonics import Array

FLOATS, HEADER, LARGEST = 3, 44, 2**32 - 1


class WaveWriter:
    def __init__(self, path: Path, rate: int, channels: int) -> None:
        self.file, self.rate, self.channels = path.open("wb"), rate, channels

    def __enter__(self) -> Self:
        self.file.seek(HEADER)
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def write(self, block: Array) -> None:
        """(channels, n)."""
        data, frame = block.T.astype("<f4").tobytes(), 4 * self.channels
        if (end := self.file.tell() + len(data)) > LARGEST:
            raise UserError("the sound is past the 4 GB limit of a WAV file; use --seconds")
        self.file.write(data)
        self.file.seek(0)
        layout = FLOATS, self.channels, self.rate, self.rate * frame, frame, 32
        riff, form = (b"RIFF", end - 8, b"WAVE"), (b"fmt ", 16, *layout)
        self.file.write(struct.pack("<4sI4s4sIHHIIHH4sI", *riff, *form, b"data", end - HEADER))
        self.file.seek(end)
        self.file.flush()
