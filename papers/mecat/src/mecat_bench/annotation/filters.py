"""The quality filters: confidence, domain consistency, hallucination, and match with the audio."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoProcessor,
    AutoTokenizer,
    ClapModel,
)

from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.hub import HubModel
from icml26.pinned import MINILM
from mecat_bench.annotation.mentions import Mentions
from mecat_bench.annotation.settings import Thresholds
from mecat_bench.annotation.writing import Brief, Draft
from mecat_bench.encoder import SentenceEncoder, load_encoder
from mecat_bench.references import read_references

Matcher = Callable[[Brief, Sequence[str]], NDArray[Any]]
"""The cosine of a clip with each text."""

RIVALS = 6
WHOLE_CLIP = ("long", "short")
PAIRS_AT_ONCE = 16


@dataclass(frozen=True)
class Checked:
    draft: Draft
    rejected: str
    """The filter that turned it down; empty if it is kept."""
    measures: dict[str, float]


class Inference:
    """A natural-language inference model."""

    def __init__(self, name: str, device: str = "auto") -> None:
        source = HubModel.parse(name)
        self._tokenizer = source.load(AutoTokenizer)
        self._model = source.load_weights(AutoModelForSequenceClassification)
        self._model.to(torch_device(device)).eval()
        labels = {label.lower(): at for at, label in self._model.config.id2label.items()}
        if "contradiction" not in labels:
            raise UserError(f"{name}: not an NLI model, as it has no contradiction label")
        self._column = labels["contradiction"]

    @torch.inference_mode()
    def contradiction(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float64]:
        """Its probability for each (premise, hypothesis)."""
        chances: list[float] = []
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            some = list(pairs[start : start + PAIRS_AT_ONCE])
            inputs = self._tokenizer(some, padding=True, truncation=True, return_tensors="pt")
            logits = self._model(**inputs.to(self._model.device)).logits
            chances += logits.softmax(dim=1)[:, self._column].tolist()
        return np.array(chances)


def findings_matcher(encoder: SentenceEncoder) -> Matcher:
    """Stands in for an audio–text model: the clip is what the experts found in it."""

    def match(brief: Brief, texts: Sequence[str]) -> NDArray[Any]:
        found = " ".join(each.statement for some in brief.findings.values() for each in some)
        vectors = encoder.embed([found, *texts], weighted=False)
        return (vectors[1:] @ vectors[0]).cpu().numpy()

    return match


def clap_matcher(name: str, device: str = "auto") -> Matcher:
    source = HubModel.parse(name)
    if source.load(AutoConfig).model_type != "clap":
        raise UserError(f"{name}: not a CLAP model")
    processor, model = source.load(AutoProcessor), source.load_weights(ClapModel)
    rate = processor.feature_extractor.sampling_rate
    model.to(torch_device(device)).eval()

    @torch.inference_mode()
    def match(brief: Brief, texts: Sequence[str]) -> NDArray[Any]:
        # CLAP would crop a longer clip at random.
        samples = brief.clip.sound.resampled(rate).samples[
            : processor.feature_extractor.nb_max_samples
        ]
        audio = processor.feature_extractor(samples, sampling_rate=rate, return_tensors="pt")
        words = processor.tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        output = model(**audio.to(model.device), **words.to(model.device))
        return (normalize(output.text_embeds) @ normalize(output.audio_embeds)[0]).cpu().numpy()

    return match


@dataclass(frozen=True)
class Filters:
    inference: Inference
    mentions: Mentions
    matcher: Matcher
    pool: Sequence[str]
    """Captions of other audio, from which the random rivals are drawn."""
    thresholds: Thresholds

    def __call__(self, brief: Brief, drafts: Sequence[Draft]) -> list[Checked]:
        texts = [draft.text for draft in drafts]
        facts = " ".join(brief.facts)
        measures = {
            "contradiction": self.inference.contradiction([(facts, text) for text in texts]),
            "absent_content": self.mentions.of_absent_content(brief.clip.domain, texts),
            "margin": self._margins(brief, texts),
        }
        checked = []
        for index, draft in enumerate(drafts):
            own = {name: round(float(values[index]), 3) for name, values in measures.items()}
            checked.append(Checked(draft, self._fault(brief, draft, own), own))
        return checked

    def _fault(self, brief: Brief, draft: Draft, measures: dict[str, float]) -> str:
        limits = self.thresholds
        faults = {
            "unfinished": not draft.text,
            "confidence": brief.clip.confidence < limits.min_confidence,
            "domain": measures["absent_content"] > limits.fault,
            "hallucination": measures["contradiction"] > limits.fault,
            "match": draft.kind in WHOLE_CLIP and measures["margin"] < limits.margin,
        }
        return next((name for name, failed in faults.items() if failed), "")

    def _margins(self, brief: Brief, texts: Sequence[str]) -> NDArray[np.float64]:
        random = np.random.default_rng(list(hashlib.sha256(brief.clip.key.encode()).digest()))
        rivals = [self.pool[index] for index in random.integers(len(self.pool), size=RIVALS)]
        cosines = 100 * self.matcher(brief, [*rivals, *texts])
        return cosines[RIVALS:] - cosines[:RIVALS].mean()


@lru_cache(maxsize=1)
def load_filters(nli: str, clap: str | None, thresholds: Thresholds, device: str) -> Filters:
    """The rivals are MECAT's own short captions, so that one clip can be annotated alone."""
    matcher = clap_matcher(clap, device) if clap else findings_matcher(load_encoder(MINILM, device))
    entries = read_references("mecat-captions").entries
    pool = [entry.texts["short"][0] for entry in entries]
    return Filters(Inference(nli, device), Mentions(entries), matcher, pool, thresholds)
