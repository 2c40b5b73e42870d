"""Reads text: plain files, JSON, tables, and folders of them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from icml26 import log
from icml26.errors import UserError
from icml26.records import SURROGATES, read_lines, read_records
from icml26.tables import read_table

PLAIN = (".txt", ".md", ".rst", ".tex", ".py")
RECORDS, TABLES = (".json", ".jsonl", ".ndjson"), (".csv", ".tsv")
TEXT_FIELDS = ("text", "content")
LABELS = re.compile(r"(.*_)?(id|name|url|timestamp|role|speaker|from|lang|language)", re.I)
PIECE_CHARACTERS = 200_000


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def text_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = [
        each
        for each in sorted(path.rglob("*"))
        if each.is_file() and not any(part.startswith(".") for part in each.relative_to(path).parts)
    ]
    others = [each for each in visible if _suffix(each) not in (*PLAIN, *RECORDS, *TABLES)]
    found = sorted(each for each in set(visible) - set(others) if each.stat().st_size)
    if found and others:
        kinds = ", ".join(sorted({_suffix(each) or each.name for each in others})[:8])
        log.warn(f"{path}: skipped {len(others):,} files that may not be text ({kinds})")
    if not found:
        raise UserError(f"{path}: holds no {', '.join((*PLAIN, *RECORDS, *TABLES))} file")
    return found


def read_documents(path: str | Path) -> Iterator[str]:
    """A record or a row is a document, and so is a plain file, in pieces if it is long."""
    count = 0
    for file in text_files(Path(path)):
        for document in _documents(file):
            text = unicodedata.normalize("NFC", SURROGATES.sub("\ufffd", document))
            if text := re.sub(r"[^\S\n]+(?=\n)", "", text).lstrip("\n").rstrip():
                count += 1
                yield text
    if not count:
        raise UserError(f"{path}: holds no text")


def _documents(path: Path) -> Iterable[str]:
    if _suffix(path) in RECORDS:
        given = ((record.get(*TEXT_FIELDS), record.fields) for record in read_records(path))
        return ("\n".join(_strings(every if text is None else text)) for text, every in given)
    if _suffix(path) in TABLES:
        return read_table(path, {"text": TEXT_FIELDS}, text="".join(read_lines(path))).cells["text"]
    return _pieces(path)


def _pieces(path: Path) -> Iterator[str]:
    lines, size = [], 0
    for line in read_lines(path):
        if "\0" in line:
            raise UserError(f"{path}: not a text file")
        lines.append(line)
        if (size := size + len(line)) >= PIECE_CHARACTERS:
            yield "".join(lines)
            lines, size = [], 0
    yield "".join(lines)


def _strings(value: Any) -> Iterator[str]:
    """All the text in a record, such as a question and its answer, without its labels."""
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, dict):
        yield from _strings([each for key, each in value.items() if not LABELS.fullmatch(key)])


def spaced_windows(
    name: str, documents: Iterable[str], tokenizer: Any, count: int, length: int
) -> list[list[int]]:
    """`count` runs of `length` tokens, evenly spread over the text and not overlapping."""
    text = "\n\n".join(documents)
    stride = len(text) // count

    def tokens(part: str) -> list[int]:
        return tokenizer(part, add_special_tokens=False, verbose=False).input_ids

    # The first token of a cut is part of a word.
    cuts = (text[at * stride : at * stride + min(stride, 16 * length)] for at in range(count))
    windows = [tokens(cut)[1 : length + 1] for cut in cuts]
    if all(len(window) == length for window in windows):
        return windows
    every = tokens(text)
    if len(every) < count * length:
        raise UserError(f"{name}: has {len(every):,} tokens, and {count * length:,} are needed")
    return [every[at * (len(every) // count) :][:length] for at in range(count)]
