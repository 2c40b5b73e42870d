"""`example`, `learn` and `evaluate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from icml26 import log
from icml26.embedding import Embedder
from icml26.errors import UserError
from icml26.examples import give_example
from icml26.files import check_apart, check_writable
from icml26.llm import load_model
from icml26.settings import Settings, with_overrides
from uka.agent import Agent, Manner
from uka.defaults import BATCH, EMBEDDERS, Language, Method, Protocol, Rule
from uka.episodes import summarise
from uka.example import write_example
from uka.knowledge import KnowledgeBase, seeded
from uka.learning import Course, Learner
from uka.protocols import RULES, World
from uka.report import write_dialogues
from uka.safety import Guard
from uka.scenarios import Scenario, read_scenarios
from uka.voice import Voice
from uka.wording import language_of


@dataclass(frozen=True)
class Cast:
    model: str
    user: str | None
    critic: str | None
    embedder: str | None
    device: str


@dataclass(frozen=True)
class Plan:
    protocol: Protocol | None
    language: Language | None
    rule: Rule
    turns: int | None
    skip: int
    limit: int | None
    seed: int
    assignments: Sequence[str]


class Changeable(Settings):
    agent: Manner
    course: Course


class Stage:
    """The scenarios and the models, which every method shares."""

    def __init__(self, path: Path, cast: Cast, plan: Plan) -> None:
        self.scenarios = _chosen(path, plan)
        self.language = plan.language or language_of(each.opening for each in self.scenarios)
        lacking = [each.id for each in self.scenarios if not each.need]
        self.protocol = plan.protocol or (Protocol.esconv if lacking else Protocol.sentient)
        if lacking and self.protocol == Protocol.sentient:
            raise UserError(f"{path}: scenario {lacking[0]} has no need, which sentient scores by")
        manner = Manner.usual(self.language).model_copy(update={"rule": plan.rule})
        usual = Changeable(agent=manner, course=Course(turns=plan.turns, seed=plan.seed))
        self._settings, self._cast = with_overrides(usual, plan.assignments), cast
        self._model = cache(lambda name: load_model(name, cast.device, BATCH))
        self._guard = Guard.load(cast.device)

    def knowledge(self, reference: str | Path | None, create: bool = False) -> KnowledgeBase:
        embedder, device = self._cast.embedder or EMBEDDERS[self.language], self._cast.device
        if reference is None:
            return KnowledgeBase(seeded(self.language), Embedder(embedder, device))
        base = KnowledgeBase.open(reference, embedder, device, self.language if create else None)
        if (own := base.contents.language) != self.language:
            raise UserError(f"{reference}: its language is {own}, the scenarios' {self.language}")
        return base

    def learner(self, method: Method, knowledge: KnowledgeBase) -> Learner:
        cast, manner = self._cast, self._settings.agent.model_copy(update={"method": method})
        user, critic = (
            Voice(self._model(name), self.language, manner.speech)
            for name in (cast.user or cast.model, cast.critic or cast.user or cast.model)
        )
        agent, world = (
            Agent(self._model(cast.model), knowledge, manner),
            World(self.protocol, user, critic),
        )
        return Learner(agent, world, self._guard, self._settings.course)


def _chosen(path: Path, plan: Plan) -> list[Scenario]:
    scenarios = read_scenarios(path)
    if plan.skip >= len(scenarios):
        raise UserError(f"{path}: --skip {plan.skip} leaves none of its {len(scenarios)} scenarios")
    return scenarios[plan.skip :][: plan.limit]


def example(folder: Path, as_json: bool) -> None:
    give_example(folder, write_example, "model-written scenarios", as_json)


def learn(path: Path, out: Path, method: Method, cast: Cast, plan: Plan, as_json: bool) -> None:
    if not method.learns:
        raise UserError(f"--method {method} has no knowledge base, and so nothing to learn")
    check_writable(out, (".jsonl",))
    check_apart(out, [path])
    stage = Stage(path, cast, plan)
    knowledge = stage.knowledge(out, create=True)
    episodes = stage.learner(method, knowledge).train(stage.scenarios)
    steps = [step for each in episodes for step in each.steps]
    result = {
        "out": log.shown(out),
        "dialogues": len(episodes),
        "learnt_before": len(stage.scenarios) - len(episodes),
        "turns": sum(step.tries for step in steps),
        "added": sum(bool(step.lesson) and not step.folded for step in steps),
        "folded": sum(step.folded for step in steps),
        "referred": summarise(episodes)["referred"] if episodes else 0,
        "lessons": len(knowledge.lessons),
    }
    if steps and not any(step.lesson for step in steps):
        log.warn("no reply was judged to help or to harm; a stronger model may tell them apart")
    sentence = (
        "{out} holds {lessons} lessons: {added} added and {folded} folded, in {turns} turns of "
        "{dialogues} dialogues ({learnt_before} learnt before, {referred} referred to human help)"
    )
    log.finish(as_json, result, sentence.format_map(result))


def evaluate(
    path: Path,
    reference: str | None,
    methods: Sequence[Method],
    out: Path | None,
    cast: Cast,
    plan: Plan,
    as_json: bool,
) -> None:
    if out:
        check_writable(out, (".html", ".jsonl"))
    knowledge = (stage := Stage(path, cast, plan)).knowledge(reference)
    if out:
        check_apart(out, [path, knowledge.path])
    if reference is None and any(each.learns for each in methods):
        log.warn("with no --knowledge, the agent has only the few lessons that it begins with")
    if seen := sum(each.digest in knowledge.contents.learnt for each in stage.scenarios):
        log.warn(f"{reference} was trained on {seen} of these scenarios")
    played = {
        each.value: stage.learner(each, knowledge).test(stage.scenarios)
        for each in dict.fromkeys(methods)
    }
    if out:
        write_dialogues(out, stage.protocol, played)
    scores = {name: summarise(episodes) for name, episodes in played.items()}
    if as_json:
        log.print_json({"protocol": stage.protocol, "methods": scores})
        return
    final = f"final {RULES[stage.protocol].score}"
    log.print_table(
        ("method", "dialogues", final, "success, %", "turns", "referred", "unrated turns"),
        [
            [name, *(f"{round(value, 2):g}" for value in own.values())]
            for name, own in scores.items()
        ],
    )
