"""One method's training and test dialogues."""

from functools import partial

from icml26.harness import Context, Outcome
from icml26.pinned import MINIATURE
from icml26.settings import Settings
from uka.agent import Agent
from uka.datasets import SENTIENT
from uka.defaults import Method, Protocol
from uka.episodes import Step, summarise
from uka.knowledge import FILE, KnowledgeBase, seeded
from uka.learning import Learner
from uka.lessons import HARMED, HELPED
from uka.protocols import World
from uka.report import episode_fields
from uka.reproduce import models
from uka.reproduce.profiles import Talks
from uka.safety import Guard
from uka.scenarios import Scenario, read_scenarios
from uka.voice import Voice
from uka.wording import language_of

SENTIENT_TRAINING = 20


class Talking(Settings):
    backbone: str
    method: Method
    talks: Talks


def _splits(context: Context) -> tuple[list[Scenario], list[Scenario]]:
    ((name, folder),) = context.data.items()
    if name != SENTIENT.name:
        return read_scenarios(folder / "train.jsonl"), read_scenarios(folder / "test.jsonl")
    profiles = read_scenarios(next(folder.glob("*.jsonl")))
    return profiles[:SENTIENT_TRAINING], profiles[SENTIENT_TRAINING:]


def _gain(steps: list[Step], *outcomes: str) -> tuple[float, int]:
    """The novelty of a dialogue's lessons, and the turns that it took."""
    novelty = sum(step.novelty for step in steps if step.outcome in outcomes)
    return novelty, sum(step.tries for step in steps)


def talk(job: Talking, context: Context) -> Outcome:
    talks, (train, test) = job.talks, _splits(context)
    language = language_of(each.opening for each in test)
    embed = models.embedder(talks.embedder, context)
    knowledge = KnowledgeBase(seeded(language), embed, context.folder / FILE)
    manner = talks.agent.model_copy(update={"method": job.method})
    user, critic = (
        Voice(models.model(name, context), language, manner.speech)
        for name in (talks.user, talks.critic)
    )
    learner = partial(
        Learner,
        Agent(models.model(job.backbone, context), knowledge, manner),
        World(Protocol.sentient if test[0].need else Protocol.esconv, user, critic),
        Guard() if talks.embedder == MINIATURE else Guard.load(context.device),
    )
    course = talks.course.model_copy(update={"seed": context.seed})
    trainer = learner(course.model_copy(update={"together": talks.learning_together}))
    trained = trainer.train(train[: talks.train]) if job.method.learns else []
    tested = learner(course).test(test[: talks.test])
    turns = [step.turn for each in tested for step in each.steps]
    metrics = {
        **summarise(tested),
        "lessons": len(knowledge.lessons) * job.method.learns,
        "training_turns": sum(step.tries for each in trained for step in each.steps),
        "turns_with_two_hypotheses": sum(len(turn.belief.hypotheses) > 1 for turn in turns),
    }
    details = {
        "dialogues": [*map(episode_fields, tested)],
        "gains": {
            "any": [_gain(each.steps, HELPED, HARMED) for each in trained],
            HELPED: [_gain(each.steps, HELPED) for each in trained],
        },
        "lessons": [(each.anchor, each.text, each.outcome) for each in knowledge.lessons],
    }
    return Outcome(metrics, details)
