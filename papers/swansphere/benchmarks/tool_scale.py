"""Time and memory of the commands at a usual size and at ten times that."""

import tempfile
from itertools import repeat
from pathlib import Path

import numpy as np

from icml26 import log
from icml26.costs import cost_of
from swansphere.media import write_video

COMMANDS = (
    "simulate scenes --count {scenes}",
    "train scenes -o model --preset quick",
    "evaluate scenes -m model",
    "generate --video long.mp4 -m model -o long.wav",
    "caption long.wav",
)


def costs(folder, times):
    """Twenty scenes and a minute of video, `times` over."""
    write_video(folder / "long.mp4", repeat(np.zeros((128, 256, 3), np.uint8), 720 * times), 12)
    commands = (command.format(scenes=20 * times).split() for command in COMMANDS)
    return [str(cost_of("swansphere", *command, folder=folder)) for command in commands]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        names = [command.split()[0] for command in COMMANDS]
        rows = zip(names, costs(Path(usual), 1), costs(Path(large), 10), strict=True)
        log.print_table(["Command", "Usual", "Ten times"], rows)
