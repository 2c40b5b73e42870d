"""`index` and `example`, and the opening of `--corpus`."""

from pathlib import Path

from dualreform.corpus import read_corpus
from dualreform.geography import write_geography
from dualreform.index import SUFFIX, Index
from icml26 import log
from icml26.examples import give_example
from icml26.files import check_writable


def open_corpus(path: Path, device: str) -> Index:
    saved = path.suffix.lower() == SUFFIX
    return Index.load(path, device) if saved else Index.build(read_corpus(path))


def index(
    passages: Path,
    out: Path,
    encoder: str | None,
    language: str,
    k1: float,
    b: float,
    device: str,
    as_json: bool,
) -> None:
    check_writable(out, (SUFFIX,))
    built = Index.build(read_corpus(passages), encoder, language, k1, b, device)
    built.save(out)
    result = {"index": log.shown(out), "passages": len(built.ids), "retriever": encoder or "bm25"}
    log.finish(as_json, result, f"{len(built.ids):,} passages are indexed in {log.shown(out)}")


def example(folder: Path, as_json: bool) -> None:
    give_example(folder, write_geography, "passages and generated chats", as_json)
