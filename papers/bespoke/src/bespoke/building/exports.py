"""Reads ChatGPT's data export and Google Takeout's search activity, as sessions."""

import codecs
import hashlib
import html
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qs, urlsplit

import ijson

from bespoke.layouts import CHATS, SEARCHES
from icml26.errors import UserError
from icml26.files import require_file
from icml26.records import SURROGATES, Record, read_records, tidy
from icml26.tables import decode

MAX_BYTES = 60_000_000_000
MAX_PAGE_BYTES = 500_000_000
WHOLE_BYTES = 20_000_000
"""A larger JSON file is read an entry at a time."""
PAUSE = timedelta(minutes=30)
SIGNS = re.compile(rb'"mapping"\s*:|google\.[a-z.]+/search\?')
"""By which a file is known, as Takeout's names are in the account's language."""
OPENING_BYTES = 200_000
PAGE_TIMES = {
    r"[A-Z][a-z]{2} \d+, \d{4}, \d+:\d\d:\d\d [AP]M": "%b %d, %Y, %I:%M:%S %p",
    r"\d+ [A-Z][a-z]{2} \d{4}, \d+:\d\d:\d\d": "%d %b %Y, %H:%M:%S",
}


@dataclass(frozen=True)
class Session:
    kind: str
    time: datetime
    identity: str
    """What stays the same when a later export holds more of the session."""
    text: str

    @property
    def name(self) -> str:
        digest = hashlib.sha256(self.identity.encode(errors="replace")).hexdigest()[:8]
        return f"{self.time:%Y-%m-%dT%H-%M-%S}-{digest}.txt"


def read_export(path: Path) -> list[Session]:
    """The zip file as it was downloaded, its unpacked folder, or one file from it."""
    if path.is_dir():
        files = [each for each in sorted(path.rglob("*")) if _is_wanted(each)]
        sessions = [session for each in files for session in read_export(each)]
    else:
        require_file(path, MAX_BYTES)
        sessions = _unzipped(path) if path.suffix.lower() == ".zip" else _read_file(path)
    if not sessions:
        raise UserError(f"{path}: holds no ChatGPT conversation and no Google search")
    return sessions


def _is_wanted(file: Path | zipfile.Path) -> bool:
    """ChatGPT's chat.html and Chrome's history repeat what the other files hold."""
    if file.suffix.lower() not in (".json", ".html") or file.name == "chat.html" or file.is_dir():
        return False
    with file.open("rb") as stream:
        opening = stream.read(OPENING_BYTES)
    listed = opening.lstrip(codecs.BOM_UTF8 + b" \r\n").startswith(b"[") or b"outer-cell" in opening
    return listed and bool(SIGNS.search(opening.replace(b"\\/", b"/")))


def _read_file(path: Path) -> list[Session]:
    if path.suffix.lower() != ".html" and path.stat().st_size <= WHOLE_BYTES:
        return _from_records(read_records(path))
    with path.open("rb") as stream:
        return _read_stream(path, stream)


def _unzipped(path: Path) -> list[Session]:
    sessions = []
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if _is_wanted(member := zipfile.Path(archive, name)):
                    with member.open("rb") as stream:
                        sessions += _read_stream(Path(f"{path}/{name}"), stream)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path}: not a whole zip file") from error
    return sessions


def _read_stream(path: Path, stream: IO[bytes]) -> list[Session]:
    if path.suffix.lower() == ".html":
        if len(raw := stream.read(MAX_PAGE_BYTES + 1)) > MAX_PAGE_BYTES:
            raise UserError(f"{path}: past {MAX_PAGE_BYTES // 10**6} MB; export it as JSON")
        return _grouped(_from_page(path, decode(path, raw)))
    # The fast parser turns down half an emoji and very large numbers, which exports do hold.
    for parser in (ijson, ijson.get_backend("python")):
        stream.seek(0)
        stream.seek(3 if stream.read(3) == codecs.BOM_UTF8 else 0)
        items = enumerate(parser.items(stream, "item", use_float=True), 1)
        with suppress(ijson.JSONError, UnicodeError):
            return _from_records(
                Record.of(f"{path}, item {number}", item) for number, item in items
            )
    raise UserError(f"{path}: not whole JSON in UTF-8")


