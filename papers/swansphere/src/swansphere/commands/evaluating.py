"""`swansphere evaluate`."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from icml26 import log
from icml26.devices import torch_device
from icml26.settings import with_overrides
from swansphere.clips import find_videos, read_recordings
from swansphere.metrics import EMBEDDING
from swansphere.model import Model
from swansphere.names import Format
from swansphere.scoring import BATCH, CEILING, COLUMNS, PROMPTS, Scored, generate, score, summary


def evaluate(
    folder: Path,
    reference: str,
    split: str,
    format: Format | None,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    videos, model = find_videos(folder, split), Model.load(reference, torch_device(device))
    design, sampling = model.design, with_overrides(model.design.sampling, assignments)
    skipped: list[str] = []
    scores: dict[str, list[Scored]] = {prompt: [] for prompt in (*PROMPTS, CEILING)}
    recordings = read_recordings(videos, design, format, skipped)
    while batch := list(islice(recordings, BATCH)):
        for prompt, rows in scores.items():
            sounds = generate(model, batch, prompt, sampling, seed + len(rows))
            rows += score(sounds, batch, design.codec.rate)
    table, count = {prompt: summary(rows) for prompt, rows in scores.items()}, len(scores[CEILING])
    if as_json:
        log.print_json({"clips": count, "skipped": skipped, "embedding": EMBEDDING, "from": table})
        return
    lines = [
        (prompt, *("–" if row[key] is None else f"{row[key]:.1f}" for key in COLUMNS))
        for prompt, row in table.items()
    ]
    log.print_table(("From", *COLUMNS.values()), lines)
    log.info(f"{count:,} clips. Angles are in degrees, and chance is 90. FD is of the {EMBEDDING}.")
