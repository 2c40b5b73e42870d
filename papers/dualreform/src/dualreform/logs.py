"""Reads conversations: chat messages, QReCC, TopiOCQA, INSCIT, MTRAG and TREC CAsT."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dualreform.corpus import Passage, passage, trec_id
from dualreform.turns import Qrels, Turn, digest
from icml26.errors import UserError
from icml26.records import Record, read_records, tidy

MESSAGES = ("messages", "conversations", "conversation")
USERS = frozenset({"user", "human", "customer"})
ASSISTANTS = frozenset({"assistant", "agent", "gpt", "bot", "ai", "model"})
UNSPOKEN = frozenset({"system", "developer", "tool", "function", "observation", "function_call"})


@dataclass
class Logs:
    """The turns, and apart from them whatever labels their files carry."""

    turns: list[Turn] = field(default_factory=list)
    qrels: Qrels = field(default_factory=dict)
    rewrites: dict[str, str] = field(default_factory=dict)
    """Reference rewrites, by turn."""
    passages: dict[str, Passage] = field(default_factory=dict)
    """The passages whose text the files quote."""

    def add(
        self,
        conversation: str,
        number: int | str,
        said: Sequence[str],
        response: str,
        gold: Iterable[Passage] = (),
        rewrite: str = "",
    ) -> None:
        """`said` ends with the query."""
        name = trec_id(f"{conversation}_{number}")
        self.turns.append(Turn(name, conversation, tuple(said[:-1]), said[-1], response))
        for each in gold:
            self.qrels.setdefault(name, {})[each.id] = 1
            if each.text:
                self.passages[each.id] = each
        if rewrite:
            self.rewrites[name] = rewrite


def read_logs(paths: str | Path | Sequence[str | Path]) -> Logs:
    files = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    logs, seen, repeats = Logs(), set[str](), Counter[str]()
    for path in files:
        before = len(logs.turns)
        for record in read_records(path):
            start = len(logs.turns)
            # A chat with no id is named after its content, so that judgements follow it anywhere.
            repeats[name := digest(record.fields)[:10]] += 1
            _layout(record)(record, name + f"-{repeats[name]}" * (repeats[name] > 1), logs)
            for turn in logs.turns[start:]:
                if turn.id in seen:
                    raise record.error(f"the turn {turn.id} is given twice")
                seen.add(turn.id)
        if len(logs.turns) == before:
            raise UserError(f"{path}: holds no message from a user")
    return logs


def _layout(record: Record) -> Callable[[Record, str, Logs], None]:
    if record.get(*MESSAGES) is not None:
        return _chat
    if record.get("Question") is not None and record.get("Turn_no") is not None:
        return _numbered_turn
    if record.get("input") is not None and record.get("targets") is not None:
        return _mtrag
    if isinstance(record.get("turn"), list):
        return _cast
    if record.fields and all(isinstance(v, dict) and "turns" in v for v in record.fields.values()):
        return _inscit
    raise record.error("expected `messages`, or a turn of QReCC, TopiOCQA, INSCIT, MTRAG or CAsT")


def _chat(record: Record, unnamed: str, logs: Logs) -> None:
    name, said = record.text("id", "conversation_id", default=unnamed), list[str]()
    for number, (asking, query, response) in enumerate(_exchanges(record.records(*MESSAGES)), 1):
        ids = (Record(asking.place, {"relevant": each}) for each in asking.items("relevant"))
        gold = [Passage(trec_id(found), "") for each in ids if (found := each.text("relevant"))]
        rewrite = asking.text("rewrite", default="")
        logs.add(name, number, [*said, query], response, gold, rewrite)
        said += [query, response]


def _exchanges(messages: Sequence[Record]) -> list[tuple[Record, str, str]]:
    """Each user message and its text, with all that the assistant said before the next."""
    exchanges: list[tuple[Record, str, str]] = []
    for message in messages:
        role = message.text("role", "from", "speaker").casefold()
        if role not in USERS | ASSISTANTS | UNSPOKEN:
            raise message.error(f"the role {role!r} is neither user nor assistant")
        if role in UNSPOKEN or not (text := _content(message)):
            continue
        if role in USERS:
            exchanges.append((message, text, ""))
        elif exchanges:
            asking, query, response = exchanges[-1]
            exchanges[-1] = asking, query, f"{response} {text}".strip()
    return exchanges


def _content(message: Record) -> str:
    """A string, or the text parts of a list that may also hold images and tool calls."""
    if not isinstance(parts := message.get("content"), list):
        return message.text("content", "value", "text", default="")
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return tidy(" ".join(text for text in texts if isinstance(text, str)))


def _strings(record: Record, name: str) -> list[str]:
    said: list[Any] = record.items(name)
    if not all(isinstance(each, str) for each in said):
        raise record.error(f"{name} is not a list of strings")
    return list(map(tidy, said))


def _numbered_turn(record: Record, unnamed: str, logs: Logs) -> None:
    """QReCC, with or without the passages of its shared task, and TopiOCQA."""
    gold = [Passage(trec_id(each), "") for each in _strings(record, "Truth_passages")]
    if given := record.get("Gold_passage"):
        found = Record.of(f"{record.place}, Gold_passage", given)
        name = found.text("id", default="").removeprefix("wiki:")  # the corpus has no prefix
        parts = (found.text(part, default="") for part in ("title", "text"))
        gold += [passage(name, *parts)] if name else []
    conversation, context = record.text("Conversation_no"), _strings(record, "Context")
    if record.get("Context") is None and logs.turns and logs.turns[-1].conversation == conversation:
        context = [*(last := logs.turns[-1]).history, last.query, last.response]
    logs.add(
        conversation,
        record.text("Turn_no"),
        [*context, record.text("Question")],
        record.text("Answer", "Truth_answer", default=""),
        gold,
        record.text("Rewrite", "Truth_rewrite", default=""),
    )


def _mtrag(record: Record, unnamed: str, logs: Logs) -> None:
    exchanges = _exchanges([*record.records("input"), *record.records("targets")[:1]])
    if not exchanges:
        raise record.error("input holds no message from a user")
    *said, response = (text for _, *texts in exchanges for text in texts)
    gold = [
        passage(each.text("document_id"), each.text("title", default=""), each.text("text"))
        for each in record.records("contexts")
    ]
    logs.add(record.text("conversation_id", default=unnamed), len(exchanges), said, response, gold)


def _cast(record: Record, unnamed: str, logs: Logs) -> None:
    name, said = record.text("number", default=unnamed), list[str]()
    for number, turn in enumerate(record.records("turn"), 1):
        query = turn.text("raw_utterance", "utterance")
        response = turn.text("response", "passage", default="")
        rewrite = turn.text("manual_rewritten_utterance", default="")
        logs.add(
            name, turn.text("number", default=str(number)), [*said, query], response, (), rewrite
        )
        said += [query, response]


def _inscit(record: Record, unnamed: str, logs: Logs) -> None:
    """A turn has several labelled responses. The first is used, and the evidence of all."""
    for name, dialogue in record.fields.items():
        for number, turn in enumerate(
            Record(f"{record.place}, {name}", dialogue).records("turns"), 1
        ):
            labels, said = turn.records("labels"), _strings(turn, "context")
            if not said:
                raise turn.error("context is empty")
            gold = [
                passage(
                    each.text("passage_id"),
                    ", ".join(_strings(each, "passage_titles")),
                    each.text("passage_text"),
                )
                for label in labels
                for each in label.records("evidence")
            ]
            logs.add(name, number, said, labels[0].text("response") if labels else "", gold)
