"""A small Llama, trained from scratch on drills. It stands in for an instruction-tuned model.

It learns the format, to follow a hint, and to recover from a refusal. It is never shown what a
real question means, so it knows a relation only by the words of its name.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import replace

import torch
from pydantic import PositiveInt
from transformers import LlamaForCausalLM

from icml26.checkpoints import TuningCheckpoint
from icml26.errors import UserError
from icml26.llm.tuning import fit_tokenizer, small_llama
from icml26.settings import Settings
from kbqar1.episodes import Episode, Rules, Task, reference_moves, scripted
from kbqar1.gate import Gate
from kbqar1.policy import Policy
from kbqar1.prompts import shown_before, with_handles
from kbqar1.rewards import answer_f1
from kbqar1.sft import SftSettings, supervise

PIECE = r" ?</?\w+>| ?[\w.:%-]+| ?[^\s\w]|\s"
HINTED, ONE_TURN, MISTAKEN, NOISY = 0.3, 0.25, 0.3, 0.5
"""The shares of the demonstrations of each sort."""


class PrimerSettings(Settings):
    drills: PositiveInt = 5000
    width: PositiveInt = 128
    layers: PositiveInt = 3
    vocabulary: PositiveInt = 4000
    sft: SftSettings = SftSettings(epochs=4, rate=3e-3)


def demonstrate(task: Task, rules: Rules, gate: Gate, hinted: bool, rng: random.Random) -> Episode:
    """The gold actions, scripted. Some follow a wrong relation that the gate refuses."""
    rules = rules.model_copy(update={"single_turn": not hinted and rng.random() < ONE_TURN})
    episode = Episode.start(task, rules, gate, hinted)
    moves = reference_moves(task, rules)
    may_err = not (rules.single_turn or episode.hints) and len(moves) < rules.turns
    slip = rng.randrange(len(moves)) if may_err and rng.random() < MISTAKEN else None
    for number, move in enumerate(moves):
        if number == slip and move.count("Find_relation") == 1:
            wrong = re.sub(
                r"\| \S+ \]", f"| {rng.choice(task.kb.manifest.relations)} ]", move, count=1
            )
            trial = replace(episode.environment, expressions=dict(episode.environment.expressions))
            if trial.act(wrong).startswith("error"):
                episode.take(scripted(wrong), taught=False)
        episode.take(scripted(move))
    return episode


def _with_noise(task: Task, words: Sequence[str], rng: random.Random) -> Task:
    """Real questions hold words that no drill does, and these must not throw the model."""
    text, links = task.question.text, task.links
    places = [found.start() for found in re.finditer(" ", text)]
    places = [p for p in places if not any(k.span and k.span[0] < p < k.span[1] for k in links)]
    if not (places and words):
        return task
    place, word = rng.choice(places), f" {rng.choice(words)}"
    moved = [
        replace(k, span=(k.span[0] + len(word), k.span[1] + len(word)))
        if k.span and k.span[0] > place
        else k
        for k in links
    ]
    return Task(replace(task.question, text=text[:place] + word + text[place:]), task.kb, moved)


def _misleading(task: Task, wordings: Sequence[str], rng: random.Random) -> Task:
    """Another question's words, so that nothing but the hint tells what to do."""
    links = [replace(each, span=(0, 0)) for each in task.links]
    return Task(replace(task.question, text=rng.choice(wordings)), task.kb, links)


def train_primer(
    drills: Sequence[Task],
    later: Sequence[Task],
    rules: Rules,
    settings: PrimerSettings,
    device: str,
    seed: int,
    checkpoint: TuningCheckpoint | None = None,
) -> tuple[Policy, list[float]]:
    """The training questions in `later` lend only their words: to the tokenizer, and as noise."""
    rng, gate, wordings = random.Random(seed), Gate(rules.gate), list(map(with_handles, later))
    drilled = {word for task in drills for word in with_handles(task).split()}
    strange = sorted({word for text in wordings for word in text.split()} - drilled)
    decoys = [*wordings, *map(with_handles, drills[: len(wordings) + 100])]
    episodes = []
    for task in drills:
        if hinted := rng.random() < HINTED:
            task = _misleading(task, decoys, rng)
        elif rng.random() < NOISY:
            task = _with_noise(task, strange, rng)
        if answer_f1(episode := demonstrate(task, rules, gate, hinted, rng)) == 1:
            episodes.append(episode)
    if not episodes:
        raise UserError("no drill could be carried out on this graph")
    texts = [f"{shown_before(e, n)} {t.reply}" for e in episodes for n, t in enumerate(e.turns)]
    texts += [f" {text}" for text in wordings]
    tokenizer = fit_tokenizer(texts, settings.vocabulary, PIECE)
    config = small_llama(tokenizer, settings.width, settings.layers)
    torch.manual_seed(seed)
    policy = Policy(LlamaForCausalLM(config), tokenizer).to(device)
    transcripts = [policy.transcribe(episode, hinted=True) for episode in episodes]
    return policy, supervise(policy, transcripts, settings.sft, seed, checkpoint)
