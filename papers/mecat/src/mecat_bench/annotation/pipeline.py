"""From a clip to its findings, and from those to checked captions and questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from icml26.errors import UserError
from mecat_bench.annotation.acoustics import acoustics_expert
from mecat_bench.annotation.evidence import (
    PERSPECTIVES,
    Clip,
    Expert,
    Experts,
    Finding,
    Perspective,
)
from mecat_bench.annotation.filters import Checked, Filters
from mecat_bench.annotation.music import music_expert
from mecat_bench.annotation.speech import SpeechExpert
from mecat_bench.annotation.tagger import tag_findings
from mecat_bench.annotation.writing import Brief, Writer
from mecat_bench.tasks import contents_of


@dataclass(frozen=True)
class Annotation:
    brief: Brief
    drafts: Sequence[Checked]


def tag_experts() -> dict[Perspective, list[Expert]]:
    return {each: [partial(tag_findings, perspective=each)] for each in PERSPECTIVES}


def standard_experts(speech: SpeechExpert) -> dict[Perspective, list[Expert]]:
    """Add to a list, or replace it, to plug in your own."""
    experts = tag_experts()
    experts["speech"].append(speech)
    experts["music"].append(music_expert)
    experts["environment"].append(acoustics_expert)
    return experts


def consult(experts: Experts, clip: Clip) -> Brief:
    wanted = {*contents_of(clip.domain), "environment"}
    findings = {
        perspective: [finding for expert in team for finding in _findings(expert, clip)]
        for perspective, team in experts.items()
        if perspective in wanted
    }
    return Brief(clip, findings)


def _findings(expert: Expert, clip: Clip) -> list[Finding]:
    found = expert(clip)
    found = [found] if isinstance(found, str | Finding) else found
    if not isinstance(found, Sequence) or not all(isinstance(f, str | Finding) for f in found):
        raise UserError(f"{clip.key}: an expert gave {found!r:.60}, not a list of sentences")
    return [Finding(each) if isinstance(each, str) else each for each in found]


def annotate(briefs: Sequence[Brief], writer: Writer, filters: Filters) -> Iterator[Annotation]:
    for brief in writer.reason(briefs):
        yield Annotation(brief, filters(brief, writer.write(brief)))
