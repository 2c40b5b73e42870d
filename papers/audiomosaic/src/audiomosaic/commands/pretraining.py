"""`pretrain`, `import-weights` and `example`."""

import hashlib
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
from pydantic import PositiveInt

from audiomosaic import pretraining, timm_layout
from audiomosaic.commands.common import check_output
from audiomosaic.contrastive import Contrastive
from audiomosaic.encoder import Architecture
from audiomosaic.instruments import write_instruments
from audiomosaic.model import Config, Model
from audiomosaic.presets import preset_for
from audiomosaic.pretraining import Recipe
from audiomosaic.recordings import Corpus, find_audio
from audiomosaic.spectrogram import FrontEnd
from icml26 import UserError
from icml26.checkpoints import CheckpointFile
from icml26.devices import torch_device
from icml26.examples import give_example
from icml26.launching import leads
from icml26.log import finish
from icml26.settings import Settings, from_options, with_overrides

FEWEST_SEGMENTS = 8


class Options(Recipe):
    front_end: FrontEnd
    encoder: Architecture


def pretrain(
    folders: Sequence[Path],
    out: Path,
    preset: str,
    start: str | None,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    device, model = torch_device(device), Model.load(start) if start else None
    usual, recipe = preset_for(preset, model.config if model else None)
    options = Options(**dict(recipe), front_end=usual.front_end, encoder=usual.encoder)
    keys = {text.partition("=")[0].strip() for text in assignments}
    if "epochs" in keys:
        assignments = ["steps=null", *assignments]
    chosen = dict(with_overrides(options, assignments))
    config = from_options(Config, **{name: chosen.pop(name) for name in ("front_end", "encoder")})
    recipe = Recipe(**chosen)
    if model and (config.front_end, config.encoder) != (usual.front_end, usual.encoder):
        raise UserError(f"--set: the front end and the encoder are those of {start}")
    check_output(out, start)
    corpus = Corpus(find_audio(folders), config.front_end, recipe.segment)
    if len(corpus) < FEWEST_SEGMENTS:
        raise UserError(
            f"{folders[0]}: gave {len(corpus)} segments of sound, and needs {FEWEST_SEGMENTS}"
        )
    if model is None:
        torch.manual_seed(seed)
        given = keys & {"front_end.mean", "front_end.std"}
        front = config.front_end if given else corpus.measured_front_end()
        model = Model(Config(front_end=front, encoder=config.encoder))
    model = model.derived()
    run = {
        "settings": recipe.model_dump(mode="json", exclude={"chunk", "readers"}),
        "model": model.config.model_dump(mode="json"),
        "start": model.digest() if start else None,
        "files": _digest(corpus),
        "seed": seed,
    }
    checkpoint = CheckpointFile("audiomosaic", Path(f"{out.resolve()}.checkpoint"), run)
    losses = pretraining.pretrain(model, corpus, recipe, Contrastive, seed, device, checkpoint)
    if not leads():
        return
    model.save(out)
    checkpoint.path.unlink(missing_ok=True)
    tenth, hours = max(1, len(losses) // 10), sum(s.seconds for s in corpus.segments) / 3600
    loss = {"first": fmean(losses[:tenth]), "last": fmean(losses[-tenth:])}
    skipped = list(corpus.skipped.values())
    finish(
        as_json,
        {"model": str(out), "hours": hours, "steps": len(losses), "loss": loss, "skipped": skipped},
        f"{len(losses):,} steps on {hours:.2f} hours of sound took the loss from "
        f"{loss['first']:.2f} to {loss['last']:.2f}; skipped {len(skipped)} file(s); wrote {out}",
    )


def _digest(corpus: Corpus) -> str:
    """Of names and lengths, so that the folder may be moved between runs."""
    digest = hashlib.sha256()
    for path, start, seconds in corpus.segments:
        digest.update(os.fsencode(f"{path.name}\0{start:.3f}\0{seconds:.3f}\0"))
    return digest.hexdigest()


class Importing(Settings):
    frames: PositiveInt = Architecture().frames
    front_end: FrontEnd = FrontEnd()


def import_weights(
    reference: str, out: Path, heads: int | None, assignments: Sequence[str], as_json: bool
) -> None:
    chosen = with_overrides(Importing(), assignments)
    check_output(out, None)
    path = timm_layout.find_weights(reference)
    model = timm_layout.import_weights(path, chosen.front_end, chosen.frames, heads)
    model.save(out)
    sizes, count = model.config.encoder, sum(weight.numel() for weight in model.parameters())
    finish(
        as_json,
        {"model": str(out), "parameters": count, "encoder": sizes.model_dump()},
        f"wrote {out}: {sizes.depth} blocks of width {sizes.width} with {sizes.heads} heads, "
        f"{count:,} parameters, hearing {model.config.seconds:.2f} s at once",
    )


def write_example(folder: Path, as_json: bool) -> None:
    give_example(folder, partial(write_instruments, phrases=1), "rendered instruments", as_json)
