"""Sound events, and loudness and timing."""

import itertools

import numpy as np
from scipy.signal import find_peaks

from autagent.clip import FRAMES_A_SECOND, Clip, seconds_at, stretches
from autagent.tagging import Tagger
from autagent.tools.declaring import Finding, Tool, source_version, tool
from autagent.tools.smoothing import likeliest_path

STEADY_DB, MOST_LISTED, SWITCH = 4.0, 8, 4.0


@tool
def loudness(clip: Clip) -> Finding:
    """How loud it is, how that changes, and when sound starts and stops."""
    if not clip.active.any():
        return Finding(f"All {clip.seconds:.1f} seconds are silent.", {"seconds": clip.seconds})
    first, last = np.flatnonzero(clip.active)[[0, -1]]
    power = 10 ** (clip.level[first : last + 1] / 10)
    third = max(1, len(power) // 3)
    change = float(10 * np.log10(power[-third:].mean() / power[:third].mean()))
    level = float(10 * np.log10(power.mean()))
    trend = "stays the same" if abs(change) < STEADY_DB else "gets louder"
    trend = "gets quieter" if change <= -STEADY_DB else trend
    bursts = len(stretches(clip.active, gap=0.1, shortest=0.03))
    height = 0.3 * clip.onsets.max()
    onsets, _ = find_peaks(clip.onsets, prominence=height, distance=0.1 * FRAMES_A_SECOND)
    start, stop = seconds_at(first), seconds_at(last)
    text = (
        f"The volume {trend}, around {level:.0f} dB. Sound starts after {start:.1f} seconds, "
        f"stops at {stop:.1f}, and is heard {bursts} time{'s' * (bursts != 1)}."
    )
    values = {"dbfs": round(level, 1), "change_db": round(change, 1), "bursts": bursts}
    times = {"start": start, "stop": stop, "seconds": round(clip.seconds, 2)}
    return Finding(text, {**values, **times, "onsets": [*map(seconds_at, onsets)]})


def events_tool(tagger: Tagger) -> Tool:
    def events(clip: Clip) -> Finding:
        starts, chances = tagger.over_time(clip)
        if not starts:
            return Finding("No sound is heard.", {"events": []})
        path = likeliest_path(np.log(chances + 1e-3), SWITCH)
        runs = itertools.groupby(zip(path, starts, strict=True), key=lambda pair: pair[0])
        found = [{"from": next(run)[1], "event": tagger.labels[at]} for at, run in runs]
        names = [str(each["event"]) for each in found]
        if len(names) == 1:
            return Finding(f"The only sound is {names[0]}.", {"events": found})
        between = ", ".join(names[1:-1][:MOST_LISTED])
        middle = between and f" Then come {between}."
        text = f"The first sound is {names[0]}.{middle} The last sound is {names[-1]}."
        return Finding(text, {"events": found})

    description = "The sounds that are heard, in order"
    return Tool(
        "events", description, events, lambda: source_version(events) + tagger.version, tagger.load
    )


def front_end(tagger: Tagger) -> Tool:
    """How a language model hears: what dominates the clip, with no times and no numbers."""

    def describe(clip: Clip) -> str:
        return f"The recording sounds like {' and '.join(tagger.overall(clip)) or 'silence'}."

    return Tool(
        "front end", "", describe, lambda: source_version(describe) + tagger.version, tagger.load
    )
