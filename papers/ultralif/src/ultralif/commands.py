"""What the tool commands do once their arguments are parsed."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from icml26 import UserError, log
from icml26.devices import torch_device
from icml26.launching import processes_on
from icml26.samples.collection import Split, fingerprint
from icml26.samples.readers import read_unlabelled
from ultralif.classifier import MODELS, Classifier, TrainingData
from ultralif.datasets import open_data
from ultralif.evaluation import Evaluation
from ultralif.network import Architecture
from ultralif.training import Recipe

SCORE_ROWS = {
    "accuracy": ("accuracy", "{:.2%}"),
    "spike_rate": ("spike rate", "{:.3f}"),
    "relative_energy": ("steps x spike rate", "{:.3f}"),
    "input_operations": ("synaptic operations, input", "{:,.0f}"),
    "hidden_operations": ("synaptic operations, hidden", "{:,.0f}"),
    "energy_nj": ("energy per sample, nJ", "{:,.2f}"),
}


def train(
    source: str,
    out: Path,
    architecture: Architecture,
    recipe: Recipe,
    steps: int,
    size: tuple[int, int] | None,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    device = torch_device(device)
    processes = processes_on(device)
    if processes.is_main_process:
        MODELS.check_writable(out)
    else:
        log.silence()
    data = TrainingData.prepare(open_data(source), steps, size, with_test=False)
    counts = {name: len(part.targets) for name, part in data.splits.items()}
    classes = ", ".join(data.classes[:12]) + ", ..." * (len(data.classes) > 12)
    log.info(
        f"{source}: {data.encoding.kind} of shape {data.encoding.shape}; "
        + ", ".join(f"{count:,} {split}" for split, count in counts.items())
        + f"; {len(data.classes)} classes: {classes}"
    )
    classifier = Classifier.fit(data, architecture, recipe, seed, device)
    is_main, world_size = processes.is_main_process, processes.num_processes
    processes.destroy_process_group()
    if not is_main:
        return
    classifier.save(out)
    log.info(f"saved {out}")
    # The test split waits for `evaluate`, so that trying options here does not tune on it.
    held_out = data.splits.get("validation")
    validation = classifier.score(held_out) if held_out else None
    if as_json:
        log.print_json(
            {
                "model": str(out),
                "samples": counts,
                "processes": world_size,
                "validation": asdict(validation) if validation else None,
                "epochs": [asdict(epoch) for epoch in classifier.history],
            }
        )
    elif validation:
        _print_scores("validation", validation)


def evaluate(
    model: str, source: str, split: Split | None, seed: int, device: str, as_json: bool
) -> None:
    classifier, data = Classifier.load(model, device), open_data(source)
    split = split or ("test" if data.part("test") else None)
    seen = [sample for sample in data.samples if sample.split != "test"]
    if split in (None, "train") and fingerprint(seen) == classifier.config.trained_on:
        log.warn(f"{model} was trained on these samples, so the scores are optimistic")
    if split:
        data = data if split == "test" else data.with_validation()
        data = replace(data, source=f"{data.source} ({split})", samples=data.part(split))
    evaluation = classifier.evaluate(data, seed)
    if as_json:
        log.print_json({"split": split or "all", **asdict(evaluation)})
    else:
        _print_scores(split or "all", evaluation)


def predict(
    model: str, paths: list[str], hard: bool, seed: int, device: str, as_json: bool
) -> None:
    """A file that cannot be read is reported, and does not cost the others their answers."""
    classifier = Classifier.load(model, device)
    classes = classifier.config.classes
    answers: list[dict[str, Any]] = []
    for path in paths:
        try:
            data = read_unlabelled(path)
            parts = [[sample] for sample in data.samples] if Path(path).is_dir() else [data.samples]
        except UserError as error:
            answers.append({"file": path, "error": str(error)})
            continue
        for samples in parts:
            try:
                rows = classifier.probabilities(replace(data, samples=samples), hard, seed)
            except UserError as error:
                answers.append({"file": samples[0].name, "error": str(error)})
                continue
            answers += [
                {
                    "file": sample.name,
                    "label": classes[row.argmax()],
                    "probability": float(row.max()),
                    "probabilities": dict(zip(classes, row.tolist(), strict=True)),
                }
                for sample, row in zip(samples, rows, strict=True)
            ]
    if as_json:
        log.print_json(answers)
    for answer in answers:
        if "error" in answer:
            log.error(answer["error"])
        elif not as_json:
            print(f"{answer['file']}\t{answer['label']}\t{answer['probability']:.3f}")
    if any("error" in answer for answer in answers):
        raise SystemExit(1)


def _print_scores(split: str, evaluation: Evaluation) -> None:
    both = (evaluation.soft, evaluation.hard)
    log.print_table(
        (f"{split}: {evaluation.samples:,} samples", "soft spikes", "hard spikes"),
        [
            (title, *(style.format(getattr(scores, name)) for scores in both))
            for name, (title, style) in SCORE_ROWS.items()
        ],
    )
