"""`knowledge`."""

from collections.abc import Sequence
from typing import Any

from icml26 import log
from icml26.errors import UserError
from uka.defaults import Action
from uka.knowledge import KnowledgeBase, find
from uka.lessons import Lesson, read_contents
from uka.wording import printable

WANTS = {
    Action.list: "nothing more",
    Action.search: "a situation",
    Action.remove: "the ids of lessons",
    Action.merge: "the knowledge bases to merge in",
}


def curate(
    action: Action,
    reference: str,
    words: Sequence[str],
    top: int,
    embedder: str | None,
    device: str,
    as_json: bool,
) -> None:
    if bool("".join(words).strip()) == (action == Action.list):
        raise UserError(f"after the knowledge base, {action} takes {WANTS[action]}")
    base = KnowledgeBase.open(reference, embedder, device)
    match action:
        case Action.list:
            _show([*map(_row, base.lessons)], as_json)
        case Action.search:
            found = base.nearest(" ".join(words), top)
            _show([{**_row(each), "cosine": round(cosine, 3)} for each, cosine in found], as_json)
        case Action.remove:
            _show([*map(_row, base.remove(words))], as_json)
            log.info(f"removed; {len(base.lessons):,} lessons are left")
        case Action.merge:
            _merge(base, words, as_json)


def _row(lesson: Lesson) -> dict[str, Any]:
    return {**lesson.row(), "id": lesson.id}


def _show(rows: Sequence[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        log.print_json(rows)
        return
    header = ["id", "outcome", "count", "anchor", "lesson"]
    header += ["cosine"] * any("cosine" in row for row in rows)
    log.print_table(header, [[printable(str(row.get(key, ""))) for key in header] for row in rows])


def _merge(base: KnowledgeBase, references: Sequence[str], as_json: bool) -> None:
    others = [read_contents(find(each)) for each in references]
    for reference, other in zip(references, others, strict=True):
        if other.language != base.contents.language:
            raise UserError(f"{reference}: is in {other.language}, not {base.contents.language}")
    additions = base.merge([lesson for other in others for lesson in other.lessons])
    base.mark_learnt([digest for other in others for digest in other.learnt])
    folded = sum(each.folded for each in additions)
    result = {"added": len(additions) - folded, "folded": folded, "lessons": len(base.lessons)}
    sentence = "{added:,} added and {folded:,} folded; there are {lessons:,} lessons"
    log.finish(as_json, result, sentence.format_map(result))
