"""Judges answers, and keeps what failed apart from what was scored."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

from pydantic import TypeAdapter, ValidationError

from bespoke.answers import FORMAT, Answer, check_format
from bespoke.benchmark import CRITERIA, Benchmark, Query, Rating
from bespoke.judging.asking import Failure
from icml26.records import read_records, write_records
from icml26.settings import first_problem

MOST_CHARACTERS = 60_000
MEASURES = {**CRITERIA, "recall": "Recall", "average": "Average"}


class Finder(Protocol):
    def finds(self, pairs: Sequence[tuple[str, str]]) -> list[bool | Failure]: ...


class Judge(Protocol):
    def rubrics(self, queries: Sequence[Query]) -> list[str | Failure]: ...

    def rate(self, cases: Sequence[tuple[Query, str]]) -> list[dict[str, Rating] | Failure]: ...


@dataclass(frozen=True)
class Verdict:
    system: str
    user: str
    query_id: str
    query: str
    need: str
    response: str
    rubric: str = ""
    ratings: dict[str, Rating] = field(default_factory=dict)
    claims: dict[str, bool | None] = field(default_factory=dict)
    """Whether the response states each. None where the judge failed."""
    failure: str = ""
    """Why there are no ratings."""
    judge: str = ""
    model_labelled: bool = False

    @property
    def recall(self) -> float | None:
        decided = [found for found in self.claims.values() if found is not None]
        return fmean(decided) if decided else None


def _without_verdict_on(response: str, query: Query) -> Query:
    """The judge never sees the user's verdict on the very response, nor a rubric made from it."""
    others = [shot for shot in query.shots if shot.response.split() != response.split()]
    return query if len(others) == len(query.shots) else replace(query, shots=others, rubric="")


def rate_with_rubrics(
    judge: Judge, cases: Sequence[tuple[Query, str]]
) -> list[tuple[str, dict[str, Rating] | Failure]]:
    """Each case's rubric and ratings. A query that has shots and no rubric is written one."""
    cases = [(_without_verdict_on(response, query), response) for query, response in cases]
    lacking = {id(query): query for query, _ in cases if query.shots and not query.rubric}
    written = dict(zip(lacking, judge.rubrics(list(lacking.values())), strict=True))
    rubrics = [written.get(id(query), query.rubric) for query, _ in cases]
    paired = zip(cases, rubrics, strict=True)
    ready = [(replace(q, rubric=r), text) for (q, text), r in paired if isinstance(r, str)]
    rated = iter(judge.rate(ready))
    return [
        (each, next(rated)) if isinstance(each, str) else ("", Failure(f"no rubric: {each.cause}"))
        for each in rubrics
    ]


def judge_answers(
    benchmark: Benchmark, answers: Sequence[Answer], judge: Judge, finder: Finder | None = None
) -> list[Verdict]:
    """One for each system and query, even if it gave no answer. `finder` measures recall."""
    given, verdicts = {(each.system, each.key): each for each in answers}, []
    for system in dict.fromkeys(each.system for each in answers):
        for query in benchmark.queries:
            answer = given.get(
                (system, query.key), Answer(system, *query.key, "", (), "none given")
            )
            failure = answer.failure and f"no answer: {answer.failure}"
            if len(answer.response) > MOST_CHARACTERS:
                failure = f"the response is past the limit of {MOST_CHARACTERS:,} characters"
            asked = (system, *query.key, query.text, query.need, answer.response)
            verdicts.append(
                Verdict(*asked, failure=failure, model_labelled=benchmark.model_labelled)
            )
    queries = {query.key: query for query in benchmark.queries}
    cases = {
        at: (queries[each.user, each.query_id], each.response)
        for at, each in enumerate(verdicts)
        if not each.failure
    }
    rated = rate_with_rubrics(judge, list(cases.values()))
    pairs = [(response, claim) for query, response in cases.values() for claim in query.claims]
    found = dict(zip(pairs, finder.finds(pairs), strict=True)) if finder else {}
    for (at, (query, response)), (rubric, ratings) in zip(cases.items(), rated, strict=True):
        claims = {claim: found[response, claim] for claim in query.claims} if finder else {}
        verdicts[at] = replace(
            verdicts[at],
            rubric=rubric,
            ratings={} if isinstance(ratings, Failure) else ratings,
            claims={k: None if isinstance(v, Failure) else v for k, v in claims.items()},
            failure=ratings.cause if isinstance(ratings, Failure) else "",
        )
    return verdicts


def summarise(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """A criterion is 20 × its mean score, and recall is in percent. None where nothing was scored.

    The average is of those five.
    """

    def mean(values: Iterable[float | None], scale: int) -> float | None:
        known = [value for value in values if value is not None]
        return scale * fmean(known) if known else None

    rated = [each for each in verdicts if each.ratings]
    scores = {key: mean((each.ratings[key].score for each in rated), 20) for key in CRITERIA}
    scores["recall"] = mean((each.recall for each in verdicts), 100)
    return {
        **scores,
        "average": None if None in scores.values() else mean(scores.values(), 1),
        "queries": len(verdicts),
        "failed": len(verdicts) - len(rated),
        "failed_claims": sum(found is None for each in verdicts for found in each.claims.values()),
    }


def grouped(verdicts: Iterable[Verdict], by: str) -> dict[str, list[Verdict]]:
    groups: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        groups.setdefault(getattr(verdict, by), []).append(verdict)
    return groups


def write_verdicts(path: Path, verdicts: Iterable[Verdict]) -> None:
    write_records(path, ({"format": FORMAT, **asdict(verdict)} for verdict in verdicts))


def read_verdicts(path: Path) -> list[Verdict]:
    adapter, verdicts = TypeAdapter(Verdict), []
    for record in read_records(path):
        check_format(record)
        try:
            verdicts.append(verdict := adapter.validate_python(record.fields))
        except ValidationError as error:
            cause = f"not a verdict of `bespoke judge` ({first_problem(error)})"
            raise record.error(cause) from error
        whole = verdict.ratings.keys() == CRITERIA.keys()
        if verdict.ratings and not (
            whole and all(1 <= r.score <= 5 for r in verdict.ratings.values())
        ):
            raise record.error("ratings must give each of the four criteria a score from 1 to 5")
    return verdicts
