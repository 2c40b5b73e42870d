"""The music expert: tempo, key, and the balance of percussion and sustained notes."""

import librosa
import numpy as np
from numpy.typing import NDArray

from icml26.compiling import compile_in_turn
from icml26.tonality import best_key
from mecat_bench.annotation.evidence import Clip, Finding, in_words

compile_in_turn(librosa)

FRAME, HOP = 2048, 256
CLEAR_KEY, CLEAR_PULSE = 0.6, 0.2


def music_expert(clip: Clip) -> list[Finding]:
    from librosa.decompose import hpss  # importing compiles, so it must follow the lock

    samples, rate = clip.sound.samples, clip.sound.rate
    if len(samples) < rate:
        return []
    spectrum = np.abs(librosa.stft(samples, n_fft=FRAME, hop_length=HOP))
    sustained, struck = hpss(spectrum)
    share = float(np.square(struck).sum() / (np.square([sustained, struck]).sum() + 1e-12))
    texture = in_words(
        share,
        (0.1, 0.35),
        ("smooth, sustained notes", "notes and some percussion", "heavy percussion"),
    )
    findings = [
        _tempo(spectrum, rate),
        Finding(f"The music has {texture}.", {"percussive_share": round(share, 2)}),
    ]
    key, fit = best_key(librosa.feature.chroma_stft(S=sustained, sr=rate, tuning=0).sum(axis=1))
    if fit >= CLEAR_KEY:
        findings.append(Finding(f"The music is in {key}.", {"key": key, "fit": round(fit, 2)}))
    return findings


def _tempo(spectrum: NDArray[np.float32], rate: int) -> Finding:
    """The pulse is clear if the onsets correlate with themselves one beat later."""
    from librosa.onset import onset_strength

    bands = librosa.power_to_db(librosa.feature.melspectrogram(S=spectrum**2, sr=rate))
    onsets = onset_strength(S=bands, sr=rate, hop_length=HOP)
    tempo = float(librosa.feature.tempo(onset_envelope=onsets, sr=rate, hop_length=HOP)[0])
    beat, centred = round(60 * rate / HOP / tempo), onsets - onsets.mean()
    pulse = float(centred[beat:] @ centred[:-beat] / (centred @ centred + 1e-12))
    if pulse < CLEAR_PULSE:
        return Finding("The music has no steady beat.", {"pulse": round(pulse, 2)})
    pace = in_words(tempo, (90, 130), ("slow", "moderate", "fast"))
    values = {"beats_a_minute": round(tempo), "pulse": round(pulse, 2)}
    return Finding(f"The music has a steady beat at a {pace} tempo.", values)
