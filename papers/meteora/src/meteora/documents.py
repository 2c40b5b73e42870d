"""Reads documents: text, Markdown, PDF and JSON Lines."""

import json
import logging
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26 import log
from icml26.errors import UserError, one_line
from icml26.files import require_file
from icml26.tables import read_text

MAX_BYTES = 200_000_000
TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst")
LINES_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (*TEXT_SUFFIXES, *LINES_SUFFIXES, ".pdf")
OTHER_FORMATS = (".doc", ".docx", ".odt", ".rtf", ".htm", ".html", ".json")
TEXT_KEYS = ("text", "contents", "content", "page_content", "body")
NAME_KEYS = ("id", "_id", "doc_id", "name", "title")


@dataclass(frozen=True)
class Document:
    """Every offset in this package counts characters of `text`."""

    name: str
    text: str
    page_starts: tuple[int, ...] = ()
    source: str = ""
    """The resolved path of the file that it came from, if any."""

    def locate(self, offset: int) -> str:
        """Where a reader would look: the page of a PDF, or else the line."""
        if self.page_starts:
            return f"page {bisect_right(self.page_starts, offset)}"
        line = self.text.count("\n", 0, offset) + 1
        return f"line {line}"


def read_documents(paths: Iterable[str | Path]) -> list[Document]:
    """The documents in files and folders. Those in a folder are named by their path within it."""
    documents: dict[str, Document] = {}
    for path, name in _files(map(Path, paths)):
        for document in _read_file(path, name):
            other = documents.setdefault(document.name, document)
            if other != document:
                raise UserError(
                    f"{path}: the name {document.name!r} is taken by a document in {other.source}; "
                    "rename one, or give a folder that holds both files"
                )
    return list(documents.values())


def read_plain(path: Path) -> str:
    """A text file's characters, whatever its encoding and line ends."""
    return re.sub(r"\r\n?", "\n", read_text(path, MAX_BYTES))


def parse_json(text: str, place: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{place}: not valid JSON ({error})") from error


def well_formed(text: str) -> str:
    """PDF fonts and JSON escapes can yield lone surrogates, which nothing can encode."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _files(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    for path in paths:
        if not path.is_dir():
            yield path, path.name
            continue
        names = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
        visible = [name for name in names if not any(part[0] == "." for part in name.parts)]
        readable = [name for name in visible if name.suffix.lower() in SUFFIXES]
        if not readable:
            raise UserError(f"{path}: holds no {', '.join(SUFFIXES)} file")
        if skipped := sorted(set(visible) - set(readable)):
            log.warn(f"{path}: skipped {len(skipped)} file(s) of other types, such as {skipped[0]}")
        yield from ((path / name, name.as_posix()) for name in readable)


def _read_file(path: Path, name: str) -> list[Document]:
    require_file(path, MAX_BYTES)
    name, source = well_formed(name), well_formed(os.fspath(path.resolve()))
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise UserError(f"{path}: cannot read {suffix}; save it as text, Markdown, PDF or JSONL")
    if suffix == ".pdf":
        return [Document(name, *_pdf_text(path), source)]
    text = read_plain(path)
    if not text.strip():
        raise UserError(f"{path}: holds no text")
    if suffix in LINES_SUFFIXES:
        return [Document(f"{name}#{key}", body, (), source) for key, body in _records(path, text)]
    return [Document(name, text, (), source)]


def _pdf_text(path: Path) -> tuple[str, tuple[int, ...]]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(path).pages]
    except pypdf.errors.FileNotDecryptedError as error:
        raise UserError(f"{path}: needs a password; save a copy without one") from error
    except Exception as error:  # a damaged file can fail anywhere inside the parser
        raise UserError(f"{path}: not a readable PDF ({one_line(error)})") from error
    blank = [number for number, page in enumerate(pages, 1) if not page.strip()]
    if len(blank) == len(pages):
        raise UserError(f"{path}: holds no text; if it is a scan, run OCR on it first")
    if blank:
        log.warn(f"{path}: {len(blank)} page(s) hold no text, such as page {blank[0]}")
    text, starts = "", []
    for page in pages:
        starts.append(len(text))
        text += well_formed(page) + "\n\n"
    return text, tuple(starts)


def _records(path: Path, text: str) -> Iterator[tuple[str, str]]:
    """Each record's name, which is its number if it has none, and its text."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    taken: dict[str, tuple[int, str]] = {}
    for count, (number, line) in enumerate(lines, 1):
        record = parse_json(line, f"{path}, line {number}")
        fields = {k.lower(): v for k, v in record.items()} if isinstance(record, dict) else {}
        body = next((fields[key] for key in TEXT_KEYS if key in fields), None)
        if not isinstance(body, str) or not body.strip():
            raise UserError(f'{path}, line {number}: expected an object with some "text"')
        name = next((fields[key] for key in NAME_KEYS if fields.get(key) not in (None, "")), count)
        first, its_body = taken.setdefault(str(name), (number, body))
        if its_body != body:
            raise UserError(
                f"{path}, line {number}: the name {name!r} is taken by line {first}; "
                'give each record an "id" of its own'
            )
        yield well_formed(str(name)), well_formed(body)
