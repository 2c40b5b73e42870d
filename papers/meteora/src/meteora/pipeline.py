"""The three stages, joined."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from icml26.errors import UserError
from icml26.llm import LanguageModel, load_model
from meteora import defaults
from meteora.answering import write_answers
from meteora.chunks import Candidates, Chunk
from meteora.documents import well_formed
from meteora.encoders import Encoder, PairScorer
from meteora.rationales import Rationale, RationaleGenerator, RationaleSettings
from meteora.selection import Choice, select
from meteora.tuned import find_generator
from meteora.verifier import Flag, LanguageModelVerifier, NliVerifier, Verifier

ANSWER_TOKENS = 200
MAX_QUESTION_CHARACTERS = 4000

VerifierName = Literal["nli", "llm", "none"]


@dataclass(frozen=True)
class Evidence:
    chunk: Chunk
    choice: Choice
    rationales: Sequence[Rationale]
    """Those that `choice` refers to."""
    flag: Flag | None = None

    def explanation(self) -> dict[str, Any]:
        """Why it was chosen and whether it passed, as plain JSON."""
        return {
            "step": self.choice.step,
            "similarity": round(self.choice.similarity, 4),
            "rationales": [rationale.text for rationale in self.rationales],
            "flag": asdict(self.flag) if self.flag else None,
        }


@dataclass(frozen=True)
class Finding:
    question: str
    rationales: Sequence[Rationale]
    evidence: Sequence[Evidence]
    """Everything selected, flagged or not."""
    answer: str | None = None

    @property
    def kept(self) -> list[Evidence]:
        return [item for item in self.evidence if item.flag is None]


@dataclass(frozen=True)
class Meteora:
    generator: RationaleGenerator
    encoder: Encoder
    """The one that embedded the candidates."""
    verifier: Verifier | None
    writer: LanguageModel
    expand: bool = True

    @classmethod
    def load(
        cls,
        model: str = defaults.LANGUAGE_MODEL,
        *,
        encoder: Encoder | None = None,
        writer: str | None = None,
        verifier: VerifierName = "nli",
        nli_model: str = defaults.NLI_MODEL,
        rationales: int = defaults.RATIONALES,
        per_reply: int | None = None,
        expand: bool = True,
        seed: int = 0,
        device: str = "auto",
        cache: bool = True,
    ) -> "Meteora":
        """`model` writes the rationales, and may be a tuned one. `writer` answers, and verifies
        if `verifier` is `llm`; by default it is `model` as it was before tuning."""
        found = find_generator(model)
        proposer = load_model(found.model, device=device, cache=cache)
        writer = writer or found.base
        reader = (
            proposer if writer == found.model else load_model(writer, device=device, cache=cache)
        )
        encoder = encoder or Encoder(device=device)
        verifiers: dict[str, Verifier | None] = {
            "nli": NliVerifier(PairScorer(nli_model, device), encoder),
            "llm": LanguageModelVerifier(reader),
            "none": None,
        }
        settings = RationaleSettings(count=rationales, per_reply=per_reply or found.per_reply)
        generator = RationaleGenerator(proposer, settings, seed)
        return cls(generator, encoder, verifiers[verifier], reader, expand)

    def find(self, question: str, candidates: Candidates) -> Finding:
        """Select and verify the evidence, without writing an answer."""
        if not 0 < len(question.strip()) <= MAX_QUESTION_CHARACTERS:
            raise UserError(f"a question needs 1 to {MAX_QUESTION_CHARACTERS:,} characters")
        question = well_formed(question)
        (rationales,) = self.generator.generate([question])
        return find_evidence(
            question, rationales, candidates, self.encoder, self.verifier, self.expand
        )

    def ask(self, question: str, candidates: Candidates) -> Finding:
        """As `find`, with an answer unless every passage was flagged."""
        finding = self.find(question, candidates)
        if not finding.kept:
            return finding
        chunks = [item.chunk for item in finding.kept]
        (reply,) = write_answers(self.writer, [(finding.question, chunks)], ANSWER_TOKENS)
        ending = {"length": " [cut short]", "refused": " [the model refused]"}.get(reply.finish, "")
        return replace(finding, answer=(reply.answer + ending).strip())


def find_evidence(
    question: str,
    rationales: Sequence[Rationale],
    candidates: Candidates,
    encoder: Encoder,
    verifier: Verifier | None,
    expand: bool = True,
) -> Finding:
    """Stages 2 and 3, for rationales already written."""
    vectors = encoder.encode([rationale.text for rationale in rationales])
    choices = select(vectors, candidates, expand)
    chunks = [candidates.chunks[choice.position] for choice in choices]
    flags: Sequence[Flag | None] = [None] * len(chunks)
    if verifier:
        flags = verifier.examine(question, rationales, [chunk.text for chunk in chunks])
    evidence = [
        Evidence(chunk, choice, [rationales[number] for number in choice.rationales], flag)
        for chunk, choice, flag in zip(chunks, choices, flags, strict=True)
    ]
    return Finding(question, rationales, evidence)
