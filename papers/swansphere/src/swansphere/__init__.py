"""SwanSphere: streaming spatial audio from 360° video and text."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from swansphere.binaural import Headphones
    from swansphere.design import Sampling
    from swansphere.media import read_frames, stream_foa
    from swansphere.model import Model
    from swansphere.trajectory import track

__all__ = ["Headphones", "Model", "Sampling", "read_frames", "stream_foa", "track"]

__getattr__ = lazily(
    __name__,
    {
        "binaural": ["Headphones"],
        "design": ["Sampling"],
        "media": ["read_frames", "stream_foa"],
        "model": ["Model"],
        "trajectory": ["track"],
    },
)
