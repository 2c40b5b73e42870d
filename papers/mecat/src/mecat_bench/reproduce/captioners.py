"""Real systems on real clips: our own pipeline, and Whisper, which hears only speech."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from icml26.data.common import COMMON_VOICE, ESC10
from icml26.harness import Context, Outcome
from icml26.llm import load_model
from icml26.pinned import MINIATURE
from mecat_bench.annotation.filters import load_filters
from mecat_bench.annotation.output import evidence_of
from mecat_bench.annotation.pipeline import (
    Annotation,
    annotate,
    consult,
    standard_experts,
    tag_experts,
)
from mecat_bench.annotation.settings import Thresholds
from mecat_bench.annotation.speech import SpeechExpert
from mecat_bench.annotation.tagger import Tagger
from mecat_bench.annotation.tagger_training import (
    Recordings,
    held_out,
    labelled_folders,
    train_tagger,
)
from mecat_bench.annotation.writing import CAPTIONS, Writer
from mecat_bench.clips import find_clips, read_clip, sound_files
from mecat_bench.metric import Scorer
from mecat_bench.predictions import Predictions
from mecat_bench.references import Benchmark, read_references
from mecat_bench.reproduce.datasets import BANDS, INSTRUMENTS, JAZZ, ORCHESTRA, TRUMPET
from mecat_bench.reproduce.jobs import MODEL, Captioning, Tagging, located
from mecat_bench.reproduce.profiles import TRAINED, Source
from mecat_bench.scoring import score_groups
from mecat_bench.tasks import ASPECTS, TEXT
from mecat_bench.totals import Ledger

Texts = dict[str, dict[str, str]]

VALIDATION_LOCALE = "id"
SHOWN = 16

_whisper = lru_cache(maxsize=1)(SpeechExpert)


def tag(job: Tagging, context: Context) -> Outcome:
    if job.folder:
        training, validation = held_out(labelled_folders(located(job.folder, context)))
    else:
        training, validation = _real_recordings(context.data)
    out = context.folder / MODEL
    record = train_tagger(training, validation, out, job.recipe, context.seed, context.device)
    return Outcome(record["average_precision"])


def _real_recordings(data: Mapping[str, Path]) -> tuple[Recordings, Recordings]:
    """Validation has ESC-10's fifth fold, one language's speakers, and one piece of music."""
    events = labelled_folders(data[ESC10.name])
    training, validation = held_out({name.partition(" - ")[2]: events[name] for name in events})
    speech = sound_files(data[COMMON_VOICE.name])[::3]
    held = [path for path in speech if path.parents[1].name == VALIDATION_LOCALE]
    music = [data[BANDS.name] / JAZZ, *sound_files(data[ORCHESTRA.name])]
    music += sound_files(data[INSTRUMENTS.name])
    return (
        {**training, "Speech": [path for path in speech if path not in held], "Music": music},
        {**validation, "Speech": held, "Music": [data[BANDS.name] / TRUMPET]},
    )


def transcribe(job: Captioning, context: Context) -> Outcome:
    """Whisper's transcript is its caption for every aspect, and its answer to every question."""
    clips, whisper = (
        find_clips([located(job.clips, context)]),
        _whisper(job.models.whisper, context.device),
    )
    said = {key: whisper.transcribe(read_clip(path)).text for key, path in clips.items()}
    judge = _Judge(job, context, clips)
    judge.score(job.captions, {"captions": {key: {TEXT: text} for key, text in said.items()}})
    if job.questions:
        entries = judge.benchmark(job.questions).entries
        judge.score(job.questions, {"answers": {e.key: {TEXT: said[e.clip]} for e in entries}})
    return Outcome(judge.totals, {"rows": judge.rows, "said": dict(list(said.items())[:SHOWN])})


