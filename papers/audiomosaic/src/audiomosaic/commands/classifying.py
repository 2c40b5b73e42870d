"""`probe`, `finetune` and `classify`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import torch

from audiomosaic import finetuning
from audiomosaic.commands.common import blaming, check_output, open_model
from audiomosaic.embedding import each_readable, embed_file
from audiomosaic.labels import Clip, classes_of, read_clips, splits, targets_of
from audiomosaic.model import Classes, Model
from audiomosaic.presets import usual_tuning
from audiomosaic.probing import cross_validate, fit_probe, score
from audiomosaic.recordings import Corpus, find_audio
from audiomosaic.spectrogram import RATE
from icml26 import UserError, log
from icml26.devices import torch_device
from icml26.launching import leads
from icml26.log import finish, shown
from icml26.settings import with_overrides


def probe(
    reference: str, data: Path, out: Path | None, audio: Path | None, device: str, as_json: bool
) -> None:
    model, clips, skipped = open_model(reference, device), read_clips(data, audio), list[str]()
    if out:
        check_output(out, reference)
    found = each_readable([clip.path for clip in clips], partial(embed_file, model), skipped)
    clips, x = [clip for clip in clips if clip.path in found], torch.stack(list(found.values()))
    with blaming(data):
        classes = classes_of(clips)
        scores = cross_validate(x, clips, classes)
    if out:
        classifier = model.derived(classes=classes)
        classifier.head.load_state_dict(fit_probe(x, clips, classes).state_dict())
        classifier.save(out)
    metric, chance, split = _metric(classes), _chance(clips, classes), _split_kind(clips)
    result = {"metric": metric, "score": fmean(scores), "folds": scores, "chance": chance}
    finish(
        as_json,
        result | {"split": split, "model": out and str(out), "skipped": skipped},
        f"{metric} {fmean(scores):.1f}% over {len(scores)} folds {split} ({min(scores):.1f} to "
        f"{max(scores):.1f}); chance is {chance:.1f}%" + (f"; wrote {out}" if out else ""),
    )


def finetune(
    reference: str,
    data: Path,
    out: Path,
    audio: Path | None,
    everything: bool,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    start, clips, device = Model.load(reference), read_clips(data, audio), torch_device(device)
    tuning = with_overrides(usual_tuning(start.config), assignments)
    check_output(out, reference)
    segment = 2 * (tuning.frames or start.config.encoder.frames) * start.front.hop / RATE
    corpus = Corpus([clip.path for clip in clips], start.front, segment)
    clips, held = [clip for clip in clips if clip.path not in corpus.skipped], []
    with blaming(data):
        classes, split = classes_of(clips), _split_kind(clips)
        if not everything:
            clips, held = ([clips[row] for row in rows] for rows in splits(clips)[0])
    model = finetuning.finetune(start, corpus, clips, classes, tuning, seed, device)
    if not leads():
        return None
    model.save(out)
    skipped = list(corpus.skipped.values())
    result, sentence = {"model": str(out), "skipped": skipped}, f"wrote {out}"
    if not held:
        return finish(as_json, result, sentence)
    found = each_readable([clip.path for clip in held], partial(embed_file, model), skipped)
    held, metric = [clip for clip in held if clip.path in found], _metric(classes)
    logits = model.logits(torch.stack(list(found.values())))
    value, chance = (
        score(logits, targets_of(held, classes), classes.multi_label),
        _chance(held, classes),
    )
    return finish(
        as_json,
        {"metric": metric, "score": value, "chance": chance, "split": split, **result},
        f"{metric} {value:.1f}% on {len(held)} clips held out {split}; chance is {chance:.1f}%; "
        + sentence,
    )


def classify(reference: str, audio: Sequence[Path], device: str, as_json: bool) -> None:
    model, skipped = open_model(reference, device), list[str]()
    if not (classes := model.config.classes):
        raise UserError(f"{reference}: has no classes; `probe -o` and `finetune` make a classifier")
    found = each_readable(find_audio(audio), partial(embed_file, model), skipped)
    logits = model.logits(torch.stack(list(found.values())))
    chances = logits.sigmoid() if classes.multi_label else logits.softmax(1)
    rows, listed = [], []
    for path, values in zip(found, chances.tolist(), strict=True):
        each = dict(zip(classes.names, values, strict=True))
        ranked = sorted(each, key=each.__getitem__, reverse=True)
        labels = (
            [name for name in ranked if each[name] > 0.5] if classes.multi_label else ranked[:1]
        )
        rows.append((shown(path), "; ".join(f"{name} ({each[name]:.0%})" for name in labels)))
        listed.append({"file": shown(path), "labels": labels, "probabilities": each})
    if as_json:
        log.print_json({"files": listed, "skipped": skipped})
    else:
        log.print_table(("file", "labels"), rows)


def _metric(classes: Classes) -> str:
    return "mAP" if classes.multi_label else "accuracy"


def _chance(clips: Sequence[Clip], classes: Classes) -> float:
    """The score of always giving the classes' frequencies."""
    targets = targets_of(clips, classes)
    return score(targets.mean(0).expand_as(targets), targets, classes.multi_label)


def _split_kind(clips: Sequence[Clip]) -> str:
    if len({clip.group for clip in clips}) > 1:
        return "by group"
    log.info("no fold or group column: clips of one recording may lie on both sides of a split")
    return "at random"
