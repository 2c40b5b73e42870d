"""`polyphonia evaluate`."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch

from icml26 import UserError, log
from icml26.files import write_atomically
from polyphonia.commands.common import Choices
from polyphonia.encoders import Listening
from polyphonia.evaluation import FORMAT, Evaluation, claim_folder, find_mixes
from polyphonia.loading import open_encoder
from polyphonia.model import Model
from polyphonia.names import CLAP, Method, PriorSource
from polyphonia.tasks import read_tasks


def evaluate(
    prompts: Path,
    audio: Path,
    out: Path,
    methods: Sequence[Method],
    encoder: str | None,
    excerpt: tuple[float, float],
    choices: Choices,
    as_json: bool,
) -> None:
    tasks, mixes = read_tasks(prompts), find_mixes(audio)
    if not any(task.song in mixes for task in tasks):
        raise UserError(f"{audio}: has none of the songs, as in {tasks[0].song}/mixture.wav")
    backbone = choices.open_backbone()
    editors = {str(method): choices.editor(backbone, method) for method in methods}
    separator = None if choices.prior == PriorSource.stems else choices.open_separator(backbone)
    ears = (
        Listening(backbone)
        if isinstance(backbone, Model) and not encoder
        else open_encoder(encoder or CLAP, backbone.device)
    )
    evaluation = Evaluation(editors, separator, ears, *excerpt, choices.seed)
    obstacles = {task: evaluation.obstacle(task, mixes) for task in tasks}
    skipped = Counter(filter(None, obstacles.values()))
    if not (possible := [task for task in tasks if not obstacles[task]]):
        raise UserError(f"{prompts}: no task can be run: {'; '.join(skipped)}")
    for cause, count in skipped.items():
        log.warn(f"skipped {count:,} of {len(tasks):,} tasks: {cause}")
    prior = type(separator).__name__ if separator else "true stems (an oracle)"
    settings = {
        "backbone": backbone.name,
        "prior": prior,
        "excerpt": list(excerpt),
        "seed": choices.seed,
        "folder of songs": log.shown(audio.resolve()),
        "set of tasks": _digest(ascii(tasks).encode()),
    }
    if isinstance(backbone, Model):
        settings["backbone"] = _digest(safetensors.torch.save(backbone.state_dict()))
    claim_folder(out, settings, {m: e.editing.model_dump(mode="json") for m, e in editors.items()})
    result = {"format": FORMAT, "prior": prior, "tasks": len(possible), "skipped": skipped}
    result |= evaluation.run(possible, mixes, out / "edits")
    write_atomically(out / "scores.json", json.dumps(result, indent=2) + "\n")
    if as_json:
        log.print_json(result)
    else:
        _print(result)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _print(result: dict[str, Any]) -> None:
    heard = result["encoder"]
    columns = {
        "alignment": (f"{result['alignment']} ↑", heard),
        "cqt1_pcc": ("CQT1-PCC ↑", "constant-Q transform"),
        "lpaps": ("LPAPS ↓", heard),
        "fad": ("FAD ↓", heard),
        "asb": ("ASB ↑", heard),
        "amb": ("AMB ↑", f"{heard}, and constant-Q"),
    }
    rows = [
        (
            title,
            *("–" if m[key] is None else f"{m[key]:.3f}" for m in result["methods"].values()),
            by,
        )
        for key, (title, by) in columns.items()
    ]
    log.print_table(("", *result["methods"], "Encoder"), rows)
    log.info(f"{result['tasks']:,} tasks, with the prior from {result['prior']}")
