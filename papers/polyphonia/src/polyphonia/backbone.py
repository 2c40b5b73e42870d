"""What the editor needs of a frozen, text-conditioned diffusion model."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from torch import Tensor

from icml26 import UserError
from polyphonia.names import Method
from polyphonia.options import Editing
from polyphonia.spectra import Mel


class Conditions(NamedTuple):
    text: Tensor
    """(B, L, D)."""
    real: Tensor
    """(B, L): false on padding."""
    phrase: Tensor
    """(B, L): m, true on the tokens of the target phrase."""
    language_of_audio: Tensor | None = None


class Layer(NamedTuple):
    attention: Any
    """An `Attention` module of diffusers."""
    kind: Literal["self", "language of audio", "text"]
    down: bool


class Backbone(ABC):
    name: str
    mel: Mel
    frames: int
    """Of one window."""
    batch: int
    """How many windows to edit at once."""
    alphas: Tensor
    """ᾱ at each training step."""
    device: str
    floor = 0.0
    """Added to the magnitudes before their logarithm is taken."""

    @property
    def samples(self) -> int:
        return self.frames * self.mel.hop

    @abstractmethod
    def defaults(self, method: Method) -> Editing: ...

    @abstractmethod
    def level(self, sound: Tensor) -> Tensor:
        """(B, 1): what to divide windows (B, n) by, to reach the level that the model knows."""

    @abstractmethod
    def log_mel(self, sound: Tensor) -> Tensor:
        """(B, n) to (B, T, bands), in natural logarithms of magnitude."""

    def gain(self, before: Tensor, after: Tensor) -> Tensor:
        """The filter that takes one log-mel to another. It raises nothing by more than 50 dB."""
        old, new = ((each.exp() - self.floor).clamp(min=0) for each in (before, after))
        return ((new + self.floor / 20) / (old + self.floor / 20)).clamp(max=316)

    @abstractmethod
    def encode(self, log_mel: Tensor) -> Tensor: ...

    @abstractmethod
    def decode(self, latents: Tensor) -> Tensor: ...

    def vocode(self, log_mel: Tensor) -> Tensor:
        raise UserError(f"{self.name}: has no vocoder; use synthesis=filter")

    @abstractmethod
    def condition(self, prompts: Sequence[str], phrases: Sequence[str]) -> Conditions:
        """An empty phrase marks no token."""

    @abstractmethod
    def noise(self, latents: Tensor, time: int, conditions: Conditions) -> Tensor:
        """ε."""

    @abstractmethod
    def layers(self) -> Iterator[Layer]: ...

    @abstractmethod
    def grid(self, queries: int) -> tuple[int, int]:
        """The (time, frequency) cells of a layer with so many queries. Time is the outer axis."""

    def understands(self, phrase: str) -> bool:
        return True

    def tells_apart(self, first: str, second: str) -> bool:
        """Whether the second prompt holds a word that it knows and that the first lacks."""
        return True


def phrase_span(prompt: str, phrase: str) -> range:
    """The characters of the phrase. A match of whole words comes first: `bass` is no `bassoon`."""
    if not phrase:
        return range(0)
    escaped = re.escape(phrase)
    for pattern in (rf"(?<!\w){escaped}(?!\w)", escaped):
        if found := re.search(pattern, prompt, re.IGNORECASE):
            return range(*found.span())
    raise UserError(f"{phrase!r} is not a phrase of the prompt {prompt!r}")
