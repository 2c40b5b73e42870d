"""Transcribes a test fold under the language that each detector chose."""

from cld.encoders import Whisper
from cld.error_rates import cer, count_errors, wer
from cld.languages import whisper_code
from cld.reproduce.heads import CONVEX
from cld.reproduce.pool import Pool, checkpoint_of
from cld.speech import read_speech
from icml26 import log
from icml26.harness import Context, Outcome
from icml26.settings import Settings

TRUE_LANGUAGE = "true-language"
CLIPS_A_BATCH = 12


class Transcription(Settings):
    encoder: str


def transcribe(settings: Transcription, context: Context) -> Outcome:
    (folder,) = context.data.values()
    encoding, head = context.needs
    pool, rows = Pool.of(encoding, folder), head.details["rows"]
    choices = {
        CONVEX: dict(zip(rows, head.details["predicted"], strict=True)),
        **encoding.details["choices"],
        TRUE_LANGUAGE: pool.column("language").tolist(),
    }
    whisper = Whisper(checkpoint_of(settings.encoder, context), context.device)
    texts: dict[tuple[int, str], str] = {}
    for start in log.track(range(0, len(rows), CLIPS_A_BATCH), "transcribing"):
        jobs = [
            (row, language, encoded)
            for row in rows[start : start + CLIPS_A_BATCH]
            for encoded in map(whisper.encode, read_speech(pool.clips[row].path))
            for language in sorted({chosen[row] for chosen in choices.values()})
        ]
        codes = [str(whisper_code(language, whisper.language_tokens)) for _, language, _ in jobs]
        heard = whisper.decode([encoded for _, _, encoded in jobs], codes)
        for (row, language, _), text in zip(jobs, heard, strict=True):
            texts[row, language] = f"{texts.get((row, language), '')} {text}"
    errors = {
        name: [count_errors(pool.clips[row].text, texts[row, chosen[row]]) for row in rows]
        for name, chosen in choices.items()
    }
    rates = {
        f"{rate.__name__}/{name}": rate(errors[name]) for rate in (wer, cer) for name in errors
    }
    return Outcome(rates, {"rows": rows, "errors": errors})
