"""Edits a file of any length, one stretch of overlapping windows at a time."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import soundfile
import torch
from torch import Tensor

from icml26 import UserError, log
from icml26.files import atomic_folder
from polyphonia.editor import Edited, Editor
from polyphonia.options import Request
from polyphonia.page import PAGE, Overview, write_page
from polyphonia.separators import Separator
from polyphonia.stems import StemFiles, find_stems
from polyphonia.tracks import Mix

BEFORE, AFTER = "before.wav", "edited.wav"
LARGEST_WAV = 4e9


class Written(NamedTuple):
    sound: Path
    page: Path
    seconds: float
    stem_share: float
    """The mean of the prior's square, weighted by the mix's power. Near 0, it found no stem."""


def with_stems(tracks: Tensor, rate: int, instrument: str, separator: Separator | None) -> Tensor:
    """Mix, target and rest. Without a separator, `tracks` holds all three already."""
    if not separator:
        return tracks
    target = separator(tracks[0], rate, instrument)
    return torch.stack([tracks[0], target, tracks[0] - target])


def edit_stretch(
    editor: Editor,
    tracks: Tensor,
    rate: int,
    request: Request,
    separator: Separator | None,
    seed: int,
) -> Edited:
    mix, target, rest = with_stems(tracks, rate, request.stem, separator)[:, None]
    return editor.edit(mix, target, rest, rate, [request], seed)


def edit_file(
    editor: Editor,
    path: str | Path,
    out: str | Path,
    request: Request,
    prior: Separator | Path,
    seed: int = 0,
) -> Written:
    """Write the edit and its page to the folder `out`. `prior` is a separator, or true stems."""
    mix, out = Mix.open(path), Path(out)
    stems = find_stems(prior, request.stem, mix.path) if isinstance(prior, Path) else None
    separator = None if isinstance(prior, Path) else prior
    _check_output(out, mix, stems)
    stretches = editor.windows(mix.rate).several(editor.backbone.batch)
    overview = Overview(mix.seconds, editor.backbone.mel)
    count = max(1, math.ceil((mix.seconds * mix.rate - stretches.overlap) / stretches.hop))

    def edits() -> Iterator[Tensor]:
        with log.progress("editing", count) as advance:
            for index, tracks in enumerate(stretches.cut(mix.blocks(stems))):
                edited = edit_stretch(editor, tracks, mix.rate, request, separator, seed + index)
                if not edited.sound.isfinite().all():
                    raise UserError(f"{mix.path}: the edit diverged; lower the guidance")
                overview.add(index * stretches.hop / mix.rate, tracks[0], edited, mix.rate)
                advance(1)
                yield torch.stack([tracks[0], edited.sound[0]])

    kind = "RF64" if 4 * mix.seconds * mix.rate * mix.channels > LARGEST_WAV else "WAV"
    layout = {"samplerate": mix.rate, "channels": mix.channels, "subtype": "FLOAT", "format": kind}
    with (
        atomic_folder(out) as scratch,
        (scratch / BEFORE).open("wb") as first,
        (scratch / AFTER).open("wb") as second,
        soundfile.SoundFile(first, "w", **layout) as before,
        soundfile.SoundFile(second, "w", **layout) as after,
    ):
        for old, new in stretches.join(edits()):
            before.write(old.T.numpy())
            after.write(new.T.numpy())
        origin = "true stems" if stems else type(separator).__name__
        write_page(scratch / PAGE, mix.path, (BEFORE, AFTER), editor, request, origin, overview)
    return Written(out / AFTER, out / PAGE, mix.seconds, overview.stem_share)


def _check_output(out: Path, mix: Mix, stems: StemFiles | None) -> None:
    if not out.exists():
        return
    if out.resolve() == Path.cwd():
        raise UserError(f"{out}: is the current folder, which would be replaced; name a new one")
    ours = {BEFORE, AFTER, PAGE, ".DS_Store"}
    names = {each.name for each in out.iterdir()} if out.is_dir() else {out.name, ""}
    if names and not {BEFORE, AFTER, PAGE} <= names <= ours:
        raise UserError(f"{out}: exists and is not an earlier edit; choose a new name")
    for file in (mix.path, *(stems.target if stems else ())):
        if file.resolve().parent == out.resolve():
            raise UserError(f"{out}: holds the input {file.name}; choose a new name")
