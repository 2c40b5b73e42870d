"""Which units run, and in what order."""

from collections.abc import Iterator
from typing import Any

from bespoke.datasets import BESPOKE, EXAMPLE, IKAT, PREFEVAL
from bespoke.defaults import KEYWORDS, Context, Expansion, Selection
from bespoke.reproduce import experiments
from bespoke.reproduce.experiments import Choosing, Publishing, Selecting
from bespoke.reproduce.profiles import Config
from icml26.harness import Runs, Unit
from icml26.hub import versions
from icml26.pinned import MINIATURE
from icml26.settings import Settings

DATASETS = {each.name: each for each in (EXAMPLE, IKAT, PREFEVAL, BESPOKE)}
CHOICES, TWINS, PUBLISHED, AGREEMENT = "choices", "twins", "published", "agreement"
NOISES = {"clean search": 0.0, "noisy search": 0.7}
SELECTIONS: dict[str, dict[str, Any]] = {
    "random": {"selection": Selection.random},
    "recent": {"selection": Selection.recent},
    "relevant": {},
    "reasoning": {"expansion": Expansion.reasoning},
    "pseudo-history": {"expansion": Expansion.pseudo_history},
}


def preparing(config: Config, runs: Runs) -> Iterator[Unit]:
    if config.has_miniature():
        yield Unit(MINIATURE, MINIATURE, 0, experiments.make_miniature, Settings())


def measuring(config: Config, runs: Runs) -> Iterator[Unit]:
    needs = [runs.get(MINIATURE, MINIATURE, 0)] if config.has_miniature() else []

    def unit(
        experiment: str, variant: str, work: Any, job: Settings, data: str, *models: str | None
    ) -> Unit:
        named = versions(each for each in models if each and each != KEYWORDS)
        return Unit(experiment, variant, 0, work, job, [DATASETS[data]], needs, models=named)

    for name in config.selection_sets:
        for variant, changes in SELECTIONS.items():
            memory = config.answering.memory.model_copy(update=changes)
            job = Selecting(retriever=config.retriever, expander=config.expander, memory=memory)
            yield unit(name, variant, experiments.select, job, name, job.retriever, job.expander)
    variants: dict[str, dict[str, Any]] = {
        context.value: {"context": context} for context in Context
    }
    for variant, noise in NOISES.items():
        answering = config.answering.model_copy(update={"noise": noise})
        variants[variant] = {
            "context": Context.selected_history,
            "searches": True,
            "answering": answering,
        }
    common = {"retriever": config.retriever, "reader": config.reader, "answering": config.answering}
    for variant, changes in variants.items():
        choosing, models = (
            Choosing.model_validate(common | changes),
            (config.retriever, config.reader),
        )
        yield unit(CHOICES, variant, experiments.choose, choosing, config.choice_set, *models)
    judging, published = config.judging, config.published
    yield unit(
        TWINS,
        TWINS,
        experiments.judge_twins,
        judging,
        EXAMPLE.name,
        judging.model,
        judging.nli_model,
    )
    if published.data == "none":
        return
    used = (
        published.assistant,
        published.judging.model,
        published.judging.nli_model,
        config.retriever,
    )
    yield unit(AGREEMENT, AGREEMENT, experiments.agree, published, published.data, *used)
    for context in Context:
        answered = Publishing(published=published, retriever=config.retriever, context=context)
        yield unit(
            PUBLISHED, context.value, experiments.answer_and_judge, answered, published.data, *used
        )
