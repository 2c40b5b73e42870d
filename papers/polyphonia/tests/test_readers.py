import json
import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile
import soxr
import torch

from icml26 import UserError
from icml26.data import DataUnavailable, fetch
from polyphonia.music import Music
from polyphonia.reproduce.datasets import PROMPTS
from polyphonia.scores import read_piece
from polyphonia.stems import find_stems, stem_of
from polyphonia.tasks import FILE, PHRASES, PROMPT, SOURCE, read_tasks
from polyphonia.tracks import Mix

EDIT = {SOURCE: "Drums and a warm café piano.", PROMPT: "Drums and a bright café organ."}


@pytest.mark.parametrize(
    ("stem", "names"),
    [
        ("drums", ["drum_machine", "Drums", "bass drum"]),
        ("bass", ["bass_guitar", "synth_bass", "double bass"]),
        ("vocals", ["lead vox", "backing vocals"]),
        ("other", ["bassoon", "bass clarinet", "electricguitar", "others"]),
    ],
)
def test_an_instrument_is_in_the_right_stem(stem, names):
    assert {stem_of(name) for name in names} == {stem}


def test_every_published_task_edits_the_stem_whose_phrase_its_authors_changed():
    try:
        folder = fetch(PROMPTS).folder
    except DataUnavailable as missing:
        pytest.skip(str(missing))
    tasks = read_tasks(folder)
    files = {path.parent.name: json.loads(path.read_bytes()) for path in folder.rglob(FILE)}
    unchanged = Counter()
    for task in tasks:
        request, fields = task.request, files[task.song][task.key]
        assert request.to.lower() in request.prompt.lower()
        if fields[f"{PHRASES[task.stem]} Softmask Prompt"].lower() in request.source.lower():
            unchanged[task.key.partition("2")[0], task.song[:5]] += 1
    assert (len(tasks), len(files)) == (1170, 78)
    # The authors left one song's phrase as it was, and filed flute2voice under its new stem.
    assert unchanged == {("guitar", "Girls"): 5, ("flute", "Music"): 1}
    stems = {task.request.stem: task.stem for task in tasks}
    assert (stems["drum machine"], stems["bass guitar"]) == ("drums", "bass")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_without_a_phrase_the_new_words_are_the_phrase(tmp_path, encoding):
    edit = EDIT | {PROMPT: "Drums and an  électrique\norgan."}
    (tmp_path / FILE).write_text(json.dumps({"piano2organ_2": edit}, ensure_ascii=False), encoding)
    (task,) = read_tasks(tmp_path)
    assert (task.stem, task.request.to) == ("other", "an électrique organ")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"piano2organ": {', "not valid JSON"),
        ("[1]", "expected an object"),
        (json.dumps({"../x2y": EDIT}), "not a key"),
        (json.dumps({"piano2organ": {SOURCE: "a"}}), "has no 'Baseline Prompt'"),
        (json.dumps({"piano2organ": {SOURCE: "a b", PROMPT: "a"}}), "adds no word"),
        pytest.param(" " * 5_000_001, "past the 5 MB limit", id="oversized"),
    ],
)
def test_bad_tasks_are_refused(tmp_path, content, cause):
    (tmp_path / FILE).write_text(content)
    with pytest.raises(UserError, match=f"{FILE}: .*{cause}"):
        read_tasks(tmp_path)


@pytest.mark.parametrize(
    ("instrument", "files"),
    [
        ("guitar", ["02 Guitar 1.wav", "03_electric-guitar.WAV"]),
        ("Bass Guitar", ["Bass Guitar.wav"]),
        ("bass", ["Bass Guitar.wav"]),
        ("drums", ["kick.wav", "snare.wav"]),
        ("piano", ["other.wav"]),
    ],
)
def test_stems_are_found_by_name(tmp_path, instrument, files):
    stems = [
        "02 Guitar 1.wav",
        "03_electric-guitar.WAV",
        "Bass Guitar.wav",
        "kick.wav",
        "snare.wav",
    ]
    for name in (*stems, "other.wav", "song.wav", "Song_MIX.wav", "._kick.wav", "notes.txt"):
        (tmp_path / name).touch()
    found = find_stems(tmp_path, instrument, tmp_path / "song.wav")
    assert [path.name for path in found.target] == files
    assert {path.name for path in found.target + found.rest} == {*stems, "other.wav"}


def test_a_stem_may_be_mono_short_and_at_another_rate(tmp_path):
    sound = np.sin(np.arange(12 * 44_100) / 20).astype(np.float32)
    soundfile.write(tmp_path / "mix.wav", np.stack([sound, sound], 1), 44_100, "FLOAT")
    short = soxr.resample(sound[: 7 * 44_100], 44_100, 48_000)
    soundfile.write(tmp_path / "flute.wav", short / 4, 48_000, "FLOAT")
    mix = Mix.open(tmp_path / "mix.wav")
    whole, target, rest = mix.excerpt(4, 5, find_stems(tmp_path, "flute", mix.path))
    torch.testing.assert_close(4 * target[:, :130_000], whole[:, :130_000], atol=1e-3, rtol=0)
    torch.testing.assert_close(rest[:, 133_000:], whole[:, 133_000:])


def test_midi_and_musicxml_give_the_same_notes(tmp_path):
    from music21 import converter, stream

    score = stream.Score([converter.parse("tinyNotation: 4/4 c4 e8 g8 r4 a4~ a2 c'2")])
    notes = [
        read_piece(score.write(kind, tmp_path / name)).parts[0].notes[:, :3]
        for kind, name in (("midi", "a.mid"), ("musicxml", "a.musicxml"))
    ]
    expected = [(0, 0.5, 60), (0.5, 0.75, 64), (0.75, 1, 67), (1.5, 3, 69), (3, 4, 72)]
    np.testing.assert_allclose(notes, [expected] * 2, atol=1e-3)


def test_bad_scores_are_skipped_and_named(example, tmp_path):
    whole = min((example / "scores").iterdir())
    shutil.copy(whole, tmp_path / "good.MID")
    bad = {"empty.mid": b"", "cut.mid": whole.read_bytes()[:300], "page.xml": b"<html/>"}
    for name, content in (bad | {"._good.mid": b"x"}).items():
        (tmp_path / name).write_bytes(content)
    music, skipped = Music.read([tmp_path])
    assert len(music.pieces) == 1
    assert [cause.removeprefix(f"{tmp_path}/").split(":")[0] for cause in skipped] == sorted(bad)


def test_a_songs_title_and_a_plural_do_not_hide_a_stem(tmp_path):
    for name in ("Guitars", "Drums", "other", "mix"):
        (tmp_path / f"Beat It - {name}.wav").touch()
    for instrument, name in {"guitar": "Guitars", "drum kit": "Drums", "piano": "other"}.items():
        found = find_stems(tmp_path, instrument, tmp_path / "Beat It - mix.wav")
        assert [path.name for path in found.target] == [f"Beat It - {name}.wav"]
