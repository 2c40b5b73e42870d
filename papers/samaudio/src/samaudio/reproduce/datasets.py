"""The data sets, and their splits. No split shares a source recording, speaker or song."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from icml26.data import Dataset, Generated
from icml26.data.common import COMMON_VOICE, ESC10, FSDD, MUSDB
from icml26.tables import read_table
from samaudio import cartoons
from samaudio.codecs import Codec
from samaudio.separator import Design
from samaudio.songs import write_songs
from samaudio.sources import Entry, Source, find_entries, load_sources

Split = Literal["train", "validation", "test"]
FAMILIES = SOUNDS, SPEECH, INSTRUMENTS = "sounds", "speech", "instruments"
BY_FIFTH: tuple[Split, ...] = ("train", "train", "train", "validation", "test")
VOICES = {"male": "man speaking", "female": "woman speaking"}
LOOKS: dict[Split, range] = {"train": range(8), "validation": range(8, 10), "test": range(10, 14)}


def _songs(name: str, count: int, seconds: float) -> Dataset:
    return Dataset(
        name=name,
        description="Songs for three of seven instruments, as stems rendered from a soundfont",
        sources=(Generated(partial(write_songs, count=count, seconds=seconds)),),
        files=r"[^/]+/[^/]+\.flac",
        sha256=None,
        size=count,
        licence="GPL-2.0 (the soundfont)",
        credit="rendered by this package from Tim Brechbill's TimGM6mb",
        origin="simulated",
    )


SONGS, FEW_SONGS = _songs("songs", 150, 10.24), _songs("few-songs", 10, 2.0)
DATASETS = {each.name: each for each in (ESC10, COMMON_VOICE, FSDD, SONGS, FEW_SONGS, MUSDB)}
FAMILY_OF = {ESC10.name: SOUNDS, COMMON_VOICE.name: SPEECH, FSDD.name: SPEECH}


def family_of(name: str) -> str:
    return FAMILY_OF.get(name, INSTRUMENTS)


class Placed(NamedTuple):
    entry: Entry
    group: str
    split: Split


def placed(name: str, folder: Path) -> Iterator[Placed]:
    if name == ESC10.name:
        for entry in find_entries(folder, "labels"):
            fold, recording, _ = entry.path.name.split("-")
            yield Placed(entry, recording, BY_FIFTH[int(fold) - 1])
    elif name == COMMON_VOICE.name:
        for listing in sorted(folder.glob("*/validated.tsv")):
            # Its sentences hold bare quotation marks.
            text = listing.read_text("utf-8").replace('"', "")
            table = read_table(
                listing, dict.fromkeys(("client_id", "path", "gender"), ()), text=text
            )
            for speaker, file, gender in zip(*table.cells.values(), strict=True):
                if gender in VOICES:
                    entry = Entry(listing.parent / "clips" / file, VOICES[gender])
                    yield Placed(entry, speaker, BY_FIFTH[zlib.crc32(speaker.encode()) % 5])
    elif name == FSDD.name:
        files = sorted(folder.glob("*_0.wav"))
        speakers = sorted({path.name.split("_")[1] for path in files})
        for path in files:
            speaker = path.name.split("_")[1]
            yield Placed(
                Entry(path, VOICES["male"]), speaker, BY_FIFTH[speakers.index(speaker) % 5]
            )
    else:
        entries = find_entries(folder, "stems")
        songs = sorted({entry.song for entry in entries})
        for entry in entries:
            split = BY_FIFTH[songs.index(entry.song) % 5]
            if name == MUSDB.name:
                official = entry.path.parts[-3] == "test"
                split = "test" if official else "train" if split == "test" else split
            yield Placed(entry, entry.path.parent.name, split)


@cache
def _loaded(name: str, folder: Path, split: Split, rate: int) -> list[tuple[Source, str]]:
    chosen = {each.entry.path: each for each in placed(name, folder) if each.split == split}
    entries = [each.entry._replace(family=family_of(name)) for each in chosen.values()]
    return [(source, chosen[source.path].group) for source in load_sources(entries, rate)[0]]


def sources_of(
    data: Mapping[str, Path], split: Split, codec: Codec, design: Design | None = None
) -> tuple[list[Source], dict[Path, str]]:
    """The sources, and each one's group. With a design, each gets one of its split's looks."""
    sources, groups = [], {}
    for name, folder in data.items():
        for index, (source, group) in enumerate(_loaded(name, folder, split, codec.rate)):
            groups[source.path], picture = group, None
            if design:
                look = LOOKS[split][index % len(LOOKS[split])]
                sizes = cartoons.swelling(source.read(0, source.length), codec.hop)
                picture = cartoons.still_features(source.label, look, design.eyes())[sizes]
            sources.append(replace(source, picture=picture))
    return sources, groups
