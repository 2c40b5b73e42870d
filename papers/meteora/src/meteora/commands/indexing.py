"""`index` and `example`."""

from collections.abc import Sequence
from pathlib import Path

from icml26 import log
from icml26.errors import UserError
from icml26.examples import give_example
from icml26.hub import HubModel
from meteora import defaults
from meteora.documents import Document, read_documents
from meteora.encoders import Encoder
from meteora.index import Index
from meteora.licences import write_licences


def update(
    paths: Sequence[Path],
    out: Path,
    encoder: str | None,
    chunk_words: int | None,
    prune: bool,
    device: str,
    as_json: bool,
) -> None:
    if encoder and (source := HubModel.parse(encoder)).is_folder:
        encoder = source.name  # the index may be asked from another directory
    if out.exists():
        index = Index.load(out, device)
        if encoder not in (None, index.encoder.name) or chunk_words not in (
            None,
            index.chunk_words,
        ):
            raise UserError(
                f"{out}: made with {index.encoder.name} and chunks of {index.chunk_words} words; "
                "other settings need a new index"
            )
    else:
        index = Index(
            Encoder(encoder or defaults.ENCODER, device), chunk_words or defaults.CHUNK_WORDS
        )
    documents = read_documents(paths)
    before = {name: entry.document for name, entry in index.entries.items()}
    if not prune:
        _refuse_namesakes(documents, before)
    embedded = index.add(documents)
    # A record that has left its JSONL file goes too, as that file was read in full.
    names, sources = {d.name for d in documents}, {d.source for d in documents}
    gone = [n for n, old in before.items() if n not in names and (prune or old.source in sources)]
    for name in gone:
        del index.entries[name]
    index.save(out)
    _warn_of_lost_files(index)
    summary = {
        "documents": len(index.entries),
        "chunks": sum(len(entry.chunks) for entry in index.entries.values()),
        "added": len(names - before.keys()),
        "changed": sum(d.name in before and d.text != before[d.name].text for d in documents),
        "removed": len(gone),
        "embedded": embedded,
    }
    if as_json:
        log.print_json(summary)
    else:
        print(
            "{documents:,} documents in {chunks:,} chunks: {added:,} added, {changed:,} changed, "
            "{removed:,} removed; {embedded:,} chunks embedded".format(**summary)
        )


def _refuse_namesakes(documents: Sequence[Document], indexed: dict[str, Document]) -> None:
    """A moved file replaces its old self, but a different file of the same name must not."""
    for new in documents:
        old = indexed.get(new.name, new)
        if old.source != new.source and old.text != new.text and Path(old.source).is_file():
            raise UserError(
                f"{new.source}: the index already holds a {new.name!r}, from {old.source}; "
                "rename one, or give a folder that holds both files"
            )


def _warn_of_lost_files(index: Index) -> None:
    """They are not removed unasked, because an index may have been copied without its files."""
    sources = {entry.document.source for entry in index.entries.values()} - {""}
    if lost := sorted(source for source in sources if not Path(source).is_file()):
        log.warn(
            f"the index still holds {len(lost)} file(s) that are gone, such as {lost[0]}; "
            "give all the documents with --prune to remove them"
        )


def write_example(folder: Path, as_json: bool) -> None:
    give_example(folder, write_licences, "licences and model-labelled questions", as_json)
