"""The units: pre-training, probing, fine-tuning and the language model."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from audiomosaic.bridge import (
    Bridging,
    LanguageModel,
    audio_tokens,
    describe,
    likeliest,
    train_bridge,
)
from audiomosaic.contrastive import Contrastive, effective_rank
from audiomosaic.embedding import file_blocks, scene_embedding
from audiomosaic.finetuning import Tuning, finetune
from audiomosaic.labels import Clip, classes_of, targets_of
from audiomosaic.model import Config, Model
from audiomosaic.pretraining import Recipe, pretrain
from audiomosaic.probing import correct, cross_validate, fit_probe
from audiomosaic.recordings import Corpus, find_audio
from audiomosaic.reproduce.datasets import clips_of, source_of
from audiomosaic.reproduce.masked_autoencoder import MaskedAutoencoder
from audiomosaic.spectrogram import RATE, FrontEnd, audible
from icml26.harness import Context, Outcome
from icml26.pinned import MINIATURE
from icml26.settings import Settings

MODEL_FOLDER = "model"
Features = Callable[[Tensor], Tensor]
"""A clip's samples to its embedding."""


class Split(Settings):
    dataset: str
    fold: str
    """The one that is held out. With none, the data set needs no labels."""

    def clips(self, context: Context) -> tuple[list[Clip], list[Clip]]:
        clips = clips_of(self.dataset, context.data[self.dataset])
        train = [clip for clip in clips if clip.group != self.fold]
        return train, [clip for clip in clips if clip.group == self.fold]


class Pretraining(Split):
    objective: Literal["contrastive", "autoencoder", "none"]
    network: Config
    recipe: Recipe
    length: float = 1.0
    """A multiple of the recipe's steps or epochs."""


class Probing(Split):
    statistics: bool = False
    """Probe the log-mel statistics, and not the encoder."""
    noise_snr: float | None = None


class Finetuning(Split):
    tuning: Tuning
    segment: float


class Describing(Split):
    bridging: Bridging


@cache
def _corpus(folder: Path, front: FrontEnd, seconds: float) -> Corpus:
    return Corpus(find_audio([folder]), front, seconds)


@lru_cache(maxsize=2500)
def _samples(path: Path) -> Tensor:
    return torch.cat(list(file_blocks(path)))


def _corpus_for(trial: Split, context: Context, front: FrontEnd, seconds: float) -> Corpus:
    """Power spectra do not depend on the statistics, so all arms share one copy."""
    plain = front.model_copy(update={"mean": 0.0, "std": 1.0})
    return _corpus(context.data[trial.dataset], plain, seconds)


def _needed_model(context: Context) -> Model:
    return Model.load(context.needs[0].folder / MODEL_FOLDER, context.device)


def learn_encoder(trial: Pretraining, context: Context) -> Outcome:
    recipe = trial.recipe
    corpus = _corpus_for(trial, context, trial.network.front_end, recipe.segment)
    if trial.fold:
        corpus = corpus.of(clip.path for clip in trial.clips(context)[0])
    torch.manual_seed(context.seed)
    model = Model(Config(front_end=corpus.measured_front_end(), encoder=trial.network.encoder))
    losses = np.zeros(1)
    if trial.objective != "none":
        field = "steps" if recipe.steps else "epochs"
        recipe = recipe.model_copy(update={field: round(trial.length * getattr(recipe, field))})
        kind = Contrastive if trial.objective == "contrastive" else MaskedAutoencoder
        losses = np.array(pretrain(model, corpus, recipe, kind, context.seed, context.device))
    model.save(context.folder / MODEL_FOLDER)
    curve = [part.mean() for part in np.array_split(losses, min(40, len(losses)))]
    return Outcome({"loss": curve[-1]}, {"losses": curve})


def _features(trial: Probing, context: Context) -> Features:
    model = _needed_model(context)

    def statistics(samples: Tensor) -> Tensor:
        return torch.cat(
            torch.std_mean(model.front.log_mel(audible(model.front.power(samples))), 0)
        )

    return statistics if trial.statistics else partial(_embedding, model)


def _embedding(model: Model, samples: Tensor) -> Tensor:
    return scene_embedding(model, [samples]).cpu()


