"""MECAT: the DATE metric for audio captions, its benchmark, and the pipeline that builds one."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from mecat_bench.fluency import FluencyDetector
    from mecat_bench.metric import Scorer, Scores, date

__all__ = ["FluencyDetector", "Scorer", "Scores", "date"]

__getattr__ = lazily(
    __name__, {"metric": ["Scorer", "Scores", "date"], "fluency": ["FluencyDetector"]}
)
