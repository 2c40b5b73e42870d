"""Time and memory of the commands at a usual size and at ten times that."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from icml26 import log
from icml26.costs import cost_of
from polyphonia.commands.example import write_example
from polyphonia.model import Design
from polyphonia.reproduce.learning import new_model

RATE = 44_100
COMMANDS = (
    "edit long.wav --stem guitar --to violin -m model -o out --set steps=2",
    "evaluate songs --audio songs -m model -o scored --method polyphonia --set steps=2",
    "train-backbone scores -o trained --preset quick",
)


def costs(folder, example, times):
    """Three minutes of stereo, two tasks and thirty scores, `times` over."""
    new_model(Design()).save(folder / "model")
    minute = np.random.default_rng(0).uniform(-0.5, 0.5, (60 * RATE, 2))
    with soundfile.SoundFile(folder / "long.wav", "w", RATE, 2) as file:
        for _ in range(3 * times):
            file.write(minute)
    for number in range(times):
        shutil.copytree(example / "songs" / "falcon-69", folder / "songs" / str(number))
    for number in range(10 * times):
        shutil.copytree(example / "scores", folder / "scores" / str(number))
    return [str(cost_of("polyphonia", *command.split(), folder=folder)) for command in COMMANDS]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        write_example(example := Path(usual, "demo"), as_json=False)
        columns = costs(Path(usual), example, 1), costs(Path(large), example, 10)
        log.print_table(["Command", "Usual", "Ten times"], zip(COMMANDS, *columns, strict=True))
