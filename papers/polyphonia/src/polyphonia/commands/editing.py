"""`polyphonia edit`."""

from collections.abc import Sequence
from pathlib import Path

from icml26 import UserError, log
from polyphonia.commands.common import Choices
from polyphonia.names import Method, PriorSource
from polyphonia.options import Request
from polyphonia.separators import Demucs
from polyphonia.stems import find_stems, label_of, stem_of, words_of
from polyphonia.streaming import edit_file
from polyphonia.tracks import Mix

FAINT = 0.02


def edit(
    mix: Path,
    swap: tuple[str, str],
    rest: Sequence[str],
    stems: Path | None,
    out: Path,
    method: Method,
    choices: Choices,
    as_json: bool,
) -> None:
    stem, to = (" ".join(name.split()) for name in swap)
    if not words_of(stem) or not words_of(to):
        raise UserError("--stem and --to each need the name of an instrument")
    if (choices.prior == PriorSource.stems) != bool(stems) and choices.prior != PriorSource.auto:
        raise UserError("--stems and --prior stems go together")
    Mix.open(mix)  # before a model is loaded
    if stems:
        named = dict.fromkeys(map(label_of, find_stems(stems, stem, mix).rest))
        rest = rest or [name for name in named if name not in ("other", "others")]
    backbone = choices.open_backbone()
    editor, request = choices.editor(backbone, method), Request.of(stem, to, rest)
    prior = stems or choices.open_separator(backbone)
    if isinstance(prior, Demucs) and stem_of(stem) == "other":
        log.info(f"Demucs puts {stem} with everything that is not vocals, drums or bass")
    written = edit_file(editor, mix, out, request, prior, choices.seed)
    if written.stem_share < FAINT:
        log.warn(f"{mix}: {stem} was found in only {written.stem_share:.1%} of its power")
    result = written._asdict() | {
        "sound": log.shown(written.sound),
        "page": log.shown(written.page),
    }
    result |= {"backbone": backbone.name, "prompt": request.prompt}
    log.finish(as_json, result, f"wrote {result['sound']} and {result['page']}")
