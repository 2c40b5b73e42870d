"""What an edit is asked to do, and how."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat

from icml26.settings import Settings
from polyphonia.names import Method


class Editing(Settings):
    """The defaults are the paper's, for AudioLDM2."""

    method: Method = Method.polyphonia
    steps: int = Field(default=100, ge=1, le=1000)
    start: float = Field(default=1.0, gt=0, le=1)
    """How far toward pure noise the mix is taken, as a share of the steps."""
    guidance: NonNegativeFloat = 3.5
    source_guidance: NonNegativeFloat = 0.0
    """Of the source prompt during inversion. At 0, inversion sees only the empty prompt."""
    modulation: NonNegativeFloat = 2.5
    """λ."""
    interpolation: Literal["logits", "probabilities", "none"] = "logits"
    layers: Literal["down", "all"] = "down"
    prior: Literal["acoustic", "loudness"] = "acoustic"
    synthesis: Literal["vocoder", "filter"] = "vocoder"
    confine: bool = False
    """Weight the change of the spectrogram by the prior. This is not in the paper."""
    overlap: float = Field(default=0.25, gt=0, le=0.5)

    def changed(self, **changes: object) -> Self:
        return self.model_validate(self.model_dump() | changes)


class Request(NamedTuple):
    stem: str
    """What plays now."""
    to: str
    """What should play. It must be a phrase of `prompt`."""
    source: str
    prompt: str
    """Descriptions of the whole mix, before and after."""

    @classmethod
    def of(cls, stem: str, to: str, rest: Sequence[str] = ()) -> Self:
        return cls(stem, to, describe([stem, *rest]), describe([to, *rest]))


def describe(instruments: Sequence[str]) -> str:
    *first, last = instruments
    return f"A recording of {', '.join(first)}{' and ' * bool(first)}{last}."
