"""`polyphonia train-backbone` and `polyphonia instruments`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch

from icml26 import UserError, log
from icml26.data import cached_folder, fetch
from icml26.devices import torch_device
from icml26.launching import leads, start_accelerator
from icml26.settings import Settings, with_overrides
from polyphonia.chorales import CHORALES
from polyphonia.model import STORE, Config, Design, Model
from polyphonia.music import Music
from polyphonia.names import Preset
from polyphonia.presets import PRESETS
from polyphonia.training import NETWORKS, Recipe, train


class Plan(Settings):
    design: Design
    recipe: Recipe


def train_backbone(
    places: Sequence[Path],
    out: Path,
    preset: Preset,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    design, recipe = PRESETS[preset]
    plan, device = (
        with_overrides(Plan(design=design, recipe=recipe), assignments),
        torch_device(device),
    )
    if leads():
        STORE.check_writable(out)
    with start_accelerator(device).main_process_first():
        music, skipped = Music.read(places or [_chorales()])
    for cause in skipped if leads() else ():
        log.warn(f"skipped {cause}")
    if len(music.labels) < 2:
        raise UserError(f"{places[0]}: needs stems of two instruments, and has {music.labels[0]}")
    torch.manual_seed(seed)
    model, whole = Model(Config(design=plan.design, labels=music.labels)), out.resolve()
    checkpoints = {name: whole.with_name(f"{whole.name}.{name}.checkpoint") for name in NETWORKS}
    losses = {
        name: fmean(train(model, name, music, plan.recipe, seed, device, path)[-50:])
        for name, path in checkpoints.items()
    }
    if leads():
        model.save(out)
        for path in checkpoints.values():
            path.unlink()
        counts = {"scores": len(music.pieces), "songs": len(music.songs), "skipped": skipped}
        result = {"model": log.shown(out), "instruments": music.labels, "losses": losses, **counts}
        log.finish(as_json, result, f"wrote {result['model']}, for {', '.join(music.labels)}")


def _chorales() -> Path:
    """The first process converts them, and the others find them in the cache."""
    return fetch(CHORALES).folder if leads() else cached_folder(CHORALES)


def list_instruments(reference: str, as_json: bool) -> None:
    labels = STORE.read_settings(STORE.find(reference), Config).labels
    log.finish(as_json, labels, "\n".join(labels))
