"""Where the clips come from. No split shares a source recording, and every scene is new."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from icml26.data import Dataset, github_file
from icml26.data.common import ESC10
from icml26.harness import NotRun
from icml26.settings import Settings
from swansphere.clips import Clip, Recording, captioned, find_videos, read_recordings
from swansphere.design import Design
from swansphere.panorama import read_panorama
from swansphere.scenes import Scene, Simulator
from swansphere.sounds import PHRASES, phrases, read_sounds, recording_of

Split = Literal["train", "validation", "test"]
BY_FIFTH: tuple[Split, ...] = ("train", "train", "train", "validation", "test")

FEW_PHRASES = phrases("few-phrases", 5)
PANORAMA = Dataset(
    name="panorama",
    description="One equirectangular photograph",
    sources=(
        github_file(
            "mpetroff/pannellum",
            "7769cc66cb72d1a02c9aa1e818225c657d56de26",
            "examples/examplepano.jpg",
        ),
    ),
    files=r"examplepano\.jpg",
    sha256="5c232d5ce09fefe6d98deb8504820a6937c47361bb9629313adc283e63c367cb",
    size=1,
    licence="CC BY-SA 3.0",
    credit="Matthew Petroff, Pannellum",
)
SPHERE360 = Dataset(
    name="sphere360",
    description="Sphere360's lists of training and test clips, without the clips",
    sources=tuple(
        github_file(
            "liuhuadai/OmniAudio",
            "daa5be76489bd54a7ea72e1e0241f6a7141c00c3",
            f"Sphere360/dataset/split/{name}.txt",
        )
        for name in ("train", "test")
    ),
    files=r"(train|test)\.txt",
    sha256=None,  # we have not been able to download it
    size=103_000,
    licence="for research; the videos are their makers'",
    credit="Liu et al., OmniAudio (2025)",
)
DATASETS = [ESC10, PANORAMA, PHRASES, FEW_PHRASES, SPHERE360]


class World(Settings):
    sounds: Literal["esc10", "phrases", "few-phrases", "sphere360"]
    scenes: PositiveInt
    """To train on."""
    seconds: PositiveFloat = 4
    clips: str = ""
    """The folder of Sphere360's videos."""

    @property
    def datasets(self) -> list[Dataset]:
        named = [each for each in DATASETS if each.name == self.sounds]
        return [*named, PANORAMA] if self.sounds == ESC10.name else named


def scenes_of(
    world: World,
    design: Design,
    data: Mapping[str, Path],
    split: Split,
    count: int,
    sources: int = 1,
) -> Iterator[Scene]:
    folder, rate = data[world.sounds], design.codec.rate
    files = [path for path in sorted(folder.glob("*/*")) if _split_of(path) == split]
    backdrop = None
    if PANORAMA.name in data:
        backdrop = read_panorama(data[PANORAMA.name] / "examplepano.jpg", design.rows)
    sounds = read_sounds(folder, rate, files)
    simulator = Simulator(sounds, rate, design.patch_rate, design.rows, backdrop)
    for index in range(count):
        rng = np.random.default_rng([BY_FIFTH.index(split), index])
        yield simulator.draw(rng, world.seconds, sources)


def _split_of(path: Path) -> Split:
    """By ESC-10's fold, or by a phrase's number."""
    return BY_FIFTH[(int(path.stem.partition("-")[0]) - 1) % 5]


def recordings_of(
    world: World, design: Design, data: Mapping[str, Path], split: Split, count: int
) -> Iterator[Recording]:
    """Each is named after its source recording, which is what intervals resample."""
    if world.sounds != SPHERE360.name:
        for frames, foa, ((sound, *_),) in scenes_of(world, design, data, split, count):
            yield captioned(recording_of(sound), frames, foa, sound.label, design)
        return
    if not world.clips:
        raise NotRun("Sphere360's videos are not one download; add --set world.clips=FOLDER")
    listed = "test" if split == "test" else "train"
    videos = find_videos(Path(world.clips), listed, data[SPHERE360.name])
    held_out = set(sorted({_source_of(path.stem) for path in videos})[::50])
    if split != "test":
        videos = [v for v in videos if (_source_of(v.stem) in held_out) == (split == "validation")]
    for recording in read_recordings(videos[:count], design, None, []):
        yield recording._replace(name=_source_of(recording.name))


def _source_of(clip: str) -> str:
    """A clip is named `<video>_<start>`."""
    return clip.rpartition("_")[0]


@lru_cache(2)
def training_clips(world: World, design: Design, data: tuple[tuple[str, Path], ...]) -> list[Clip]:
    recordings = recordings_of(world, design, dict(data), "train", world.scenes)
    return [Clip.of(recording, design) for recording in recordings]
