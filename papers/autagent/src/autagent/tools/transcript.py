"""Transcription with Whisper."""

import zlib
from functools import cached_property
from typing import Any

from autagent.clip import RATE, Clip, Floats
from autagent.tools.declaring import Finding, Tool, source_version
from icml26.devices import torch_device
from icml26.hub import HubModel, loading

WINDOW = 30 * RATE
TOKENS_A_SECOND = 6
MOST_COMPRESSION = 2.4  # Whisper's own sign of a loop


class Transcriber:
    def __init__(self, name: str, device: str) -> None:
        self._source, self._device = HubModel.parse(name), device

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

        from icml26.onednn import speed_up

        model = self._source.load_weights(AutoModelForSpeechSeq2Seq, dtype=torch.float32)
        speed_up(model.to(torch_device(self._device)).eval())
        return self._source.load(AutoProcessor), model

    def _words(self, samples: Floats) -> str:
        processor, model = self._parts
        features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
        multilingual = getattr(model.generation_config, "is_multilingual", False)
        with loading(self._source.name):  # `generate` warns about its own settings
            # Given features, `generate` would encode them twice: once to find the language.
            (tokens,) = model.generate(
                encoder_outputs=model.get_encoder()(features.to(model.device)),
                max_new_tokens=8 + TOKENS_A_SECOND * len(samples) // RATE,
                **({"task": "transcribe"} if multilingual else {}),
            )
        text = processor.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        ).strip()
        loops = len(text.encode()) > MOST_COMPRESSION * len(zlib.compress(text.encode()))
        return "" if loops or not any(map(str.isalnum, text)) else text

    def transcribe(self, clip: Clip) -> Finding:
        """Thirty seconds at a time."""
        import torch

        starts = range(0, len(clip.samples) - RATE // 10, WINDOW) if clip.active.any() else ()
        with torch.inference_mode():
            heard = " ".join(self._words(clip.samples[at : at + WINDOW]) for at in starts).strip()
        text = f'The words spoken are: "{heard}"' if heard else "No words can be made out."
        return Finding(text, {"text": heard})

    def as_tool(self) -> Tool:
        return Tool(
            "transcript",
            "The words that are spoken",
            self.transcribe,
            lambda: source_version(Transcriber.transcribe) + self._source.version(),
            lambda: self._parts,
        )
