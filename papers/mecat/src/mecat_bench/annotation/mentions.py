"""Tells whether a text describes speech or music, as learnt from MECAT's own captions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from mecat_bench.references import Entry
from mecat_bench.tasks import contents_of

CHECKED = ("speech", "music")
CLIPS_A_SIDE = 1200


class Mentions:
    """An NLI model will not do here: it hears someone talking in most captions of music."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._classifiers = {}
        for content in CHECKED:
            having = _spread([e for e in entries if content in contents_of(e.domain)])
            lacking = _spread([e for e in entries if content not in contents_of(e.domain)])
            present = [e.texts[aspect][0] for e in having for aspect in ("short", content)]
            # The last caption of an absent aspect is a denial, such as "No speech detected".
            absent = [texts[-1] for entry in lacking for texts in entry.texts.values()]
            classifier = make_pipeline(
                TfidfVectorizer(ngram_range=(1, 2), min_df=2),
                LogisticRegression(C=10, solver="liblinear"),
            )
            self._classifiers[content] = classifier.fit(
                present + absent, [1] * len(present) + [0] * len(absent)
            )

    def of_absent_content(self, domain: str, texts: Sequence[str]) -> NDArray[np.float64]:
        """The probability that each text describes something that the domain lacks."""
        chances = [
            classifier.predict_proba(texts)[:, 1]
            for content, classifier in self._classifiers.items()
            if content not in contents_of(domain)
        ]
        return np.max([np.zeros(len(texts)), *chances], axis=0)


def _spread(entries: Sequence[Entry]) -> Sequence[Entry]:
    return entries[:: max(1, len(entries) // CLIPS_A_SIDE)]
