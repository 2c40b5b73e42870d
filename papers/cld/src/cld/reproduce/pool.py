"""Encodes a corpus once, and splits it by speaker for every later unit."""

import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from cld.checkpoints import Checkpoint, find_checkpoint
from cld.corpus import Clip, at_most
from cld.encoders import load_encoder
from cld.features import masked_mean, summarise
from cld.languages import whisper_choice, whisper_code
from cld.reproduce.datasets import read_clips
from cld.speech import read_speech
from icml26 import log
from icml26.errors import UserError
from icml26.harness import Context, NotRun, Outcome, Run
from icml26.miniature_whisper import write_miniature_whisper
from icml26.pinned import MINIATURE
from icml26.settings import Settings

Rows = NDArray[np.intp]

FEATURES_FILE = "features.npz"
TESTED_REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}


class Encoding(Settings):
    encoder: str
    clips_per_language: int | None


class Split(Settings):
    folds: int
    size: int
    """The most training clips of each language."""
    held_out: str | None = None
    """A locale to keep out of training and validation."""


def revision_of(encoder: str) -> str:
    """Asks no server, since a dry run needs it too."""
    is_folder = Path(encoder, "config.json").is_file()
    return find_checkpoint(encoder).revision if is_folder else TESTED_REVISIONS.get(encoder, "main")


def checkpoint_of(encoder: str, context: Context) -> Checkpoint:
    if encoder == MINIATURE:
        encoder = str(write_miniature_whisper(context.folder / MINIATURE))
    try:
        return find_checkpoint(encoder, TESTED_REVISIONS.get(encoder, "main"))
    except UserError as error:
        raise NotRun(str(error)) from error


def encode(settings: Encoding, context: Context) -> Outcome:
    """Pool every clip with and without the mask, and note what Whisper itself would choose."""

    (folder,) = context.data.values()
    clips = read_clips(folder)
    clips = [clips[row] for row in at_most(clips, settings.clips_per_language or len(clips), 0)]
    checkpoint = checkpoint_of(settings.encoder, context)
    encoder, start = load_encoder(checkpoint, context.device), time.perf_counter()
    kept, features, unmasked = [], [], []
    for clip in log.track(clips, "encoding"):
        if encoded := [encoder.encode(window) for window in read_speech(clip.path)]:
            kept.append({**asdict(clip), "path": clip.path.relative_to(folder).as_posix()})
            features.append(summarise(encoder, encoded))
            unmasked.append(masked_mean([(states, len(states)) for states, _ in encoded]))
    seconds = time.perf_counter() - start
    np.savez(context.folder / FEATURES_FILE, masked=[f.pooled for f in features], all=unmasked)

    choices = {}
    if known := features[0].whisper_logits:
        labels = {str(whisper_code(clip.language, known)): clip.language for clip in clips}
        for name, among in (("whisper", None), ("whisper-restricted", labels)):
            codes = [whisper_choice(item.whisper_logits, among) for item in features]
            choices[name] = [labels.get(code, code) for code in codes]
    return Outcome(
        {"clips": len(kept), "no_speech": len(clips) - len(kept), "seconds": seconds},
        {"clips": kept, "choices": choices, "checkpoint": checkpoint.model_dump()},
    )


@dataclass(frozen=True)
class Pool:
    """The clips of an `encode` run."""

    run: Run
    clips: list[Clip]

    @classmethod
    def of(cls, run: Run, folder: Path = Path()) -> "Pool":
        clips = [Clip(**fields) for fields in run.details["clips"]]
        return cls(run, [replace(clip, path=folder / clip.path) for clip in clips])

    def column(self, field: str) -> NDArray[np.str_]:
        return np.array([getattr(clip, field) for clip in self.clips])

    def features(self, pooling: str) -> NDArray[np.float32]:
        with np.load(self.run.folder / FEATURES_FILE) as saved:
            return saved[pooling]

    def split(self, split: Split, fold: int) -> tuple[Rows, Rows, Rows]:
        """Training, validation and test rows, which share no speaker."""
        strata = [clip.locale or clip.language for clip in self.clips]
        splitter = StratifiedGroupKFold(split.folds, shuffle=True, random_state=0)
        folds = [rows for _, rows in splitter.split(strata, strata, self.column("group"))]
        test, validation = folds[fold], folds[(fold + 1) % split.folds]
        allowed = np.flatnonzero([clip.locale != split.held_out for clip in self.clips])
        rest = np.setdiff1d(allowed, np.concatenate([test, validation]))
        train = rest[at_most([self.clips[row] for row in rest], split.size, fold)]
        return train, np.intersect1d(validation, allowed), test
