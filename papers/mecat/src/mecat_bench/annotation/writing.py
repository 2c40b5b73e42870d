"""Chain-of-thought synthesis: a language model reasons over the findings, then writes from that."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from icml26.llm import LanguageModel, Message, Reply, Sampling
from mecat_bench.annotation.evidence import Clip, Finding, Perspective
from mecat_bench.annotation.replies import caption_in, first_sentences, question_in, whole_sentences
from mecat_bench.annotation.settings import Style
from mecat_bench.tasks import ASPECTS, CATEGORIES, CONTENTS, contents_of

ROLE = "You describe sound clips for a listener. You keep to the facts that you are given."
ABSENT = {
    "speech": "Nobody speaks.",
    "music": "There is no music.",
    "sound": "No other sound events are heard.",
}
THINK = "Think step by step about what is happening in this clip, and which facts agree."
CAPTIONS = {
    "long": "Describe the whole clip in one or two sentences.",
    "short": "Write one short caption for the clip, of at most 15 words.",
    "speech": "In one sentence, describe only the speech: the voice, the language and the topic.",
    "music": "In one sentence, describe only the music: its tempo, texture and mood.",
    "sound": "In one sentence, describe only the sound events, leaving out speech and music.",
    "environment": "In one sentence, describe only the recording quality and the acoustic space.",
}
ASK = "Ask a listener one short question about this clip, on {}."
QUESTIONS = {
    "direct_perception": ("basic", "which sounds can be heard"),
    "sound_characteristics": ("intermediate", "the pitch, pace or loudness of the main sound"),
    "quality_assessment": ("intermediate", "the quality of the recording"),
    "environment_reasoning": ("advanced", "where it may have been recorded"),
    "inference_judgement": ("complex", "what is probably going on"),
    "application_context": ("complex", "what it could be used for"),
}
THOUGHT_TOKENS, CAPTION_TOKENS, ANSWER_TOKENS = 112, 56, 36
TEMPERATURE, TOP_P = 0.6, 0.9


@dataclass(frozen=True)
class Brief:
    """What the language model knows of a clip."""

    clip: Clip
    findings: Mapping[Perspective, Sequence[Finding]]
    reasoning: str = ""

    @property
    def facts(self) -> list[str]:
        absent = [ABSENT[each] for each in CONTENTS if each not in contents_of(self.clip.domain)]
        return [each.statement for found in self.findings.values() for each in found] + absent

    def asking(self, request: str) -> list[Message]:
        """The request comes last, so that a clip's prompts share all that is before it."""
        facts = "Facts about a sound clip:\n" + "\n".join(f"- {fact}" for fact in self.facts)
        if not self.reasoning:
            return [Message("system", ROLE), Message("user", f"{facts}\n\n{request}")]
        return [
            *replace(self, reasoning="").asking(THINK),
            Message("assistant", self.reasoning),
            Message("user", request),
        ]


@dataclass(frozen=True)
class Draft:
    """A caption, or an answer with its question. The text is empty if no whole sentence came."""

    kind: str
    """The aspect, or the question's category."""
    text: str
    question: str = ""


class Writer:
    def __init__(self, model: LanguageModel, style: Style, seed: int = 0) -> None:
        self._model, self._style, self._seed = model, style, seed

    def reason(self, briefs: Sequence[Brief]) -> list[Brief]:
        if not self._style.reasoning:
            return list(briefs)
        replies = self._ask([brief.asking(THINK) for brief in briefs], THOUGHT_TOKENS)
        return [
            replace(brief, reasoning=whole_sentences(reply))
            for brief, reply in zip(briefs, replies, strict=True)
        ]

    def write(self, brief: Brief) -> list[Draft]:
        """Captions of each aspect that the clip has, and questions of different categories."""
        absent = set(CONTENTS) - set(contents_of(brief.clip.domain))
        aspects = [a for a in ASPECTS if a not in absent for _ in range(self._style.captions)]
        entropy = [self._seed, *hashlib.sha256(brief.clip.key.encode()).digest()]
        order = np.random.default_rng(entropy).permutation(CATEGORIES)
        categories = np.resize(order, self._style.questions).tolist()
        requests = [CAPTIONS[aspect] for aspect in aspects]
        requests += [ASK.format(QUESTIONS[category][1]) for category in categories]
        replies = self._ask([brief.asking(request) for request in requests], CAPTION_TOKENS)
        captions = [
            Draft(aspect, caption_in(reply, 2 if aspect == "long" else 1))
            for aspect, reply in zip(aspects, replies, strict=False)
        ]
        questions = [question_in(reply) for reply in replies[len(aspects) :]]
        asked = list(filter(None, questions))
        answers = dict(zip(asked, self.answers(brief, asked), strict=True))
        return captions + [
            Draft(category, answers.get(question, ""), question)
            for category, question in zip(categories, questions, strict=True)
        ]

    def answers(self, brief: Brief, questions: Sequence[str]) -> list[str]:
        prompts = [brief.asking(f"Answer in one short sentence: {each}") for each in questions]
        return [first_sentences(reply, 1) for reply in self._ask(prompts, ANSWER_TOKENS)]

    def _ask(self, prompts: Sequence[Sequence[Message]], tokens: int) -> list[Reply]:
        sampling = Sampling(tokens + self._style.extra_tokens, TEMPERATURE, TOP_P, self._seed)
        return self._model.generate(prompts, sampling)
