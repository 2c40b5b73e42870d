"""`example`."""

from pathlib import Path

import numpy as np
from PIL import Image

from icml26.examples import give_example
from samaudio import cartoons, songs

SONGS, FILMED, SECONDS = 14, 7, 5.12


def _write_files(folder: Path) -> None:
    songs.write_songs(folder / "songs", SONGS, seconds=SECONDS)
    for number in range(SONGS, SONGS + FILMED):
        label, sound = next(iter(songs.compose(number, SECONDS).items()))
        (place := folder / "videos" / label).mkdir(parents=True)
        cartoons.write_video(place / "solo.mp4", {(label, number): sound}, songs.RATE)
    # Past the reproduction's songs, so that its model has not heard this one.
    band = songs.compose(7000, SECONDS)
    stars = {(label, look): sound for look, (label, sound) in enumerate(band.items())}
    cartoons.write_video(folder / "band.mp4", stars, songs.RATE)
    for label, look in stars:
        mask = 255 * cartoons.corner_mask(look).astype(np.uint8)
        Image.fromarray(mask).save(folder / f"{label}.png")


def write_example(folder: Path, as_json: bool) -> None:
    give_example(folder, _write_files, "rendered songs, videos and masks", as_json)
