"""The knowledge base: the only thing that is learnt."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from icml26.embedding import Embedder
from icml26.errors import UserError
from icml26.models import default_model_folder
from uka import selection
from uka.belief import Embed
from uka.defaults import EMBEDDERS, Language
from uka.lessons import HARMED, Contents, Lesson, read_contents, write_contents
from uka.selection import Floats
from uka.wording import prompts

FILE = "knowledge.jsonl"
SAME_LESSON, SAME_ANCHOR = 0.92, 0.7


@dataclass(frozen=True)
class Addition:
    folded: bool
    novelty: float
    """One minus its cosine with the nearest lesson before it, or zero if it was folded."""


def find(reference: str | Path) -> Path:
    """A file, or the name of one that `reproduce` left."""
    left = default_model_folder("uka", str(reference)) / FILE
    if not Path(reference).exists() and not left.is_file():
        raise UserError(f"{reference}: no such knowledge base; `uka learn` makes one")
    return Path(reference) if Path(reference).exists() else left


def seeded(language: Language) -> Contents:
    return Contents(language, [Lesson(*pair) for pair in prompts(language)["seeds"]])


class KnowledgeBase:
    """Every change reads the file again under a lock and replaces it whole.

    So a kill loses nothing, and neither do edits by hand or other learners. With no path, the
    contents are held in memory.
    """

    def __init__(self, contents: Contents, embed: Embed, path: Path | None = None) -> None:
        self.contents, self.embed, self.path = contents, embed, path and path.resolve()

    @classmethod
    def open(
        cls,
        path: str | Path,
        embedder: str | None = None,
        device: str = "auto",
        create: Language | None = None,
    ) -> "KnowledgeBase":
        """With `create`, a missing file begins with that language's few general lessons."""
        if create and not Path(path).exists():
            found, contents = Path(path), seeded(create)
        else:
            contents = read_contents(found := find(path))
        return cls(contents, Embedder(embedder or EMBEDDERS[contents.language], device), found)

    @property
    def lessons(self) -> list[Lesson]:
        return self.contents.lessons

    def nearest(self, situation: str, count: int = 5) -> list[tuple[Lesson, float]]:
        """The lessons whose anchors are nearest, each with that cosine."""
        cosines = self._cosines(situation, [each.anchor for each in self.lessons])
        order = np.argsort(-cosines, kind="stable")[:count]
        return [(self.lessons[at], float(cosines[at])) for at in order]

    def support(self, replies: Sequence[str], nearest: int) -> Floats:
        lessons = self.embed([each.text for each in self.lessons])
        return selection.support(self.embed(replies), lessons, nearest)

    def add(self, lesson: Lesson) -> Addition:
        with self._changing():
            return self._fold(lesson, again=True)

    def merge(self, lessons: Sequence[Lesson]) -> list[Addition]:
        """Merging the same lessons twice changes nothing more."""
        with self._changing():
            self.embed([text for each in lessons for text in (each.anchor, each.text)])
            return [self._fold(lesson, again=False) for lesson in lessons]

    def remove(self, ids: Sequence[str]) -> list[Lesson]:
        with self._changing():
            if unknown := set(ids) - {each.id for each in self.lessons}:
                raise UserError(f"{self.path}: has no lesson {min(unknown)}; `list` shows the ids")
            removed = [each for each in self.lessons if each.id in ids]
            self.lessons[:] = [each for each in self.lessons if each.id not in ids]
        return removed

    def mark_learnt(self, digests: Sequence[str]) -> None:
        with self._changing():
            self.contents.learnt[:] = dict.fromkeys([*self.contents.learnt, *digests])

    def _cosines(self, text: str, others: Sequence[str]) -> Floats:
        vectors = self.embed([text, *others])
        return vectors[1:] @ vectors[0]

    def _fold(self, lesson: Lesson, again: bool) -> Addition:
        """An embedding hardly tells "do" from "avoid", so a warning folds only into a warning."""
        cosines = self._cosines(lesson.text, [each.text for each in self.lessons])
        for at in sorted(np.flatnonzero(cosines >= SAME_LESSON), key=lambda at: -cosines[at]):
            old = self.lessons[at]
            alike = (old.outcome == HARMED) == (lesson.outcome == HARMED)
            if alike and self._cosines(lesson.anchor, [old.anchor])[0] >= SAME_ANCHOR:
                count = old.count + lesson.count if again else max(old.count, lesson.count)
                self.lessons[at] = replace(old, count=count, notes={**lesson.notes, **old.notes})
                return Addition(folded=True, novelty=0.0)
        self.lessons.append(lesson)
        return Addition(folded=False, novelty=1 - float(cosines.max(initial=0)))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if self.path is None:
            yield
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            if self.path.exists():
                self.contents = read_contents(self.path)
            yield
            write_contents(self.path, self.contents)
