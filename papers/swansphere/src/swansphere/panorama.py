"""Equirectangular pictures: ahead is in the middle, and left is to the left."""

import colorsys
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from icml26.errors import UserError, one_line
from icml26.files import require_file
from swansphere.ambisonics import Array, direction

MAX_BYTES = 200_000_000


@cache
def pixel_directions(rows: int, columns: int) -> Array:
    """(rows, columns, 3). The column at u from 0 to 1 has the azimuth 180°·(1 − 2u)."""
    u, v = (np.arange(columns) + 0.5) / columns, (np.arange(rows)[:, None] + 0.5) / rows
    return direction(180 * (1 - 2 * u), 90 * (1 - 2 * v)).astype(np.float32)


def read_panorama(path: Path, rows: int) -> Array:
    """(rows, 2·rows, 3), from 0 to 1."""
    require_file(path, MAX_BYTES)
    try:
        with Image.open(path, formats=("JPEG", "PNG", "WEBP", "TIFF")) as image:
            upright = ImageOps.exif_transpose(image).convert("RGB")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path}: not a readable picture ({one_line(error)[:80]})") from error
    return np.asarray(upright.resize((2 * rows, rows), Image.Resampling.BOX), np.float32) / 255


def painted_backdrop(rng: np.random.Generator, rows: int) -> Array:
    """Soft patches of dull colour, where no photograph is at hand."""
    waves = np.sin(
        pixel_directions(rows, 2 * rows) @ rng.normal(0, 3, (3, 8)) + rng.uniform(0, 6, 8)
    )
    tint = rng.normal(0, 0.05, (8, 1)) + rng.normal(0, 0.02, (8, 3))
    return (0.45 + waves @ tint).clip(0, 1).astype(np.float32)


def colour_of(index: int, count: int) -> Array:
    return np.array(colorsys.hsv_to_rgb(index / count, 1, 1), np.float32)


def paint(frames: Array, centres: Array, radii: Array, colour: Array) -> None:
    """A ball on each frame (T, rows, columns, 3), with radii in degrees.

    It is drawn on the sphere, so it wraps around the seam and spreads out near the poles.
    """
    rows, columns = frames.shape[1:3]
    cosines = np.moveaxis(pixel_directions(rows, columns) @ centres.T.astype(np.float32), -1, 0)
    apart = np.degrees(np.arccos(cosines.clip(-1, 1)))
    cover = ((radii.astype(np.float32)[:, None, None] - apart) * (rows / 180) + 0.5).clip(0, 1)
    covered = cover > 0
    frames[covered] += cover[covered][:, None] * (colour - frames[covered])
