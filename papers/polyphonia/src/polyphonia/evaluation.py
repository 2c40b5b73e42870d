"""Runs PolyEvalPrompts' tasks on a folder of songs, and scores the edits."""

import io
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import soundfile
import torch
from torch import Tensor

from icml26 import UserError, log
from icml26.audio import AUDIO_SUFFIXES, read_audio
from icml26.files import require_folder, write_atomically
from icml26.frechet import frechet_distance
from polyphonia import metrics
from polyphonia.editor import Editor
from polyphonia.encoders import Encoder, Heard
from polyphonia.options import Request
from polyphonia.separators import BuiltIn, Separator
from polyphonia.spectra import CQT_RATE, resample
from polyphonia.stems import find_stems, is_mix
from polyphonia.streaming import edit_stretch, with_stems
from polyphonia.tasks import Task
from polyphonia.tracks import Mix

FORMAT = 1
LONGEST_EXCERPT = 120


class Score(NamedTuple):
    song: str
    task: str
    method: str
    alignment: float | None
    cqt1_pcc: float
    lpaps: float


def find_mixes(folder: Path) -> dict[str, Path]:
    """By song: MUSDB18-HQ's `<song>/mixture.wav`, or MedleyDB's `<song>/<song>_MIX.wav`."""
    require_folder(folder)
    sounds = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() in AUDIO_SUFFIXES)
    return {
        path.absolute().parent.name: path
        for path in sounds
        if is_mix(path) and not path.name.startswith(".")
    }


@dataclass(frozen=True)
class Evaluation:
    editors: Mapping[str, Editor]
    separator: Separator | None
    """None takes the true stems from beside each mix, which is an oracle."""
    encoder: Encoder
    start: float
    seconds: float
    seed: int = 0

    def obstacle(self, task: Task, mixes: Mapping[str, Path]) -> str | None:
        """Why the task cannot be run, if so."""
        if task.song not in mixes:
            return "no audio for the song"
        if not all(each.backbone.understands(task.request.to) for each in self.editors.values()):
            return "the backbone has not learnt the new instrument"
        prompts = task.request.source, task.request.prompt
        if not all(each.backbone.tells_apart(*prompts) for each in self.editors.values()):
            return "the backbone knows no word that the edit adds"
        if isinstance(self.separator, BuiltIn):
            if self.separator.model.label_of(task.request.stem) is None:
                return "the estimator has not learnt the old instrument"
        elif self.separator is None:
            try:
                find_stems(mixes[task.song].parent, task.request.stem, mixes[task.song])
            except UserError:
                return "no stem beside the mix"
        return None

    def run(self, tasks: Sequence[Task], mixes: Mapping[str, Path], edits: Path) -> dict[str, Any]:
        """Edits go to `edits/<method>/<song>/<task>.wav`. Those already there are only scored."""
        scores, sources, embeddings = [], {}, defaultdict(list)
        for task in log.track(tasks, "tasks"):
            mix, request = Mix.open(mixes[task.song]), task.request
            stems = None if self.separator else find_stems(mix.path.parent, request.stem, mix.path)
            tracks = mix.excerpt(self.start, self.seconds, stems)
            source = tracks[0].mean(0)
            before = self.encoder.hear(source, mix.rate, request)
            sources[task.song] = before.embedding
            paths = {name: edits / name / task.song / f"{task.key}.wav" for name in self.editors}
            self._edit_missing(tracks, mix.rate, request, paths)
            for method, path in paths.items():
                saved = read_audio(path, LONGEST_EXCERPT + 1)
                edited = resample(
                    torch.from_numpy(saved.samples), saved.rate, mix.rate, len(source)
                )
                after = self.encoder.hear(edited, mix.rate, request)
                embeddings[method].append(after.embedding)
                scores.append(_score(task, method, (source, edited), (before, after), mix.rate))
        return {
            "encoder": self.encoder.name,
            "alignment": self.encoder.alignment,
            "methods": _summary(scores, list(sources.values()), embeddings),
            "scores": [each._asdict() for each in scores],
        }

    def _edit_missing(
        self, tracks: Tensor, rate: int, request: Request, paths: Mapping[str, Path]
    ) -> None:
        """The stem is separated once, for all methods."""
        if not (missing := {name: path for name, path in paths.items() if not path.exists()}):
            return
        tracks = with_stems(tracks, rate, request.stem, self.separator)
        for method, path in missing.items():
            edit = edit_stretch(self.editors[method], tracks, rate, request, None, self.seed)
            buffer = io.BytesIO()
            soundfile.write(buffer, edit.sound[0].T.numpy(), rate, "FLOAT", format="WAV")
            write_atomically(path, buffer.getvalue())


def _score(
    task: Task, method: str, sounds: tuple[Tensor, Tensor], heard: tuple[Heard, Heard], rate: int
) -> Score:
    melody = metrics.cqt1_pcc(*resample(torch.stack(sounds), rate, CQT_RATE))
    distance = metrics.lpaps(heard[0].features, heard[1].features)
    return Score(task.song, task.key, method, heard[1].alignment, melody, distance)


def _summary(
    scores: Sequence[Score], sources: Sequence[Tensor], embeddings: Mapping[str, list[Tensor]]
) -> dict[str, dict[str, float | None]]:
    """FAD needs two songs, and ASB and AMB need two methods."""
    table: dict[str, dict[str, Any]] = {method: {} for method in embeddings}
    for method, row in table.items():
        for name in ("alignment", "cqt1_pcc", "lpaps"):
            values = [getattr(each, name) for each in scores if each.method == method]
            row[name] = fmean(known) if (known := [x for x in values if x is not None]) else None
        sets = np.stack(sources), np.stack(embeddings[method])
        row["fad"] = frechet_distance(*sets) if len(sources) > 1 else None
        row["asb"] = row["amb"] = None
    aligned = {method: row["alignment"] for method, row in table.items()}
    if len(table) > 1 and None not in aligned.values():
        for name, column, sign in (("asb", "lpaps", -1), ("amb", "cqt1_pcc", 1)):
            kept = {method: sign * row[column] for method, row in table.items()}
            for method, value in metrics.balance(aligned, kept).items():
                table[method][name] = value
    return table


def claim_folder(out: Path, settings: Mapping[str, Any], methods: Mapping[str, Any]) -> None:
    """Note what made the edits in `out`, and refuse to mix them with others."""
    path, known = out / "settings.json", {}
    if path.is_file():
        try:
            saved = json.loads(path.read_bytes())
            version, common, known = saved["format"], dict(saved["edits"]), dict(saved["methods"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path}: not the settings of an evaluation") from error
        if version != FORMAT:
            raise UserError(f"{path}: format {version} is unknown to this release; upgrade")
        if not (out / "edits").exists():  # an earlier try failed before its first edit
            common, known = dict(settings), {}
        changed = [key for key in settings if common.get(key) != settings[key]]
        if changed := changed + [
            key for key in methods if known.get(key, methods[key]) != methods[key]
        ]:
            raise UserError(f"{out}: holds edits with another {changed[0]}; choose a new name")
    elif out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out}: exists and is not an evaluation; choose a new name")
    stamped = {"format": FORMAT, "edits": settings, "methods": known | dict(methods)}
    write_atomically(path, json.dumps(stamped, indent=2) + "\n")
