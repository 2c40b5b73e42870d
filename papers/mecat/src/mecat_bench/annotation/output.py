"""The folder that `mecat annotate` writes: the clips, the benchmark's files, and the evidence."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from icml26.audio import Sound, encoded
from icml26.errors import UserError
from mecat_bench.annotation.pipeline import Annotation
from mecat_bench.annotation.writing import QUESTIONS
from mecat_bench.clips import RATE, read_clip
from mecat_bench.records import question_key
from mecat_bench.tasks import CONTENTS, contents_of
from mecat_bench.writers import write_rows

FORMAT = 1
CLIP_SECONDS, LONGEST_WHOLE_SECONDS = 10, 12
AUDIO, CAPTION_FILE, QA_FILE, EVIDENCE_FILE = "audio", "caption.jsonl", "qa.jsonl", "evidence.jsonl"


def cut_clips(files: Mapping[str, Path], out: Path) -> dict[str, Path]:
    """Save each file at 16 kHz, in equal parts of at most ten seconds if it is long."""
    clips: dict[str, Path] = {}
    (out / AUDIO).mkdir()
    for name, path in files.items():
        samples, start = read_clip(path).samples, 0
        whole = len(samples) <= LONGEST_WHOLE_SECONDS * RATE
        for part in np.array_split(
            samples, 1 if whole else -(-len(samples) // (CLIP_SECONDS * RATE))
        ):
            key = name if whole else f"{name}_{start // RATE}_{(start + len(part)) // RATE}"
            if key in clips:
                raise UserError(f"{path}: its clip {key} has the name of another; rename the file")
            clips[key] = out / AUDIO / f"{key}.flac"
            clips[key].write_bytes(encoded(Sound(part, RATE), "FLAC"))
            start += len(part)
    return clips


def write_benchmark(
    out: Path, annotations: Iterable[Annotation], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Write the three files, and return how much was kept and what each filter turned down."""
    captions, questions, evidence = [], [], []
    fates: Counter[str] = Counter()
    for annotation in annotations:
        fates.update(checked.rejected for checked in annotation.drafts)
        captions += _caption_lines(annotation)
        questions += _question_lines(annotation)
        evidence.append(evidence_of(annotation) | {"settings": settings})
    for name, rows in ((CAPTION_FILE, captions), (QA_FILE, questions), (EVIDENCE_FILE, evidence)):
        write_rows(out / name, rows)
    return {
        "clips": len(evidence),
        "captioned": len(captions),
        "questions": len(questions),
        "domains": dict(Counter(line["domain"] for line in evidence)),
        "kept": fates.pop("", 0),
        "rejected": dict(fates),
    }


def _caption_lines(annotation: Annotation) -> list[dict[str, Any]]:
    clip = annotation.brief.clip
    kept: dict[str, list[str]] = {}
    for checked in annotation.drafts:
        if not checked.rejected and checked.draft.kind not in QUESTIONS:
            kept.setdefault(checked.draft.kind, []).append(checked.draft.text)
    absent = {each: ["None"] for each in CONTENTS if each not in contents_of(clip.domain)}
    return [{clip.key: {**kept, **absent, "domain": clip.domain}}] if kept else []


def _question_lines(annotation: Annotation) -> list[dict[str, Any]]:
    clip, lines = annotation.brief.clip, {}
    for checked in annotation.drafts:
        draft = checked.draft
        if not checked.rejected and draft.kind in QUESTIONS:
            lines[question_key(clip.key, draft.question)] = {
                "category": draft.kind,
                "difficulty": QUESTIONS[draft.kind][0],
                "question": draft.question,
                "answer": draft.text,
                "domain": clip.domain,
            }
    return [{key: line} for key, line in lines.items()]


def evidence_of(annotation: Annotation) -> dict[str, Any]:
    brief, clip = annotation.brief, annotation.brief.clip
    line = {
        "format": FORMAT,
        "key": clip.key,
        "domain": clip.domain,
        "confidence": clip.confidence,
        "tags": [asdict(tag) for tag in clip.tags],
        "findings": {
            name: [asdict(each) for each in found] for name, found in brief.findings.items()
        },
        "reasoning": brief.reasoning,
        "drafts": [
            {**asdict(checked.draft), "rejected": checked.rejected, **checked.measures}
            for checked in annotation.drafts
        ],
    }
    return json.loads(json.dumps(line, default=float))  # a user's expert may give NumPy numbers
