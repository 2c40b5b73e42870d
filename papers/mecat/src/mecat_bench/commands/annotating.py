"""`mecat annotate`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from icml26 import log
from icml26.errors import UserError
from icml26.files import atomic_folder, check_unused
from icml26.llm import load_model
from icml26.settings import Settings
from mecat_bench.annotation.evidence import PERSPECTIVES, Expert, Perspective
from mecat_bench.annotation.filters import load_filters
from mecat_bench.annotation.output import cut_clips, write_benchmark
from mecat_bench.annotation.pipeline import Annotation, annotate, consult, standard_experts
from mecat_bench.annotation.settings import Models, Style, Thresholds
from mecat_bench.annotation.speech import SpeechExpert
from mecat_bench.annotation.tagger import Tagger
from mecat_bench.annotation.writing import Writer
from mecat_bench.clips import find_clips, read_clip
from mecat_bench.plugins import load_function


class Setup(Settings):
    models: Models
    experts: tuple[str, ...]
    style: Style
    thresholds: Thresholds
    seed: int


def build(
    audio: Sequence[Path], out: Path, setup: Setup, concurrency: int, device: str, as_json: bool
) -> None:
    check_unused(out)  # an earlier output may hold corrections made by hand
    with atomic_folder(out) as scratch:
        clips = cut_clips(find_clips(audio), scratch)
        annotations = _annotations(clips, setup, concurrency, device)
        tally = write_benchmark(scratch, annotations, setup.model_dump(mode="json"))
    if not tally["kept"]:
        log.warn(f"the filters kept nothing; {out / 'evidence.jsonl'} says why")
    if as_json:
        log.print_json({"out": str(out), **tally})
        return
    fates = {"kept": tally["kept"], **{f"rejected: {n}": c for n, c in tally["rejected"].items()}}
    log.print_table(["captions and answers", ""], [[fate, f"{n:,}"] for fate, n in fates.items()])
    print(
        f"\n{out}: captions for {tally['captioned']:,} of {tally['clips']:,} clips, "
        f"and {tally['questions']:,} questions. All are model-written."
    )


def _annotations(
    clips: Mapping[str, Path], setup: Setup, concurrency: int, device: str
) -> Iterator[Annotation]:
    models, added = setup.models, [_own_expert(each) for each in setup.experts]
    writer = Writer(load_model(models.writer, device, concurrency), setup.style, setup.seed)
    tagger = Tagger(models.tagger, setup.thresholds.threshold, device)
    experts = standard_experts(SpeechExpert(models.whisper, device))
    for perspective, expert in added:
        experts[perspective].append(expert)
    filters, keys = load_filters(models.nli, models.clap, setup.thresholds, device), list(clips)
    with log.progress("clips", len(keys)) as advance:
        for start in range(0, len(keys), concurrency):
            tagged = [
                tagger(key, read_clip(clips[key])) for key in keys[start : start + concurrency]
            ]
            for annotation in annotate(
                [consult(experts, clip) for clip in tagged], writer, filters
            ):
                yield annotation
                advance(1)


def _own_expert(option: str) -> tuple[Perspective, Expert]:
    kind, _, function = option.partition("=")
    if kind not in PERSPECTIVES:
        raise UserError(f"--expert {option}: begin it with {'=, '.join(PERSPECTIVES)}=")
    return kind, load_function(function)
