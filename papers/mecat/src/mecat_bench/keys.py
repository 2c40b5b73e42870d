"""Matches predictions with references, and accounts for every key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from icml26 import log
from icml26.errors import UserError
from mecat_bench.predictions import Predictions
from mecat_bench.references import Benchmark, Group
from mecat_bench.tasks import TEXT

Missing = Literal["error", "zero", "skip"]

FEW_CLIPS = 30


@dataclass(frozen=True)
class KeyReport:
    missing: list[str]
    """References with no prediction, or an empty one, in some group."""
    unknown: list[str]
    duplicate: list[str]


def match_keys(
    benchmark: Benchmark, systems: Sequence[Predictions], missing: Missing = "error"
) -> tuple[list[Group], list[KeyReport]]:
    """The groups to score, the same for every system, and what is amiss with each one's keys."""
    given = {aspect for system in systems for said in system.texts.values() for aspect in said}
    groups = [group for group in benchmark.groups() if given & {TEXT, group.subtask.aspect}]
    if given and not groups:
        raise UserError(
            f"{systems[0].name}: has {', '.join(sorted(given))} captions, "
            f"and {benchmark.name} has no references of that kind"
        )
    reports = [_report(benchmark, groups, system, missing) for system in systems]
    if missing == "skip":
        groups = [_answered(group, systems) for group in groups]
        if not (groups := [group for group in groups if group.entries]):
            raise UserError("the systems have no clip in common")
    if small := [group.subtask.name for group in groups if len(group.entries) < FEW_CLIPS]:
        log.warn(
            f"under {FEW_CLIPS} clips in {', '.join(small)}: discriminability is coarse there "
            "(0 for a lone clip), and intervals are too narrow"
        )
    return groups, reports


def _answered(group: Group, systems: Sequence[Predictions]) -> Group:
    aspect = group.subtask.aspect
    entries = [e for e in group.entries if all(system.get(e.key, aspect) for system in systems)]
    return Group(group.subtask, entries)


def _report(
    benchmark: Benchmark, groups: Sequence[Group], system: Predictions, missing: Missing
) -> KeyReport:
    known = {entry.key for entry in benchmark.entries}
    if not any(system.texts.get(key) for key in known):
        raise UserError(
            f"{system.name}: has no prediction for any key of {benchmark.name} "
            f"(it has {_some(list(system.texts))}; expected {_some(sorted(known))})"
        )
    lacking = {
        entry.key
        for group in groups
        for entry in group.entries
        if not system.get(entry.key, group.subtask.aspect)
    }
    report = KeyReport(
        sorted(lacking),
        sorted(system.texts.keys() - known - benchmark.set_aside),
        system.duplicates,
    )
    gap = f"{system.name}: no prediction for {len(lacking):,} of {len(known):,} keys"
    if lacking and missing == "error":
        unknown = f", and {len(report.unknown):,} unknown keys" if report.unknown else ""
        raise UserError(
            f"{gap} ({_some(report.missing)}){unknown}; "
            "add --missing zero to score them 0, or --missing skip to leave them out"
        )
    if lacking:
        fate = "they score 0" if missing == "zero" else "they are left out, which moves every score"
        log.warn(f"{gap} ({_some(report.missing)}); {fate}")
    for keys, what in ((report.unknown, "unknown"), (report.duplicate, "duplicate")):
        if keys:
            log.warn(f"{system.name}: {len(keys):,} {what} key(s) ignored ({_some(keys)})")
    return report


def _some(keys: Sequence[str]) -> str:
    return ", ".join(key[:60] for key in keys[:3]) + ("…" if len(keys) > 3 else "")
