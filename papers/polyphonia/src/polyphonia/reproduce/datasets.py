"""The data sets, and their splits. No split shares a tune."""

from functools import cache
from pathlib import Path
from typing import Literal

from icml26.data import Dataset, github_archive, github_file
from icml26.data.common import MUSDB
from polyphonia.chorales import CHORALES, chorales
from polyphonia.real_song import REAL_SONG
from polyphonia.scores import Piece, read_piece

Split = Literal["train", "validation", "test"]
BY_FIFTH: tuple[Split, ...] = ("train", "validation", "test", "train", "train")

FEW_CHORALES = chorales("few-chorales", 4)
_PIECES = (
    "busy_schedule chemistry_lab city_blues_redfarn coconut_run2 flying_scotsman harp_harmony "
    "midnight_snow_run moo_redfarn the_hobo_redfarn wood_whistles"
)
OPENMSX = Dataset(
    name="openmsx-midi",
    description="Ten multitrack pieces of game music, to be played on a soundfont",
    sources=tuple(
        github_file(
            "OpenTTD/OpenMSX", "5ecb59b97e13fe65b22014583b2c9aa46a2b9e63", f"src/{name}.mid"
        )
        for name in _PIECES.split()
    ),
    files=r"[^/]+\.mid",
    sha256="d64c5fb8d2cbf839650550eaa099eee76df7507aba7d1560d103e633f37b044c",
    size=10,
    licence="GPL-2.0",
    credit="the OpenMSX composers, OpenTTD project",
    origin="simulated",
)
PROMPTS = Dataset(
    name="polyevalprompts",
    description="PolyEvalPrompts: 15 timbre transfers for each of 78 songs, without the audio",
    sources=(
        github_archive(
            "Ltx-Leif/polyphonia", "26a5fca9f3ee2465ff3ee9b59a3411bfe1f1b0dc", "PolyEvalPrompts"
        ),
    ),
    files=r"(musdb18_test|musicdelta)/[^/]+/prompt_multi\.json",
    sha256="b28ec6c362aa51397dcecaf0792a94f8c8e7eaaae9ce7f2474361d7357e0c0f4",
    size=1170,
    licence="MIT",
    credit="Li, Li, Yang, Cao and Liu (2026)",
)
DATASETS = {
    each.name: each for each in (CHORALES, FEW_CHORALES, OPENMSX, REAL_SONG, PROMPTS, MUSDB)
}


@cache
def pieces_of(name: str, folder: Path, split: Split) -> list[Piece]:
    """OpenMSX is for testing alone, so its style is unseen too."""
    files = sorted(folder.glob("*.mid"))
    if name != OPENMSX.name:
        files = [file for index, file in enumerate(files) if BY_FIFTH[index % 5] == split]
    return list(map(read_piece, files))
