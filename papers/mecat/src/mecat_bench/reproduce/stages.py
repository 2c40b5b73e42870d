"""Which units run, and on what."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from icml26.data import Dataset
from icml26.harness import Context, Outcome, Runs, Unit
from icml26.hub import versions
from icml26.pinned import MINILM
from icml26.settings import Settings
from mecat_bench import defaults
from mecat_bench.reproduce import jobs
from mecat_bench.reproduce.datasets import BY_NAME, TAGGER_DATA
from mecat_bench.reproduce.profiles import TRAINED, Config, Source
from mecat_bench.reproduce.published import recompute

PARAMETERS = {MINILM: 22_715_526, "google-bert/bert-base-uncased": 109_486_854}


class Job(Settings):
    """Names its function, so that planning a run imports no framework."""

    function: str
    settings: jobs.Separation | jobs.Detection | jobs.Agreement | jobs.Tagging | jobs.Captioning


def work(job: Job, context: Context) -> Outcome:
    module, _, name = job.function.partition(".")
    function: Callable[[Any, Context], Outcome]
    function = getattr(import_module(f"mecat_bench.reproduce.{module}"), name)
    return function(job.settings, context)


def _versions(*names: str | None) -> Mapping[str, str]:
    return versions(name for name in names if name and name != TRAINED)


def datasets_of(*sources: Source | None) -> list[Dataset]:
    return list({each.dataset: BY_NAME[each.dataset] for each in sources if each}.values())


def tagger_datasets(config: Config) -> list[Dataset]:
    if config.models.tagger != TRAINED:
        return []
    return datasets_of(config.tagger_folder) or list(TAGGER_DATA)


def metrics_and_training(config: Config, runs: Runs) -> Iterator[Unit]:
    yield Unit("published", "totals", 0, recompute, Settings())
    for name, corpus in config.corpora.items():
        split = jobs.Separation(
            encoder=config.encoder, corpus=corpus, clips=config.separation_clips
        )
        job = Job(function="separation.separate", settings=split)
        yield Unit(
            "separation", name, 0, work, job, datasets_of(corpus), models=_versions(config.encoder)
        )
    detection = jobs.Detection(
        recipe=config.detector,
        data=config.fluency_data,
        judgements=tuple(config.judgements.values()),
        captions=config.captions,
    )
    for seed in range(config.seeds):
        yield Unit(
            "fluency",
            "detector",
            seed,
            work,
            Job(function="agreement.train_fluency", settings=detection),
            datasets_of(
                Source(dataset=config.fluency_data), *detection.judgements, config.captions
            ),
            parameters=PARAMETERS.get(config.detector.encoder),
            models=_versions(config.detector.encoder),
        )
    if datasets := tagger_datasets(config):
        tagging = jobs.Tagging(recipe=config.tagger, folder=config.tagger_folder)
        job = Job(function="captioners.tag", settings=tagging)
        yield Unit(
            "tagger", "probe", 0, work, job, datasets, models=_versions(config.tagger.encoder)
        )


def agreement_and_captioners(config: Config, runs: Runs) -> Iterator[Unit]:
    for name, source in config.judgements.items():
        agreement = jobs.Agreement(encoder=config.encoder, judgements=source)
        for seed in range(config.seeds):
            yield Unit(
                "agreement",
                name,
                seed,
                work,
                Job(function="agreement.agree", settings=agreement),
                datasets_of(source),
                needs=[runs.get("fluency", "detector", seed)],
                models=_versions(config.encoder),
            )
    models = config.models
    whole = jobs.Captioning(
        encoder=config.encoder,
        clips=config.clips,
        captions=config.captions,
        questions=config.questions,
        models=models,
        style=config.style,
    )
    job = Job(function="captioners.transcribe", settings=whole)
    datasets = datasets_of(config.clips, config.captions, config.questions)
    yield Unit("captioner", "whisper", 0, work, job, datasets, models=_versions(models.whisper))
    # An ablation writes one draft an aspect, and is held against the pipeline's first draft.
    brief = config.style.model_copy(update={"captions": 1, "questions": 0})
    unreasoned = brief.model_copy(update={"reasoning": False})
    arms = {
        "pipeline": whole,
        "no-reasoning": whole.model_copy(update={"style": unreasoned, "questions": None}),
        "tags-alone": whole.model_copy(
            update={"style": brief, "questions": None, "experts": False}
        ),
    }
    for name, arm in arms.items():
        yield Unit(
            "captioner",
            name,
            0,
            work,
            Job(function="captioners.caption", settings=arm),
            datasets,
            needs=[runs.get("tagger", "probe", 0)] if models.tagger == TRAINED else [],
            models=_versions(config.encoder, *models.model_dump().values()),
        )


def best_models(runs: Runs) -> dict[str, Path]:
    names = {"fluency": defaults.FLUENCY, "tagger": "esc10"}
    return {
        names[run.unit.experiment]: run.folder / jobs.MODEL
        for run in runs
        if run.unit.experiment in names and run.unit.seed == 0 and run.status == "ok"
    }
