"""Tells whether a text describes speech or music, as learnt from MECAT's own captions."""

import re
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
JOINT = re.compile(r"[.;]|\b(?:while|with|over|amid|alongside|accompanied by)\b")
DENIAL = re.compile(r"\b(no|not|nobody|without|absence|devoid|lack\w*)\b[^.;]*")


class Mentions:
    """An NLI model will not do here: it hears someone talking in most captions of music."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._classifiers = {}
        for content in CHECKED:
            having = _spread([e for e in entries if content in contents_of(e.domain)])
            lacking = _spread([e for e in entries if content not in contents_of(e.domain)])
            present = [e.texts[aspect][0] for e in having for aspect in ("short", content)]
            absent = [e.texts[aspect][0] for e in lacking for aspect in e.texts]
            absent += [""] * len(lacking)  # so that unknown words raise no alarm
            self._classifiers[content] = make_pipeline(
                TfidfVectorizer(preprocessor=_affirmed, min_df=2),
                LogisticRegression(C=10, class_weight="balanced", solver="liblinear"),
            ).fit(present + absent, [1] * len(present) + [0] * len(absent))

    def of_absent_content(self, domain: str, texts: Sequence[str]) -> NDArray[np.float64]:
        """The probability that each text describes something that the domain lacks."""
        chances = np.zeros(len(texts))
        for content, classifier in self._classifiers.items():
            if content not in contents_of(domain):
                for index, text in enumerate(texts):  # by clause, or the rest would outvote it
                    clauses = JOINT.split(_affirmed(text))
                    chances[index] = max(chances[index], *classifier.predict_proba(clauses)[:, 1])
        return chances


def _affirmed(text: str) -> str:
    return DENIAL.sub(" ", text.lower())


def _spread(entries: Sequence[Entry]) -> Sequence[Entry]:
    return entries[:: max(1, len(entries) // CLIPS_A_SIDE)]
