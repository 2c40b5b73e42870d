"""What the reasoner answers to a question, given a subset of the tools. Each is asked once."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from autagent.questions import Question
from autagent.reasoners import Case, Reasoner
from autagent.scoring import is_correct
from autagent.tools.declaring import Finding, source_version
from autagent.tools.toolbox import Toolbox
from icml26 import log

Subset = tuple[str, ...]
Trial = tuple[Question, Subset]
CHUNK = 256  # what a kill can lose


class Outcomes:
    """Answers are kept in the toolbox's store, by reasoner, sound, question and evidence."""

    def __init__(self, toolbox: Toolbox, reasoner: Reasoner) -> None:
        self.toolbox, self.reasoner = toolbox, reasoner
        self.asked = 0
        """How many answers the reasoner has had to give."""
        self._prompts = source_version(Case.instruction)
        self._marks: dict[Trial, bool] = {}

    def case(self, question: Question, subset: Subset) -> Case:
        """A tool that failed adds nothing. Evidence comes in the toolbox's order."""
        names = [name for name in self.toolbox.tools if name in subset]
        found = self.toolbox.evidence(question.audio, names).values()
        evidence = tuple(each.text for each in found if isinstance(each, Finding) and each.text)
        return Case(question.audio, question.text, question.choices, evidence)

    def answers(self, trials: Sequence[Trial]) -> list[str]:
        # By file, so that its tools share one decode and one spectrogram.
        ordered = sorted(set(trials), key=lambda trial: (trial[0].audio, trial[0].id, trial[1]))
        cases = {trial: self.case(*trial) for trial in log.track(ordered, "tools")}
        found = dict(zip(cases, self.replies(list(cases.values())), strict=True))
        return [found[trial] for trial in trials]

    def replies(self, cases: Sequence[Case]) -> list[str]:
        keys, store = {case: self._key(case) for case in cases}, self.toolbox.store
        known = {case: store.get(key) for case, key in keys.items()}
        missing = [case for case, answer in known.items() if answer is None]
        for start in log.track(range(0, len(missing), CHUNK), "reasoner"):
            chunk = missing[start : start + CHUNK]
            for case, answer in zip(chunk, self.reasoner.answer(chunk), strict=True):
                known[case] = answer
                if answer:
                    store.put(keys[case], answer)
            self.asked += len(chunk)
        return [known[case] for case in cases]

    def correct(self, trials: Sequence[Trial]) -> NDArray[np.bool_]:
        new = [trial for trial in dict.fromkeys(trials) if trial not in self._marks]
        for (question, subset), answer in zip(new, self.answers(new), strict=True):
            self._marks[question, subset] = is_correct(answer, question.answer, question.choices)
        return np.array([self._marks[trial] for trial in trials], bool)

    def _key(self, case: Case) -> str:
        asked = [self.toolbox.digest(case.audio), case.question, case.choices, case.evidence]
        whole = json.dumps([self.reasoner.version, self._prompts, case.blank, *asked])
        return hashlib.sha256(whole.encode()).hexdigest()
