"""Sizes and schedules for `train-backbone`."""

from icml26.fitting import Course
from polyphonia.denoiser import Sizes
from polyphonia.model import Design
from polyphonia.names import Preset
from polyphonia.training import Recipe


def _recipe(denoiser: int, helpers: int, rate: float, batch: int) -> Recipe:
    helping = Course(steps=helpers, rate=3e-3, batch=batch, weight_decay=0.01)
    main = Course(steps=denoiser, rate=rate, batch=batch, weight_decay=0.01)
    return Recipe(denoiser=main, estimator=helping, listener=helping)


_TINY = Design(sizes=Sizes(widths=(32, 32), middle_depth=1), estimator_width=32, listener_width=16)
_LARGE = Design(
    frames=64,
    sizes=Sizes(widths=(192, 384, 512), depth=3, middle_depth=4, head_width=64),
    estimator_width=768,
    listener_width=192,
)
PRESETS = {
    Preset.quick: (_TINY, _recipe(20, 10, 2e-3, 8)),
    Preset.laptop: (Design(), _recipe(4000, 2200, 2e-3, 32)),
    Preset.large: (_LARGE, _recipe(200_000, 50_000, 3e-4, 256)),
}