def _from_records(records: Iterable[Record]) -> list[Session]:
    chats, searches = list[Session](), []
    for record in records:
        if record.get("mapping") is not None:
            chats += filter(None, [_chat(record)])
        elif line := _activity(
            record.text("titleUrl", default=""), record.text("title", default="")
        ):
            try:
                time = datetime.fromisoformat(record.text("time"))
            except ValueError as error:
                raise record.error("time is not an ISO date") from error
            searches.append(
                (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC), line)
            )
    return [*chats, *_grouped(searches)]


def _chat(record: Record) -> Session | None:
    """The branch that the user ended on: a conversation is a tree, with every edit and retry."""
    nodes = dict(Record.of(record.place, record.get("mapping")).fields)
    at, turns = record.get("current_node") or next(reversed(nodes), None), []
    while isinstance(at, str) and at in nodes:
        node = Record.of(record.place, nodes.pop(at))
        turns.append(_turn(Record.of(record.place, node.get("message") or {})))
        at = node.get("parent")
    if not any(turns):
        return None
    try:
        time = datetime.fromtimestamp(float(record.get("create_time") or 0), UTC)
    except (ValueError, TypeError, OverflowError, OSError) as error:
        raise record.error("create_time is not a time") from error
    title = record.text("title", default="")
    text = "\n".join(filter(None, [title, *reversed(turns)]))
    return Session(CHATS, time, record.text("conversation_id", "id", default=title), text)


def _turn(message: Record) -> str:
    def part(name: str) -> Record:
        return Record.of(message.place, message.get(name) or {})

    role, hidden = (
        part("author").get("role"),
        part("metadata").get("is_visually_hidden_from_conversation"),
    )
    if role not in ("user", "assistant") or hidden or message.get("recipient") not in (None, "all"):
        return ""
    pieces = (p.get("text") if isinstance(p, dict) else p for p in part("content").items("parts"))
    text = "\n".join(piece for piece in pieces if isinstance(piece, str))
    # ChatGPT marks names and citations with private characters.
    text = re.sub('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue201]*\ue201', r"\1", text)
    text = re.sub("\ue200[^\ue201]*\ue201|[\ue200-\ue206]", "", SURROGATES.sub("\ufffd", text))
    text = "\n".join(text.strip().splitlines())
    return text and f"{role.capitalize()}: {text}"


def _activity(url: str, title: str) -> str:
    """Told by the address, as the words of a title are in the account's language."""
    try:
        address = urlsplit(url)
    except ValueError:
        return ""
    query: Any = parse_qs(address.query).get("q")
    if "google." not in address.netloc or not query:
        return ""
    kinds = {
        "/search": f"Searched for: {query[0]}",
        "/url": f"Opened: {title.removeprefix('Visited ')}",
    }
    return tidy(kinds.get(address.path, ""))


def _from_page(path: Path, page: str) -> Iterator[tuple[datetime, str]]:
    """Its times are the account's local ones."""
    for cell in page.split('class="outer-cell')[1:]:
        link = re.search(r'(?s)<a href="([^"]*)">(.*?)</a>', cell)
        if link and (line := _activity(html.unescape(link[1]), html.unescape(link[2]))):
            rest = tidy(cell[link.end() :]).replace("Sept ", "Sep ")
            times = (
                datetime.strptime(found[0], form).replace(tzinfo=UTC)
                for pattern, form in PAGE_TIMES.items()
                if (found := re.search(pattern, rest))
            )
            try:
                time = next(times)
            except (StopIteration, ValueError) as error:
                raise UserError(
                    f"{path}: its dates are not in English; export it as JSON"
                ) from error
            yield time, line


def _grouped(searches: Iterable[tuple[datetime, str]]) -> list[Session]:
    """A pause of half an hour ends a session."""
    runs: list[list[tuple[datetime, str]]] = []
    for time, line in sorted(set(searches)):
        if not runs or time - runs[-1][-1][0] > PAUSE:
            runs.append([])
        runs[-1].append((time, line))
    return [
        Session(SEARCHES, run[0][0], run[0][1], "\n".join(dict.fromkeys(line for _, line in run)))
        for run in runs
    ]
