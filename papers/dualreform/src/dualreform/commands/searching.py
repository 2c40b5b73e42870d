"""`rewrite` and `search`."""

import json
import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from dualreform.commands.indexing import open_corpus
from dualreform.logs import read_logs
from dualreform.rewriter import Rewriter
from icml26 import log
from icml26.errors import UserError
from icml26.files import check_apart, check_writable
from icml26.records import tidy, write_records
from icml26.tables import write_csv

SHOWN_CHARACTERS = 240


def rewrite(
    model: str,
    messages: Sequence[str],
    conversations: Sequence[Path],
    out: Path | None,
    device: str,
    as_json: bool,
) -> None:
    if bool(messages) == bool(conversations):
        raise UserError("give either the messages of one conversation, or --log FILE")
    if messages:
        *history, query = map(tidy, messages)
        if len(history) % 2 or not query:
            raise UserError(
                "the messages alternate between question and answer, and end in a question"
            )
        if out:
            raise UserError("--out goes with --log")
        text = Rewriter.load(model, device).rewrite(query, history)
        log.finish(as_json, {"query": query, "rewrite": text}, text)
        return
    if out:
        check_writable(out, (".jsonl", ".csv"))
        check_apart(out, conversations)
    turns, header = read_logs(conversations).turns, ("id", "query", "rewrite")
    rewrites = Rewriter.load(model, device).rewrite_turns(turns)
    rows = [(turn.id, turn.query, text) for turn, text in zip(turns, rewrites, strict=True)]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    if out:
        if out.suffix.lower() == ".csv":
            write_csv(out, header, rows)
        else:
            write_records(out, records)
        result = {"out": log.shown(out), "turns": len(rows)}
        log.finish(as_json, result, f"{log.shown(out)} holds {len(rows):,} rewrites")
    elif as_json:
        log.print_json(records)
    else:
        log.print_table(header, rows)


def _questions() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip() == "/quit":
            return
        if question := tidy(line):
            yield question


def converse(model: str, corpus: Path, count: int, device: str, as_json: bool) -> None:
    """The best passage stands as the answer, so that the next question can refer to it."""
    rewriter, index = Rewriter.load(model, device), open_corpus(corpus, device)
    history: list[str] = []
    for question in _questions():
        if question == "/new":
            history.clear()
            continue
        text = rewriter.rewrite(question, history)
        hits = index.search(text, count)
        history += [question, hits[0].text if hits else ""]
        if as_json:
            found = [hit._asdict() for hit in hits]
            print(json.dumps({"query": question, "rewrite": text, "hits": found}), flush=True)
            continue
        lines = [
            f"  {rank}. [{hit.id}] {textwrap.shorten(hit.text, SHOWN_CHARACTERS, placeholder='…')}"
            for rank, hit in enumerate(hits, 1)
        ]
        for line in [f"searching for: {text}", *(lines or ["  nothing matches"])]:
            print("".join(filter(str.isprintable, line)), flush=True)
