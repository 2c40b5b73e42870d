"""Agents, which are trained policies or chat models, and the playing of many episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from icml26.devices import torch_device
from icml26.llm import LanguageModel, Message, Sampling, load_model
from icml26.models import ModelStore
from icml26.settings import Settings
from kbqar1.episodes import MOVE, STOPS, Episode, Rules, Task, make_tasks, reference_moves, scripted
from kbqar1.gate import Gate
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.prompts import instructions, shown_before
from kbqar1.questions import Question

if TYPE_CHECKING:
    from kbqar1.policy import Policy

STORE = ModelStore("kbqar1", format=1)
POLICY_FOLDER = "policy"
CHAT, GOLD = "chat:", "gold"


class Saved(Settings):
    """A trained policy's config.json."""

    rules: Rules
    relations: tuple[str, ...] = ()
    """Those that a policy trained from scratch can name."""
    history: tuple[dict[str, float], ...] = ()
    """What each step of reinforcement measured."""


class Player(Protocol):
    def play(self, episodes: Sequence[Episode], sampling: Sampling) -> Any: ...


@dataclass(frozen=True)
class ChatPlayer:
    """Any chat model. Observations come to it as the user's messages."""

    model: LanguageModel

    def play(self, episodes: Sequence[Episode], sampling: Sampling) -> None:
        sampling = replace(sampling, stop=(*STOPS, "<information>"))
        while going := [episode for episode in episodes if not episode.done]:
            replies = self.model.generate(list(map(_messages, going)), sampling)
            for episode, reply in zip(going, replies, strict=True):
                # The stop string is not sent back, so a whole reply gets its closing tag again.
                move = MOVE.search(reply.text.rpartition("</think>")[2])
                if move and reply.finish == "stop":
                    episode.take(f"{reply.text.rstrip()} </{move[1]}>")
                else:
                    episode.take(reply.text[: -len(move[0])] if move else reply.text)


class ScriptedPlayer:
    """Carries out the gold logical form, where there is one. No model is involved."""

    def play(self, episodes: Sequence[Episode], sampling: Sampling) -> None:
        for episode in episodes:
            for move in reference_moves(episode.task, episode.rules):
                if not episode.done:
                    episode.take(scripted(move))


def _messages(episode: Episode) -> list[Message]:
    messages = [Message("system", instructions(episode.rules))]
    for number, turn in enumerate(episode.turns):
        messages += [
            Message("user", shown_before(episode, number).strip()),
            Message("assistant", turn.reply),
        ]
    return [*messages, Message("user", shown_before(episode, len(episode.turns)).strip())]


@dataclass(frozen=True)
class Agent:
    player: Player
    rules: Rules
    relations: tuple[str, ...] = ()

    @classmethod
    def load(cls, name: str | Path, device: str = "auto") -> "Agent":
        """A trained policy's folder or name; `openai:<model>`; `chat:<local model>`; or `gold`."""
        if name == GOLD:
            return cls(ScriptedPlayer(), Rules())
        if str(name).startswith((CHAT, "openai:")):
            model = load_model(str(name).removeprefix(CHAT), device)
            return cls(
                ChatPlayer(model), Rules(turn_tokens=1024 if "openai:" in str(name) else 192)
            )
        policy, saved = load_policy(name, torch_device(device))
        return cls(policy, saved.rules, saved.relations)

    @cached_property
    def gate(self) -> Gate:
        return Gate(self.rules.gate)

    def with_rules(self, **changes: Any) -> "Agent":
        return replace(self, rules=self.rules.model_copy(update=changes))

    def run(
        self, tasks: Sequence[Task], temperature: float = 0, seed: int = 0, hinted: bool = False
    ) -> list[Episode]:
        episodes = [Episode.start(task, self.rules, self.gate, hinted) for task in tasks]
        self.player.play(episodes, Sampling(self.rules.turn_tokens, temperature, seed=seed))
        return episodes

    def ask(self, question: str, kb: KnowledgeBase) -> Episode:
        return self.run(make_tasks([Question(question)], kb, self.rules))[0]


def load_policy(name: str | Path, device: str) -> tuple["Policy", Saved]:
    folder = STORE.find(name)
    saved = STORE.read_settings(folder, Saved)
    from kbqar1.policy import Policy

    return Policy.load(folder / POLICY_FOLDER, device), saved


def save_policy(policy: "Policy", out: Path, saved: Saved) -> None:
    with STORE.saving(out, saved.model_dump()) as folder:
        policy.save(folder / POLICY_FOLDER)
