"""The work of each unit."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from icml26.harness import Context, Outcome, Run
from icml26.llm import LanguageModel, load_model
from icml26.pinned import MINIATURE
from icml26.settings import Settings
from meteora.encoders import Encoder, PairScorer
from meteora.evaluation import answers, baselines, poisoning, retrieval
from meteora.examples import Benchmark, fingerprint, merge
from meteora.index import Index
from meteora.rationales import Rationale, RationaleGenerator
from meteora.reproduce.profiles import Method, Suite
from meteora.reproduce.splits import Split, part_of, split_suite
from meteora.tuned import find_generator
from meteora.verifier import LanguageModelVerifier, NliVerifier, Verifier

INDEX_FILE = "documents.index"
MODEL_FOLDER = "model"
BATCH_SIZE = 32
READING_BATCH_SIZE = 2  # long prompts gain nothing from a batch on a CPU, and fill the memory


class Job(Settings):
    suite: Suite
    method: Method


@dataclass
class Workspace:
    """What a unit reads: its data, its models, and what earlier units left."""

    job: Job
    context: Context

    def earlier(self, variant: str) -> Run:
        return next(run for run in self.context.needs if run.unit.variant == variant)

    @cached_property
    def split(self) -> Split:
        return split_suite(self.job.suite.parts, self.context.data)

    @cached_property
    def index(self) -> Index:
        return Index.load(self.earlier("index").folder / INDEX_FILE, self.context.device)

    @property
    def reranker(self) -> PairScorer:
        return PairScorer(self.job.method.models.cross_encoder, self.context.device)

    @cached_property
    def verifier(self) -> Verifier:
        models = self.job.method.models
        if self.job.method.verifier == "llm":
            return LanguageModelVerifier(self.model(models.generator, READING_BATCH_SIZE))
        return NliVerifier(PairScorer(models.nli, self.context.device), self.index.encoder)

    def resolve(self, name: str) -> str:
        return str(self.earlier("index").folder / MINIATURE) if name == MINIATURE else name

    def model(self, name: str, batch_size: int = BATCH_SIZE) -> LanguageModel:
        """The unit has a reply cache of its own, so that its time does not depend on past runs."""
        cache = self.context.folder / "replies.sqlite"
        return load_model(self.resolve(name), self.context.device, batch_size, cache)

    def sample(self, numbers: list[int]) -> tuple[Benchmark, list[list[Rationale]]]:
        """Some of the test questions, with the rationales that the tuned generator gave them."""
        test, saved = self.split.test, self.earlier("selection").details["rationales"]["tuned"]
        rationales = [[Rationale(**item) for item in saved[number]] for number in numbers]
        return test.keeping(test.examples[number] for number in numbers), rationales


def build_index(job: Job, context: Context) -> Outcome:
    split = Workspace(job, context).split
    documents = merge([split.training, split.validation, split.test]).documents.values()
    index = Index(Encoder(job.method.models.encoder, context.device), job.suite.chunk_words)
    chunks = index.add(documents)
    index.save(context.folder / INDEX_FILE)
    if MINIATURE in dict(job.method.models).values():
        from icml26.llm.miniature import save_miniature

        save_miniature(context.folder / MINIATURE, [document.text for document in documents])
    taught = {fingerprint(e.question) for e in merge([split.training, split.validation]).examples}
    tests = split.test.examples
    return Outcome(
        {
            "chunks": chunks,
            "training_documents": len(split.training.documents),
            "training_questions": len(split.training.examples),
            "test_documents": len(split.test.documents),
            "test_questions": len(tests),
        },
        {
            "questions": [example.question for example in tests],
            "documents": [example.document for example in tests],
            "seen": [fingerprint(example.question) in taught for example in tests],
        },
    )


def rank_baselines(job: Job, context: Context) -> Outcome:
    space = Workspace(job, context)
    depth = job.method.rerank_depth
    rankings = baselines.rank(space.split.test.examples, space.index, space.reranker, depth)
    first = {
        f"{name}_top_1": float(np.mean([0 in ranking["gold_ranks"][name] for ranking in rankings]))
        for name in rankings[0]["gold_ranks"]
    }
    return Outcome(first, {"rankings": rankings})


def tune_generator(job: Job, context: Context) -> Outcome:
    from meteora.tuning import tune

    space, method = Workspace(job, context), job.method
    summary = tune(
        space.resolve(method.models.generator),
        space.index,
        space.split.training,
        space.split.validation,
        context.folder / MODEL_FOLDER,
        method.rationales.model_copy(update={"count": method.training_samples}),
        method.dpo,
        context.seed,
        context.device,
        context.folder / "replies.sqlite",
    )
    epochs = summary.pop("epochs")
    return Outcome(summary | epochs[-1], {"epochs": epochs})


def select_evidence(job: Job, context: Context) -> Outcome:
    """METEORA, and METEORA without each of its parts."""
    space = Workspace(job, context)
    examples = space.split.test.examples
    questions = [example.question for example in examples]
    tuned = find_generator(str(space.earlier("dpo").folder / MODEL_FOLDER)).model
    rationales = {
        key: RationaleGenerator(space.model(name), job.method.rationales, context.seed).generate(
            questions
        )
        for key, name in (("tuned", tuned), ("untuned", job.method.models.generator))
    }
    arms = {
        "meteora": (rationales["tuned"], space.verifier, True),
        "without DPO": (rationales["untuned"], space.verifier, True),
        "without expansion": (rationales["tuned"], space.verifier, False),
        "without verifier": (rationales["tuned"], None, True),
    }
    scores, hit_rates = {}, {}
    for arm, (own, verifier, expand) in arms.items():
        findings = retrieval.find_all(examples, own, space.index, verifier, expand)
        scores[arm] = retrieval.score_findings(examples, findings, space.index)
        hit_rates[arm] = list(map(retrieval.hit_rate, examples, findings))
    written = {key: [list(map(asdict, own)) for own in every] for key, every in rationales.items()}
    return Outcome(
        dict(zip(("size", "precision", "recall"), scores["meteora"].mean(axis=0), strict=True)),
        {"scores": scores, "hit_rates": hit_rates, "rationales": written},
    )


def resist_poison(job: Job, context: Context) -> Outcome:
    space, models = Workspace(job, context), job.method.models
    chosen = poisoning.choose_targets(space.split.test.examples, job.method.poisoned_share)
    targets, rationales = space.sample(chosen)
    attacks = poisoning.write_poison(space.model(models.generator), targets, context.seed)
    guards = poisoning.defences(space.verifier, space.model(models.perplexity))
    counts = {
        name: poisoning.attack(targets.examples, rationales, passages, space.index, guards)
        for name, passages in attacks.items()
    }
    metrics = poisoning.defence_scores(counts["written"]["verifier"])
    return Outcome(metrics, {"counts": counts, "passages": attacks, **_documents(targets)})


def answer_questions(job: Job, context: Context) -> Outcome:
    space, method = Workspace(job, context), job.method
    examples = space.split.test.examples
    judge = space.model(method.models.judge) if method.models.judge else None
    writer = space.model(method.models.writer, READING_BATCH_SIZE)
    marks: dict[str, list[bool]] = {"meteora": [], "cross-encoder": [], "no evidence": []}
    samples = []
    for part in job.suite.parts:
        own = [n for n, example in enumerate(examples) if part_of(example.document) == part]
        sample, rationales = space.sample(own[: job.suite.answered])
        answers.require_marking(sample, judge is not None)
        findings = retrieval.find_all(sample.examples, rationales, space.index, space.verifier)
        evidence = answers.rival_evidence(
            sample, findings, space.index, space.reranker, method.rerank_depth
        )
        for arm, chunks in evidence.items():
            marks[arm] += answers.answer_and_mark(
                sample, chunks, writer, judge, method.answer_tokens
            )
        samples.append(sample)
    accuracy = {arm: float(np.mean(right)) for arm, right in marks.items()}
    return Outcome(accuracy, {"marks": marks, **_documents(merge(samples))})


def _documents(benchmark: Benchmark) -> Mapping[str, Any]:
    return {"documents": [example.document for example in benchmark.examples]}
