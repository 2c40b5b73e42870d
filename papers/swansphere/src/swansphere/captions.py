"""Spatial captions: a trajectory becomes waypoints, and those become words."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from icml26 import UserError
from swansphere.ambisonics import Array, angle_between, angles
from swansphere.trajectory import Trajectory

SECTORS = ("front", "front left", "left", "back left", "back", "back right", "right", "front right")
RAISED, POLAR = 20, 65
"""Elevations at which a place becomes high or low, and overhead or underfoot."""
MOVED, DETOUR, MOST_WAYPOINTS = 15, 35, 5
"""In degrees: less is standing still, and less off the straight way needs no waypoint."""
INSTRUCTION = (
    "Write one plain sentence that describes a sound and where a listener hears it. "
    "Keep every direction, in order, and add nothing.\nSound: {label}\nPath: {path}"
)


class Waypoint(NamedTuple):
    seconds: float
    azimuth: float
    elevation: float
    place: str


def place_of(direction: Array) -> str:
    """One of 26."""
    azimuth, elevation = map(float, angles(direction))
    if abs(elevation) > POLAR:
        return "overhead" if elevation > 0 else "underfoot"
    height = "" if abs(elevation) < RAISED else "high " if elevation > 0 else "low "
    return height + SECTORS[round(azimuth / 45) % len(SECTORS)]


def waypoints(trajectory: Trajectory) -> list[Waypoint]:
    """The ends, and the turns that matter most. None if no direction stands out."""
    times, directions = (each[trajectory.active] for each in trajectory[:2])
    if not len(times):
        return []
    kept = [0, len(times) - 1]
    while len(kept) < MOST_WAYPOINTS:
        straight = np.stack([np.interp(times, times[kept], axis) for axis in directions[kept].T], 1)
        if (off := angle_between(straight, directions)).max() < DETOUR:
            break
        kept = sorted([*kept, int(off.argmax())])
    if angle_between(directions[kept], directions[0]).max() < MOVED:
        kept = [int(trajectory.energy[trajectory.active].argmax())]
    rows = np.column_stack([times, *angles(directions)]).tolist()
    return [Waypoint._make([*rows[at], place_of(directions[at])]) for at in kept]


def plain_caption(label: str, points: Sequence[Waypoint]) -> str:
    """As in `Dog bark, from high left to front.` A model learns from these."""
    places = [place for place, _ in groupby(point.place for point in points)]
    if len(places) < 2:
        where = f"staying {places[0]}" if places else "all around"
    else:
        where = "from " + " to ".join(places)
    return f"{label[:1].upper()}{label[1:]}, {where}."


def written_caption(label: str, points: Sequence[Waypoint], writer: str) -> str:
    """A language model words it, as in the paper. It is held to naming the places in order."""
    from icml26.llm import Sampling, load_model

    path = "; ".join(f"{point.place} at {point.seconds:.1f} s" for point in points)
    prompt = INSTRUCTION.format(label=label, path=path or "all around")
    (reply,) = load_model(writer).generate([prompt], Sampling(max_tokens=100))
    said = iter(reply.text.lower().replace("-", " ").replace(",", " ").replace(".", " ").split())
    places = (place for place, _ in groupby(point.place for point in points))
    sides = [word for place in places for word in place.split() if word not in ("high", "low")]
    if reply.finish != "stop" or not all(side in said for side in sides):
        raise UserError(f"{writer}: its caption is cut off or loses a direction: {reply.text!r}")
    return " ".join(reply.text.split())
