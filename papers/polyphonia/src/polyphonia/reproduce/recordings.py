"""The units that edit real recordings, which have no exact answer."""

import numpy as np

from icml26.data.common import MUSDB
from icml26.harness import Context, NotRun, Outcome
from icml26.hub import ModelUnavailable
from icml26.settings import Settings
from polyphonia.editor import Editor
from polyphonia.encoders import Listening
from polyphonia.evaluation import Evaluation, find_mixes
from polyphonia.loading import open_backbone, open_encoder
from polyphonia.names import Method
from polyphonia.options import Editing, Request
from polyphonia.page import Overview
from polyphonia.real_song import REAL_SONG, write_stems
from polyphonia.reproduce.datasets import PROMPTS
from polyphonia.reproduce.learning import trained
from polyphonia.reproduce.profiles import Benchmark
from polyphonia.separators import Demucs
from polyphonia.stems import find_stems
from polyphonia.streaming import edit_stretch
from polyphonia.tasks import read_tasks
from polyphonia.tracks import Mix

REQUEST = Request.of("vocals", "violin", ("guitar", "bass", "drums"))
PICTURES = "pictures.npy"


class Benching(Settings):
    benchmark: Benchmark
    method: Method


def real_song(editing: Editing, context: Context) -> Outcome:
    """With its true stems, since the estimator has heard no real singer."""
    model, folder = trained(context), context.folder / "song"
    write_stems(context.data[REAL_SONG.name], folder)
    mix = Mix.open(folder / "mixture.flac")
    tracks = mix.excerpt(0, mix.seconds, find_stems(folder, REQUEST.stem, mix.path))
    edited = edit_stretch(Editor(model, editing), tracks, mix.rate, REQUEST, None, context.seed)
    overview = Overview(mix.seconds, model.mel)
    overview.add(0, tracks[0], edited, mix.rate)
    np.save(context.folder / PICTURES, overview.pictures.numpy())
    metrics = {
        name: Listening(model).hear(sound.mean(0), mix.rate, REQUEST).alignment or 0.0
        for name, sound in (("before", tracks[0]), ("after", edited.sound[0]))
    }
    return Outcome(metrics, {"seconds": mix.seconds})


def benchmark(trial: Benching, context: Context) -> Outcome:
    chosen, device = trial.benchmark, context.device
    try:
        backbone, ears = (
            open_backbone(chosen.backbone, device),
            open_encoder(chosen.encoder, device),
        )
        separator = Demucs.load(device)
    except ModelUnavailable as error:
        raise NotRun(str(error)) from error
    editors = {str(trial.method): Editor(backbone, backbone.defaults(trial.method))}
    evaluation = Evaluation(editors, separator, ears, chosen.start, chosen.seconds, context.seed)
    mixes = find_mixes(context.data[MUSDB.name])
    tasks = [task for task in read_tasks(context.data[PROMPTS.name]) if task.song in mixes]
    result = evaluation.run(tasks, mixes, context.folder)
    scores, means = result["scores"], result["methods"][trial.method]
    columns = {name: [row[name] for row in scores] for name in ("alignment", "cqt1_pcc", "lpaps")}
    details = {"columns": columns, "pieces": [row["song"] for row in scores]}
    return Outcome({name: value for name, value in means.items() if value is not None}, details)
