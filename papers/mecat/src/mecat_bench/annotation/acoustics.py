"""The acoustics expert: level, clipping, bandwidth, reverberation, and DNSMOS for speech."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import welch

from icml26.audio import Sound
from mecat_bench.annotation.evidence import Clip, Finding, in_words

SILENT_DB = -70
CLIPPED_SHARE = 0.001
NARROW_HZ, BAND_EDGE_DB = 4200, 55
FRAME_SECONDS, DECAY_FRAMES = 0.02, 8


def acoustics_expert(clip: Clip) -> list[Finding]:
    sound = clip.sound
    level = float(10 * np.log10(np.square(sound.samples, dtype=np.float64).mean() + 1e-12))
    words = ("silent", "very quiet", "quiet", "moderately loud", "loud")
    loudness = in_words(level, (SILENT_DB, -45, -30, -17), words)
    findings = [Finding(f"The recording is {loudness}.", {"rms_dbfs": round(level, 1)})]
    if level < SILENT_DB:
        return findings
    if (clipped := float((np.abs(sound.samples) >= 0.99).mean())) > CLIPPED_SHARE:
        findings.append(Finding("It is distorted by clipping.", {"share": round(clipped, 4)}))
    if (top := bandwidth(sound)) < NARROW_HZ:
        findings.append(Finding("It has no high frequencies.", {"hertz": round(top)}))
    if seconds := reverberation_time(sound):
        space = in_words(seconds, (0.45, 0.9), ("dry", "slightly reverberant", "very reverberant"))
        findings.append(Finding(f"The space sounds {space}.", {"rt60_seconds": round(seconds, 2)}))
    if clip.domain.startswith("S"):  # DNSMOS knows only speech
        findings.append(_speech_quality(sound))
    return findings


def bandwidth(sound: Sound) -> float:
    """The highest frequency whose power is within BAND_EDGE_DB of the spectrum's peak."""
    samples = np.pad(sound.samples, (0, 512))
    frequencies, power = welch(samples, sound.rate, window="blackmanharris", nperseg=512)
    return float(frequencies[power >= power.max() / 10 ** (BAND_EDGE_DB / 10)].max())


def reverberation_time(sound: Sound) -> float | None:
    """A blind RT60 in seconds, from the steepest steady decays: no sound dies faster than its room.

    It is an upper bound, and None where the clip has too few decays.
    """
    size = round(FRAME_SECONDS * sound.rate)
    frames = sound.samples[: len(sound.samples) // size * size].reshape(-1, size)
    if len(frames) < DECAY_FRAMES:
        return None
    runs = sliding_window_view(10 * np.log10(np.square(frames).mean(axis=1) + 1e-10), DECAY_FRAMES)
    times = FRAME_SECONDS * (np.arange(DECAY_FRAMES) - (DECAY_FRAMES - 1) / 2)
    slopes = runs @ times / (times @ times)
    explained = slopes**2 * (times @ times) / (DECAY_FRAMES * runs.var(axis=1) + 1e-9)
    decays = slopes[(slopes < -20) & (explained > 0.93)]
    return float(-60 / np.quantile(decays, 0.25)) if len(decays) >= 5 else None


def _speech_quality(sound: Sound) -> Finding:
    from speechmos import dnsmos

    opinion = dnsmos.run(np.clip(sound.samples, -1, 1), sound.rate)
    values = {name: round(float(opinion[name]), 2) for name in ("ovrl_mos", "sig_mos", "bak_mos")}
    quality = in_words(values["sig_mos"], (2.2, 3.2), ("poor", "fair", "good"))
    noise = in_words(values["bak_mos"], (2.2, 3.4), ("strong", "some", "little"))
    return Finding(f"The voice quality is {quality}, with {noise} background noise.", values)
