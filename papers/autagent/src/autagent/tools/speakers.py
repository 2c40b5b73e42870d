"""Speech activity and the number of speakers, from the signal alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.fft import dct

from autagent.clip import Clip, seconds_at, stretches
from autagent.tools.declaring import Finding, tool

VOICE_NOTES = (35, 67)  # 62 to 392 Hz
LEAST_GLIDE = 0.07  # semitones a frame; an instrument holds its notes
CEPSTRA, PITCH_WEIGHT, SAME_SPEAKER = 24, 0.3, 3.75


def _is_speech(clip: Clip, span: slice) -> bool:
    """A pitch in a voice's range that glides, under a level that moves with the syllables."""
    notes = clip.pitch[span]
    steps = np.abs(np.diff(notes))
    if (~np.isnan(steps)).sum() < max(3, 0.1 * len(notes)):
        return False
    in_range = VOICE_NOTES[0] < np.nanmedian(notes) < VOICE_NOTES[1]
    return bool(in_range and np.nanmedian(steps) > LEAST_GLIDE and clip.level[span].std() > 4)


def speech_spans(clip: Clip) -> list[slice]:
    floor = np.percentile(clip.level, 10)
    loud = clip.active & (clip.level > floor + 6)
    return [span for span in stretches(loud, gap=0.3, shortest=0.2) if _is_speech(clip, span)]


def voiceprints(clip: Clip, spans: list[slice]) -> NDArray[np.float64]:
    """Each span's mean cepstrum, in units of the spread within spans, and its pitch."""
    cepstra = dct(clip.log_mel, axis=0, norm="ortho")[1 : 1 + CEPSTRA]
    parts = [cepstra[:, span][:, clip.active[span]] for span in spans]
    spread = np.sqrt(np.mean([part.var(axis=1) for part in parts], axis=0)) + 1e-6
    pitches = [[PITCH_WEIGHT * np.nanmedian(clip.pitch[span])] for span in spans]
    return np.hstack([[part.mean(axis=1) / spread for part in parts], pitches])


@tool
def speakers(clip: Clip) -> Finding:
    """When people speak, and how many do."""
    spans = speech_spans(clip)
    times = [[seconds_at(span.start), seconds_at(span.stop)] for span in spans]
    if not spans:
        return Finding("Nobody speaks.", {"speakers": 0, "speech": []})
    # A short stretch says more about its vowels than about its speaker.
    long, count = [span for span in spans if seconds_at(span.stop - span.start) >= 0.7], 1
    if len(long) > 1:
        tree = hierarchy.linkage(voiceprints(clip, long), "average")
        count = int(hierarchy.fcluster(tree, SAME_SPEAKER, "distance").max())
    total = sum(stop - start for start, stop in times)
    text = f"The number of speakers is {count}. Speech lasts {total:.1f} seconds."
    return Finding(text, {"speakers": count, "speech": times})
