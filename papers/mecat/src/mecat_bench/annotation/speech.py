"""The speech expert: Whisper's transcript and language, the pace, and the voice's pitch."""

import zlib
from dataclasses import dataclass

import librosa
import numpy as np
import torch
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from icml26.audio import Sound
from icml26.compiling import compile_in_turn
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.hub import HubModel, loading
from mecat_bench.annotation.evidence import Clip, Finding, in_words

compile_in_turn(librosa)

TOKENS_A_SECOND = 8
# Whisper's own signs of a failed transcript: unlikely tokens, or a loop that compresses well.
LEAST_LOG_PROBABILITY, MOST_COMPRESSION = -1.0, 2.4
UNSPACED = frozenset({"zh", "ja", "th", "lo", "my", "km", "bo", "yue"})
VOICE_HZ = (65.0, 500.0)


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str
    log_probability: float
    """The mean over its tokens."""

    @property
    def is_credible(self) -> bool:
        raw = self.text.encode()
        looping = len(raw) > MOST_COMPRESSION * len(zlib.compress(raw))
        return bool(self.text) and self.log_probability >= LEAST_LOG_PROBABILITY and not looping


class SpeechExpert:
    def __init__(self, whisper: str, device: str = "auto") -> None:
        source = HubModel.parse(whisper)
        self._processor = source.load(AutoProcessor)
        self._model = source.load_weights(AutoModelForSpeechSeq2Seq, dtype=torch.float32)
        if not getattr(self._model.generation_config, "is_multilingual", False):
            raise UserError(f"{whisper}: not a multilingual Whisper model")
        self._name = source.name
        self._model.to(torch_device(device)).eval()

    @torch.inference_mode()
    def transcribe(self, sound: Sound) -> Transcript:
        """Of the first 30 seconds."""
        inputs = self._processor(sound.samples, sampling_rate=sound.rate, return_tensors="pt")
        with loading(self._name):  # Whisper's `generate` warns about its own settings
            output = self._model.generate(
                inputs.input_features.to(self._model.device),
                task="transcribe",
                max_new_tokens=8 + TOKENS_A_SECOND * min(30, len(sound.samples) // sound.rate),
                return_dict_in_generate=True,
                output_scores=True,
            )
        tokens, tokenizer = output.sequences[0].tolist(), self._processor.tokenizer
        chosen = torch.cat(output.scores).log_softmax(dim=1).amax(dim=1)
        return Transcript(
            tokenizer.decode(
                tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
            ).strip(),
            tokenizer.convert_ids_to_tokens(tokens[1]).strip("<|>"),
            chosen.mean().item(),
        )

    def __call__(self, clip: Clip) -> list[Finding]:
        heard = self.transcribe(clip.sound)
        values: dict[str, float | str]
        values = {"log_probability": round(heard.log_probability, 2), "language": heard.language}
        if not heard.is_credible:
            return [Finding("The words cannot be made out.", values)]
        language = LANGUAGES.get(heard.language, heard.language).title()
        findings = [Finding(f'Someone says in {language}: "{heard.text}"', values)]
        share = max((tag.share for tag in clip.tags if tag.perspective == "speech"), default=1.0)
        if heard.language not in UNSPACED:
            rate = 60 * len(heard.text.split()) * clip.sound.rate / len(clip.sound.samples) / share
            pace = in_words(rate, (110, 190), ("slow", "moderate", "fast"))
            findings.append(
                Finding(f"The pace of speech is {pace}.", {"words_a_minute": round(rate)})
            )
        if pitch := median_pitch(clip.sound):
            height = in_words(pitch, (160, 260), ("low", "fairly high", "very high"))
            findings.append(Finding(f"The voice is {height} in pitch.", {"hertz": round(pitch)}))
        return findings


def median_pitch(sound: Sound) -> float | None:
    """YIN's estimate in hertz, over the loud frames whose pitch holds steady."""
    low, high = VOICE_HZ
    samples = np.pad(sound.samples, 1024)
    pitches = librosa.yin(samples, fmin=low, fmax=high, sr=sound.rate, frame_length=1024)
    levels = librosa.feature.rms(y=samples, frame_length=1024, hop_length=256)[0]
    steady = np.abs(np.diff(np.log2(pitches), prepend=0)) < 0.05
    voiced = pitches[steady & (levels > levels.mean()) & (pitches > 1.02 * low)]
    return float(np.median(voiced)) if len(voiced) >= 10 else None
