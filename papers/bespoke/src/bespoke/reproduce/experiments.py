"""What the units do."""

from dataclasses import replace
from functools import lru_cache
from statistics import fmean

from bespoke.assistant import Answering, Assistant
from bespoke.benchmark import CRITERIA
from bespoke.defaults import Context as Knowing
from bespoke.defaults import Manner, Selection
from bespoke.example import people
from bespoke.history import Memory, Remembering
from bespoke.judging.agreement import meta_evaluate
from bespoke.judging.asking import Failure
from bespoke.judging.entailment import Entailment
from bespoke.judging.likelihood import LikelihoodJudge
from bespoke.judging.verdicts import Finder, judge_answers, rate_with_rubrics, summarise
from bespoke.judging.written import WrittenJudge
from bespoke.layouts import load_benchmark
from bespoke.reproduce import standins
from bespoke.reproduce.profiles import Judging, Published
from bespoke.retrieval import load_retriever, ndcg
from bespoke.search import LocalSearch
from icml26.harness import Context, NotRun, Outcome
from icml26.llm import SERVER_PREFIX, LanguageModel, load_model
from icml26.pinned import MINIATURE
from icml26.settings import Settings

RANDOM_ORDERS = 50
DEVELOPMENT_USERS = 4
"""The example's first users, on whom the likelihood judge's questions were worded."""
LETTERS = "ABCD"


class Selecting(Settings):
    retriever: str
    expander: str
    memory: Remembering


class Choosing(Settings):
    retriever: str
    reader: str
    answering: Answering
    context: Knowing
    searches: bool = False


class Publishing(Settings):
    published: Published
    retriever: str
    context: Knowing


def make_miniature(settings: Settings, context: Context) -> Outcome:
    from icml26.llm.miniature import save_miniature

    save_miniature(context.folder, [person.response() for person in people()])
    return Outcome({})


@lru_cache(maxsize=1)
def _opened(name: str, device: str) -> LanguageModel:
    """One unit after another uses the same model. Only a server's replies are worth keeping."""
    return load_model(name, device, cache=name.startswith(SERVER_PREFIX))


def _model(name: str, context: Context) -> LanguageModel:
    return _opened(str(context.needs[0].folder) if name == MINIATURE else name, context.device)


def select(job: Selecting, context: Context) -> Outcome:
    ((name, folder),) = context.data.items()
    data = (standins.ikat if name == "ikat" else standins.example_selections)(folder)
    model, retriever = _model(job.expander, context), load_retriever(job.retriever, context.device)
    draws = [
        Memory(model, retriever, job.memory.model_copy(update={"seed": seed})).rank(
            data.benchmark.queries, data.benchmark.histories
        )
        for seed in range(RANDOM_ORDERS if job.memory.selection is Selection.random else 1)
    ]
    scores = [fmean(ndcg(draw[at], gains) for draw in draws) for at, gains in enumerate(data.gains)]
    return Outcome({"score": fmean(scores)}, {"scores": scores, "groups": data.groups})


def choose(job: Choosing, context: Context) -> Outcome:
    ((name, folder),) = context.data.items()
    data = (standins.prefeval if name == "prefeval" else standins.example_choices)(folder)
    model, retriever = _model(job.reader, context), load_retriever(job.retriever, context.device)
    search = LocalSearch(data.corpus) if job.searches else None
    assistant = Assistant(model, retriever, search, job.answering)
    briefings = assistant.briefings(data.benchmark, job.context)
    prompts = [
        f"{briefing}\n\nWhich answer suits this user best?\n"
        + "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=True))
        for briefing, options in zip(briefings, data.options, strict=True)
    ]
    chosen = model.score_options(prompts, list(LETTERS)).argmax(axis=1)
    scores, users = (100 * (chosen == data.answers)).tolist(), [*data.benchmark.histories]
    return Outcome({"score": fmean(scores)}, {"scores": scores, "groups": users})


def _judge(job: Judging, context: Context, *criteria: str) -> WrittenJudge | LikelihoodJudge:
    model = _model(job.model, context)
    if job.manner is Manner.written:
        return WrittenJudge(model)
    return LikelihoodJudge(model, criteria or CRITERIA)


def _finder(job: Judging, context: Context) -> Finder:
    return Entailment(job.nli_model, context.device) if job.nli_model else _judge(job, context)


def judge_twins(job: Judging, context: Context) -> Outcome:
    """For each criterion and for recall: each user's ideal response's score, and its twin's."""
    (folder,) = context.data.values()
    queries = list(load_benchmark(folder).queries[DEVELOPMENT_USERS:])
    rubrics = _judge(job, context).rubrics(queries)
    queries = [
        replace(q, rubric=r) for q, r in zip(queries, rubrics, strict=True) if isinstance(r, str)
    ]
    scores: dict[str, dict[str, list[float]]] = {}
    for twin, key in enumerate(CRITERIA, 1):
        cases = [(query, query.held_out[at].response) for query in queries for at in (0, twin)]
        rated = [each for _, each in rate_with_rubrics(_judge(job, context, key), cases)]
        scores[key] = {
            query.user: [first[key].score, second[key].score]
            for query, first, second in zip(queries, rated[::2], rated[1::2], strict=True)
            if not (isinstance(first, Failure) or isinstance(second, Failure))
        }
    if not all(scores.values()):
        raise NotRun(
            f"{job.model} gave no verdict that could be read; try judging.manner=likelihood"
        )
    pairs = [
        (q.held_out[at].response, claim) for q in queries for at in (0, 1) for claim in q.claims
    ]
    found = iter(_finder(job, context).finds(pairs))
    scores["recall"] = {}
    for query in queries:
        stated = [[next(found) for _ in query.claims] for _ in (0, 1)]
        if not any(isinstance(each, Failure) for own in stated for each in own):
            scores["recall"][query.user] = [100 * own.count(True) / len(own) for own in stated]
    failed = sum(len(rubrics) - len(each) for each in scores.values())
    return Outcome({"failed": failed}, {"scores": scores, "rubric": queries[0].rubric})


def answer_and_judge(job: Publishing, context: Context) -> Outcome:
    (folder,), published = context.data.values(), job.published
    whole = load_benchmark(folder)
    benchmark = replace(whole, queries=whole.queries[: published.limit])
    model, retriever = (
        _model(published.assistant, context),
        load_retriever(job.retriever, context.device),
    )
    answers = Assistant(model, retriever, None, published.answering).answer(benchmark, job.context)
    if published.assistant == MINIATURE:  # it never stops by itself
        answers = [replace(answer, failure="") for answer in answers]
    judge, finder = _judge(published.judging, context), _finder(published.judging, context)
    verdicts = judge_answers(benchmark, answers, judge, finder)
    metrics = {name: value for name, value in summarise(verdicts).items() if value is not None}
    averages = [summarise([verdict])["average"] for verdict in verdicts]
    return Outcome(metrics, {"scores": averages, "groups": [each.user for each in verdicts]})


def agree(published: Published, context: Context) -> Outcome:
    (folder,) = context.data.values()
    queries = load_benchmark(folder).queries[: published.limit]
    if not (found := meta_evaluate(_judge(published.judging, context), queries)).users:
        raise NotRun("the judge gave no verdict that could be read")
    details = {"scores": found.scores.tolist(), "groups": found.users}
    return Outcome({"failed": len(found.failures)}, details)
