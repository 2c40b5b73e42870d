"""A plot as pictures: its beginning, and each move."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from robusttom.stories.sampling import NAMES
from robusttom.stories.world import Move, Plot

SIDE = 96
BANDS = {"room": 32, "window": 54, "away": 75}
COLOURS = ("#ff8a80", "#82b1ff", "#69f0ae", "#ea80fc", "#ffd54f", "#e0e0e0")


class Album:
    """Frames in a folder. One that several stories share is drawn once."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._font = folder, ImageFont.load_default(17)

    def frames_of(self, plot: Plot) -> tuple[Path, ...]:
        frames = [self._frame(plot.start, dict.fromkeys(plot.agents, "room"))]
        for event, present in plot.steps():
            if isinstance(event, Move):
                bands = {agent: "room" if agent in present else "away" for agent in plot.agents}
                peeking = {event.outsider: "window"} if event.peeks else {}
                frames.append(self._frame(event.place, bands | peeking))
        return tuple(frames)

    def _frame(self, place: str, bands: dict[str, str]) -> Path:
        path = self._folder / f"{place}-{''.join(bands.get(name, '_')[0] for name in NAMES)}.png"
        if path.exists():
            return path
        picture = Image.new("RGB", (SIDE, SIDE), "black")
        pen = ImageDraw.Draw(picture)
        pen.text((SIDE / 2, 16), place.upper(), "white", self._font, "mm", stroke_width=0.6)
        for top in BANDS.values():
            pen.line((0, top - 1, SIDE, top - 1), "#505050")
        for name, band in bands.items():
            left, top = NAMES.index(name) * SIDE // len(NAMES), BANDS[band] + 1
            pen.rounded_rectangle((left, top, left + 14, top + 18), 5, COLOURS[NAMES.index(name)])
            pen.text((left + 8, top + 10), name[0], "black", self._font, "mm")
        picture.save(path, compress_level=1)
        return path
