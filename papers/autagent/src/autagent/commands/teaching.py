"""`example`, `train` and `train-tagger`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from autagent import tagging
from autagent.commands.opening import Equipment, tell_failures
from autagent.defaults import Hearing
from autagent.questions import check_audio, read_questions, warn_of_lookalikes
from icml26 import log
from icml26.examples import give_example
from icml26.launching import leads
from icml26.settings import with_overrides


@dataclass(frozen=True)
class Plan:
    only: Sequence[str]
    most: int
    encoder: str
    reasoner: str
    hearing: Hearing


def example(folder: Path, as_json: bool) -> None:
    from autagent.sets.music import write_example

    give_example(folder, write_example, "questions, their audio and labelled clips", as_json)


def tagger(clips: Path, out: Path, seed: int, as_json: bool) -> None:
    labelled = tagging.labelled_clips(clips)
    tagging.TAGGERS.check_writable(out)
    windows = tagging.train_tagger(labelled, out, seed=seed)
    sentence = f"{log.shown(out)} knows {', '.join(windows)}"
    log.finish(as_json, {"out": log.shown(out), "windows": windows}, sentence)


def train(
    path: Path,
    audio: Path | None,
    out: Path,
    plan: Plan,
    assignments: Sequence[str],
    equipment: Equipment,
    as_json: bool,
) -> None:
    from autagent.outcomes import Outcomes
    from autagent.policy import POLICIES, design_for, features_of
    from autagent.reasoners import load_reasoner
    from autagent.training import Training, train_policy
    from icml26.embedding import Embedder

    training = with_overrides(Training(), assignments)
    # One order whatever the seed, so that every run shares the reasoner's answers.
    check_audio(questions := [each.shuffled(0) for each in read_questions(path, audio)])
    warn_of_lookalikes(path, questions)
    if leads():
        POLICIES.check_writable(out)
    (toolbox := equipment.toolbox()).check(plan.only)
    reasoner = load_reasoner(plan.reasoner, toolbox, plan.hearing, equipment.device)
    features = features_of(questions, toolbox, Embedder(plan.encoder, equipment.device))
    design = design_for(
        toolbox, features, plan.most, plan.encoder, plan.reasoner, plan.hearing, plan.only
    )
    outcomes = Outcomes(toolbox, reasoner)
    policy, history = train_policy(design, questions, features, outcomes, training)
    if not leads():
        return
    policy.save(out)
    chosen = policy.choose(features)
    accuracy = 100 * outcomes.correct(list(zip(questions, chosen, strict=True))).mean()
    unaided = 100 * outcomes.correct([(each, ()) for each in questions]).mean()
    if all(step.silent == 1 for step in history):
        log.warn("no tool changed whether an answer was right, so there was nothing to learn from")
    result = {
        "out": log.shown(out),
        "accuracy": accuracy,
        "unaided": unaided,
        "calls": fmean(map(len, chosen)),
        "asked": outcomes.asked,
        "failures": tell_failures(toolbox),
    }
    sentence = (
        f"{result['out']}: {accuracy:.1f}% of the training questions right, with "
        f"{result['calls']:.2f} calls each; {unaided:.1f}% with none"
    )
    log.finish(as_json, result, sentence)
