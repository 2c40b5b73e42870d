"""`ask`."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

from icml26 import log
from icml26.errors import UserError
from icml26.files import write_atomically
from meteora.audit import audit_page, describe_choice
from meteora.chunks import one_spaced
from meteora.index import Index
from meteora.pipeline import Finding, Meteora

WIDTH = 100
EXCERPT = 90  # characters shown of a chunk that is only context
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # a document must not drive the terminal


def ask(
    system: Meteora,
    index: Index,
    question: str,
    patterns: Sequence[str],
    answer: bool,
    html: Path | None,
    as_json: bool,
) -> None:
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{html}: the audit page's name must end in .html")
    candidates = index.candidates(_matching(index, patterns))
    finding = (system.ask if answer else system.find)(question, candidates)
    if html:
        write_atomically(html, audit_page(finding, index))
        log.info(f"audit page: {html}")
    if as_json:
        log.print_json(_as_json(finding, index))
    else:
        print(CONTROL.sub("\ufffd", _as_text(finding, index)))


def _matching(index: Index, patterns: Sequence[str]) -> list[str]:
    chosen = set()
    for pattern in patterns or ["*"]:
        names = {n for n in index.entries if n == pattern or fnmatchcase(n, pattern)}
        if not names:
            raise UserError(
                f"--in {pattern}: no document has that name; one is {next(iter(index.entries))!r}"
            )
        chosen |= names
    return [name for name in index.entries if name in chosen]


def _as_json(finding: Finding, index: Index) -> dict[str, object]:
    evidence = [
        {
            **asdict(item.chunk),
            "place": index.entries[item.chunk.document].document.locate(item.chunk.start),
            **item.explanation(),
        }
        for item in finding.evidence
    ]
    return {
        "question": finding.question,
        "answer": finding.answer,
        "rationales": [asdict(rationale) for rationale in finding.rationales],
        "evidence": evidence,
    }


def _as_text(finding: Finding, index: Index) -> str:
    lines = [] if finding.answer is None else [finding.answer, ""]
    if not finding.kept:
        lines += ["Every passage was flagged, so there is no answer.", ""]
    for number, item in enumerate(finding.evidence, 1):
        chunk = item.chunk
        place = index.entries[chunk.document].document.locate(chunk.start)
        lines.append(f"[{number}] {chunk.document}, {place}, characters {chunk.start}–{chunk.end}")
        details = [f"DROPPED, {item.flag.kind}: {item.flag.reason}"] if item.flag else []
        details.append(f"{describe_choice(item, finding)}: {item.rationales[0].text}")
        text = one_spaced(chunk.text)
        if item.choice.step == "expansion" and len(text) > EXCERPT:
            text = f"{text[:EXCERPT]}…"
        details.append(f"“{text}”")
        for detail in details:
            lines += textwrap.wrap(detail, WIDTH, initial_indent="    ", subsequent_indent="      ")
    return "\n".join(lines)
