"""One user's annotations. Each query is one file, whole after every save."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, ValidationError

from bespoke.answers import Answer
from bespoke.benchmark import Query, natural, plain_id
from bespoke.layouts import ANNOTATIONS, FORMAT, read_annotation
from icml26.errors import UserError
from icml26.files import write_atomically
from icml26.settings import Settings, first_problem

NAME = re.compile(r"\w([\w .@-]{0,78}\w)?")


class Mark(Settings):
    score: Annotated[int, Field(ge=1, le=5)] | None = None
    feedback: str = ""


class Response(Settings):
    contents: str = ""
    need_alignment: Mark = Mark()
    content_depth: Mark = Mark()
    tone: Mark = Mark()
    explanation_style: Mark = Mark()


class Draft(Settings):
    """With the field names of BESPOKE's own files."""

    format: int = FORMAT
    revision: NonNegativeInt = 0
    query: str = ""
    gold_information_need: str = ""
    response_list: tuple[Response, ...] = ()
    held_out: tuple[Response, ...] = ()
    gold_response: str = ""
    gold_information: tuple[str, ...] = ()
    model_labelled: bool = False


class Outdated(Exception):
    """The file has been saved from elsewhere since the page read it."""


def check_name(name: str, what: str) -> str:
    if not NAME.fullmatch(name):
        raise UserError(
            f"{what} {name!r}: must be letters and digits, perhaps with - _ . @ between"
        )
    return name


def _draft_of(query: Query) -> Draft:
    responses = [
        {"contents": shot.response, **{key: vars(rating) for key, rating in shot.ratings.items()}}
        for shot in query.shots
    ]
    known = {
        "query": query.text,
        "gold_information_need": query.need,
        "gold_information": query.claims,
    }
    return Draft.model_validate({**known, "response_list": responses})


class Drafts:
    def __init__(
        self,
        benchmark: Path,
        user: str,
        queries: Sequence[Query] = (),
        answers: Sequence[Answer] = (),
    ) -> None:
        self.user, self._folder = user, benchmark / ANNOTATIONS / check_name(user, "--user")
        self._published = {query.id: _draft_of(query) for query in queries if query.user == user}
        self._answers = [each for each in answers if each.user == user and not each.failure]

    def _path(self, number: str) -> Path:
        return self._folder / f"query-id_{check_name(number, 'the query id')}.json"

    def _saved(self, number: str) -> Draft:
        if not (path := self._path(number)).exists():
            return self._published.get(number, Draft())
        try:
            return Draft.model_validate(read_annotation(path).fields)
        except ValidationError as error:
            raise UserError(f"{path}: {first_problem(error)}") from error

    def all(self) -> dict[str, Any]:
        """By id. Answers are offered in the order of their text, which hides their system."""
        numbers = {
            *self._published,
            *(plain_id(p.stem) for p in self._folder.glob("query-id_*.json")),
        }
        found = {}
        for number in sorted(numbers, key=natural):
            draft = self._saved(number)
            known = {each.contents for each in (*draft.response_list, *draft.held_out)}
            offered = {each.response for each in self._answers if each.query_id == number} - known
            listed = (*draft.response_list, *(Response(contents=text) for text in sorted(offered)))
            found[number] = draft.model_copy(update={"response_list": listed}).model_dump(
                mode="json"
            )
        return found

    def save(self, number: str, draft: Draft) -> int:
        """Returns the new revision."""
        if draft.revision != self._saved(number).revision:
            raise Outdated
        values = draft.model_dump(mode="json") | {"format": FORMAT, "revision": draft.revision + 1}
        write_atomically(
            self._path(number), json.dumps(values, indent=2, ensure_ascii=False) + "\n"
        )
        return draft.revision + 1
