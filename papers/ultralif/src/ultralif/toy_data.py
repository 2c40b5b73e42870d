"""Generated event and sound files. They exercise the code in the smoke profile, and no more."""

from pathlib import Path

import numpy as np
import soundfile

CLASSES, EACH = 3, 20


def write_events(folder: Path) -> None:
    """A dot that crosses a 16×16 sensor at one of three heights."""
    random = np.random.default_rng(0)
    for label in range(CLASSES):
        (folder / str(label)).mkdir()
        for index in range(EACH):
            t = np.sort(random.random(200))
            x = np.clip(15 * t + random.normal(size=200), 0, 15)
            y = np.clip(3 + 5 * label + random.normal(size=200), 0, 15)
            rows = np.stack([x.round(), y.round(), random.integers(2, size=200), t], axis=1)
            np.save(folder / str(label) / f"{index}.npy", rows)


def write_sounds(folder: Path) -> None:
    """A noisy tone in one of three octaves."""
    random, t = np.random.default_rng(0), np.arange(1600) / 8000
    for label in range(CLASSES):
        (folder / str(label)).mkdir()
        for index in range(EACH):
            tone = np.sin(2 * np.pi * 400 * 2**label * random.uniform(0.9, 1.1) * t)
            noise = random.normal(size=len(t))
            soundfile.write(folder / str(label) / f"{index}.wav", 0.5 * tone + 0.01 * noise, 8000)
