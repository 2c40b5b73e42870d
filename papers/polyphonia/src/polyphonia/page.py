"""The page of an edit: before, after, the prior and the attention."""

import base64
import io
import math
from importlib.resources import files
from pathlib import Path

import jinja2
import torch
from matplotlib.figure import Figure
from torch import Tensor

from icml26 import log
from polyphonia.editor import Edited, Editor
from polyphonia.options import Request
from polyphonia.spectra import Mel, resample

PAGE = "index.html"
MOST_COLUMNS = 1200
RANGE_DB = 60


class Overview:
    """Four pictures of a fixed size, filled as the edit goes along."""

    def __init__(self, seconds: float, mel: Mel) -> None:
        self.seconds, self.mel = seconds, mel
        self.frames = max(1, round(seconds * mel.rate / mel.hop))
        self.pooled = math.ceil(self.frames / MOST_COLUMNS)
        self.sums = torch.zeros(math.ceil(self.frames / self.pooled), 4, mel.bands)
        self.counts = torch.zeros(len(self.sums))

    def add(self, start: float, mix: Tensor, edited: Edited, rate: int) -> None:
        mel, frames = self.mel, edited.prior.shape[-1]
        sounds = torch.stack([mix, edited.sound[0]]).mean(1)
        sounds = resample(sounds, rate, mel.rate, frames * mel.hop + mel.fft)
        powers = mel.spectrogram(sounds, 2)[:, :frames]
        pictures = torch.cat([powers, edited.prior.mT, edited.attention.mT]).transpose(0, 1)
        first = round(start * mel.rate / mel.hop)
        columns = torch.arange(first, first + frames).clamp(max=self.frames - 1) // self.pooled
        self.sums.index_add_(0, columns, pictures)
        self.counts.index_add_(0, columns, torch.ones(frames))

    @property
    def pictures(self) -> Tensor:
        """(4, bands, columns): power before and after, the prior, and the attention."""
        return (self.sums / self.counts.clamp(min=1)[:, None, None]).permute(1, 2, 0)

    @property
    def stem_share(self) -> float:
        power, _, prior, _ = self.pictures
        return float((power * prior.square()).sum() / power.sum().clamp(min=1e-20))


def draw_overview(canvas: Figure, pictures: Tensor, seconds: float) -> None:
    before, after = 10 * (pictures[:2] / pictures[0].max().clamp(min=1e-20) + 1e-12).log10()
    panels: list[tuple[str, Tensor, str, int, int | None]] = [
        ("before, dB", before, "magma", -RANGE_DB, 0),
        ("after, dB", after, "magma", -RANGE_DB, 0),
        ("acoustic prior", pictures[2], "viridis", 0, 1),
    ]
    if pictures[3].any():
        panels.append(("attention on the new instrument's words", pictures[3], "viridis", 0, None))
    rows = canvas.subplots(len(panels), sharex=True)
    for axes, (title, picture, colours, low, high) in zip(rows, panels, strict=True):
        extent = (0, seconds, 0, len(picture))
        image = axes.imshow(
            picture.numpy(),
            colours,
            aspect="auto",
            origin="lower",
            extent=extent,
            vmin=low,
            vmax=high,
        )
        axes.set_title(title, loc="left", size=10)
        axes.set_ylabel("mel band")
        axes.grid(False)
        canvas.colorbar(image, ax=axes, pad=0.01)
    rows[-1].set_xlabel("seconds")


def write_page(
    path: Path,
    mix: Path,
    sounds: tuple[str, str],
    editor: Editor,
    request: Request,
    prior: str,
    overview: Overview,
) -> None:
    canvas, png = Figure((10, 8), layout="constrained"), io.BytesIO()
    draw_overview(canvas, overview.pictures, overview.seconds)
    canvas.savefig(png, format="png", dpi=110)
    facts = {"backbone": editor.backbone.name, "stem from": prior}
    facts |= {"source prompt": request.source, "prompt": request.prompt}
    template = files("polyphonia").joinpath("page.html.jinja").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        name=mix.name,
        request=request,
        sounds=dict(zip(("Before", "After"), sounds, strict=True)),
        picture=base64.b64encode(png.getvalue()).decode(),
        facts=facts | editor.editing.model_dump(mode="json"),
    )
    path.write_text(log.shown(page), "utf-8")
