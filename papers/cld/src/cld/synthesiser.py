"""Synthetic speech in four languages and eight dialects, from the eSpeak NG formant synthesiser.

Each clip lists names of countries, units and months from Unicode's locale data. It sounds like a
robot, so it shows that the code works and says little about people.
"""

import csv
import ctypes
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

import espeakng_loader
import numpy as np
import soundfile
from babel import Locale
from numpy.typing import NDArray

from icml26.errors import UserError

LISTING = "clips.csv"
# Each language's dialects, and eSpeak's file for each.
DIALECTS = {
    "en": {"en-US": "gmw/en-US", "en-029": "gmw/en-029"},
    "es": {"es-ES": "roa/es", "es-419": "roa/es-419"},
    "fr": {"fr-FR": "roa/fr", "fr-BE": "roa/fr-BE"},
    "pt": {"pt-PT": "roa/pt", "pt-BR": "roa/pt-BR"},
}
VOICES = (
    *("m1", "f1", "m2", "f2", "m3", "f3", "m4", "f4", "m5", "f5", "m6", "linda", "m7", "steph"),
    *("john", "belinda", "paul", "aunty", "robert", "Annie"),
)

# From speak_lib.h.
_SYNCHRONOUS, _DO_NOT_EXIT, _RATE, _PITCH, _BY_CHARACTER, _UTF8 = 2, 0x8000, 1, 3, 1, 1
_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p
)


class _Espeak:
    def __init__(self) -> None:
        self._library = ctypes.CDLL(espeakng_loader.get_library_path())
        data = espeakng_loader.get_data_path().encode()
        self.rate: int = self._library.espeak_Initialize(_SYNCHRONOUS, 0, data, _DO_NOT_EXIT)
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))
        self._chunks: list[bytes] = []
        self._callback = _Callback(self._collect)  # C keeps no reference of its own
        self._library.espeak_SetSynthCallback(self._callback)

    def _collect(self, samples: Any, count: int, events: int) -> int:
        self._chunks.append(ctypes.string_at(samples, 2 * count) if count > 0 else b"")
        return 0

    def say(self, text: str, voice: str, words_a_minute: int, pitch: int) -> NDArray[np.int16]:
        if self._library.espeak_SetVoiceByName(voice.encode()):
            raise RuntimeError(f"eSpeak NG has no voice {voice}")
        self._library.espeak_SetParameter(_RATE, words_a_minute, 0)
        self._library.espeak_SetParameter(_PITCH, pitch, 0)
        self._chunks.clear()
        size = ctypes.c_size_t(len(text.encode()) + 1)
        self._library.espeak_Synth(text.encode(), size, 0, _BY_CHARACTER, 0, _UTF8, None, None)
        return np.frombuffer(b"".join(self._chunks), np.int16)


def _phrase(language: str, rng: random.Random) -> str:
    locale = Locale(language)
    countries = sorted(name for code, name in locale.territories.items() if code.isalpha())
    units = sorted(
        {names["long"] for names in locale.unit_display_names.values() if "long" in names}
    )
    months = sorted(locale.months["format"]["wide"].values())
    names = [rng.choice(options) for options in (countries, units, months)]
    return ", ".join(rng.sample(names, len(names))) + "."


def _write(folder: Path, voices: list[str]) -> None:
    espeak, rows = _Espeak(), [("path", "language", "locale", "speaker", "text")]
    for language, dialects in DIALECTS.items():
        for dialect, file in dialects.items():
            (folder / language / dialect).mkdir(parents=True)
            for voice in voices:
                rng = random.Random(f"{dialect} {voice}")
                text, name = _phrase(language, rng), f"{language}/{dialect}/{voice}.wav"
                pace, pitch = rng.randint(140, 185), rng.randint(35, 65)
                samples = espeak.say(text, f"{file}+{voice}", pace, pitch)
                soundfile.write(folder / name, samples, espeak.rate)
                (folder / name).with_suffix(".txt").write_text(text + "\n", "utf-8")
                rows.append((name, language, dialect, voice, text))
    with (folder / LISTING).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)


def write_speech(folder: Path, voices: tuple[str, ...] = VOICES) -> None:
    """Write `<language>/<dialect>/<voice>.wav`, each with its text, and a table of them all.

    eSpeak keeps state from one utterance to the next, so only a fresh process repeats itself.
    """
    command = [sys.executable, "-m", "cld.synthesiser", str(folder), *voices]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"the eSpeak NG synthesiser failed: {done.stderr.strip()[-200:]}")


if __name__ == "__main__":
    _write(Path(sys.argv[1]), sys.argv[2:])
