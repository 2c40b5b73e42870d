"""`separate` and `labels`."""

import difflib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from icml26 import log
from icml26.log import finish
from samaudio.commands.common import Choices, open_judge
from samaudio.prompts import parse_span, phrase
from samaudio.reranking import goes_by_spans
from samaudio.separator import Separator
from samaudio.streaming import separate_file

OPEN_VOCABULARY = 500
"""A model that has met this many phrases may be expected to follow a new one."""


def separate(
    recording: Path,
    out: Path,
    text: str,
    present: Sequence[str],
    absent: Sequence[str],
    mask: str | None,
    choices: Choices,
    as_json: bool,
) -> None:
    spans = [*map(parse_span, present), *(parse_span(span, present=False) for span in absent)]
    model, sampling = choices.open()
    judged = choices.candidates > 1 and not goes_by_spans(text.strip(), spans)
    judge = open_judge(choices.judge, choices.device) if judged else None
    _warn_if_unknown(phrase(text), model.config.labels)
    done = separate_file(
        model, recording, out, text, spans, mask, sampling, choices.candidates, judge, choices.seed
    )
    result = asdict(done) | {"target": str(done.target), "residual": str(done.residual)}
    finish(as_json, result, f"wrote {done.target} and {done.residual}, of {done.seconds:.1f} s")


def _warn_if_unknown(text: str, labels: Sequence[str]) -> None:
    if text and text not in labels and len(labels) < OPEN_VOCABULARY:
        inside = [label for label in labels if label in text or text in label]
        near = inside or difflib.get_close_matches(text, labels, n=1)
        advice = f"try {' or '.join(map(repr, near))}" if near else "`samaudio labels` lists them"
        log.warn(f"{text!r} is not among this model's {len(labels)} sounds; {advice}")


def list_labels(reference: str, as_json: bool) -> None:
    config = Separator.load(reference).config
    result = {"labels": config.labels, "visual": bool(config.picture_width)}
    finish(as_json, result, "\n".join(config.labels))
