"""`train`."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch

from icml26 import UserError
from icml26.checkpoints import CheckpointFile
from icml26.devices import torch_device
from icml26.launching import leads
from icml26.log import finish
from icml26.settings import with_overrides
from samaudio import training
from samaudio.codecs import open_codec
from samaudio.commands.common import read_sources
from samaudio.presets import SEPARATORS
from samaudio.separator import STORE, Design, Separator
from samaudio.sources import Source, find_entries


class Options(training.Recipe):
    design: Design


def train(
    folders: Sequence[Path],
    out: Path,
    preset: str,
    layout: str,
    start: str | None,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    device, (usual, recipe) = torch_device(device), SEPARATORS[preset]
    earlier = Separator.load(start) if start else None
    usual = earlier.config.design if earlier else usual
    chosen = dict(with_overrides(Options(**dict(recipe), design=usual), assignments))
    design = chosen.pop("design")
    recipe = training.Recipe(**chosen)
    if earlier and design.model_copy(update={"sampling": usual.sampling}) != usual:
        raise UserError(f"--set: the codec, the encoders and the sizes are those of {start}")
    if start and out.resolve() == STORE.find(start).resolve():
        raise UserError(f"{out}: is the model to start from; choose another name")
    if leads():
        STORE.check_writable(out)
    entries = [entry for folder in folders for entry in find_entries(folder, layout)]
    codec = open_codec(design.codec)
    sources, skipped = read_sources(folders[0], entries, codec, design.eyes(), device)
    torch.manual_seed(seed)
    config = training.configured(design, sources)
    model = training.continued(earlier, config) if earlier else Separator(config)
    run = {
        "settings": recipe.model_dump(mode="json"),
        "model": model.config.model_dump(mode="json"),
        "start": _weights_digest(earlier) if earlier else None,
        "files": _files_digest(sources),
        "seed": seed,
    }
    checkpoint = CheckpointFile("samaudio", Path(f"{out.resolve()}.checkpoint"), run)
    losses = training.train(model, sources, recipe, seed, device, checkpoint)
    if not leads():
        return
    model.save(out)
    checkpoint.path.unlink(missing_ok=True)
    tenth, labels = max(1, len(losses) // 10), model.config.labels
    loss = {"first": fmean(losses[:tenth]), "last": fmean(losses[-tenth:])}
    result = {"model": str(out), "labels": labels, "steps": len(losses), "loss": loss}
    finish(
        as_json,
        result | {"visual": bool(model.config.picture_width), "skipped": skipped},
        f"{len(losses):,} steps on {len(sources):,} sounds of {len(config.labels)} labels took the "
        f"loss from {loss['first']:.3f} to {loss['last']:.3f}; skipped {len(skipped)} file(s); "
        f"wrote {out}",
    )


def _files_digest(sources: Sequence[Source]) -> str:
    """Of names and lengths, so that the folder may be moved between runs."""
    listing = "\0".join(f"{each.label}/{each.path.name}/{each.length}" for each in sources)
    return hashlib.sha256(os.fsencode(listing)).hexdigest()


def _weights_digest(model: Separator) -> str:
    digest = hashlib.sha256()
    for weight in model.state_dict().values():
        digest.update(weight.numpy().tobytes())
    return digest.hexdigest()