def caption(job: Captioning, context: Context) -> Outcome:
    clips, models, device = find_clips([located(job.clips, context)]), job.models, context.device
    trained = models.tagger == TRAINED
    tagger = Tagger(
        str(context.needs[0].folder / MODEL) if trained else models.tagger, device=device
    )
    experts = standard_experts(_whisper(models.whisper, device)) if job.experts else tag_experts()
    briefs = [consult(experts, tagger(key, read_clip(path))) for key, path in clips.items()]
    model = load_model(_writer_name(job, context), device, batch_size=18, cache=False)
    writer = Writer(model, job.style, context.seed)
    filters = load_filters(models.nli, models.clap, Thresholds(), device)
    done = {each.brief.clip.key: each for each in annotate(briefs, writer, filters)}

    judge = _Judge(job, context, clips)
    best = {key: _one_caption_each(each, prefer_kept=True) for key, each in done.items()}
    first = {key: _one_caption_each(each, prefer_kept=False) for key, each in done.items()}
    order = np.random.default_rng(context.seed).permutation(list(best)).tolist()
    swapped = {key: best[other] for key, other in zip(order, order[1:] + order[:1], strict=True)}
    judge.score(job.captions, {"captions": best, "unfiltered": first, "swapped": swapped})
    if job.questions:
        answers = _answer(judge.benchmark(job.questions), done, writer)
        judge.score(job.questions, {"answers": answers})

    entries = {entry.key: entry for entry in judge.benchmark(job.captions).entries}
    fates = [checked.rejected or "kept" for each in done.values() for checked in each.drafts]
    details = {
        "rows": judge.rows,
        "domains": [[entries[key].domain, each.brief.clip.domain] for key, each in done.items()],
        "shown": [
            evidence_of(done[key])
            | {"chosen": best[key], "reference": entries[key].texts["short"][0]}
            for key in list(done)[:SHOWN]
        ],
    }
    return Outcome(
        judge.totals | {f"drafts/{fate}": fates.count(fate) for fate in sorted(set(fates))}, details
    )


def _writer_name(job: Captioning, context: Context) -> str:
    if job.models.writer != MINIATURE:
        return job.models.writer
    from icml26.llm.miniature import save_miniature

    save_miniature(context.folder / MINIATURE, CAPTIONS.values(), seed=context.seed)
    return str(context.folder / MINIATURE)


def _one_caption_each(annotation: Annotation, prefer_kept: bool) -> dict[str, str]:
    """The first whole draft of each aspect, or the first that the filters kept if there is one."""
    drafts = [checked for checked in annotation.drafts if checked.draft.text]
    if prefer_kept:
        drafts.sort(key=lambda checked: bool(checked.rejected))
    return {
        aspect: next((each.draft.text for each in drafts if each.draft.kind == aspect), "None")
        for aspect in ASPECTS
    }


def _answer(questions: Benchmark, done: Mapping[str, Annotation], writer: Writer) -> Texts:
    asked: dict[str, dict[str, str]] = {}
    for entry in questions.entries:
        asked.setdefault(entry.clip, {})[entry.key] = entry.question
    return {
        key: {TEXT: answer}
        for clip, own in asked.items()
        for key, answer in zip(
            own, writer.answers(done[clip].brief, list(own.values())), strict=True
        )
    }


class _Judge:
    """Scores on the clips at hand, clamped and with no fluency penalty. An empty text gets 0."""

    def __init__(self, job: Captioning, context: Context, clips: Mapping[str, Path]) -> None:
        self._scorer, self._context = Scorer.load(job.encoder, device=context.device), context
        self._clips = clips
        self._benchmarks: dict[Source, Benchmark] = {}
        self.totals: dict[str, float] = {}
        self.rows: dict[str, Any] = {}
        """By system: each clip's (sum of DATE, count, weight) for every group."""

    def benchmark(self, source: Source) -> Benchmark:
        if source not in self._benchmarks:
            whole = read_references(located(source, self._context))
            entries = [each for each in whole.entries if each.clip in self._clips]
            self._benchmarks[source] = replace(whole, entries=entries)
        return self._benchmarks[source]

    def score(self, source: Source, systems: Mapping[str, Texts]) -> None:
        predictions = [Predictions(name, texts) for name, texts in systems.items()]
        for card in score_groups(
            self.benchmark(source).groups(), predictions, self._scorer, clamp=True
        ):
            ledger = Ledger.of(card)
            weights = np.broadcast_to(ledger.weights, ledger.counts.shape)
            self.totals[card.system.name] = ledger.means()[0, 0, -1]
            self.rows[card.system.name] = np.stack(
                [ledger.sums[:, 0], ledger.counts, weights], axis=1
            )
