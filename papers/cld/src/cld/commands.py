"""What the tool commands do, and how they print it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cld import evaluation
from cld.checkpoints import find_checkpoint
from cld.corpus import Clip, at_most, read_corpus, sound_files
from cld.detector import Detector
from cld.features import FeatureExtractor
from cld.head import STORE
from icml26 import log
from icml26.errors import UserError
from icml26.examples import give_example

NO_SPEECH = "no speech"
EXAMPLE_VOICES = {"train": ("m1", "f1", "m2", "f2", "m3"), "test": ("f3",)}


def labelled_clips(data: Sequence[Path], limit: int | None, seed: int) -> list[Clip]:
    clips = read_corpus(*data)
    return [clips[position] for position in at_most(clips, limit, seed)] if limit else clips


def train(
    data: Sequence[Path],
    out: Path,
    encoder: str,
    beta: float | None,
    gates: int,
    max_iter: int,
    limit: int | None,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    from cld import training
    from cld.estimator import ConvexClassifier

    clips = labelled_clips(data, limit, seed)
    training.require_two_languages(clips, ", ".join(map(str, data)))
    STORE.check_writable(out)
    classifier = ConvexClassifier(
        n_gates=gates,
        max_iter=max_iter,
        backend="cpu" if device == "cpu" else None,
        random_state=seed,
    )
    extractor = FeatureExtractor(find_checkpoint(encoder), device)
    head = training.train_head(clips, extractor, classifier, [beta] if beta else training.BETAS)
    head.save(out)
    record = head.config.training
    if as_json:
        log.print_json({"head": str(out), **head.config.model_dump(mode="json")})
        return
    solver = record["solver"]
    print(f"wrote {out}:", ", ".join(f"{n} {label}" for label, n in record["clips"].items()))
    if (accuracy := record["validation_accuracy"]) is not None:
        print(f"cross-validated accuracy {accuracy:.1f}% at beta {record['beta']:g}")
    print(
        f"{solver['iterations']} ADMM iterations: residuals {solver['primal_residual']:.1e} and "
        f"{solver['dual_residual']:.1e}, constraint violation "
        f"{solver['constraint_violation']:.1e}, objective {solver['network_objective']:.4g}, "
        f"optimality gap {solver['optimality_gap']:.2%}"
    )


def detect(head: str, audio: Sequence[Path], device: str, as_json: bool) -> None:
    detector = Detector(head, device)
    _for_each_file(
        audio,
        lambda path: asdict(detector.detect(path)),
        {"margin": ".3f", "certified_radius": ".3g"},
        as_json,
    )


def transcribe(
    head: str, audio: Sequence[Path], whisper: str | None, device: str, as_json: bool
) -> None:
    detector = Detector(head, device, whisper)

    def describe(path: Path) -> dict[str, Any]:
        detection, text = detector.transcribe(path)
        return {**asdict(detection), "text": text}

    _for_each_file(audio, describe, {"text": ""}, as_json)


def _for_each_file(
    audio: Sequence[Path],
    describe: Callable[[Path], dict[str, Any]],
    formats: dict[str, str],
    as_json: bool,
) -> None:
    """Print a row a file. A bad file fails the command, but only after the others are printed."""
    paths = []
    for place in audio:
        if not (found := sound_files(place) if place.is_dir() else [place]):
            raise UserError(f"{place}: holds no sound files")
        paths += found
    results, failures = [], []
    for path in log.track(paths, "listening"):
        try:
            results.append({"path": str(path), **describe(path)})
        except UserError as error:
            if not str(error).startswith(f"{path}: "):  # the model's fault, so all would fail
                raise
            failures.append(error)
    if results and as_json:
        log.print_json(results)
    elif results:
        rows = [
            [row["path"], row["language"], *(format(row[key], formats[key]) for key in formats)]
            if row["language"]
            else [row["path"], NO_SPEECH]
            for row in results
        ]
        log.print_table(["file", "language", *(key.replace("_", " ") for key in formats)], rows)
    for failure in failures[:-1]:
        log.error(str(failure))
    if failures:
        raise failures[-1]


def evaluate(
    detector: Detector, clips: Sequence[Clip], with_transcripts: bool, as_json: bool
) -> None:
    report = evaluation.evaluate(detector, clips, with_transcripts)
    if as_json:
        log.print_json(report)
        return
    overall = report["overall"]
    groups = [*report["groups"], {"language": "all", "accent": "", **overall}]
    columns = [(metric, name) for metric in ("accuracy", "wer", "cer") for name in overall[metric]]
    names = {"head": "head", "whisper": "Whisper", "whisper_restricted": "restricted"}
    titles = {"accuracy": "acc.", "wer": "WER", "cer": "CER"}
    rows = [
        [
            *(str(group[key]) for key in ("language", "accent", "clips")),
            *(f"{group[metric][name]:.1f}" if group[metric] else "" for metric, name in columns),
        ]
        for group in groups
    ]
    header = [f"{names[name]}\n{titles[metric]} %" for metric, name in columns]
    log.print_table(["language", "accent", "clips", *header], rows)
    if overall["no_speech"]:
        log.warn(f"{overall['no_speech']} clip(s) hold no speech, and count as wrong")


def example(folder: Path, as_json: bool) -> None:
    from cld.synthesiser import write_speech

    def write(scratch: Path) -> None:
        for split, voices in EXAMPLE_VOICES.items():
            write_speech(scratch / split, voices)

    give_example(folder, write, "synthetic speech", as_json)
