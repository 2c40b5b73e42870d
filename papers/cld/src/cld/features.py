"""One vector for a recording: the mean of a frozen encoder's last layer, without its padding."""

import hashlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cld.checkpoints import Checkpoint
from cld.network import Floats
from cld.speech import read_speech
from icml26.audio import MAX_BYTES
from icml26.files import cache_dir, require_file, write_atomically

if TYPE_CHECKING:
    from torch import Tensor

    from cld.encoders import Wav2Vec2, Whisper

CACHE_FORMAT = 1


@dataclass(frozen=True)
class Features:
    pooled: Floats
    """Of shape (width,)."""
    whisper_logits: dict[str, float]
    """Whisper's own score for each language code, from the first window. Empty for wav2vec2."""


def masked_mean(encoded: Iterable[tuple["Tensor", int]]) -> Floats:
    """The mean over the frames that hold sound, in all of a recording's windows."""
    sums = [(states[:frames].sum(dim=0).cpu().numpy(), frames) for states, frames in encoded]
    return np.sum([total for total, _ in sums], axis=0) / sum(frames for _, frames in sums)


def summarise(encoder: "Whisper | Wav2Vec2", encoded: Iterable[tuple["Tensor", int]]) -> Features:
    """Goes through `encoded` once, so that a long recording's states need not all be held."""
    from cld.encoders import Whisper

    windows, scores = iter(encoded), {}
    first = next(windows)
    if isinstance(encoder, Whisper) and encoder.language_tokens:
        logits = encoder.language_logits(first[0][None])[0].tolist()
        scores = dict(zip(encoder.language_tokens, logits, strict=True))
    return Features(masked_mean(itertools.chain([first], windows)), scores)


class FeatureExtractor:
    """Features of files, cached by their content. The model loads only if one is not cached."""

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        self.checkpoint, self.device = checkpoint, device

    @cached_property
    def encoder(self) -> "Whisper | Wav2Vec2":
        from cld.encoders import load_encoder

        return load_encoder(self.checkpoint, self.device)

    def __call__(self, path: Path) -> Features | None:
        """None if the file holds no speech."""
        entry = self._cache_entry(path)
        try:
            with safe_open(entry, "numpy") as saved:
                logits = saved.get_tensor("whisper_logits").tolist()
                codes = saved.metadata()["languages"].split()
                return Features(saved.get_tensor("pooled"), dict(zip(codes, logits, strict=True)))
        except (OSError, SafetensorError):
            pass  # absent or damaged, so it is computed again
        if not (windows := read_speech(path)):
            return None
        features = summarise(self.encoder, map(self.encoder.encode, windows))
        logits = np.array(list(features.whisper_logits.values()), np.float32)
        tensors = {"pooled": features.pooled, "whisper_logits": logits}
        write_atomically(entry, save(tensors, {"languages": " ".join(features.whisper_logits)}))
        return features

    def _cache_entry(self, path: Path) -> Path:
        require_file(path, MAX_BYTES)
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        folder = cache_dir() / "features" / f"cld-{CACHE_FORMAT}" / self.checkpoint.revision
        return folder / digest[:2] / f"{digest}.safetensors"
