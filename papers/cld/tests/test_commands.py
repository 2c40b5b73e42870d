"""The tool, as a user runs it. The encoder is untrained, so the head only memorises."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from cld import ConvexClassifier, Detector
from cld import speech as speech_module
from cld.cli import app
from cld.corpus import read_corpus
from cld.error_rates import cer, count_errors
from cld.features import FeatureExtractor
from cld.head import Head
from cld.training import train_head


@pytest.fixture(scope="module")
def head(speech, miniature, tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads") / "head"
    extractor = FeatureExtractor(miniature)
    train_head(read_corpus(speech), extractor, ConvexClassifier(), [0.01]).save(folder)
    return folder


@pytest.fixture
def run_json(command):
    def run(*arguments):
        status, printed, error = command(app, *arguments, "--json")
        assert status == 0, error
        return json.loads(printed)

    return run


def test_a_head_on_whisper_learns_the_languages_of_a_new_voice(run_json, speech, tmp_path):
    header, *rows = (speech / "clips.csv").read_text().splitlines()
    for name, held in (("train", False), ("test", True)):
        chosen = [row for row in rows if row[:2] in ("en", "es") and ("/m3." in row) == held]
        (tmp_path / name).write_text("\n".join([header, *(f"{speech}/{row}" for row in chosen)]))
    head = tmp_path / "head"
    trained = run_json("train", tmp_path / "train", "-o", head, "--encoder", "openai/whisper-tiny")
    assert trained["training"]["clips"] == {"en": 10, "es": 10}
    assert trained["training"]["validation_accuracy"] >= 85
    assert trained["training"]["solver"]["optimality_gap"] < 0.01
    assert (
        run_json("evaluate", head, tmp_path / "test", "--no-wer")["overall"]["accuracy"]["head"]
        == 100
    )


def test_detect_gives_the_estimators_answer(run_json, head, speech, miniature):
    clips, extract = read_corpus(speech), FeatureExtractor(miniature)
    features = np.stack([extract(clip.path).pooled for clip in clips])
    model = ConvexClassifier(beta=0.01).fit(features, [clip.language for clip in clips])
    found = run_json("detect", head, speech)
    assert [row["language"] for row in found] == [clip.language for clip in clips]
    for key in ("margin", "certified_radius"):
        np.testing.assert_allclose([row[key] for row in found], getattr(model, key)(features))


def test_transcribe_decodes_under_the_heads_language(run_json, head, speech, miniature):
    path, detector = speech / "pt/pt-BR/f1.wav", Detector(head)
    encoded = detector.encode_for_transcription(path)
    (row,) = run_json("transcribe", head, path)
    assert row["language"] == "pt"
    assert row["text"] == detector.decode(encoded, "pt") != detector.decode(encoded, "en")
    (other,) = run_json("transcribe", head, path, "--whisper", miniature.name)
    assert (other["language"], other["text"]) == ("pt", row["text"])


def test_evaluate_scores_each_accent(run_json, head, speech, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(8000), 8000)
    path = speech / "fr/fr-BE/m1.wav"
    rows = [f"{path},fr,Liège,un deux", f"{speech}/es/es-ES/m1.wav,fr,Lyon,", "silent.wav,en,,hi"]
    (tmp_path / "t.csv").write_text("\n".join(["path,language,accent,text", *rows]))
    report = run_json("evaluate", head, tmp_path / "t.csv")
    groups = {group["accent"]: group for group in report["groups"]}
    assert [groups[name]["accuracy"]["head"] for name in ("Liège", "Lyon", "")] == [100, 0, 0]
    expected = cer([count_errors("un deux", Detector(head).transcribe(path)[1])])
    assert (groups["Liège"]["cer"]["head"], groups["Lyon"]["cer"]) == (expected, {})
    assert (report["overall"]["no_speech"], groups[""]["wer"]["head"]) == (1, 100)


@pytest.mark.parametrize("name", ["detect", "transcribe"])
def test_silence_and_a_bad_file_cost_the_others_nothing(name, command, head, speech, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros((44_100, 2)), 44_100)
    (tmp_path / "bad.wav").write_text("not sound")
    status, printed, error = command(app, name, head, tmp_path, speech / "es/es-ES/f1.wav")
    assert status == 1
    assert error.startswith(f"error: {tmp_path / 'bad.wav'}: not a readable sound file")
    assert error.count("\n") == 1
    assert "no speech" in printed
    assert " es " in printed


def test_speech_after_a_long_silence_is_heard(head, speech, tmp_path):
    samples, rate = soundfile.read(speech / "es/es-ES/f1.wav")
    soundfile.write(tmp_path / "long.wav", np.concatenate([np.zeros(100 * rate), samples]), rate)
    detector = Detector(head)
    assert len(detector.encode_for_transcription(tmp_path / "long.wav")) == 1
    assert detector.detect(tmp_path / "long.wav").margin > 0


def test_cut_off_empty_and_overlong_sound_is_refused(command, head, speech, tmp_path, monkeypatch):
    monkeypatch.setattr(speech_module, "MAX_SECONDS", 10)
    (tmp_path / "cut.wav").write_bytes((speech / "en/en-US/m1.wav").read_bytes()[:20_000])
    (tmp_path / "empty.wav").touch()
    soundfile.write(tmp_path / "long.wav", np.zeros(11 * 8000), 8000)
    status, _, error = command(app, "detect", head, tmp_path)
    assert status == 1
    for cause in ("cut.wav: truncated", "empty.wav: the file is empty", "past the 10 s limit"):
        assert cause in error


def test_training_refuses_before_it_works(command, speech, miniature, tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    shutil.copytree(speech / "en", tmp_path / "one" / "en")
    for data, out, encoder, cause in (
        (speech, tmp_path, miniature.name, "holds more than a model"),
        (tmp_path / "one", tmp_path / "h", miniature.name, "a head needs two languages"),
        (speech, tmp_path / "h", tmp_path, "not a model folder"),
    ):
        status, _, error = command(app, "train", data, "-o", out, "--encoder", encoder)
        assert (status, error.count("\n")) == (1, 1)
        assert cause in error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.txt", "one"]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("config.json", b'"format": 1', b'"format": 9', "upgrade cld"),
        ("config.json", b'"en",', b"", "do not fit the languages"),
        ("config.json", b'"en",', b'"Klingon",', "Whisper knows no language 'Klingon'"),
        ("config.json", b'"revision": "', b'"revision": "0', "has changed since"),
        ("model.safetensors", b"weights", b"w", "missing or damaged"),
    ],
)
def test_a_bad_head_is_explained(file, old, new, cause, command, head, speech, tmp_path):
    copy = shutil.copytree(head, tmp_path / "head")
    (copy / file).write_bytes((copy / file).read_bytes().replace(old, new))
    status, _, error = command(app, "transcribe", copy, speech / "en/en-US/m1.wav")
    assert status == 1
    assert cause in error


def test_a_head_of_format_1_still_opens():
    head = Head.load(Path(__file__).parent / "saved_heads" / "format-1")
    assert head.config.languages == ("en", "ms")
    assert head.network.logits(np.eye(2)).argmax(axis=1).tolist() == [0, 1]
