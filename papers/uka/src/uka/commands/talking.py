"""`chat`."""

import json
import sys
from collections.abc import Iterator, Sequence

from icml26 import log
from icml26.errors import UserError
from icml26.llm import load_model
from icml26.settings import with_overrides
from uka.agent import Agent, Manner, Turn
from uka.chatting import MAX_CHARACTERS, Chat
from uka.defaults import BATCH, NOTICE
from uka.knowledge import KnowledgeBase
from uka.report import turn_fields
from uka.safety import Guard
from uka.wording import printable


def _messages() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("you: ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.buffer.readline()):
            return
        if text := line.decode(sys.stdin.encoding or "utf-8", "replace").strip("\ufeff \t\r\n"):
            yield text


def _explanation(turn: Turn) -> Iterator[str]:
    for hypothesis, chance in zip(turn.belief.hypotheses, turn.belief.chances, strict=True):
        yield f"belief {chance:.0%}: {hypothesis}"
    if turn.anchor:
        yield f"anchor: {turn.anchor}"
    yield from (f"lesson: {each}" for each in turn.lessons)
    for each in turn.candidates:
        label = "chosen" if each.text == turn.reply else "candidate"
        scores = f"uncertainty {each.uncertainty:.3f}, support {each.support:.3f}"
        yield f"{label} ({scores}): {each.text}"


def chat(
    reference: str,
    model: str,
    embedder: str | None,
    assignments: Sequence[str],
    explain: bool,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    knowledge = KnowledgeBase.open(reference, embedder, device)
    manner = with_overrides(Manner.usual(knowledge.contents.language), assignments)
    agent = Agent(load_model(model, device, BATCH, cache=False), knowledge, manner)
    conversation = Chat(agent, Guard.load(device), seed)
    log.info(f"{NOTICE} Ctrl-D ends the chat.")
    log.silence()
    for message in _messages():
        try:
            turn = conversation.say(message)
        except UserError as error:
            if len(message) <= MAX_CHARACTERS:
                raise
            log.warn(str(error))
            continue
        if as_json:
            print(json.dumps(turn_fields(turn)), flush=True)
            continue
        notes = _explanation(turn) if explain and not turn.referred else ()
        lines = [*(f"  {each}" for each in notes), f"uka: {turn.reply}"]
        print(*map(printable, lines), sep="\n", flush=True)
