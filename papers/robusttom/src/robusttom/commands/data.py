"""`audit` and `generate`, which need no torch."""

from pathlib import Path
from typing import Any

from icml26 import log
from icml26.errors import UserError
from icml26.files import (
    atomic_folder,
    check_apart,
    check_unused,
    check_writable,
    write_atomically,
)
from icml26.llm import load_model
from icml26.settings import from_options
from robusttom.audit.filtering import resistant_subset
from robusttom.audit.findings import Audit, Thresholds, audit_items
from robusttom.audit.probes import FEWEST_ITEMS
from robusttom.audit.proposals import propose, read_rules
from robusttom.items import write_items
from robusttom.pages import audit_page
from robusttom.readers import files_of, read_items
from robusttom.stories.corpus import write_corpus


def audit(
    data: Path,
    out: Path | None,
    subset: Path | None,
    controls: bool,
    own_rules: Path | None,
    proposer: str | None,
    limits: dict[str, float],
    seed: int,
    device: str,
    as_json: bool,
) -> bool:
    """Returns whether a shortcut was found."""
    for path, suffix in ((out, ".html"), (subset, ".jsonl")):
        if path:
            check_writable(path, (suffix,))
            check_apart(path, [*files_of(data), own_rules])
    thresholds, rules = (
        from_options(Thresholds, **limits),
        read_rules(own_rules) if own_rules else [],
    )
    every = read_items(data)
    items = [item for item in every if controls or item.order != 0]
    if len(items) < len(every):
        log.info(f"left out {len(every) - len(items):,} control questions, of order 0")
    if (stories := len({item.group for item in items})) < FEWEST_ITEMS:
        raise UserError(f"{data}: an audit needs {FEWEST_ITEMS} different stories, not {stories}")
    more: dict[str, Any] = {}
    if proposer:
        proposals = propose(load_model(proposer, device), items, seed=seed)
        items, rules = proposals.probe_set, [*rules, *proposals.rules]
        more["proposed"] = [
            r.model_dump(mode="json", exclude_defaults=True) for r in proposals.rules
        ]
        more["unusable_replies"] = proposals.unusable
        say = log.info if proposals.rules else log.warn
        say(f"{proposer}: {len(proposals.rules)} rules; {proposals.unusable} replies held none")
    found = audit_items(items, rules, thresholds)
    kept = resistant_subset(found, seed) if subset else []
    if subset and not kept:
        raise UserError(f"{data}: no part of it resists the shortcuts; audit it without --filter")
    if out:
        write_atomically(out, audit_page(found, log.shown(data.resolve().name)))
    if subset:
        write_items(subset, kept)
        more["kept"] = len(kept)
        log.info(f"{log.shown(subset)} holds {len(kept):,} of {len(items):,} questions")
    if not as_json:
        _print_slices(found)
    log.finish(as_json, {**found.to_json(), **more}, f"{log.shown(data)}: {found.verdict}")
    return found.verdict != "free"


def _print_slices(found: Audit) -> None:
    rows = []
    for finding in found.findings:
        best = (finding.shortcuts or finding.probes)[0]
        fired = [
            t for t, on in (("rule", best.flagged), ("lexical", finding.lexical_flagged)) if on
        ]
        rows.append(
            [
                finding.name,
                f"{len(finding.rows):,}",
                best.rule.name or str(best.rule),
                f"{best.accuracy:.1%}",
                f"{best.baseline:.1%}",
                f"{best.p:.2g}",
                f"{finding.lexical:.3f}",
                " and ".join(fired),
            ]
        )
    header = ["questions", "count", "best rule", "accuracy", "baseline", "p", "lexical", "shortcut"]
    log.print_table(header, rows)


def generate(
    out: Path, train: int, test: int, prone: bool, frames: bool, seed: int, as_json: bool
) -> None:
    check_unused(out)
    with atomic_folder(out) as scratch:
        counts = write_corpus(scratch, train, test, seed, prone, frames)
    result = {"folder": log.shown(out), "questions": counts}
    log.finish(as_json, result, f"{log.shown(out)} holds {', '.join(counts)}")
