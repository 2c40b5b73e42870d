"""`swansphere generate`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from icml26 import UserError, log
from icml26.devices import torch_device
from icml26.files import atomic_file, check_writable
from icml26.settings import with_overrides
from swansphere.binaural import Headphones
from swansphere.limiter import Limiter
from swansphere.media import read_frames
from swansphere.model import Model
from swansphere.text import text_encoder
from swansphere.wave import WaveWriter

TEXT_SECONDS = 4


class Request(NamedTuple):
    video: Path | None
    text: str
    seconds: float | None
    assignments: Sequence[str]
    seed: int


class Output(NamedTuple):
    path: Path
    binaural: bool
    stream: bool

    @contextmanager
    def place(self) -> Iterator[Path]:
        if self.stream:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            yield self.path
        else:
            with atomic_file(self.path) as scratch:
                yield scratch


def generate(request: Request, output: Output, reference: str, device: str, as_json: bool) -> None:
    if not request.video and not request.text.strip():
        raise UserError("give --video, --text or both")
    check_writable(output.path, (".wav",))
    if output.stream and output.path.exists():
        raise UserError(f"{output.path}: exists, and --stream would overwrite it before it is done")
    model = Model.load(reference, torch_device(device))
    design, rate = model.design, model.design.codec.rate
    sampling = with_overrides(design.sampling, request.assignments)
    most = max(1, round((request.seconds or TEXT_SECONDS) * design.patch_rate))
    frames = request.video and read_frames(request.video, design.patch_rate, design.rows)
    shown = islice(frames, most if request.seconds else None) if frames else most
    text = " ".join(request.text.split())
    text_encoder(design.text_encoder).remember([text])  # T5 loads before the clock starts
    started, chunks = time.perf_counter(), model.stream(shown, text, sampling, request.seed)
    first, latency, length = next(chunks), time.perf_counter() - started, 0
    ears, limited = Headphones(rate) if output.binaural else None, Limiter()
    with output.place() as path, WaveWriter(path, rate, 2 if ears else 4) as file:
        for chunk in chain([first], chunks):
            file.write(limited(ears(chunk) if ears else chunk))
            length += chunk.shape[1]
    result = {
        "out": log.shown(output.path),
        "format": "binaural" if ears else "AmbiX",
        "seconds": length / rate,
        "first_chunk_seconds": latency,
        "times_real_time": length / rate / (time.perf_counter() - started),
    }
    sentence = "wrote {out}: {seconds:g} s of {format}, at {times_real_time:.0f}× real time"
    log.finish(as_json, result, sentence.format(**result))
