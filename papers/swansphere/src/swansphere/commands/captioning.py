"""`swansphere caption`."""

import io
import textwrap
from pathlib import Path

from matplotlib.figure import Figure

from icml26 import UserError, log
from icml26.files import check_writable, write_atomically
from swansphere.captions import plain_caption, waypoints, written_caption
from swansphere.media import stream_foa
from swansphere.names import Format
from swansphere.plots import draw_trajectory
from swansphere.trajectory import track

RATE = 16_000


def caption(
    foa: Path,
    plot: Path | None,
    label: str,
    format: Format | None,
    writer: str | None,
    as_json: bool,
) -> None:
    plot = plot or Path(f"{foa.stem}-trajectory.png")
    check_writable(plot, (".png", ".svg", ".pdf"))
    trajectory = track(stream_foa(foa, RATE, format), RATE)
    if not trajectory.energy.any():
        raise UserError(f"{foa}: is silent")
    points, label = waypoints(trajectory), " ".join(label.split()) or "sound"
    text = written_caption(label, points, writer) if writer else plain_caption(label, points)
    canvas, picture = Figure((9, 5), layout="constrained"), io.BytesIO()
    draw_trajectory(canvas, trajectory, points)
    canvas.suptitle(textwrap.fill(log.shown(text), 90), parse_math=False)
    canvas.savefig(picture, format=plot.suffix[1:].lower(), dpi=120)
    write_atomically(plot, picture.getvalue())
    directness = float(trajectory.directness @ trajectory.energy / trajectory.energy.sum())
    result = {"caption": text, "waypoints": [point._asdict() for point in points]}
    log.finish(as_json, {**result, "directness": directness, "plot": log.shown(plot)}, text)
    log.info(f"plot: {log.shown(plot)}")
