"""Pictures of a trajectory."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swansphere.ambisonics import angles
from swansphere.captions import Waypoint
from swansphere.trajectory import Trajectory


def as_panorama(axes: Axes) -> None:
    """Azimuth and elevation, laid out as in an equirectangular frame."""
    axes.set(xlim=(180, -180), ylim=(-90, 90), aspect="equal")
    axes.set_xticks([180, 90, 0, -90, -180], ["back", "left", "front", "right", "back"])
    axes.set_yticks([-90, 0, 90], ["down", "level", "up"])


def draw_trajectory(canvas: Figure, trajectory: Trajectory, points: Sequence[Waypoint]) -> None:
    axes, active = canvas.subplots(), trajectory.active
    sizes = 8 + 70 * (trajectory.energy[active] / trajectory.energy.max()) ** 0.5
    dots = axes.scatter(*angles(trajectory.directions[active]), sizes, trajectory.times[active])
    canvas.colorbar(dots, ax=axes, label="seconds", shrink=0.7)
    for number, point in enumerate(points, 1):
        where = point.azimuth, point.elevation
        axes.annotate(f"{number}. {point.place}", where, (8, 8), textcoords="offset points")
    as_panorama(axes)
    axes.grid(alpha=0.3)
