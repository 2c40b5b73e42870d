"""`warm-start`, `train`, `evaluate` and `cues`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from icml26 import log
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.files import check_apart, check_writable, write_atomically
from icml26.launching import leads
from icml26.llm import SERVER_PREFIX, load_model
from icml26.records import write_records
from icml26.settings import with_overrides
from robusttom import training
from robusttom.cues import ground, heat_map
from robusttom.defaults import Method, reply_tokens
from robusttom.evaluation import predict, summarise
from robusttom.items import FORMAT
from robusttom.pages import cues_page
from robusttom.readers import files_of, read_items
from robusttom.storage import Saved, Source
from robusttom.warm_start import WarmStart


def warm_start(
    out: Path, frames: bool, assignments: Sequence[str], seed: int, device: str, as_json: bool
) -> None:
    settings = with_overrides(WarmStart(), assignments)
    _report(out, training.train_warm_start(out, settings, frames, device, seed), as_json)


def train(
    data: Path,
    out: Path,
    base: str,
    method: Method,
    limit: int | None,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    check_apart(out, [data, Path(base)])
    items = read_items(data)[:limit]
    try:
        training.check_trainable(items, method)
    except UserError as error:
        raise UserError(f"{data}: {error}") from error
    recipe = with_overrides(training.default_recipe(Source.find(base)), assignments)
    _report(out, training.train(items, base, out, method, recipe, device, seed), as_json)


def _report(out: Path, saved: Saved, as_json: bool) -> None:
    if leads():
        last = saved.history[-max(1, len(saved.history) // 10) :]
        ended = ", ".join(f"{name} {fmean(step[name] for step in last):.3g}" for name in last[0])
        result = {"model": log.shown(out), "steps": saved.history}
        log.finish(as_json, result, f"{log.shown(out)} ended at {ended.replace('_', ' ')}")


def evaluate(
    data: Path,
    name: str,
    out: Path | None,
    thinking: bool | None,
    max_tokens: int | None,
    limit: int | None,
    device: str,
    as_json: bool,
) -> None:
    if out:
        check_writable(out, (".jsonl",))
        check_apart(out, files_of(data))
    items = read_items(data)[:limit]
    source = None if name.startswith(SERVER_PREFIX) else Source.find(name)
    model = source.load(torch_device(device)) if source else load_model(name)
    manner = _manner(source.saved if source else Saved(), thinking, max_tokens)
    summary = summarise(predictions := predict(model, items, *manner))
    if out:
        rows = (
            {
                "format": FORMAT,
                "id": p.item.id,
                "reply": p.reply,
                "choice": p.choice,
                "right": p.right,
            }
            for p in predictions
        )
        write_records(out, rows)
    if as_json:
        log.print_json(summary)
        return
    shares = {"all": summary["accuracy"], "by chance": summary["chance"]}
    shares |= {
        f"{key} {k}": v for key in ("type", "order") for k, v in summary[f"by_{key}"].items()
    }
    if twins := summary.get("counterfactual"):
        shares |= {"both of a pair of twins": twins["both"], "drop on twins": twins["drop"]}
    log.print_table(["questions", "accuracy"], [[k, f"{v:.1%}"] for k, v in shares.items()])
    print(f"{summary['unanswered']:.1%} of {len(items):,} replies gave no one option")


def cues(
    data: Path,
    name: str,
    out: Path | None,
    examples: int,
    thinking: bool | None,
    max_tokens: int | None,
    limit: int | None,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    if out:
        check_writable(out, (".html",))
    if not (items := [item for item in read_items(data) if item.cues][:limit]):
        raise UserError(f"{data}: no question has cues; list the deciding words in a cues column")
    source = Source.find(name)
    policy, manner = source.load(torch_device(device)), _manner(source.saved, thinking, max_tokens)
    grounding = ground(policy, items, *manner, seed)
    if out:
        maps = [
            heat_map(policy, i, *manner, seed) for i in log.track(items[:examples], "heat maps")
        ]
        write_atomically(out, cues_page(grounding, maps, log.shown(name)))
    sentence = (
        "the cues are {text_share:.1%} of the story and get {attention_share:.1%} of the "
        "attention; accuracy is {accuracy:.1%}, {cues_masked:.1%} without them, and "
        "{others_masked:.1%} without as many other tokens"
    )
    log.finish(as_json, grounding.summary(), sentence.format(**grounding.summary()))


def _manner(saved: Saved, thinking: bool | None, max_tokens: int | None) -> tuple[bool, int]:
    thinks = saved.thinking if thinking is None else thinking
    return thinks, max_tokens or reply_tokens(thinks, saved.terse)
