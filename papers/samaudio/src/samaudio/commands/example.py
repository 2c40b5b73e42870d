"""`example`."""

from pathlib import Path

import numpy as np
from PIL import Image

from icml26 import UserError, log
from icml26.files import atomic_folder
from icml26.log import finish
from samaudio import cartoons, songs

SONGS, FILMED, SECONDS = 14, 7, 5.12


def write_example(folder: Path, as_json: bool) -> None:
    if folder.exists():
        raise UserError(f"{folder}: exists already; choose another name")
    log.info("rendering songs")
    with atomic_folder(folder) as scratch:
        songs.write_songs(scratch / "songs", SONGS, seconds=SECONDS)
        for number in range(SONGS, SONGS + FILMED):
            label, sound = next(iter(songs.compose(number, SECONDS).items()))
            (place := scratch / "videos" / label).mkdir(parents=True)
            cartoons.write_video(place / "solo.mp4", {(label, number): sound}, songs.RATE)
        # Past the reproduction's songs, so that its model has not heard this one.
        band = songs.compose(7000, SECONDS)
        stars = {(label, look): sound for look, (label, sound) in enumerate(band.items())}
        cartoons.write_video(scratch / "band.mp4", stars, songs.RATE)
        for label, look in stars:
            mask = 255 * cartoons.corner_mask(look).astype(np.uint8)
            Image.fromarray(mask).save(scratch / f"{label}.png")
    finish(
        as_json,
        {"folder": str(folder), "band": list(band)},
        f"wrote {folder}: songs/, videos/, and band.mp4 with a mask for {', '.join(band)}",
    )
