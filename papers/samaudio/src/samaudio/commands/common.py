"""What several commands need."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from icml26 import UserError, log
from icml26.devices import torch_device
from icml26.settings import with_overrides
from samaudio.codecs import Codec
from samaudio.encoders import ImageEncoder
from samaudio.flow import Sampling
from samaudio.judge import PROXY_NOTE, Judge
from samaudio.masks import source_picture
from samaudio.separator import Separator
from samaudio.sources import Entry, Source, load_sources


class Choices(NamedTuple):
    """How to run a separator."""

    model: str
    candidates: int
    judge: str | None
    assignments: Sequence[str]
    seed: int
    device: str

    def open(self) -> tuple[Separator, Sampling]:
        model = Separator.load(self.model, torch_device(self.device))
        sampling = with_overrides(model.config.design.sampling, self.assignments)
        if self.candidates > 1 and not sampling.temperature:
            raise UserError("--candidates: all are the same at temperature 0")
        return model, sampling


def open_judge(reference: str | None, device: str) -> Judge:
    judge = Judge.load(reference or "judge", torch_device(device))
    if judge.config.taught_by == "proxy":
        log.info(PROXY_NOTE)
    return judge


def read_sources(
    folder: Path, entries: Sequence[Entry], codec: Codec, eyes: ImageEncoder | None, device: str
) -> tuple[list[Source], list[str]]:
    """Without `eyes`, videos give their sound alone."""
    watch = partial(source_picture, eyes=eyes, codec=codec, device=device) if eyes else None
    sources, skipped = load_sources(entries, codec.rate, watch)
    if len(found := sorted({source.label for source in sources})) < 2:
        raise UserError(f"{folder}: needs sounds of two labels, and has {''.join(found) or 'none'}")
    return sources, skipped
