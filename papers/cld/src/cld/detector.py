"""A head with its encoder: from a sound file to its language, and to its transcript."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cld.checkpoints import find_checkpoint
from cld.features import FeatureExtractor, masked_mean
from cld.head import Head
from cld.languages import whisper_code
from cld.network import Floats
from cld.speech import read_speech
from icml26.errors import UserError

if TYPE_CHECKING:
    from torch import Tensor

    from cld.encoders import Whisper

DEFAULT_WHISPER = "openai/whisper-small"
WINDOWS_A_BATCH = 8


@dataclass(frozen=True)
class Detection:
    """Every field is None for a file with no speech."""

    language: str | None = None
    margin: float | None = None
    certified_radius: float | None = None
    """In the encoder's pooled features, not in the waveform."""


class Detector:
    """`whisper` names the model that transcribes. By default that is the head's own encoder."""

    def __init__(
        self, head: Head | str | Path, device: str = "auto", whisper: str | None = None
    ) -> None:
        self.head = head if isinstance(head, Head) else Head.load(head)
        self.features = FeatureExtractor(self.head.config.encoder, device)
        self._whisper = whisper

    def detect(self, path: str | Path) -> Detection:
        features = self.features(Path(path))
        return self.classify(features.pooled) if features else Detection()

    def classify(self, pooled: Floats) -> Detection:
        network, row = self.head.network, pooled[None]
        return Detection(
            self.head.config.languages[int(network.logits(row).argmax())],
            float(network.margin(row)[0]),
            float(network.certified_radius(row)[0]),
        )

    def transcribe(self, path: str | Path) -> tuple[Detection, str]:
        """The detection, and the transcript under that language's token."""
        if not (encoded := self.encode_for_transcription(Path(path))):
            return Detection(), ""
        shared = self._whisper is None and self.head.config.encoder.family == "whisper"
        detection = self.classify(masked_mean(encoded)) if shared else self.detect(path)
        return detection, self.decode(encoded, self.whisper_codes[str(detection.language)])

    def encode_for_transcription(self, path: Path) -> list[tuple["Tensor", int]]:
        return [self.transcriber.encode(window) for window in read_speech(path)]

    def decode(self, encoded: list[tuple["Tensor", int]], code: str) -> str:
        texts = []
        for start in range(0, len(encoded), WINDOWS_A_BATCH):
            batch = encoded[start : start + WINDOWS_A_BATCH]
            texts += self.transcriber.decode(batch, [code] * len(batch))
        return " ".join(texts)

    @cached_property
    def transcriber(self) -> "Whisper":
        from cld.encoders import Whisper

        if self._whisper is None and self.head.config.encoder.family == "whisper":
            assert isinstance(self.features.encoder, Whisper)
            return self.features.encoder
        checkpoint = find_checkpoint(self._whisper or DEFAULT_WHISPER)
        if checkpoint.family != "whisper":
            raise UserError(f"{checkpoint.name}: only a Whisper model can transcribe")
        return Whisper(checkpoint, self.features.device)

    @cached_property
    def whisper_codes(self) -> dict[str, str]:
        """The transcriber's language code for each of the head's labels."""
        if not (known := self.transcriber.language_tokens):
            raise UserError("this Whisper model takes no language; choose another with --whisper")
        codes = {}
        for label in self.head.config.languages:
            if not (code := whisper_code(label, known)):
                raise UserError(
                    f"Whisper knows no language {label!r}; in the head's config.json, rename it "
                    "to a code or a name such as ms or Malay"
                )
            codes[label] = code
        return codes
