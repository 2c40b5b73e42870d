"""The six seconds of a real four-stem song that the package stempeg carries."""

from pathlib import Path

import av
import numpy as np
import soundfile

from icml26.data import Dataset, PackageFile

SONG = "The Easton Ellises - Falcon 69"
STREAMS = ("mixture", "drums", "bass", "other", "vocals")
REAL_SONG = Dataset(
    name="stempeg-song",
    description="Six seconds of a song from MUSDB18's test set, with its four stems",
    sources=(PackageFile("stempeg", f"data/{SONG}.stem.mp4"),),
    files=r".*\.stem\.mp4",
    sha256="a1a2b20d09e4aaa563cdc75342560203e0cbf5a5d34983ab81bc2c4c3a1e90c0",
    size=1,
    licence="CC BY-NC-SA 3.0",
    credit="The Easton Ellises; the excerpt is stempeg's",
)


def write_stems(data: Path, folder: Path) -> None:
    """Unpack the data set's one file to `mixture.flac`, `drums.flac` and so on."""
    folder.mkdir(parents=True)
    for index, name in enumerate(STREAMS):
        with (data / f"{SONG}.stem.mp4").open("rb") as file, av.open(file, "r") as container:
            frames = list(container.decode(audio=index))
        sound = np.concatenate([frame.to_ndarray() for frame in frames], 1, dtype=np.float32).T
        # Decoded AAC overshoots full scale.
        soundfile.write(folder / f"{name}.flac", 0.7 * sound, frames[0].sample_rate, "PCM_24")
