"""The work of each unit."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dualreform.baselines import HISTORIES, with_history
from dualreform.candidates import expand
from dualreform.index import Index
from dualreform.metrics import in_percent, measure
from dualreform.references import holds_gold
from dualreform.reproduce.profiles import Arm, Setup
from dualreform.reproduce.suites import elliptical, load_passages, load_splits, load_warm_up
from dualreform.rewriter import BATCH_SIZE, Rewriter
from dualreform.rounds import Pool
from dualreform.training import gather_candidates, start_trainer
from dualreform.turns import Qrels, Turn, answered
from icml26.harness import Context, Outcome
from icml26.llm import Sampling, load_model
from icml26.llm.miniature import save_miniature
from icml26.memory import keep_freed_memory
from icml26.pinned import MINIATURE
from icml26.settings import Settings, with_overrides

INDEX_FILE, CANDIDATES_FILE, MODEL_FOLDER = "passages.index", "candidates.json", "model"
REFERENCES_FILE = "references.json"
GUESSES = ("raw query and guess", "rewrite and guess")
SAMPLES = 12
LEFT_OUT = {"no DPO": ["dpo=null"], "no expansions": ["candidates.expansions=0"]}


class Job(Settings):
    setup: Setup
    elliptical: bool = False
    arm: Arm = "dualreform"
    first_round: int = 0
    rounds: int = 0


class Bench:
    """A unit's data and models. Its first need is the index, and its last a rewriter."""

    def __init__(self, job: Job, context: Context) -> None:
        keep_freed_memory()
        self.setup, self.context = job.setup, context
        self._indexed = context.needs[0].folder
        self.index = Index.load(self._indexed / INDEX_FILE, context.device)
        self.splits = load_splits(job.setup.source, context.data, job.setup.limit)
        recipe = with_overrides(job.setup.recipe, LEFT_OUT.get(job.arm, ()))
        self.trainer = start_trainer(
            self.model(job.setup.base), recipe, context.device, context.seed
        )
        self.answered, self.skipped = answered(self.splits.turns["train"])
        if job.elliptical:
            self.answered = [elliptical(turn) for turn in self.answered]
        latest = context.needs[-1].folder / MODEL_FOLDER
        self.start = latest if latest.is_dir() else None

    def model(self, name: str) -> str:
        return str(self._indexed / MINIATURE) if name == MINIATURE else name

    def score(self, split: str, queries: Sequence[str]) -> dict[str, Any]:
        turns = self.splits.judged(split)
        judged = [self.splits.gold[turn.id] for turn in turns]
        scores = measure(self.index.rank(queries).rows, judged, self.index)
        return {
            "means": in_percent(scores),
            "MRR": (100 * scores["MRR"]).tolist(),
            "samples": list(queries[:: len(queries) // SAMPLES | 1]),  # odd, to vary the turn
        }

    def test(self, rewriter: Rewriter) -> dict[str, Any]:
        return self.score("test", rewriter.rewrite_turns(self.splits.judged("test")))

    def accuracy(self, references: Qrels) -> list[float]:
        """Outside the gold arm, training reads gold only here, to mark its references."""
        return (100.0 * holds_gold(references, self.splits.gold, self._marked())).tolist()

    def _marked(self) -> list[str]:
        return [turn.id for turn in self.answered if turn.id in self.splits.gold]

    def groups(self) -> dict[str, list[str]]:
        marked = set(self._marked())
        return {
            "test": [turn.conversation for turn in self.splits.judged("test")],
            "train": [turn.conversation for turn in self.answered if turn.id in marked],
        }


def build_index(job: Job, context: Context) -> Outcome:
    setup = job.setup
    passages = load_passages(setup.source, context.data)
    index = Index.build(passages, setup.encoder, device=context.device)
    index.save(context.folder / INDEX_FILE)
    if setup.base == MINIATURE:
        texts = map(index.text, range(len(index.ids)))
        save_miniature(context.folder / MINIATURE, texts, "seq2seq")
    return Outcome({"passages": len(index.ids)})


def prepare(job: Job, context: Context) -> Outcome:
    """Warms up the rewriter from which every arm starts."""
    bench = Bench(job, context)
    if not job.setup.generator:
        logs = load_warm_up(job.setup.source, context.data)
        bench.trainer.warm_up(logs.turns, logs.rewrites, context.folder / MODEL_FOLDER)
    sizes = {name: len(bench.splits.judged(name)) for name in ("validation", "test")}
    return Outcome({"train": len(bench.answered), **sizes, **bench.skipped}, bench.groups())


def run_baselines(job: Job, context: Context) -> Outcome:
    bench = Bench(job, context)
    name, recipe = bench.model(job.setup.baseline), job.setup.recipe
    guesser = load_model(name, context.device, BATCH_SIZE, cache=False)
    start = bench.trainer.open(bench.start)
    sampling, found = Sampling(recipe.candidates.answer_tokens), {}

    def queries(turns: Sequence[Turn]) -> dict[str, list[str]]:
        raw, rewritten = [turn.query for turn in turns], start.rewrite_turns(turns)
        guessed = (expand(texts, guesser, sampling) for texts in (raw, rewritten))
        return {
            "raw query": raw,
            **{way: with_history(turns, way) for way in HISTORIES},
            "before training": rewritten,
            **dict(zip(GUESSES, guessed, strict=True)),
        }

    for split in ("validation", "test"):
        systems = queries(bench.splits.judged(split))
        found[split] = {system: bench.score(split, texts) for system, texts in systems.items()}
    found["test"]["prompted"] = bench.test(Rewriter.prompted(name, recipe.style, context.device))
    metrics = {
        f"{split} MRR, {system}": scores["means"]["MRR"]
        for split, systems in found.items()
        for system, scores in systems.items()
    }
    return Outcome(metrics, found["test"])


def write_candidates(job: Job, context: Context) -> Outcome:
    """For the turns that the reference-free arms can use, and those that the gold arm can."""
    bench, setup = Bench(job, context), job.setup
    turns = list(
        {turn.id: turn for turn in [*bench.answered, *bench.splits.judged("train")]}.values()
    )
    generator = (
        Rewriter.prompted(setup.generator, setup.recipe.style, context.device, cache=True)
        if setup.generator
        else bench.trainer.open(bench.start)
    )
    expander, paid = bench.model(setup.expander), bool(setup.generator)
    made = gather_candidates(bench.trainer, turns, generator, expander, cache=paid)
    by_turn = {turn.id: texts for turn, texts in zip(turns, made, strict=True)}
    (context.folder / CANDIDATES_FILE).write_text(json.dumps(by_turn))
    return Outcome({"distinct candidates a turn": sum(map(len, made)) / len(made)})


def refine_untrained(job: Job, context: Context) -> Outcome:
    """The refiner is the rewriter as it starts, so it lacks only DualReform's own training."""
    bench = Bench(job, context)
    references = bench.trainer.references(
        bench.answered, bench.index, bench.trainer.open(bench.start)
    )
    accuracy = bench.accuracy(references)
    (context.folder / REFERENCES_FILE).write_text(json.dumps(references))
    return Outcome({"accuracy": sum(accuracy) / len(accuracy)}, {"accuracy": [accuracy]})


def train_arm(job: Job, context: Context) -> Outcome:
    """Needs the index, the candidates, any references made for it, and where it starts."""
    bench = Bench(job, context)
    candidates = json.loads((context.needs[1].folder / CANDIDATES_FILE).read_text())
    turns = bench.splits.judged("train") if job.arm == "gold" else bench.answered
    pool = Pool(turns, [candidates[turn.id] for turn in turns], bench.index)
    trainer, latest, out = bench.trainer, bench.start, context.folder / MODEL_FOLDER
    accuracy, metrics = [], dict[str, float]()
    for number in range(job.first_round, job.first_round + job.rounds):
        references = _references(job.arm, number, bench, latest)
        accuracy += [] if job.arm == "gold" else [bench.accuracy(references)]
        measured = trainer.train_round(pool, references, latest, out)
        metrics |= {f"round {number} {name}": value for name, value in measured.items()}
        latest = out
    tested = bench.test(trainer.open(out))
    return Outcome({**tested["means"], **metrics}, {**tested, "accuracy": accuracy})


def _references(arm: Arm, number: int, bench: Bench, latest: Path | None) -> Qrels:
    if arm == "gold":
        return bench.splits.gold
    if number and arm == "untrained refinement":
        return json.loads((bench.context.needs[2].folder / REFERENCES_FILE).read_text())
    refiner = bench.trainer.open(latest) if number and arm != "no refinement" else None
    return bench.trainer.references(bench.answered, bench.index, refiner)
