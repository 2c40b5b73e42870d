"""The authors' published scores, and their totals worked out again from the columns."""

from typing import NamedTuple

import numpy as np

from icml26.harness import Context, Outcome
from icml26.settings import Settings
from mecat_bench.tasks import CAPTION_SUBTASKS, CATEGORIES, answer_subtask
from mecat_bench.totals import weighted_total


class Row(NamedTuple):
    name: str
    columns: tuple[float, ...]
    """In the order of CAPTION_SUBTASKS, or of CATEGORIES."""
    total: float

    @property
    def recomputed(self) -> float:
        is_qa = len(self.columns) == len(CATEGORIES)
        subtasks = map(answer_subtask, CATEGORIES) if is_qa else CAPTION_SUBTASKS
        weights = np.array([subtask.weight for subtask in subtasks])
        return float(weighted_total(np.array(self.columns), weights))


KIMI = (49.5, 54.2, 30.0, 31.3, 27.7, 16.9, 43.1, 16.2, 7.0)
QWEN = (61.1, 56.5, 39.9, 40.9, 32.1, 30.9, 50.7, 23.8, 17.9)
CURRENT = (
    Row("Kimi-Audio-7B, captions", KIMI, 32.8),
    Row("Qwen2.5-Omni-7B, captions", QWEN, 42.6),
    Row("Gemini-3-Pro, captions", (64.9, 65.8, 60.5, 62.4, 49.8, 39.8, 55.1, 29.9, 26.1), 53.1),
    Row("Audio Flamingo 2, QA", (45.1, 46.3, 34.9, 37.5, 44.0, 42.4), 41.7),
    Row("Kimi-Audio-7B, QA", (45.6, 39.2, 18.7, 34.6, 48.9, 41.2), 38.0),
    Row("Qwen2.5-Omni-3B, QA", (55.7, 53.2, 38.6, 41.1, 51.8, 50.8), 48.5),
    Row("Qwen2.5-Omni-7B, QA", (57.8, 52.9, 39.1, 44.0, 53.2, 50.8), 49.6),
    Row("Audio Flamingo 2, QA by FENSE", (39.1, 39.0, 37.4, 41.3, 35.5, 35.8), 38.0),
    Row("Kimi-Audio-7B, QA by FENSE", (37.5, 32.5, 19.2, 37.5, 38.8, 33.8), 33.2),
    Row("Qwen2.5-Omni-3B, QA by FENSE", (47.2, 43.8, 39.7, 43.2, 41.0, 41.9), 42.8),
    Row("Qwen2.5-Omni-7B, QA by FENSE", (49.7, 43.8, 40.5, 44.1, 42.5, 41.9), 43.7),
)
SUPERSEDED = (
    Row("Kimi-Audio-7B, captions, as first published", KIMI, 34.3),
    Row("Qwen2.5-Omni-7B, captions, as first published", QWEN, 43.0),
)


def recompute(settings: Settings, context: Context) -> Outcome:
    errors = [abs(row.recomputed - row.total) for row in CURRENT]
    return Outcome({"largest_error": max(errors)}, {"errors": errors})
