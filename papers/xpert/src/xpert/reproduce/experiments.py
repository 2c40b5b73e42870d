"""What the units do. Each leaves its files in its folder, where later ones find them."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from icml26.fitting import Course
from icml26.harness import Context, NotRun, Outcome
from icml26.hub import HubModel
from icml26.llm.tuning import save_merged, small_llama
from icml26.pinned import MINIATURE
from icml26.settings import Settings
from xpert.activation import Activation
from xpert.adaptation import transfer
from xpert.defaults import Resizing
from xpert.distillation import Lessons
from xpert.knowledge import Extraction, Knowledge, extract
from xpert.pretraining import Pretraining, held_out, mean_loss, pretrain, tokenize
from xpert.reproduce import corpora, tasks
from xpert.reproduce.profiles import Size
from xpert.source import Mixture
from xpert.targets import load_target, new_tokenizer, untrained

MODEL = "model"
STREAMS, TOKENIZER = "streams.npz", "tokenizer"
PROFILE, KNOWLEDGE, LESSONS = "profile.json", "knowledge.safetensors", "lessons.safetensors"
PROFILE_LENGTH, MASKED_LENGTH = 128, 64
MOST_DOCUMENTS = 100_000
"""Of a domain, for the tokenizer and the profile."""


class Preparing(Settings):
    domains: tuple[str, ...]
    vocabulary: int
    miniature: bool


class Reading(Settings):
    """By the source model."""

    source: str | None
    domains: tuple[str, ...]
    amount: int
    masked_experts: int = 0


class Extracting(Settings):
    source: str | None
    extraction: Extraction


class Training(Settings):
    size: Size
    resizing: Resizing
    pretraining: Pretraining
    split: corpora.Split
    """On which the loss is watched."""
    keep: bool = False


def _left(context: Context, name: str) -> Path | None:
    """The file that one of the unit's needs left."""
    return next((run.folder / name for run in context.needs if (run.folder / name).exists()), None)


def _needed(context: Context, name: str) -> Path:
    if not (path := _left(context, name)):
        raise FileNotFoundError(f"{name} has gone from the finished units; delete the run's folder")
    return path


def _source(name: str | None, context: Context) -> str:
    return name or str(_needed(context, MINIATURE))


def _tokenizer(context: Context) -> Any:
    return HubModel.parse(_needed(context, TOKENIZER)).load(transformers.AutoTokenizer)


def prepare(job: Preparing, context: Context) -> Outcome:
    def documents(split: corpora.Split) -> list[list[str]]:
        return [corpora.documents(context.data, domain, split) for domain in job.domains]

    train = documents("train")
    sample = itertools.chain(*(domain[:MOST_DOCUMENTS] for domain in train))
    tokenizer = new_tokenizer(sample, job.vocabulary)
    tokenizer.save_pretrained(context.folder / TOKENIZER)
    streams: dict[str, Any] = {"train": tokenize(itertools.chain(*train), tokenizer)}
    for split in ("validation", "test"):
        streams |= {
            f"{split} {at}": tokenize(d, tokenizer) for at, d in enumerate(documents(split))
        }
    np.savez(context.folder / STREAMS, **streams)
    if job.miniature:
        sizes = {"hidden_size": 32, "intermediate_size": 16, "num_hidden_layers": 2}
        sizes |= {"num_attention_heads": 2, "num_local_experts": 6, "num_experts_per_tok": 2}
        config = transformers.AutoConfig.for_model("granitemoe", **sizes)
        save_merged(untrained(config, tokenizer, 0), tokenizer, context.folder / MINIATURE)
    return Outcome({"tokens": len(streams["train"])})


def profile(job: Reading, context: Context) -> Outcome:
    mixture = Mixture(_source(job.source, context), context.device)
    domains = {
        name: corpora.documents(context.data, name, "train")[:MOST_DOCUMENTS]
        for name in job.domains
    }
    activation = Activation.measure(mixture, domains, job.amount, PROFILE_LENGTH)
    activation.save(context.folder / PROFILE)
    return Outcome({"stability": activation.stability().mean()}, activation.model_dump(mode="json"))


