"""`swansphere simulate`."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from icml26 import UserError, log
from icml26.data import fetch
from icml26.data.common import ESC10
from icml26.files import atomic_folder
from icml26.tables import write_csv
from swansphere.ambisonics import angles
from swansphere.captions import plain_caption, waypoints
from swansphere.media import write_video
from swansphere.panorama import read_panorama
from swansphere.scenes import Scene, Simulator
from swansphere.sounds import PHRASES, RATE, Sound, read_sounds, recording_of
from swansphere.trajectory import WINDOW_SECONDS, track

FRAME_RATE, ROWS, TEST_SHARE = 12, 128, 5
NAMED = {"instruments": PHRASES, "esc10": ESC10}


def simulate(
    out: Path,
    sounds: str,
    panorama: Path | None,
    count: int,
    seconds: float,
    sources: int,
    seed: int,
    as_json: bool,
) -> None:
    if out.exists():
        raise UserError(f"{out}: exists; choose a new name")
    backdrop = read_panorama(panorama, ROWS) if panorama else None
    found = read_sounds(fetch(NAMED[sounds]).folder if sounds in NAMED else Path(sounds), RATE)
    labels, tested = sorted({sound.label for sound in found}), max(1, count // TEST_SHARE)
    numbers = {"train": range(count - tested), "test": range(count - tested, count)}
    with atomic_folder(out) as scratch:
        for name in ("clips", "split"):
            (scratch / name).mkdir()
        for split, own in _split(found, sounds).items():
            simulator = Simulator(own, RATE, FRAME_RATE, ROWS, backdrop, labels)
            names = {number: f"scene_{number:05}" for number in numbers[split]}
            for number in log.track(numbers[split], split):
                scene = simulator.draw(np.random.default_rng([seed, number]), seconds, sources)
                _write(scene, scratch / "clips" / names[number])
            (scratch / "split" / f"{split}.txt").write_text("\n".join(names.values()) + "\n")
    result = {"folder": log.shown(out), "train": count - tested, "test": tested, "labels": labels}
    log.finish(as_json, result, f"wrote {count:,} scenes to {result['folder']}")


def _split(sounds: Sequence[Sound], name: str) -> dict[str, list[Sound]]:
    """No recording is in both."""
    recordings = sorted(
        {*map(recording_of, sounds)}, key=lambda each: zlib.crc32(ascii(each).encode())
    )
    if len(recordings) < 2:
        raise UserError(f"{name}: needs two recordings, one to train on and one to test on")
    held_out = set(recordings[::TEST_SHARE])
    return {
        split: [sound for sound in sounds if (recording_of(sound) in held_out) == (split == "test")]
        for split in ("train", "test")
    }


def _write(scene: Scene, name: Path) -> None:
    write_video(name.with_suffix(".mp4"), scene.frames, FRAME_RATE)
    foa = scene.foa / max(1, 1.01 * np.abs(scene.foa).max())
    with name.with_suffix(".flac").open("wb") as file:
        soundfile.write(file, foa.T, RATE, format="FLAC")
    caption = plain_caption(scene.sources[0].sound.label, waypoints(track([foa], RATE)))
    name.with_suffix(".txt").write_text(caption + "\n", "utf-8")
    times = np.arange(0, foa.shape[1] / RATE, WINDOW_SECONDS)
    rows = [
        (round(time, 1), index, sound.label, round(azimuth, 2), round(elevation, 2))
        for index, (sound, path, _) in enumerate(scene.sources)
        for time, azimuth, elevation in np.column_stack([times, *angles(path.at(times))]).tolist()
    ]
    write_csv(
        name.with_suffix(".csv"), ("seconds", "source", "label", "azimuth", "elevation"), rows
    )
