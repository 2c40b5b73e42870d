"""`init` and `train`: growing the dense model."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from icml26 import log
from icml26.checkpoints import resumable
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.files import check_unused, check_writable
from icml26.fitting import own_device
from icml26.hub import HubModel, ModelUnavailable
from icml26.launching import leads
from icml26.settings import with_overrides
from xpert.adaptation import transfer
from xpert.defaults import Resizing
from xpert.distillation import Lessons
from xpert.knowledge import Knowledge, source_of
from xpert.pretraining import Pretraining, digest_of, held_out, pretrain, tokenize
from xpert.record import RECORD_FILE, Record
from xpert.source import Mixture
from xpert.targets import (
    load_target,
    new_tokenizer,
    read_config,
    save_target,
    untrained,
)
from xpert.texts import read_documents

VALIDATION_SHARE = 0.05


def _check_free(out: Path) -> None:
    check_unused(out)
    check_writable(out / RECORD_FILE, (".json",))


def _default_tokenizer(target: str, knowledge: Knowledge) -> Any:
    path = Path(target)
    if not path.exists() or (path / "tokenizer_config.json").is_file():
        return HubModel.parse(target).load(AutoTokenizer)
    try:
        return source_of(knowledge.manifest.model, knowledge.manifest.revision).load(AutoTokenizer)
    except ModelUnavailable as error:
        raise UserError(f"{error}; or give --tokenizer or --fit-tokenizer") from error


def init(
    path: Path,
    target: str,
    out: Path,
    named_tokenizer: str | None,
    texts: Sequence[Path],
    resizing: Resizing,
    random: bool,
    seed: int,
    as_json: bool,
) -> None:
    _check_free(out)
    if named_tokenizer and texts:
        raise UserError("give --tokenizer or --fit-tokenizer, not both")
    knowledge, config = Knowledge.open(path), read_config(target)
    if texts:
        documents = list(itertools.chain(*map(read_documents, texts)))
        tokenizer = new_tokenizer(documents, config.vocab_size)
    elif named_tokenizer:
        tokenizer = HubModel.parse(named_tokenizer).load(AutoTokenizer)
    else:
        tokenizer = _default_tokenizer(target, knowledge)
    if len(tokenizer) != config.vocab_size:
        log.info(f"the vocabulary is the tokenizer's {len(tokenizer):,}, not {config.vocab_size:,}")
    model = untrained(config, tokenizer, seed)
    filled = 0.0 if random else transfer(knowledge, model, resizing)
    save_target(model, tokenizer, Record(knowledge=None if random else knowledge.manifest), out)
    result = {"model": log.shown(out), "parameters": model.num_parameters(), "filled": filled}
    sentence = "{model} has {parameters:,} parameters; experts fill {filled:.0%} of the MLPs"
    log.finish(as_json, result, sentence.format(**result))


def train(
    name: str,
    texts: Sequence[Path],
    out: Path,
    validation_texts: Sequence[Path],
    teacher: str | None,
    teacher_tokens: int,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    _check_free(out)
    settings, source = with_overrides(Pretraining(), assignments), HubModel.parse(name)
    if source.is_folder and out.resolve().is_relative_to(source.name):
        raise UserError(f"{out}: is inside {name}; choose a folder beside it")
    origin = Record.of(Path(name)) if Path(name, RECORD_FILE).is_file() else Record()
    model, tokenizer = load_target(source, device := own_device(torch_device(device)))
    streams, spared = (
        [tokenize(read_documents(path), tokenizer) for path in paths]
        for paths in (texts, validation_texts)
    )
    if not spared:
        parts = [np.split(each, [int((1 - VALIDATION_SHARE) * len(each))]) for each in streams]
        streams, spared = map(list, zip(*parts, strict=True))
    stream = np.concatenate(streams)
    validation = held_out(spared, settings.length, settings.validation_tokens)
    lessons = None
    if teacher:
        lessons = Lessons.collect(Mixture(teacher, device), tokenizer, stream, teacher_tokens)
        log.info(f"the teacher covers {len(lessons.places) / len(stream):.1%} of the text")
    data = [digest_of(stream), digest_of(validation), teacher and (teacher, teacher_tokens)]
    with resumable("xpert", out, source.version(), data, settings, seed) as checkpoint:
        curve = pretrain(model, stream, validation, settings, seed, lessons, checkpoint)
        if leads():
            earlier = origin.curve[-1][0] if origin.curve else 0
            curve = tuple((earlier + tokens, loss) for tokens, loss in curve)
            how = {"text": digest_of(stream), "seed": seed, "teacher": teacher}
            record = Record(
                knowledge=origin.knowledge,
                validation=digest_of(validation),
                training=how | settings.model_dump(mode="json"),
                curve=curve,
            )
            save_target(model, tokenizer, record, out)
            tokens, loss = curve[-1]
            sentence = (
                f"{log.shown(out)} has a validation loss of {loss:.3f} after {tokens:,} tokens"
            )
            log.finish(as_json, {"model": log.shown(out), "curve": curve}, sentence)
