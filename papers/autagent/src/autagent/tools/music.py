"""Tempo and beats, pitch, key and chords."""

import itertools

import librosa
import numpy as np

from autagent.clip import FRAMES_A_SECOND, HOP, RATE, Clip, seconds_at, stretches
from autagent.tools.declaring import Finding, tool
from autagent.tools.smoothing import likeliest_path
from icml26.tonality import NOTES, best_key

CLEAR_PULSE, CLEAR_KEY = 0.15, 0.5
MOST_LISTED = 12
TRIADS = {
    f"{note} {mode}": np.roll([1, 0, 0, mode == "minor", mode == "major", 0, 0, 1, 0, 0, 0, 0], at)
    for mode in ("major", "minor")
    for at, note in enumerate(NOTES)
}


def note_name(number: int) -> str:
    """Such as A4, or C sharp 5."""
    name = NOTES[number % 12]
    return f"{name}{' ' * (len(name) > 1)}{number // 12 - 1}"


@tool
def tempo(clip: Clip) -> Finding:
    """The tempo and the beats of music."""
    from librosa.beat import beat_track  # importing compiles, so it must follow `clip`'s lock

    none = Finding("There is no steady beat.", {"bpm": None, "beats": []})
    if clip.seconds < 2 or not clip.active.any():
        return none
    rough = librosa.feature.tempo(onset_envelope=clip.onsets, sr=RATE, hop_length=HOP)[0]
    period, centred = 60 * FRAMES_A_SECOND / rough, clip.onsets - clip.onsets.mean()
    echoes = librosa.autocorrelate(centred)
    if echoes[round(period) - 1 : round(period) + 2].max(initial=0) <= CLEAR_PULSE * echoes[0]:
        return none
    _, beats = beat_track(onset_envelope=clip.onsets, sr=RATE, hop_length=HOP, bpm=rough)
    # One lag is good only to a frame, so the period is refined over several of its multiples.
    periods = period * np.linspace(0.96, 1.04, 161)
    combs = np.interp(np.outer(periods, np.arange(1, 9)), np.arange(len(echoes)), echoes, right=0)
    bpm = 60 * FRAMES_A_SECOND / periods[combs.sum(axis=1).argmax()]
    values = {"bpm": round(bpm, 1), "beats": [*map(seconds_at, beats)]}
    return Finding(f"The tempo is {bpm:.0f} beats per minute.", values)


@tool
def pitch(clip: Clip) -> Finding:
    """The pitch of a note or a voice."""
    heard = clip.pitch[~np.isnan(clip.pitch)]
    if len(heard) < max(5, 0.15 * clip.active.sum()):
        return Finding("There is no clear pitch.", {"hertz": None})
    low, middle, high = np.percentile(heard, (10, 50, 90))
    hertz, name = float(librosa.midi_to_hz(middle)), note_name(round(middle))
    span = [note_name(round(low)), note_name(round(high))]
    text = f"The pitch is {name}, at {hertz:.0f} Hz."
    text += f" It ranges from {span[0]} to {span[1]}." * bool(high - low > 2)
    return Finding(text, {"hertz": round(hertz, 1), "note": name, "range": span})


@tool
def key(clip: Clip) -> Finding:
    """The key of music."""
    name, fit = best_key(clip.chroma[:, clip.active].sum(axis=1))
    if fit < CLEAR_KEY:
        return Finding("There is no clear key.", {"key": None})
    return Finding(f"The key is {name}.", {"key": name, "fit": round(fit, 2)})


@tool
def chords(clip: Clip) -> Finding:
    """The chords of music, in order."""
    names, templates = list(TRIADS), np.array(list(TRIADS.values())) / np.sqrt(3)
    fits = templates @ librosa.util.normalize(clip.chroma, norm=2, axis=0)
    no_chord = np.where(clip.active, 0.62, 2)  # noise fits any triad by 0.5
    path = likeliest_path(np.vstack([fits, no_chord]).T, switch=1.0)
    spans = sorted(
        (span.start, name)
        for at, name in enumerate(names)
        for span in stretches(path == at, shortest=0.3)
    )
    played = [name for name, _ in itertools.groupby(name for _, name in spans)]
    values = {"chords": [{"from": seconds_at(start), "chord": name} for start, name in spans]}
    if len(played) < 2:
        return Finding(f"There is {f'one chord, {played[0]}' if played else 'no chord'}.", values)
    between = ", ".join(played[1:-1][:MOST_LISTED]) + " and more" * (len(played) > MOST_LISTED + 2)
    middle = between and f" Then come {between}."
    return Finding(f"The first chord is {played[0]}.{middle} The last is {played[-1]}.", values)
