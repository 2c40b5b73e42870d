"""Which units run, and how their results are looked up."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cld.reproduce.datasets import DATASETS
from cld.reproduce.fine_tuning import FineTuningTrial, fine_tune
from cld.reproduce.heads import ABLATIONS, CONVEX, HEAD_FOLDER, RIVALS, Trial, tune_and_test
from cld.reproduce.pool import Encoding, Pool, Rows, Split, encode, revision_of
from cld.reproduce.profiles import Config, Study
from cld.reproduce.transcripts import Transcription, transcribe
from icml26.data import Dataset
from icml26.harness import Run, Runs, Unit
from icml26.pinned import MINIATURE

WHISPER_DETECTORS = ("whisper", "whisper-restricted")
FINE_TUNED, DIALECT, TRANSCRIPTS = "fine-tuned", "dialect", "transcripts"


@dataclass(frozen=True)
class Arena:
    """One corpus under one encoder. An experiment is a training size, or the held-out dialect."""

    corpus: str
    encoder: str
    study: Study
    is_whisper: bool
    name: str

    @property
    def dataset(self) -> Dataset:
        return DATASETS[self.corpus]

    @property
    def models(self) -> dict[str, str]:
        return {} if self.encoder == MINIATURE else {self.encoder: revision_of(self.encoder)}

    @property
    def detectors(self) -> tuple[str, ...]:
        return WHISPER_DETECTORS if self.is_whisper else ()

    @property
    def trains_whisper(self) -> bool:
        return self.is_whisper and self.study.extended

    def experiment(self, setting: int | str) -> str:
        return f"{self.name}/{setting}"

    def encoding(self, runs: Runs) -> Run:
        return runs.get(self.name, "encode", 0)

    def pool(self, runs: Runs) -> Pool:
        return Pool.of(runs.finished(self.name, "encode")[0])

    def correct(self, runs: Runs, setting: int | str, arm: str) -> dict[int, bool]:
        """Whether the arm was right, for each row that it was tested on."""
        pool = self.pool(runs)
        predicted: dict[int, str] = {}
        for run in runs.finished(
            self.experiment(setting), CONVEX if arm in self.detectors else arm
        ):
            predicted |= dict(zip(run.details["rows"], run.details["predicted"], strict=True))
        if arm in self.detectors:
            predicted = {row: pool.run.details["choices"][arm][row] for row in predicted}
        return {row: label == pool.clips[row].language for row, label in predicted.items()}

    def certified_radii(self, runs: Runs, bound: str) -> tuple[Rows, NDArray[np.float64]]:
        """Test rows, and their radii in percent of the features' spread; −1 where it was wrong."""
        folds = runs.finished(self.experiment(self.study.main_size), CONVEX)
        correct = self.correct(runs, self.study.main_size, CONVEX)
        radii = np.concatenate([run.details["radii"][bound] for run in folds])
        return np.array(list(correct)), np.where(list(correct.values()), radii, -1)

    def errors(self, runs: Runs) -> tuple[Rows, dict[str, NDArray[Any]]]:
        """Transcribed rows, and each detector's `count_errors` for them."""
        folds = [run.details for run in runs.finished(self.name, TRANSCRIPTS)]
        errors = {
            name: np.concatenate([fold["errors"][name] for fold in folds])
            for name in folds[0]["errors"]
        }
        return np.concatenate([fold["rows"] for fold in folds]), errors


def arenas(config: Config) -> list[Arena]:
    encoders = config.whisper + config.wav2vec2
    return [
        Arena(
            corpus,
            encoder,
            config.studies[corpus],
            encoder in config.whisper,
            f"{corpus}/{Path(encoder).name}" if len(encoders) > 1 else corpus,
        )
        for corpus in config.corpora
        for encoder in encoders
    ]


def encoding(config: Config, runs: Runs) -> Iterator[Unit]:
    for arena in arenas(config):
        settings = Encoding(encoder=arena.encoder, clips_per_language=config.clips_per_language)
        yield Unit(arena.name, "encode", 0, encode, settings, [arena.dataset], models=arena.models)


def training(config: Config, runs: Runs) -> Iterator[Unit]:
    budget = config.model_dump(include={"gates", "candidates", "mlp_steps"})
    for arena in arenas(config):
        study, needs = arena.study, [arena.encoding(runs)]
        splits: dict[int | str, Split] = {n: Split(folds=config.folds, size=n) for n in study.sizes}
        splits[DIALECT] = Split(folds=config.folds, size=study.main_size, held_out=study.dialect)
        for setting, split in splits.items():
            ablations = ABLATIONS if study.extended and setting == study.main_size else ()
            for head in (CONVEX, *RIVALS, *ablations):
                trial, experiment = (
                    Trial(head=head, split=split, **budget),
                    arena.experiment(setting),
                )
                for fold in range(config.seeds):
                    yield Unit(experiment, head, fold, tune_and_test, trial, needs=needs)
        size = min(study.sizes)
        tuning = FineTuningTrial(
            encoder=arena.encoder, split=splits[size], recipe=config.fine_tuning
        )
        for fold in _costly_folds(config, arena):
            experiment, data = arena.experiment(size), [arena.dataset]
            yield Unit(experiment, FINE_TUNED, fold, fine_tune, tuning, data, needs)


def transcription(config: Config, runs: Runs) -> Iterator[Unit]:
    for arena in arenas(config):
        settings = Transcription(encoder=arena.encoder)
        for fold in _costly_folds(config, arena):
            head = runs.get(arena.experiment(arena.study.main_size), CONVEX, fold)
            needs = [arena.encoding(runs), head]
            yield Unit(arena.name, TRANSCRIPTS, fold, transcribe, settings, [arena.dataset], needs)


def _costly_folds(config: Config, arena: Arena) -> range:
    return range(min(config.costly_folds, config.seeds) if arena.trains_whisper else 0)


def best_models(runs: Runs) -> dict[str, Path]:
    """For each corpus, the convex head that did best on its validation fold."""
    heads = [run for run in runs if run.unit.variant == CONVEX and run.status == "ok"]
    return {
        run.unit.experiment.partition("/")[0]: run.folder / HEAD_FOLDER
        for run in sorted(heads, key=lambda run: run.metrics["validation_accuracy"])
        if not run.unit.experiment.endswith(DIALECT)
    }
