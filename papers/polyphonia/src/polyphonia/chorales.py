"""Bach's four-part chorales, which music21 carries, as MIDI files with a made-up drum part."""

import importlib.util
import zlib
from functools import partial
from pathlib import Path

import numpy as np

from icml26 import UserError, log
from icml26.data import Dataset, Generated
from polyphonia.scores import END, KEY, QUARTER_SECONDS, Part, Piece, read_piece

KICK, SNARE, HATS = 36, 38, (42, 46, 51)
OPENING = 7


def write_chorales(folder: Path, count: int) -> None:
    """One setting of each tune: Bach set many twice, and a split must not share one."""
    spec = importlib.util.find_spec("music21")
    if spec is None or spec.origin is None:
        raise UserError("the package music21, which carries the chorales, is not installed")
    files = (Path(spec.origin).parent / "corpus" / "bach").glob("bwv*.mxl")
    openings: set[tuple[float, ...]] = set()
    folder.mkdir(parents=True, exist_ok=True)
    with log.progress("chorales", count) as advance:
        # Large files are cantata movements, which are slow to parse and have more parts.
        for path in sorted(file for file in files if file.stat().st_size < 5000):
            piece = read_piece(path)
            steps = np.diff(piece.parts[0].notes[:, KEY])
            opening = tuple(steps[steps != 0][:OPENING])
            if len(piece.parts) == 4 and opening not in openings:
                openings.add(opening)
                Piece(piece.name, (*piece.parts, _beat(piece))).write(folder / f"{piece.name}.mid")
                advance(1)
            if len(openings) == count:
                return
    raise UserError(f"music21 carries {len(openings)} chorale tunes, and {count} are needed")


def _beat(piece: Piece) -> Part:
    rng, eighth = np.random.default_rng(zlib.crc32(piece.name.encode())), QUARTER_SECONDS / 2
    hat, rows = int(rng.choice(HATS)), []
    for at in range(int(piece.parts[0].notes[:, END].max() / eighth)):
        chances = {KICK: (0.9, 0.1, 0.1, 0.2), SNARE: (0, 0.1, 0.9, 0.1), hat: (0.8,) * 4}
        for key, chance in chances.items():
            if rng.random() < chance[at % 4]:
                rows.append((at * eighth, (at + 0.5) * eighth, key, rng.integers(70, 110)))
    return Part(np.array(rows, dtype=float), drums=True)


def chorales(name: str, count: int) -> Dataset:
    return Dataset(
        name=name,
        description="Bach chorales with a made-up drum part, to be played on a soundfont",
        sources=(Generated(partial(write_chorales, count=count)),),
        files=r"[^/]+\.mid",
        sha256=None,
        size=count,
        licence="music21's corpus terms; GPL-2.0 (the soundfont)",
        credit="J. S. Bach, as encoded in music21's corpus; Tim Brechbill's TimGM6mb",
        origin="simulated",
    )


CHORALES = chorales("chorales", 120)
