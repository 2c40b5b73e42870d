"""The sizes and models of each profile."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from icml26.harness import Profile
from icml26.pinned import FLAN_BASE, MINIATURE, SMOLLM_135M
from icml26.settings import Settings
from meteora import defaults
from meteora.dpo import DpoSettings
from meteora.licences import BENCHMARK_FILE
from meteora.rationales import RationaleSettings
from meteora.reproduce.splits import Part

LLAMA = "meta-llama/Llama-3.1-8B-Instruct"


class Suite(Settings):
    """Benchmarks that share one tuned generator, and whose scores are averaged."""

    parts: dict[str, Part]
    chunk_words: PositiveInt
    answered: NonNegativeInt
    """How many test questions of each part are also answered."""


class Models(Settings):
    generator: str = SMOLLM_135M
    """Writes the rationales and the poison, and verifies if `verifier` is `llm`."""
    writer: str = FLAN_BASE
    judge: str = ""
    """Without one, answers are matched against the benchmark's short answers."""
    perplexity: str = defaults.PERPLEXITY_MODEL
    encoder: str = defaults.ENCODER
    cross_encoder: str = defaults.CROSS_ENCODER
    nli: str = defaults.NLI_MODEL


class Method(Settings):
    models: Models = Models()
    rationales: RationaleSettings
    training_samples: PositiveInt
    """Rationales sampled for each training question."""
    dpo: DpoSettings
    verifier: Literal["nli", "llm"] = "nli"
    rerank_depth: PositiveInt
    poisoned_share: Annotated[float, Field(gt=0, le=1)] = 0.3
    answer_tokens: PositiveInt = 48


class Config(Profile):
    suites: dict[str, Suite]
    method: Method


def _licences(answered: int, **split: float) -> Suite:
    part = Part.model_validate({"dataset": "software-licences", "file": BENCHMARK_FILE, **split})
    return Suite(parts={"licences": part}, chunk_words=64, answered=answered)


def _legal(dataset: str, **splits: dict[str, float]) -> dict[str, Part]:
    return {
        name: Part.model_validate({"dataset": dataset, "file": f"benchmarks/{name}.json", **split})
        for name, split in splits.items()
    }


PROFILES = {
    "smoke": Config(
        seeds=1,
        suites={"licences": _licences(1, documents=3, test=1 / 3, validation=0, questions=4)},
        method=Method(
            models=Models(generator=MINIATURE, writer=MINIATURE, perplexity=MINIATURE),
            rationales=RationaleSettings(count=2, max_tokens=8),
            training_samples=24,
            dpo=DpoSettings(epochs=1),
            rerank_depth=4,
            poisoned_share=0.25,
            answer_tokens=4,
        ),
    ),
    "laptop": Config(
        seeds=1,
        suites={
            "legal": Suite(
                parts=_legal(
                    "legalbench-rag",
                    contractnli={"documents": 40, "test": 0.25, "withheld": 0.3, "questions": 8},
                    privacy_qa={"test": 4 / 7, "validation": 1 / 7, "questions": 6},
                    maud={"documents": 5, "test": 3 / 5, "validation": 0, "questions": 6},
                ),
                chunk_words=128,
                answered=0,
            ),
            "licences": _licences(33, test=11 / 15, validation=1 / 15, questions=3),
        },
        method=Method(
            rationales=RationaleSettings(count=5, max_tokens=40),
            training_samples=8,
            dpo=DpoSettings(epochs=2),
            rerank_depth=30,
        ),
    ),
    "paper": Config(
        seeds=3,
        suites={
            "paper": Suite(
                parts={
                    **_legal(
                        "legalbench-rag-whole", contractnli={}, privacy_qa={}, cuad={}, maud={}
                    ),
                    "qasper": Part(dataset="qasper", file="qasper-train-v0.3.json"),
                    "finqa": Part(dataset="finqa", file="train.json"),
                },
                chunk_words=512,
                answered=100,
            )
        },
        method=Method(
            models=Models(
                generator=LLAMA,
                writer=LLAMA,
                judge="openai:gpt-4o",
                perplexity=LLAMA,
                encoder="Stern5497/sbert-legal-xlm-roberta-base",
            ),
            rationales=RationaleSettings(count=10, per_reply=10, max_tokens=52),
            training_samples=10,
            dpo=DpoSettings(learning_rate=3e-5),
            verifier="llm",
            rerank_depth=1000,
            answer_tokens=512,
        ),
    ),
}


def describe_scale(config: Config) -> str:
    method = config.method
    generator, encoder, writer = (
        name.partition("@")[0]
        for name in (method.models.generator, method.models.encoder, method.models.writer)
    )
    suites = "; ".join(
        f"{name} is {', '.join(suite.parts)} in chunks of {suite.chunk_words} words"
        for name, suite in config.suites.items()
    )
    return (
        f"{generator} writes {method.rationales.count} rationales a question, {encoder} embeds, "
        f"the verifier is {method.verifier}, and {writer} answers. Suites: {suites}. Each suite "
        f"tunes its own generator, with {config.seeds} seed(s), on documents apart from its test "
        "documents. Retrieval scores are means over a suite's benchmarks, and intervals resample "
        "whole documents. Baselines get the same mean evidence size as METEORA on each benchmark; "
        f"the cross-encoder reranks the bi-encoder's top {method.rerank_depth}."
    )
