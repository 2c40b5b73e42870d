"""What the units do. Each passes its findings and answers on in a copy of one store."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
from pydantic import Field

from autagent.outcomes import Outcomes, Subset
from autagent.policy import AUDIO_FEATURES, Policy, design_for, features_of, summary
from autagent.questions import Question, read_questions
from autagent.reasoners import load_reasoner
from autagent.reproduce.profiles import OWN, Models
from autagent.scoring import is_correct
from autagent.sets.recordings import write_recordings
from autagent.sets.writing import LABELLED
from autagent.strategies import by_prompt, choose_by, subsets_of
from autagent.tagging import labelled_clips, train_tagger
from autagent.tools.toolbox import Kit, Toolbox
from autagent.training import Training, train_policy
from icml26 import log
from icml26.data.common import COMMON_VOICE, ESC10
from icml26.embedding import Embedder
from icml26.harness import Context, NotRun, Outcome, Run
from icml26.llm.cache import ReplyCache
from icml26.pinned import MINIATURE
from icml26.settings import Settings

SET, TAGGER, POLICY_FOLDER = "set", "tagger", "policy"
FINDINGS, TABLE = "findings", "table"
STORE, FEATURES = "outcomes.sqlite", "features.safetensors"


class Listening(Settings):
    whisper: str
    tagger: str


class Tabulating(Settings):
    models: Models
    most: int


class Learning(Tabulating):
    training: Training
    deaf: bool = False
    """The policy is given the question alone."""


class Testing(Tabulating):
    seeds: int
    reasoner: str
    file: str = "test.jsonl"
    fixed: tuple[str, ...]
    """Strategies with no training."""
    selectors: dict[str, str] = Field(default_factory=dict)
    """The model that is prompted to choose, by the name of its arm."""


def make_miniatures(settings: Settings, context: Context) -> Outcome:
    from icml26.llm.miniature import save_miniature
    from icml26.miniature_whisper import write_miniature_whisper

    wordings = files("autagent.sets").joinpath("wordings.toml").read_text("utf-8")
    save_miniature(context.folder / "text", wordings.splitlines())
    write_miniature_whisper(context.folder / "speech", most_tokens=448)
    return Outcome({})


def _need(context: Context, variant: str) -> Run:
    return next(run for run in context.needs if run.unit.variant == variant)


def _model(name: str, context: Context, kind: str = "text") -> str:
    return str(_need(context, MINIATURE).folder / kind) if name == MINIATURE else name


def _toolbox(models: Models | Listening, heard: Path, context: Context) -> Toolbox:
    tagger = str(heard / TAGGER) if models.tagger == OWN else models.tagger
    kit = Kit(whisper=_model(models.whisper, context, "speech"), tagger=tagger)
    return Toolbox(kit, (), ReplyCache(context.folder / STORE), context.device)


def listen(job: Listening, context: Context) -> Outcome:
    """Every tool on every clip of the set."""
    folder = context.folder / SET
    if ESC10.name in context.data:
        write_recordings(folder, context.data[ESC10.name], context.data[COMMON_VOICE.name])
    else:
        shutil.copytree(next(iter(context.data.values())), folder)
    if job.tagger == OWN:
        train_tagger(labelled_clips(folder / LABELLED), context.folder / TAGGER)
    shutil.rmtree(folder / LABELLED)
    toolbox, clips = _toolbox(job, context.folder, context), sorted(folder.glob("audio/*.flac"))
    for clip in log.track(clips, "clips"):
        for tool in (*toolbox.tools.values(), toolbox.front_end, summary):
            toolbox.needed(tool, clip)
    return Outcome({"clips": len(clips)})


def _outcomes(job: Tabulating, reasoner: str, context: Context, after: str) -> Outcomes:
    shutil.copyfile(_need(context, after).folder / STORE, context.folder / STORE)
    toolbox = _toolbox(job.models, context.needs[0].folder, context)
    return _with_reasoner(toolbox, reasoner, context)


def _with_reasoner(toolbox: Toolbox, name: str, context: Context) -> Outcomes:
    return Outcomes(toolbox, load_reasoner(_model(name, context), toolbox, device=context.device))


@lru_cache(maxsize=1)
def _embedder(name: str, device: str) -> Embedder:
    return Embedder(name, device)


def _questions(context: Context, file: str) -> list[Question]:
    folder = next(iter(context.data.values()), context.needs[0].folder / SET)
    return [each.shuffled(0) for each in read_questions(folder / file)]


def tabulate(job: Tabulating, context: Context) -> Outcome:
    """Every training question under every subset, so that all the policies share the answers."""
    outcomes = _outcomes(job, job.models.reasoner, context, FINDINGS)
    questions = _questions(context, "train.jsonl")
    subsets = subsets_of(list(outcomes.toolbox.tools), job.most)
    marks = outcomes.correct([(question, each) for question in questions for each in subsets])
    embed = _embedder(_model(job.models.encoder, context), context.device)
    features = {"features": features_of(questions, outcomes.toolbox, embed)}
    safetensors.torch.save_file(features, context.folder / FEATURES)
    return Outcome({"questions": len(questions), "outcomes": len(marks)})


def learn(job: Learning, context: Context) -> Outcome:
    models, outcomes = job.models, _outcomes(job, job.models.reasoner, context, TABLE)
    features = safetensors.torch.load_file(_need(context, TABLE).folder / FEATURES)["features"]
    encoder, reasoner = _model(models.encoder, context), _model(models.reasoner, context)
    design = design_for(outcomes.toolbox, features, job.most, encoder, reasoner)
    training = job.training.model_copy(update={"seed": context.seed})
    questions = _questions(context, "train.jsonl")
    if job.deaf:
        features[:, :AUDIO_FEATURES] = 0
    policy, history = train_policy(design, questions, features, outcomes, training)
    if job.deaf:
        policy.audio.weight.data.zero_()
    policy.save(context.folder / POLICY_FOLDER)
    outcomes.toolbox.store.delete()
    silent = 100 * np.mean([step.silent for step in history])
    return Outcome({"silent": float(silent)}, {"steps": [*map(asdict, history)]})


def test(job: Testing, context: Context) -> Outcome:
    """Each arm's marks and calls, as (seeds, questions)."""
    outcomes = _outcomes(job, job.reasoner, context, FINDINGS)
    toolbox, questions = outcomes.toolbox, _questions(context, job.file)
    embed = _embedder(_model(job.models.encoder, context), context.device)
    features, tools = features_of(questions, toolbox, embed), list(toolbox.tools)
    chosen: dict[str, list[list[Subset]]] = {}
    for run in context.needs:
        if (folder := run.folder / POLICY_FOLDER).is_dir():
            chosen.setdefault(run.unit.variant, []).append(Policy.load(folder).choose(features))
    for name in job.fixed:
        seeds = range(job.seeds if name == "random" else 1)
        chosen[name] = [choose_by(name, questions, tools, job.most, outcomes, at) for at in seeds]
    for name, model in job.selectors.items():
        selector = outcomes if model == job.reasoner else _with_reasoner(toolbox, model, context)
        chosen[name] = [by_prompt(questions, tools, job.most, selector)]
    arms = {name: _marked(questions, rows, outcomes) for name, rows in chosen.items()}
    if toolbox.failures.total() > len(questions) / 10:
        raise NotRun(f"{', '.join(toolbox.failures)} failed on too many clips")
    details = {
        "arms": arms,
        "clips": [each.audio.name for each in questions],
        "kinds": [each.facets.get("category", "") for each in questions],
        "chance": np.mean([100 / len(each.choices) for each in questions]),
        "samples": _samples(questions, next(iter(chosen.values()))[0], outcomes),
    }
    toolbox.store.delete()
    return Outcome({name: 100 * np.mean(arm["correct"]) for name, arm in arms.items()}, details)


def _marked(
    questions: Sequence[Question], rows: Sequence[Sequence[Subset]], outcomes: Outcomes
) -> dict[str, Any]:
    return {
        "correct": [outcomes.correct([*zip(questions, row, strict=True)]).tolist() for row in rows],
        "tools": [[*map(list, row)] for row in rows],
    }


def _samples(
    questions: Sequence[Question], subsets: Sequence[Subset], outcomes: Outcomes
) -> list[tuple[str, str]]:
    turns = []
    for question, subset in list(zip(questions, subsets, strict=True))[:3]:
        aided, unaided = outcomes.answers([(question, subset), (question, ())])
        evidence = " ".join(outcomes.case(question, subset).evidence)
        mark = "right" if is_correct(aided, question.answer, question.choices) else "wrong"
        turns += [
            ("question", f"{question.text} ({'; '.join(question.choices)})"),
            (" and ".join(subset) or "no tool", evidence),
            ("reasoner", f"{aided} ({mark}). With no tool: {unaided}"),
        ]
    return turns
