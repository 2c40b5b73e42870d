"""`bridge` and `describe`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import torch

from audiomosaic import bridge as bridging
from audiomosaic.bridge import Bridging, LanguageModel, audio_tokens
from audiomosaic.commands.common import blaming, check_output, open_model
from audiomosaic.embedding import each_readable, file_blocks
from audiomosaic.labels import read_clips
from audiomosaic.model import Model
from audiomosaic.recordings import find_audio
from icml26 import UserError, log
from icml26.devices import torch_device
from icml26.launching import leads, start_accelerator
from icml26.log import finish, shown
from icml26.settings import with_overrides


def bridge(
    reference: str,
    data: Path,
    out: Path,
    audio: Path | None,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    settings, device = with_overrides(Bridging(), assignments), torch_device(device)
    start_accelerator(device)  # first, so that each process loads the models on its own GPU
    start, clips = open_model(reference, device), read_clips(data, audio, captions=True)
    check_output(out, reference)
    speaker, skipped = LanguageModel(settings.language_model, device), list[str]()
    hear = partial(_tokens, start, settings.tokens)
    found = each_readable([clip.path for clip in clips], hear, skipped)
    pairs = [(clip.path, text) for clip in clips if clip.path in found for text in clip.labels]
    tokens, texts = torch.stack([found[path] for path, _ in pairs]), [text for _, text in pairs]
    with blaming(data):
        model, losses = bridging.train_bridge(start, speaker, tokens, texts, settings, seed, device)
    if not leads():
        return
    model.save(out)
    tenth = max(1, len(losses) // 10)
    loss = {"first": fmean(losses[:tenth]), "last": fmean(losses[-tenth:])}
    finish(
        as_json,
        {"model": str(out), "captions": len(texts), "loss": loss, "skipped": skipped},
        f"{len(losses):,} steps on {len(texts):,} captions took a caption's loss from "
        f"{loss['first']:.1f} to {loss['last']:.1f}; wrote {out}",
    )


def describe(audio: Sequence[Path], reference: str, device: str, as_json: bool) -> None:
    model, skipped = open_model(reference, device), list[str]()
    if not (layout := model.config.bridge):
        raise UserError(f"{reference}: is tied to no language model; `bridge` makes one that is")
    hear = partial(_tokens, model, layout.tokens)
    found = each_readable(find_audio(audio), hear, skipped)
    speaker = LanguageModel(layout.language_model, torch_device(device))
    if speaker.width != layout.width:
        raise UserError(f"{layout.language_model}: is not the model that {reference} was made for")
    texts = bridging.describe(model, speaker, torch.stack(list(found.values())))
    rows = list(zip(map(shown, found), texts, strict=True))
    if as_json:
        listed = [{"file": file, "description": text} for file, text in rows]
        log.print_json({"files": listed, "skipped": skipped})
    else:
        log.print_table(("file", "description"), rows)


def _tokens(model: Model, count: int, path: Path) -> torch.Tensor:
    return audio_tokens(model, file_blocks(path), count)
