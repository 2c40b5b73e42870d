"""Scores a head for each language and accent, beside Whisper's own detector."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from cld.corpus import Clip
from cld.detector import Detector
from cld.error_rates import cer, count_errors, wer
from cld.features import summarise
from cld.languages import whisper_choice, whisper_code
from icml26 import log
from icml26.errors import UserError

DETECTORS = ("head", "whisper", "whisper_restricted")


@dataclass(frozen=True)
class _Scored:
    """One clip's results, by detector."""

    clip: Clip
    spoken: bool
    correct: dict[str, bool]
    errors: dict[str, tuple[int, int, int, int]]


def evaluate(detector: Detector, clips: Sequence[Clip], transcribe: bool = True) -> dict[str, Any]:
    """Accuracy, WER and CER in percent: `overall`, and in `groups` for each language and accent.

    A clip with no speech counts as wrong for every detector. Error rates cover the clips that have
    a transcript.
    """
    known = detector.head.config.languages
    spelling = {label.casefold(): label for label in known}
    clips = [replace(c, language=spelling.get(c.language.casefold(), c.language)) for c in clips]
    for clip in clips:
        if clip.language not in known:
            cause = f"the head knows {', '.join(known)}, and not {clip.language}"
            raise UserError(f"{clip.path}: {cause}")
    scored = [_score(detector, clip, transcribe) for clip in log.track(clips, "evaluating")]
    groups = defaultdict(list)
    for item in scored:
        groups[item.clip.language, item.clip.accent].append(item)
    return {
        "overall": _summary(scored, scored),
        "groups": [
            {"language": language, "accent": accent, **_summary(items, scored)}
            for (language, accent), items in sorted(groups.items())
        ],
    }


def _score(detector: Detector, clip: Clip, transcribe: bool) -> _Scored:
    transcribe = transcribe and bool(clip.text)
    if not (features := detector.features(clip.path)):
        missed = count_errors(clip.text, "")
        return _Scored(clip, False, {}, dict.fromkeys(DETECTORS[:2], missed) if transcribe else {})

    label = str(detector.classify(features.pooled).language)
    correct, errors = {"head": label == clip.language}, {}
    logits = features.whisper_logits
    if transcribe:
        choices = {"head": detector.whisper_codes[label]}
        encoded = detector.encode_for_transcription(clip.path)
        choices["whisper"] = whisper_choice(summarise(detector.transcriber, encoded).whisper_logits)
        texts = {code: detector.decode(encoded, code) for code in set(choices.values())}
        errors = {name: count_errors(clip.text, texts[code]) for name, code in choices.items()}
    codes = [whisper_code(language, logits) for language in detector.head.config.languages]
    # Labels such as en-US and en-IN share a code, which would give Whisper an easier task.
    if all(codes) and len(set(codes)) == len(codes):
        truth = whisper_code(clip.language, logits)
        correct["whisper"] = whisper_choice(logits) == truth
        correct["whisper_restricted"] = whisper_choice(logits, list(map(str, codes))) == truth
    return _Scored(clip, True, correct, errors)


def _summary(items: Sequence[_Scored], everything: Sequence[_Scored]) -> dict[str, Any]:
    compared = DETECTORS if any("whisper" in item.correct for item in everything) else ["head"]
    errors = defaultdict(list)
    for item in items:
        for name, counts in item.errors.items():
            errors[name].append(counts)
    return {
        "clips": len(items),
        "no_speech": sum(not item.spoken for item in items),
        "accuracy": {
            name: 100 * fmean(item.correct.get(name, False) for item in items) for name in compared
        },
        "wer": {name: wer(counts) for name, counts in errors.items()},
        "cer": {name: cer(counts) for name, counts in errors.items()},
    }
