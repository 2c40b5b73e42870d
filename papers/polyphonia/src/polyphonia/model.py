"""The laptop backbone, with the estimator and the listener that are trained and saved beside it."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from icml26 import UserError
from icml26.models import WEIGHTS_FILE, ModelStore
from icml26.onednn import speed_up
from icml26.settings import Settings
from polyphonia.backbone import Backbone, Conditions, Layer, phrase_span
from polyphonia.denoiser import MERGE, PATCH_BANDS, PATCH_FRAMES, Block, Denoiser, Sizes
from polyphonia.estimator import Estimator
from polyphonia.listener import Listener
from polyphonia.names import Method
from polyphonia.options import Editing
from polyphonia.spectra import CQT_RATE, Mel, rms
from polyphonia.stems import WORD, stem_of, words_of

STORE = ModelStore("polyphonia", 1, "train-backbone")
TIMES = 1000
CENTRE, SPREAD = -0.5, 1.2
"""Of the log-mel of music with an RMS of 1."""
NOISIER = 2.0
"""Shifts the cosine schedule: neighbouring cells say much the same, so noise hides little."""

_COMMON = Editing(steps=25, start=0.6, source_guidance=3.5, synthesis="filter")
DEFAULTS = {
    Method.polyphonia: _COMMON.changed(start=0.45),
    Method.sdedit: _COMMON.changed(method=Method.sdedit, start=0.3, guidance=7),
    Method.ddim: _COMMON.changed(method=Method.ddim),
    Method.ddpm: _COMMON.changed(method=Method.ddpm, guidance=2, source_guidance=2),
    Method.remix: _COMMON.changed(method=Method.remix),
}
"""The best on the validation edits of the recorded laptop run."""


class Design(Settings):
    mel: Mel = Mel()
    frames: int = Field(default=16, ge=4, multiple_of=PATCH_FRAMES)
    sizes: Sizes = Sizes()
    estimator_width: PositiveInt = 256
    listener_width: PositiveInt = 64

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.mel.bands % (multiple := PATCH_BANDS * MERGE ** (len(self.sizes.widths) - 1)):
            raise ValueError(f"so many levels need a multiple of {multiple} bands")
        if self.mel.rate != CQT_RATE:
            raise ValueError(f"the listener needs a rate of {CQT_RATE}")
        return self


class Config(Settings):
    design: Design
    labels: tuple[str, ...] = Field(min_length=2)


class Model(nn.Module, Backbone):
    """Its text encoder is a learnt vector for each word of its labels. It skips other words."""

    batch, floor = 24, 0.2

    def __init__(self, config: Config, name: str = "the model") -> None:
        super().__init__()
        design, self.config, self.name = config.design, config, name
        self.mel, self.frames, self.device = design.mel, design.frames, "cpu"
        words = sorted({word for label in config.labels for word in words_of(label)})
        # Every prompt starts with the word 0, which is all that the empty prompt holds.
        self.vocabulary = {word: index for index, word in enumerate(words, 1)}
        self.denoiser = Denoiser(design.sizes, self.frames, self.mel.bands, len(words) + 1)
        self.estimator = Estimator(self.mel, len(config.labels), design.estimator_width)
        self.listener = Listener(len(config.labels), design.listener_width)
        speed_up(self)
        angles = torch.arange(1, TIMES + 1, dtype=torch.float64, device="cpu") / TIMES
        self.alphas = 1 / (1 + (NOISIER * torch.tan(angles * 0.985 * math.pi / 2)).square())

    def on(self, device: str) -> Self:
        self.device = device
        return self.to(device)

    @classmethod
    def load(cls, reference: str | Path, device: str = "cpu") -> Self:
        folder = STORE.find(reference)
        model = cls(STORE.read_settings(folder, Config), str(reference))
        STORE.load_weights(folder, model)
        return model.on(device).eval()

    def save(self, folder: str | Path) -> None:
        with STORE.saving(Path(folder), self.config.model_dump(mode="json")) as scratch:
            (scratch / WEIGHTS_FILE).write_bytes(safetensors.torch.save(self.state_dict()))

    def defaults(self, method: Method) -> Editing:
        return DEFAULTS[method]

    def level(self, sound: Tensor) -> Tensor:
        return rms(sound)

    def log_mel(self, sound: Tensor) -> Tensor:
        return (self.mel.spectrogram(sound) + self.floor).log()

    def encode(self, log_mel: Tensor) -> Tensor:
        return (log_mel - CENTRE) / SPREAD

    def decode(self, latents: Tensor) -> Tensor:
        return latents * SPREAD + CENTRE

    def understands(self, phrase: str) -> bool:
        return any(word in self.vocabulary for word in words_of(phrase))

    def tells_apart(self, first: str, second: str) -> bool:
        old, new = (self.vocabulary.keys() & words_of(each) for each in (first, second))
        return bool(new - old)

    def label_of(self, phrase: str) -> int | None:
        """The longest label in the phrase that is of its stem: `a warm bass guitar` is `bass`."""
        said, labels = set(words_of(phrase)), self.config.labels
        found = [at for at, label in enumerate(labels) if said.issuperset(words_of(label))]
        found = [at for at in found if stem_of(labels[at]) == stem_of(phrase)]
        return max(found, key=lambda at: len(labels[at]), default=None)

    def unknown(self, phrase: str) -> UserError:
        known = ", ".join(self.config.labels)
        return UserError(f"{self.name}: has not learnt {phrase!r}; it knows {known}")

    def tokens(self, prompts: Sequence[str], phrases: Sequence[str]) -> tuple[Tensor, ...]:
        """Word numbers, which of them are real, and which are of the phrase: each (B, L)."""
        rows = []
        for prompt, phrase in zip(prompts, phrases, strict=True):
            if phrase and not self.understands(phrase):
                raise self.unknown(phrase)
            span = phrase_span(prompt, phrase)
            known = [w for w in WORD.finditer(prompt) if w[0].lower() in self.vocabulary]
            marked = [(self.vocabulary[w[0].lower()], 1, w.start() in span) for w in known]
            rows.append(torch.tensor([(0, 1, 0), *marked]))
        numbers, real, phrase_mask = pad_sequence(rows, True).to(self.device).unbind(-1)
        return numbers, real.bool(), phrase_mask.bool()

    def condition(self, prompts: Sequence[str], phrases: Sequence[str]) -> Conditions:
        numbers, real, phrase = self.tokens(prompts, phrases)
        return Conditions(self.denoiser.words(numbers), real, phrase)

    def noise(self, latents: Tensor, time: int, conditions: Conditions) -> Tensor:
        times, alpha = latents.new_full((1,), time), self.alphas[time].item()
        velocity = self.denoiser(latents, times, conditions.text, conditions.real)
        return alpha**0.5 * velocity + (1 - alpha) ** 0.5 * latents

    def layers(self) -> Iterator[Layer]:
        for name, block in self.denoiser.named_modules():
            if isinstance(block, Block):
                yield Layer(block.self_attention, "self", name.startswith("down"))
                yield Layer(block.text_attention, "text", name.startswith("down"))

    def grid(self, queries: int) -> tuple[int, int]:
        rows = self.frames // PATCH_FRAMES
        return rows, queries // rows
