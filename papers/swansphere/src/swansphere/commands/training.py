"""`swansphere train`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch

from icml26 import log
from icml26.checkpoints import CheckpointFile
from icml26.devices import torch_device
from icml26.fitting import own_device
from icml26.launching import leads
from icml26.settings import with_overrides
from swansphere.clips import Clip, digest, find_videos, read_recordings
from swansphere.dpo import train_dpo
from swansphere.model import STORE, Config, Model
from swansphere.names import Format, Preset
from swansphere.presets import PRESETS
from swansphere.training import Teacher, train_generator, train_svac


def train(
    folder: Path,
    out: Path,
    preset: Preset,
    format: Format | None,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    plan, device = with_overrides(PRESETS[preset], assignments), own_device(torch_device(device))
    if leads():
        STORE.check_writable(out)
    skipped: list[str] = []
    recordings = read_recordings(find_videos(folder, "train"), plan.design, format, skipped)
    clips = [Clip.of(recording, plan.design) for recording in recordings]
    config, whole, written = Config.of(plan.design), out.resolve(), []
    run = {"settings": plan.model_dump(mode="json"), "seed": seed, "clips": digest(clips)}

    def checkpoint(stage: str) -> CheckpointFile:
        written.append(whole.with_name(f"{whole.name}.{stage}.checkpoint"))
        return CheckpointFile("swansphere", written[-1], run)

    torch.manual_seed(seed)
    model = Model(config).to(device)
    curves = {"svac": train_svac(model, clips, plan.svac, seed, checkpoint("SVAC"))}
    teacher = Teacher(model, clips, plan.flow)
    curves["flow"] = train_generator(teacher, seed, checkpoint("generator"))
    curves["dpo"] = train_dpo(teacher, plan.dpo, seed, checkpoint)
    if leads():
        model.save(out)
        for path in written:
            path.unlink()
        losses = {stage: fmean(curve[-50:]) for stage, curve in curves.items() if curve}
        result = {
            "model": log.shown(out),
            "clips": len(clips),
            "skipped": skipped,
            "losses": losses,
        }
        log.finish(as_json, result, f"wrote {result['model']}, from {len(clips):,} clips")
