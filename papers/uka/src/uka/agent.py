"""One turn of the agent: belief, retrieval, candidates and the choice among them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from icml26.llm import LanguageModel, Message
from icml26.settings import Settings
from uka import selection
from uka.belief import Belief, Mind
from uka.defaults import Language, Method, Rule
from uka.knowledge import KnowledgeBase
from uka.selection import Floats
from uka.voice import Speech, Voice
from uka.wording import Dialogue, transcript


class Manner(Settings):
    method: Method = Method.uka
    rule: Rule = Rule.figure
    hypotheses: PositiveInt = 2
    contrast: bool = True
    """A new hypothesis is written in sight of the surviving one, which a tiny model only copies."""
    lessons: PositiveInt = 5
    candidates: PositiveInt = 3
    imagined: PositiveInt = 3
    """Replies of the user's, for each candidate and hypothesis."""
    lines: PositiveInt = 24
    """The model is shown only this many of the latest."""
    speech: Speech = Speech()

    @classmethod
    def usual(cls, language: Language) -> "Manner":
        return cls(contrast=False, candidates=4, imagined=2) if language == Language.zh else cls()


@dataclass(frozen=True)
class Candidate:
    text: str
    uncertainty: float
    support: float
    merit: float


@dataclass(frozen=True)
class Turn:
    reply: str
    belief: Belief
    anchor: str = ""
    lessons: tuple[str, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    referred: bool = False
    """It is the fixed reply that points to human help."""


class Agent:
    """It sees only what was said. Several dialogues go through each step together."""

    def __init__(
        self, model: LanguageModel, knowledge: KnowledgeBase, manner: Manner | None = None
    ) -> None:
        self.language = knowledge.contents.language
        self.knowledge, self.manner = knowledge, manner or Manner.usual(self.language)
        self.voice = Voice(model, self.language, self.manner.speech)
        self.mind = Mind(self.voice, knowledge.embed, self.manner.hypotheses, self.manner.contrast)

    def turns(
        self,
        dialogues: Sequence[Dialogue],
        earlier: Sequence[Belief],
        training: bool = False,
        seed: int = 0,
        plans: Sequence[str] = (),
    ) -> list[Turn]:
        """Each dialogue ends with the user's message. `plans` are strategies to follow."""
        method, seen = self.manner.method, [each[-self.manner.lines :] for each in dialogues]
        beliefs = self.mind.update(seen, earlier, seed) if method.believes else list(earlier)
        anchors = self._anchors(seen, beliefs, seed) if method.learns else [""] * len(seen)
        lessons = [self._recalled(anchor) if method.learns else () for anchor in anchors]
        offers = self.candidates(seen, lessons, plans or [""] * len(seen), seed)
        doubts, turns = self.uncertainties(seen, beliefs, offers, seed), []
        for belief, anchor, used, texts, doubt in zip(
            beliefs, anchors, lessons, offers, doubts, strict=True
        ):
            ranked = self._ranked(texts, doubt, training, seed)
            reply = max(ranked, key=lambda each: each.merit).text
            turns.append(Turn(reply, belief, anchor, used, ranked))
        return turns

    def _anchors(
        self, dialogues: Sequence[Dialogue], beliefs: Sequence[Belief], seed: int
    ) -> list[str]:
        cases = [
            {"dialogue": transcript(each, self.language), "hypotheses": "\n".join(own.hypotheses)}
            for each, own in zip(dialogues, beliefs, strict=True)
        ]
        written = self.voice.write("anchor", cases, seed)
        return [text or each[-1].text for text, each in zip(written, dialogues, strict=True)]

    def _recalled(self, anchor: str) -> tuple[str, ...]:
        return tuple(each.text for each, _ in self.knowledge.nearest(anchor, self.manner.lessons))

    def candidates(
        self,
        dialogues: Sequence[Dialogue],
        lessons: Sequence[Sequence[str]],
        plans: Sequence[str],
        seed: int,
    ) -> list[list[str]]:
        """The different replies among each dialogue's samples."""
        count = self.manner.candidates if self.manner.method.selects else 1
        asked = [*map(self._prompt, dialogues, lessons, plans)]
        texts = self.voice.reply([prompt for prompt in asked for _ in range(count)], seed)
        groups = (filter(None, texts[at : at + count]) for at in range(0, len(texts), count))
        return [[*dict.fromkeys(group)] or [self.voice.words["fallback"]] for group in groups]

    def _prompt(self, dialogue: Dialogue, lessons: Sequence[str], plan: str) -> list[Message]:
        words, listed = self.voice.words["support"], "\n".join(f"- {each}" for each in lessons)
        parts = {
            "lessons": words["lessons"].format(listed=listed) * bool(lessons),
            "advice": words["advice"].format(plan=plan) * bool(plan),
        }
        lines = dialogue if dialogue[0].by_user else dialogue[1:]  # as chat templates demand
        said = (Message("user" if each.by_user else "assistant", each.text) for each in lines)
        return [Message("system", self.voice.prompt("support", parts)), *said]

    def uncertainties(
        self,
        dialogues: Sequence[Dialogue],
        beliefs: Sequence[Belief],
        offers: Sequence[Sequence[str]],
        seed: int,
    ) -> list[Floats]:
        """Nothing is imagined where it could not change the choice."""
        wanted = self.manner.method in (Method.uka, Method.no_knowledge)
        groups = [
            [
                self.mind.role(dialogue, hypothesis, text)
                for text in texts
                for hypothesis in belief.hypotheses
                for _ in range(self.manner.imagined)
                if wanted and len(belief.hypotheses) > 1 and len(texts) > 1
            ]
            for dialogue, belief, texts in zip(dialogues, beliefs, offers, strict=True)
        ]
        imagined = self.voice.write_groups("imagine", groups, seed)
        return [*map(self._uncertainty, imagined, beliefs, map(len, offers))]

    def _uncertainty(self, imagined: Sequence[str], belief: Belief, count: int) -> Floats:
        if not imagined:
            return np.zeros(count)
        shape = count, len(belief.hypotheses), self.manner.imagined, -1
        return selection.uncertainty(self.knowledge.embed(imagined).reshape(shape))

    def _ranked(
        self, texts: Sequence[str], doubt: Floats, training: bool, seed: int
    ) -> tuple[Candidate, ...]:
        manner = self.manner
        wanted = manner.method.learns and manner.method.selects
        backing = self.knowledge.support(texts, manner.lessons) if wanted else np.zeros(len(texts))
        merit = selection.merit(doubt, backing, manner.rule, training).tolist()
        if manner.method == Method.random:
            merit = [random.Random(f"{seed} {text}").random() for text in texts]
        return tuple(map(Candidate, texts, doubt.tolist(), backing.tolist(), merit))
