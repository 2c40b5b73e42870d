"""The splits are clean, the baselines learn, and the claims read the right rows."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.datasets import make_circles

from cld.corpus import Clip
from cld.encoders import Whisper
from cld.reproduce import REPRODUCTION
from cld.reproduce.fine_tuning import LanguageWhisper, train
from cld.reproduce.heads import CONVEX, RIVALS, Trial, candidates
from cld.reproduce.mlp import Mlp
from cld.reproduce.pool import Pool, Split, encode
from icml26.harness import Context, Run, Runs, Unit
from icml26.settings import Settings

LOCALES = ("en", "hi", "zh-CN", "zh-HK")
CLIPS = [
    Clip(Path(f"{n}.mp3"), LOCALES[n % 4][:2], speaker=f"s{n // 3}", locale=LOCALES[n % 4])
    for n in range(240)
]


def finished(experiment, variant, details, **metrics):
    return Run(Unit(experiment, variant, 0, encode, Settings()), "ok", metrics, details)


def encoding(**choices):
    return finished(
        "common-voice", "encode", {"clips": list(map(asdict, CLIPS)), "choices": choices}
    )


def test_folds_share_no_speaker_and_test_each_clip_once():
    pool, tested = Pool.of(encoding()), []
    for fold in range(5):
        parts = pool.split(Split(folds=5, size=10, held_out="zh-HK"), fold)
        speakers = [set(pool.column("speaker")[rows]) for rows in parts]
        assert len(set.union(*speakers)) == sum(map(len, speakers))
        assert ["zh-HK" in pool.column("locale")[rows] for rows in parts] == [False, False, True]
        assert np.unique_counts(pool.column("language")[parts[0]]).counts.tolist() == [10] * 3
        tested += parts[2].tolist()
    assert sorted(tested) == list(range(240))


def test_every_head_gets_as_many_settings():
    context = Context(0, "cpu", {}, [], Path())
    for head in (CONVEX, *RIVALS):
        trial = Trial(head=head, split=Split(folds=3, size=9), gates=2, candidates=4, mlp_steps=1)
        assert len(candidates(trial, 8, 30, context)) == 4


def test_the_dialect_claim_scores_that_dialect_against_validations_choice():
    truth, runs = [clip.language for clip in CLIPS], Runs()
    runs.add(encoding())
    predictions = {
        CONVEX: ["zh" if clip.locale == "zh-HK" else "wrong" for clip in CLIPS],
        **dict.fromkeys(RIVALS, truth),
        "knn": ["en"] * 240,
    }
    for arm, predicted in predictions.items():
        details = {"rows": range(240), "predicted": predicted}
        runs.add(finished("common-voice/dialect", arm, details, validation_accuracy=arm == "knn"))
    claims = {claim.id: claim for claim in REPRODUCTION.claims(REPRODUCTION.configure("laptop"))}
    evidence = claims["dialect-beats-heads/common-voice"].measure(runs)
    assert (evidence.scores.method, evidence.scores.baseline) == (100, 0)
    assert evidence.effect.n == 60


def test_the_mlp_learns():
    x, y = make_circles(300, noise=0.08, factor=0.4, random_state=0)
    assert np.mean(Mlp(1e-2, 0.1, 200, 0).fit(x[:150], y[:150]).predict(x[150:]) == y[150:]) > 0.95


def test_fine_tuning_learns_and_reaches_the_encoder(miniature):
    torch.manual_seed(0)
    model = LanguageWhisper(Whisper(miniature, "cpu"), ["Spanish", "en"], seconds=0.2)
    codes = torch.arange(64) % 2
    sounds = torch.randn(64, 80, model.mel_frames) + (codes - 0.5)[:, None, None]
    before = model.model.model.encoder.conv1.weight.clone()
    train(model, sounds[:32], codes[:32], 3e-3, epochs=6)
    assert (model(sounds[32:]).argmax(dim=1) == codes[32:]).float().mean() == pytest.approx(1)
    assert not torch.equal(before, model.model.model.encoder.conv1.weight)