def _embedded(features: Features, clips: Sequence[Clip]) -> Tensor:
    return torch.stack([features(_samples(clip.path)) for clip in clips])


def _outcome(test: Sequence[Clip], hits: dict[str, Tensor], **details: Any) -> Outcome:
    metrics = {name: 100 * values.mean().item() for name, values in hits.items()}
    metrics |= {name: value for name, value in details.items() if isinstance(value, float)}
    items = {name: values.tolist() for name, values in hits.items()}
    return Outcome(metrics, {**items, **details, "sources": [source_of(clip) for clip in test]})


def probe(trial: Probing, context: Context) -> Outcome:
    (train, test), features = trial.clips(context), _features(trial, context)
    classes, x = classes_of(train), _embedded(features, test)
    layer, targets = (
        fit_probe(_embedded(features, train), train, classes),
        targets_of(test, classes),
    )
    hits = {"accuracy": correct(layer(x), targets)}
    if trial.noise_snr is not None:
        rng = np.random.default_rng(0)
        noisy = [features(with_pink_noise(_samples(c.path), trial.noise_snr, rng)) for c in test]
        hits["noisy_accuracy"] = correct(layer(torch.stack(noisy)), targets)
    return _outcome(test, hits, rank=effective_rank(x - x.mean(0)), chance=100 / len(classes.names))


def with_pink_noise(samples: Tensor, snr: float, rng: np.random.Generator) -> Tensor:
    """Noise whose power falls as 1/f from 50 Hz on, `snr` decibels under the clip's."""
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    spectrum = np.fft.rfft(rng.standard_normal(len(samples))) / np.sqrt(np.maximum(hertz, 50))
    noise = torch.tensor(np.fft.irfft(spectrum, len(samples)), dtype=torch.float32)
    return samples + noise * samples.std() / noise.std() * 10 ** (-snr / 20)


def transfer(trial: Probing, context: Context) -> Outcome:
    """A probe on another domain, with each speaker held out in turn."""
    clips = clips_of(trial.dataset, context.data[trial.dataset])
    classes = classes_of(clips)
    scores = cross_validate(_embedded(_features(trial, context), clips), clips, classes)
    metrics = {"accuracy": float(np.mean(scores)), "chance": 100 / len(classes.names)}
    return Outcome(metrics, {"speakers": scores})


def tune(trial: Finetuning, context: Context) -> Outcome:
    (train, test), start = trial.clips(context), _needed_model(context)
    classes, corpus = classes_of(train), _corpus_for(trial, context, start.front, trial.segment)
    model = finetune(start, corpus, train, classes, trial.tuning, context.seed, context.device)
    model.save(context.folder / MODEL_FOLDER)
    logits = model.logits(_embedded(partial(_embedding, model), test))
    hits = {"accuracy": correct(logits, targets_of(test, classes))}
    return _outcome(test, hits, chance=100 / len(classes.names))


def speak(trial: Describing, context: Context) -> Outcome:
    """The bridge learns to say each clip's class, and the likeliest class's name is scored."""
    (train, test), start, settings = trial.clips(context), _needed_model(context), trial.bridging
    names, reference = classes_of(train).names, settings.language_model
    if reference == MINIATURE:
        from icml26.llm.miniature import save_miniature

        reference = str(context.folder / MINIATURE)
        save_miniature(Path(reference), names)
    speaker = LanguageModel(reference, context.device)
    seen, unseen = (
        torch.stack([audio_tokens(start, [_samples(c.path)], settings.tokens) for c in clips])
        for clips in (train, test)
    )
    captions = [clip.labels[0] for clip in train]
    model, _ = train_bridge(start, speaker, seen, captions, settings, context.seed, context.device)
    model.save(context.folder / MODEL_FOLDER)
    chosen = zip(likeliest(model, speaker, unseen, names), test, strict=True)
    hits = {"accuracy": torch.tensor([float(name in clip.labels) for name, clip in chosen])}
    every = max(1, len(test) // 10)
    said = zip(test[::every], describe(model, speaker, unseen[::every], 8), strict=True)
    said_of = [[clip.labels[0], text] for clip, text in said]
    return _outcome(test, hits, said=said_of, chance=100 / len(names))
