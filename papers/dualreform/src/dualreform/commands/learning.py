"""`train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dualreform import training
from dualreform.commands.indexing import open_corpus
from dualreform.commands.judging import usable_turns
from dualreform.logs import Logs, read_logs
from dualreform.rounds import Recipe
from icml26 import log
from icml26.errors import UserError
from icml26.launching import leads
from icml26.memory import keep_freed_memory
from icml26.settings import with_overrides


def _warm_up(names: Sequence[str]) -> Logs | None:
    if list(names) == ["none"]:
        return None
    logs = read_logs(names) if names else training.starter_logs()
    if not logs.rewrites:
        raise UserError(f"{names[0]}: holds no reference rewrites to warm up on")
    return logs


def train(
    conversations: Sequence[Path],
    corpus: Path,
    out: Path,
    warm_up: Sequence[str],
    assignments: Sequence[str],
    limit: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    if not leads():
        log.silence()
    keep_freed_memory()
    recipe, lessons = with_overrides(Recipe(), assignments), _warm_up(warm_up)
    turns, skipped = usable_turns(read_logs(conversations).turns[:limit], conversations)
    index = open_corpus(corpus, options["device"])
    saved = training.train(turns, index, out, recipe, warm_up=lessons, **options)
    if leads():
        result = {"model": log.shown(out), "turns": len(turns), "skipped": skipped}
        sentence = f"{log.shown(out)} was trained on {len(turns):,} turns"
        log.finish(as_json, {**result, "rounds": saved.history}, sentence)