def _openings(mixture: Mixture, domain: str, count: int, context: Context) -> list[list[int]]:
    """The first tokens of `count` documents that the profile did not read."""
    spared = (corpora.documents(context.data, domain, split) for split in ("test", "validation"))
    starts = (
        mixture.tokenizer(text[:2000], add_special_tokens=False).input_ids[:MASKED_LENGTH]
        for text in itertools.chain(*spared)
    )
    windows = list(itertools.islice((w for w in starts if len(w) == MASKED_LENGTH), count))
    if len(windows) < count:
        raise NotRun(f"{domain} has {len(windows)} held-out documents; lower masked_windows")
    return windows


def mask(job: Reading, context: Context) -> Outcome:
    """On held-out documents. Each window has its own random experts."""
    mixture = Mixture(_source(job.source, context), context.device)
    activation, rng = (
        Activation.load(_needed(context, PROFILE)),
        np.random.default_rng(context.seed),
    )
    windows = [
        window for name in job.domains for window in _openings(mixture, name, job.amount, context)
    ]
    common = np.zeros((len(windows), *activation.shares.shape[1:]), bool)
    np.put_along_axis(common, activation.select(job.masked_experts)[None], True, axis=2)
    masks = {"none": common & False, "common": common, "random": rng.permuted(common, axis=2)}
    losses = {name: mixture.losses(windows, each) for name, each in masks.items()}
    by_domain = {name: each.reshape(len(job.domains), -1).tolist() for name, each in losses.items()}
    return Outcome({name: each.mean() for name, each in losses.items()}, by_domain)


def teach(job: Reading, context: Context) -> Outcome:
    teacher, stream = (
        Mixture(_source(job.source, context), context.device),
        _streams(context)["train"],
    )
    lessons = Lessons.collect(teacher, _tokenizer(context), stream, job.amount)
    lessons.save(context.folder / LESSONS)
    truth = torch.from_numpy(stream[(lessons.places + 1).clamp(max=len(stream) - 1)])
    agreement = (lessons.tokens[:, 0] == truth).float().mean().item()
    return Outcome({"coverage": len(lessons.places) / len(stream), "first choice right": agreement})


def extract_knowledge(job: Extracting, context: Context) -> Outcome:
    activation, out = Activation.load(_needed(context, PROFILE)), context.folder / KNOWLEDGE
    extract(activation, out, job.extraction, _source(job.source, context))
    return Outcome({"megabytes": out.stat().st_size / 1e6})


def _streams(context: Context) -> Any:
    return np.load(_needed(context, STREAMS))


def train(job: Training, context: Context) -> Outcome:
    """With whatever its needs left: knowledge to start from, lessons to learn from, or neither."""
    tokenizer, streams, settings = _tokenizer(context), _streams(context), job.pretraining
    config = small_llama(tokenizer, job.size.width, job.size.layers, job.size.expansion)
    model = untrained(config, tokenizer, context.seed)
    if knowledge := _left(context, KNOWLEDGE):
        transfer(Knowledge.open(knowledge), model, job.resizing)
    lessons = Lessons.load(path) if (path := _left(context, LESSONS)) else None
    spared = [streams[name] for name in streams if name.startswith(job.split)]
    watched = held_out(spared, settings.length, settings.validation_tokens)
    model = model.to(context.device)
    curve = pretrain(model, streams["train"], watched, settings, context.seed, lessons)
    more = held_out(spared, settings.length, 4 * settings.validation_tokens)
    loss = mean_loss(model, more, settings.course.batch)
    if job.keep:
        save_merged(model, tokenizer, context.folder / MODEL)
    return Outcome({"loss": loss, "parameters": model.num_parameters()}, {"curve": curve})


def fine_tune(course: Course, context: Context) -> Outcome:
    metrics: dict[str, float] = {}
    for learn, read in ((tasks.classify, corpora.topics), (tasks.converse, corpora.dialogues)):
        model, tokenizer = load_target(HubModel.parse(_needed(context, MODEL)), context.device)
        sets = [read(context.data, "train"), read(context.data, "test")]
        metrics |= learn(model, tokenizer, sets, course, context.seed)
    return Outcome(metrics)
