"""A trained policy, its tools and a frozen reasoner, ready for questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autagent import defaults
from autagent.defaults import Hearing
from autagent.outcomes import Outcomes, Subset
from autagent.policy import Policy, features_of
from autagent.questions import Question
from autagent.reasoners import load_reasoner
from autagent.tools.declaring import Finding, Tool
from autagent.tools.toolbox import Failure, Kit, Toolbox, kept_outcomes
from icml26.embedding import Embedder
from icml26.settings import from_options


@dataclass(frozen=True)
class Answer:
    text: str
    evidence: dict[str, Finding | Failure]
    """Of each tool that was called."""


class Agent:
    def __init__(self, policy: Policy, outcomes: Outcomes, device: str = "auto") -> None:
        outcomes.toolbox.check(policy.design.tools)
        self.policy, self.outcomes = policy, outcomes
        self._embed = Embedder(policy.design.encoder, device)

    @classmethod
    def load(
        cls,
        policy: str | Path = defaults.POLICY,
        reasoner: str | None = None,
        hearing: Hearing = Hearing.auto,
        tools: Sequence[Tool] = (),
        device: str = "auto",
        cache: bool = True,
        **kit: Any,
    ) -> "Agent":
        """`kit` (whisper, tagger, timeout) and `reasoner` replace what it was trained with."""
        design = (loaded := Policy.load(policy)).design
        changed = from_options(Kit, **design.kit.model_dump() | kit)
        toolbox = Toolbox(changed, tools, kept_outcomes() if cache else None, device)
        hearing = design.hearing if not reasoner and hearing == Hearing.auto else hearing
        listener = load_reasoner(reasoner or design.reasoner, toolbox, hearing, device)
        return cls(loaded, Outcomes(toolbox, listener), device)

    def choose(self, questions: Sequence[Question]) -> list[Subset]:
        return self.policy.choose(features_of(questions, self.outcomes.toolbox, self._embed))

    def ask(self, audio: str | Path, question: str, choices: Sequence[str] = ()) -> Answer:
        asked = Question(Path(audio), question, tuple(choices))
        (subset,) = self.choose([asked])
        (text,) = self.outcomes.answers([(asked, subset)])
        return Answer(text, self.outcomes.toolbox.evidence(asked.audio, subset))
