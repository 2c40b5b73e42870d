"""`mecat run`."""

from collections.abc import Sequence
from pathlib import Path

from icml26 import log
from icml26.errors import UserError
from icml26.llm import SERVER_PREFIX, load_model
from icml26.llm.cache import ReplyCache
from mecat_bench import running
from mecat_bench.clips import find_clips
from mecat_bench.plugins import load_function
from mecat_bench.references import read_references
from mecat_bench.tasks import ASPECTS, TEXT
from mecat_bench.writers import check_output, write_rows


def run(
    model: str,
    audio: Sequence[Path],
    out: Path,
    questions: str | None,
    aspects: Sequence[str],
    max_tokens: int,
    concurrency: int,
    as_json: bool,
) -> None:
    check_output(out, [questions] if questions else [], [".jsonl", ".csv"])
    progress = out.with_name(f"{out.name}.progress")
    if out.exists() and not progress.exists():
        raise UserError(f"{out}: holds a finished run; choose another name, or delete it")
    clips, prompts = find_clips(audio), {TEXT: ""} if questions else _prompts(aspects)
    if questions:
        queries = running.question_queries(clips, read_references(questions))
    else:
        queries = running.caption_queries(clips, prompts)
    if model.startswith(SERVER_PREFIX):
        served = load_model(model, batch_size=concurrency, cache=progress)
        listener, name = running.chat_listener(served, max_tokens), served.version
    else:
        listener, name = running.function_listener(load_function(model)), model
    journal = ReplyCache(progress)
    wanted = {f"{query.aspect} {query.key}" for query in queries}
    ever_wanted = wanted.union(journal.get("wanted") or ())
    journal.put("wanted", sorted(ever_wanted))
    answers = running.ask_all(listener, name, queries, journal)
    unanswered = [query for query in queries if query not in answers]
    if not answers:
        raise UserError(
            f"{model}: every reply was empty, refused or cut off; try a larger --max-tokens"
        )
    rows = [
        {"key": key, **{aspect: said.get(aspect, "") for aspect in prompts}}
        for key, said in running.by_key(answers).items()
    ]
    write_rows(out, rows)
    if unanswered:
        log.warn(
            f"{len(unanswered):,} replies were empty, refused or cut off; "
            "run again with a larger --max-tokens to ask only those"
        )
    elif wanted < ever_wanted:
        log.warn(f"{progress} is kept, as it holds answers of a wider run that this one left out")
    else:
        journal.delete()
    if as_json:
        gaps = [{"key": query.key, "aspect": query.aspect} for query in unanswered]
        log.print_json({"out": str(out), "answered": len(answers), "unanswered": gaps})
    else:
        print(f"{len(answers):,} of {len(queries):,} answers are in {out}")


def _prompts(aspects: Sequence[str]) -> dict[str, str]:
    prompts = {}
    for aspect, _, prompt in (each.partition("=") for each in aspects):
        if aspect not in ASPECTS:
            raise UserError(f"--aspect {aspect}: choose from {', '.join(ASPECTS)}")
        prompts[aspect] = prompt or running.PROMPTS[aspect]
    return prompts or running.PROMPTS
