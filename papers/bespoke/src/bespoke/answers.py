"""A system's answers, ours or anyone's, as JSON Lines."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bespoke.benchmark import Benchmark, Key, plain_id
from icml26.llm import Reply
from icml26.records import SURROGATES, Record, read_records

FORMAT = 1
_IN_URL = r"[^\s<>()\[\]*\u3000-\u303f\uff00-\uffef]"
URL = rf"https?://(?:{_IN_URL}|\({_IN_URL}*\))+(?<![.,;:!?\"'])"
CODE = re.compile(r"(```.*?```|`[^`\n]*`)", re.S)
CITATION = re.compile(r" ?(?:\[\^?[1-9]\d?\])+")


@dataclass(frozen=True)
class Answer:
    system: str
    user: str
    query_id: str
    response: str
    urls: Sequence[str] = ()
    failure: str = ""
    """Why there is no response to judge."""

    @property
    def key(self) -> Key:
        return self.user, self.query_id


def cleaned(text: str) -> tuple[str, list[str]]:
    """Without reasoning, numeric citations and URLs, which come back apart. Code stays as it is."""
    parts, urls = CODE.split(Reply(SURROGATES.sub("\ufffd", text), "stop").answer), []
    for at in range(0, len(parts), 2):
        urls += re.findall(URL, parts[at])
        linked = re.sub(
            rf"\[([^\[\]]*)\]\({URL}\)", lambda m: "" if m[1].isdigit() else m[1], parts[at]
        )
        parts[at] = CITATION.sub(
            "", re.sub(rf" ?(?:\({URL}\)|<{URL}>|\*+{URL}\*+|{URL})", "", linked)
        )
    return "".join(parts).strip(), list(dict.fromkeys(urls))


def check_format(record: Record) -> None:
    if isinstance(version := record.get("format"), int) and version > FORMAT:
        raise record.error(f"format {version} is unknown to this release; upgrade bespoke")


def read_answers(path: Path, benchmark: Benchmark) -> list[Answer]:
    """A query is named by its id or its text, and by its user where that leaves a doubt."""
    named = defaultdict(list)
    for query in benchmark.queries:
        for name in (("id", query.id), ("text", query.text.casefold())):
            named[name].append(query)
    answers: dict[tuple[str, Key], Answer] = {}
    for record in read_records(path):
        check_format(record)
        number, user = (
            record.text("query_id", "query-id", default=""),
            record.text("user", default=""),
        )
        name = ("id", plain_id(number)) if number else ("text", record.text("query").casefold())
        queries = [query for query in named[name] if user in ("", query.user)]
        if len(queries) != 1:
            cause = "several queries; give the user and query_id" if queries else "no query"
            raise record.error(f"{f'{user} {name[1][:60]}'.strip()!r} matches {cause}")
        given = record.get("response", "answer", "contents", "output")
        if not isinstance(given, str):
            raise record.error("response is missing, or not text")
        response, urls = cleaned(given)
        answer = Answer(
            record.text("system", "model", default=path.stem),
            *queries[0].key,
            response,
            list(dict.fromkeys([*map(str, record.items("urls")), *urls])),
            record.text("failure", default="") or ("" if response else "the response is empty"),
        )
        if answers.setdefault((answer.system, answer.key), answer) != answer:
            raise record.error(f"a second answer by {answer.system} to this query")
    return list(answers.values())
