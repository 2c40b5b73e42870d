"""The work of each unit."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from icml26.harness import Context, NotRun, Outcome
from icml26.launching import start_accelerator
from icml26.optimisation import loss_curve
from icml26.settings import Settings, with_overrides
from kbqar1.agents import Agent, Saved, load_policy, save_policy
from kbqar1.drills import make_drills
from kbqar1.episodes import Episode, Task, make_tasks
from kbqar1.evaluation import marks, summarise
from kbqar1.gate import Gate
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.graph.loading import load_endpoint, load_files
from kbqar1.graph.names import FREEBASE
from kbqar1.grpo import reinforce
from kbqar1.policy import Policy
from kbqar1.primer import train_primer
from kbqar1.rejection import is_accepted, retell, sample_episodes
from kbqar1.reproduce.profiles import Suite
from kbqar1.reproduce.suites import PARTS, load_part, topic
from kbqar1.sexpr import shape
from kbqar1.training import drill_tasks, imitate
from kbqar1.world_questions import composed_shapes

MODEL_FOLDER = "model"
SAMPLES = 3


class Job(Settings):
    suite: Suite
    changes: tuple[str, ...] = ()
    """To the recipe, as for `--set`."""
    referenced: bool = True


class Bench:
    """A unit's graphs and questions. Its first need is the graphs, and its last a policy."""

    def __init__(self, job: Job, context: Context) -> None:
        self.suite, self.context = job.suite, context
        self.recipe = with_overrides(job.suite.recipe, job.changes)
        self.graphs = {
            name: KnowledgeBase.open(context.needs[0].folder / name) for name in job.suite.parts
        }
        self.questions = {
            name: load_part(name, context.data, job.suite.most) for name in self.graphs
        }
        self.device = str(start_accelerator(context.device).device)

    def tasks(self, split: str) -> list[Task]:
        return [
            task
            for name, kb in self.graphs.items()
            for task in make_tasks(self.questions[name][split], kb, self.recipe.rules)
        ]

    def start(self) -> Policy:
        folder = self.context.needs[-1].folder / MODEL_FOLDER
        if self.suite.base and not folder.is_dir():
            return Policy.load(self.suite.base, self.device)
        return load_policy(folder, self.device)[0]

    def conclude(self, policy: Policy, metrics: dict[str, float], **details: Any) -> Outcome:
        """Score a policy on the validation and the test questions, and keep it."""
        rules, graphs = self.recipe.rules, self.graphs.values()
        agent = Agent(policy, rules)
        validation, tested = (agent.run(self.tasks(split)) for split in ("validation", "test"))
        relations = (
            () if self.suite.base else sorted({r for kb in graphs for r in kb.manifest.relations})
        )
        save_policy(
            policy,
            self.context.folder / MODEL_FOLDER,
            Saved(rules=rules, relations=tuple(relations)),
        )
        rows = list(map(marks, tested))
        details |= {name: [row[name] for row in rows] for name in ("F1", "absent relation")}
        details["samples"] = _samples(tested)
        return Outcome(
            {**summarise(tested), "validation F1": summarise(validation)["F1"], **metrics}, details
        )


def _samples(episodes: Sequence[Episode]) -> list[list[str]]:
    """The first test episodes in which the environment pointed out a mistake, or else any."""
    chosen = sorted(episodes, key=lambda episode: not episode.environment.absent_relations)
    return [
        [each.task.question.text, *(text for t in each.turns for text in (t.reply, t.observation))]
        for each in chosen[:SAMPLES]
    ]


def load_graphs(job: Job, context: Context) -> Outcome:
    suite, labels, sizes = job.suite, [], dict[str, float]()
    for name in suite.parts:
        part, out = PARTS[name], context.folder / name
        if part.graph:
            load_files([context.data[part.dataset.name] / part.graph], out)
        elif suite.endpoint:
            load_endpoint(suite.endpoint, out, namespace=FREEBASE)
        else:
            raise NotRun("serve Freebase, and --set suites.grailqa.endpoint=URL")
        splits = load_part(name, context.data, suite.most)
        sizes |= {f"{name} {split}": len(questions) for split, questions in splits.items()}
        labels += [
            (split, name, topic(q), q.kind) for split in ("train", "test") for q in splits[split]
        ]
    return Outcome(sizes, {"labels": labels})


def prime(job: Job, context: Context) -> Outcome:
    """The policy from which every arm starts."""
    bench = Bench(job, context)
    if job.suite.base:
        return bench.conclude(bench.start(), {})
    recipe, withheld = bench.recipe, composed_shapes() if "world" in bench.graphs else set()
    count, drills = recipe.primer.drills // len(bench.graphs), []
    for kb in bench.graphs.values():
        made = make_drills(kb, count, context.seed, lambda form: shape(form) not in withheld)
        drills += drill_tasks(made, kb, recipe.rules)
    policy, losses = train_primer(
        drills, bench.tasks("train"), recipe.rules, recipe.primer, bench.device, context.seed
    )
    size = sum(weight.numel() for weight in policy.parameters())
    return bench.conclude(policy, {"parameters": size}, losses=loss_curve(losses))


def imitate_teacher(job: Job, context: Context) -> Outcome:
    """However many episodes are accepted, SFT takes as many steps as if all had been."""
    bench = Bench(job, context)
    recipe, policy, suite = bench.recipe, bench.start(), job.suite
    teacher = (
        Agent.load(suite.teacher, context.device)
        if suite.teacher
        else Agent(policy, suite.recipe.rules)
    )
    played = sample_episodes(
        teacher, bench.tasks("train"), job.referenced, recipe.samples, context.seed
    )
    accepted, gate = list(map(is_accepted, played)), Gate(recipe.rules.gate)
    kept = [retell(e, recipe.rules, gate) for e, good in zip(played, accepted, strict=True) if good]
    if kept:
        epochs = recipe.sft.epochs * len(played) / len(kept)
        imitate(policy, kept, with_overrides(recipe, [f"sft.epochs={epochs}"]), context.seed)
    shares = [
        100 * fmean(accepted[n : n + recipe.samples]) for n in range(0, len(played), recipe.samples)
    ]
    return bench.conclude(policy, {"accepted": fmean(shares)}, accepted=shares)


def reinforce_policy(job: Job, context: Context) -> Outcome:
    bench = Bench(job, context)
    recipe, policy, accelerator = bench.recipe, bench.start(), start_accelerator(context.device)
    policy.unfreeze(recipe.lora_rank, context.seed)
    history = reinforce(
        policy, bench.tasks("train"), recipe.rules, recipe.grpo, accelerator, context.seed
    )
    equal = 100 * fmean(step["equal_groups"] for step in history)
    return bench.conclude(policy, {"groups with equal rewards": equal}, history=history)
