"""Users' folders and tables."""

import shutil

import numpy as np
import pytest
import soundfile
import soxr
import torch

from audiomosaic import recordings
from audiomosaic.embedding import embed_file, file_blocks
from audiomosaic.labels import Clip, classes_of, read_clips, splits
from audiomosaic.presets import SMALL
from audiomosaic.recordings import Corpus, find_audio
from audiomosaic.reproduce.datasets import clips_of, source_of
from icml26 import UserError
from icml26.audio import read_audio


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.wav", 44_100, 2, "PCM_24"),
        ("a.WAV", 96_000, 6, "FLOAT"),
        ("a.ogg", 48_000, 1, None),
        ("a.mp3", 44_100, 2, None),
    ],
)
def test_any_format_of_a_sound_lies_nearest_to_it(
    trained, clips, tmp_path, name, rate, channels, subtype
):
    samples = soxr.resample(soundfile.read(clips[3].path)[0], 16_000, rate)
    soundfile.write(tmp_path / name, np.tile(samples[:, None], channels), rate, subtype)
    others = torch.stack([embed_file(trained, clip.path) for clip in clips[:16]])
    distances = (others - embed_file(trained, tmp_path / name)).norm(dim=1)
    assert distances[3] < 0.25 * distances.median()


def test_padding_changes_nothing_and_a_click_or_silence_has_an_embedding(trained, clips, tmp_path):
    samples = soundfile.read(clips[0].path)[0]
    for name, sound in (
        ("padded", np.pad(samples, 51_200)),
        ("click", [0.5]),
        ("still", [0.0] * 999),
    ):
        soundfile.write(tmp_path / f"{name}.wav", sound, 16_000)
        assert embed_file(trained, tmp_path / f"{name}.wav").isfinite().all()
    padded, plain = (embed_file(trained, path) for path in (tmp_path / "padded.wav", clips[0].path))
    assert torch.allclose(padded, plain, atol=1e-4)


def test_a_long_file_is_cut_up_and_memory_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "CACHE_BYTES", 400_000)
    pitches = np.repeat(500 * np.arange(1, 9), 5 * 8000) * np.repeat(np.arange(8) != 2, 5 * 8000)
    soundfile.write(
        tmp_path / "a.flac", np.sin(np.pi * pitches * np.arange(40 * 8000) / 8000), 8000
    )
    corpus = Corpus([tmp_path / "a.flac"], SMALL.front_end, 5)
    batches = list(corpus.batches([[index] for index in range(8)], readers=2))
    assert [found for (found,), _ in batches] == [0, 1, 3, 3, 4, 5, 6, 7]
    assert [spectra.power.sum(0).argmax() / 8 for _, spectra in batches] == [1, 2, 4, 4, 5, 6, 7, 8]
    assert 0 < sum(power.nbytes for power in corpus._kept.values() if power is not None) <= 400_000


def test_hidden_files_and_loops_are_passed_over(tmp_path):
    for name in ("a/x.wav", "a/._x.wav", "a/notes.txt", ".git/y.wav", "__MACOSX/z.wav", "b.M4A"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "again").symlink_to(tmp_path)
    assert find_audio([tmp_path]) == [tmp_path / "a/x.wav", tmp_path / "b.M4A"]


@pytest.fixture
def table(tmp_path):
    for name in ("audio/a.wav", "audio/sub/b.flac"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def read(text, **options):
        (tmp_path / "t.csv").write_text(text)
        found = read_clips(tmp_path / "t.csv", **options)
        return [(clip.path.name, clip.labels, clip.group) for clip in found]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,label,fold\na.wav,rain;dog,1\nsub/b.flac,rain,2\n",
        "filename,fold,target,category\na,1.0,0,dog\na.wav,1,1,rain\nsub\\b.flac,2,1,rain\n",
        "Speaker\tTags\tPath\n2\train\taudio/sub/b.flac\n1\tdog | rain\taudio/a.wav\n",
    ],
)
def test_tables_give_the_same_clips(table, text):
    assert table(text) == [("a.wav", ("dog", "rain"), "1"), ("b.flac", ("rain",), "2")]


def test_a_caption_is_not_split(table):
    assert table("file,caption\na.wav,It barks; it rains\n", captions=True)[0][1] == (
        "It barks; it rains",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label\nc.wav,dog\n", "line 2: c.wav is not in"),
        ("file,label\na.wav,\n", "line 2: the label is missing"),
        ("file,label\na.wav,;\n", "line 2: the label is missing"),
        ("file,label,fold\na.wav,dog,1\na.wav,cat,2\n", "line 3: a.wav is in both"),
        ("file,size\na.wav,3\n", "no header"),
    ],
)
def test_a_bad_table_is_refused_by_line(table, text, cause):
    with pytest.raises(UserError, match=rf"t\.csv.*{cause}"):
        table(text)


@pytest.mark.parametrize(("groups", "folds"), [(1, 5), (3, 3), (20, 5)])
def test_every_clip_is_tested_once_and_groups_stay_whole(groups, folds):
    clips = [Clip(index, (str(index % 4),), str(index % groups)) for index in range(60)]
    found = splits(clips)
    assert (len(found), sorted(np.hstack([test for _, test in found]))) == (folds, list(range(60)))
    for train, test in found:
        assert sorted([*train, *test]) == list(range(60))
        assert groups == 1 or not set(train % groups) & set(test % groups)


def test_the_reproductions_folds_share_no_source(sounds, tmp_path):
    clips = clips_of("instruments", shutil.copytree(sounds, tmp_path / "copy"))
    assert len({(source_of(clip), clip.group) for clip in clips}) == len(set(map(source_of, clips)))
    assert (len(classes_of(clips).names), {clip.group for clip in clips}) == (10, set("1234"))


def test_a_file_resampled_in_blocks_is_the_file_resampled_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("audiomosaic.embedding.BLOCK_SECONDS", 2)
    path, sweep = tmp_path / "a.wav", 0.5 * np.sin(np.arange(5 * 22_050) ** 1.3 / 100)
    soundfile.write(path, np.column_stack([sweep, sweep / 2]), 22_050)
    whole = read_audio(path, 10).resampled(16_000).samples
    assert np.abs(np.concatenate(list(file_blocks(path))) - whole).max() < 1e-3
