"""Names sounds: with a classifier from the hub, or with a small one trained on your own clips."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from autagent.clip import (
    BANDS,
    FRAMES_A_SECOND,
    HOP,
    RATE,
    SILENT_DB,
    Clip,
    Floats,
    seconds_at,
    stretches,
    texture,
)
from icml26 import log
from icml26.audio import AUDIO_SUFFIXES
from icml26.data.digest import folder_digest
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.files import require_folder
from icml26.hub import HubModel
from icml26.models import CONFIG_FILE, WEIGHTS_FILE, ModelStore
from icml26.settings import Settings

TAGGERS = ModelStore("autagent-tagger", format=1)
HIDDEN = 128


class Tagger(ABC):
    window: float
    """Seconds."""

    @property
    @abstractmethod
    def labels(self) -> list[str]: ...

    @property
    @abstractmethod
    def version(self) -> str: ...

    def load(self) -> object:
        return self.labels

    @abstractmethod
    def _chances(self, clip: Clip, spans: list[slice]) -> Floats:
        """(spans, labels)"""

    def over_time(self, clip: Clip) -> tuple[list[float], Floats]:
        """The windows' starts, and their chances of each label."""
        spans = windows(clip, self.window)
        chances = self._chances(clip, spans) if spans else np.zeros((0, 0), np.float32)
        return [seconds_at(span.start) for span in spans], chances

    def overall(self, clip: Clip) -> list[str]:
        """The likeliest label, and up to two more that are at least half as likely."""
        if not (spans := windows(clip, self._overall_window())):
            return []
        mean = self._chances(clip, spans).mean(axis=0)
        return [self.labels[at] for at in np.argsort(-mean)[:3] if mean[at] >= mean.max() / 2]

    def _overall_window(self) -> float:
        return self.window


def windows(clip: Clip, seconds: float) -> list[slice]:
    """Half-overlapping windows that have sound. None spans a dead silence, which tells nothing."""
    size, spans = round(seconds * FRAMES_A_SECOND), []
    for part in stretches(clip.level > SILENT_DB, gap=0.2):
        starts = range(part.start, max(part.start + 1, part.stop - size // 2), size // 2)
        spans += [slice(at, min(at + size, part.stop)) for at in starts]
    return [span for span in spans if clip.active[span].sum() >= 4]


class HubTagger(Tagger):
    """An audio classifier of transformers, such as the Audio Spectrogram Transformer."""

    window = 2.0

    def __init__(self, name: str, device: str) -> None:
        self._source, self._device = HubModel.parse(name), device

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        from transformers import AutoFeatureExtractor, AutoModelForAudioClassification

        model = self._source.load_weights(AutoModelForAudioClassification)
        return self._source.load(AutoFeatureExtractor), model.to(torch_device(self._device)).eval()

    @cached_property
    def labels(self) -> list[str]:
        return [label.lower() for _, label in sorted(self._parts[1].config.id2label.items())]

    @cached_property
    def version(self) -> str:
        return self._source.version()

    def _overall_window(self) -> float:
        return 10.0

    def _chances(self, clip: Clip, spans: list[slice]) -> Floats:
        import torch

        (extract, model), rows = self._parts, []
        for span in spans:
            samples = clip.samples[HOP * span.start : HOP * span.stop]
            padded = np.pad(samples, (0, max(0, RATE - len(samples))))
            inputs = extract(padded, sampling_rate=RATE, return_tensors="pt").to(model.device)
            with torch.inference_mode():
                rows.append(model(**inputs).logits[0].float().sigmoid().cpu().numpy())
        return np.array(rows)


class _Saved(Settings):
    labels: list[str]


class OwnTagger(Tagger):
    """One hidden layer over the texture of each second of the shared spectrogram."""

    window = 1.0

    def __init__(self, folder: Path) -> None:
        self.folder, self._labels = folder, TAGGERS.read_settings(folder, _Saved).labels

    @property
    def labels(self) -> list[str]:
        return self._labels

    @cached_property
    def version(self) -> str:
        return folder_digest(self.folder, f"{CONFIG_FILE}|{WEIGHTS_FILE}")

    @cached_property
    def _network(self) -> Any:
        TAGGERS.load_weights(self.folder, network := _network(len(self.labels)))
        return network.eval().requires_grad_(False)

    def load(self) -> object:
        return self._network

    def _chances(self, clip: Clip, spans: list[slice]) -> Floats:
        import torch

        return self._network(torch.from_numpy(_textures(clip, spans))).softmax(dim=1).numpy()


def _textures(clip: Clip, spans: list[slice]) -> Floats:
    return np.array([texture(clip.log_mel[:, span]).ravel() for span in spans], np.float32)


def _network(labels: int) -> Any:
    from torch import nn

    return nn.Sequential(nn.Linear(3 * BANDS, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, labels))


def load_tagger(name: str, device: str = "auto") -> Tagger:
    config = Path(name, CONFIG_FILE)
    ours = config.is_file() and TAGGERS.paper.encode() in config.read_bytes()
    return OwnTagger(Path(name)) if ours else HubTagger(name, device)


def labelled_clips(folder: Path) -> Iterator[tuple[Clip, str]]:
    """From a folder for each label."""
    require_folder(folder)
    paths = [
        path
        for path in sorted(folder.glob("*/**/*"))
        if path.suffix.lower() in AUDIO_SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    labels = [log.shown(path.relative_to(folder).parts[0]) for path in paths]
    if len(set(labels)) < 2:
        raise UserError(f"{folder}: needs a folder of sound files for each of two or more labels")
    return zip(map(Clip, log.track(paths, "clips")), labels, strict=True)


def train_tagger(
    clips: Iterable[tuple[Clip, str]], out: Path, steps: int = 600, seed: int = 0
) -> dict[str, int]:
    """Saves the tagger in `out`, and returns each label's number of windows."""
    import safetensors.torch
    import torch

    from icml26.fitting import Course, fit

    found: dict[str, list[Floats]] = {}
    for clip, label in clips:
        if spans := windows(clip, OwnTagger.window):
            found.setdefault(label, []).append(_textures(clip, spans))
    if len(found) < 2:
        raise UserError("a tagger needs clips of at least two labels that are not silent")
    examples = {label: np.concatenate(found[label]) for label in sorted(found)}
    tables = list(examples.values())
    torch.manual_seed(seed)
    network = _network(len(tables))

    def loss(rng: np.random.Generator, rows: int) -> torch.Tensor:
        labels = rng.integers(len(tables), size=rows)
        chosen = np.array([tables[at][rng.integers(len(tables[at]))] for at in labels])
        noisy = torch.tensor(chosen + rng.normal(0, 0.2, chosen.shape), dtype=torch.float32)
        return torch.nn.functional.cross_entropy(network(noisy), torch.from_numpy(labels))

    fit(network, loss, Course(steps=steps, rate=3e-3, batch=128), "tagger", [seed])
    with TAGGERS.saving(out, {"labels": list(examples)}) as folder:
        safetensors.torch.save_file(network.state_dict(), folder / WEIGHTS_FILE)
    return {label: len(table) for label, table in examples.items()}
