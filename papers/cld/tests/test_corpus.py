from collections import Counter
from pathlib import Path

import pytest

from cld.corpus import Clip, at_most, read_corpus
from icml26.errors import UserError

HEADER = "client_id\tpath\tsentence\tup_votes\taccents\tlocale\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_a_folder_per_language(tmp_path, capsys):
    sounds = ["en/a.WAV", "en/Scots/day 1/b.mp3", "ms/c.flac"]
    litter = ["en/._a.WAV", "__MACOSX/en/a.wav", ".git/x.wav", "ms/d.m4a", "ms/c.txt", "notes.md"]
    write(tmp_path, {**dict.fromkeys(sounds + litter, ""), "en/a.txt": "Hello.\n"})
    assert read_corpus(tmp_path) == [
        Clip(tmp_path / sounds[1], "en", accent="Scots"),
        Clip(tmp_path / sounds[0], "en", text="Hello."),
        Clip(tmp_path / sounds[2], "ms"),
    ]
    assert "d.m4a" in capsys.readouterr().err


@pytest.mark.parametrize(
    "table",
    [
        'path,language,accent,text\nx/a.wav,no,Bergen,"Så, ja"\n',
        "Our calls\r\n\r\nTranscript;Lang;File name;Dialect\r\nSå, ja;no;x\\a.wav;Bergen\r\n",
        "audio\tlang\taccent\ttext\nx/a.wav\tno\tBergen\tSå, ja\n".encode("utf-16"),
    ],
)
def test_a_table_however_it_was_saved(table, tmp_path):
    write(tmp_path, {"t.csv": table, "x/a.wav": ""})
    expected = Clip(tmp_path / "x/a.wav", "no", "Bergen", text="Så, ja")
    assert read_corpus(tmp_path / "t.csv") == [expected]


def test_common_voice_with_an_unclosed_quotation_mark(tmp_path):
    rows = 's1\ta.mp3\t"他說\t2\t\tzh-TW\ns2\tb.mp3\t好"\t2\t台北\tzh-TW\n'
    old = "client_id\tpath\tsentence\taccent\ns3\tc.mp3\tHi\tus\n"
    clips = dict.fromkeys(["zh-TW/clips/a.mp3", "zh-TW/clips/b.mp3", "en/clips/c.mp3"], "")
    write(tmp_path, {"zh-TW/validated.tsv": HEADER + rows, "en/validated.tsv": old, **clips})
    found = read_corpus(tmp_path)
    assert [(c.language, c.accent, c.speaker, c.text) for c in found] == [
        ("en", "us", "s3", "Hi"),
        ("zh", "zh-TW", "s1", '"他說'),
        ("zh", "zh-TW 台北", "s2", '好"'),
    ]
    assert read_corpus(tmp_path / "en/validated.tsv", tmp_path / "zh-TW", tmp_path) == found


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "the file is empty"),
        (b"\x89PNG\0\1\0\0\0\x81", "not a text file"),
        (HEADER, "no rows"),
        (HEADER + "s1\ta.wav\tcut sh", "line 2: the locale is missing"),
        ("path,text\na.wav,hi\n", "needs a language column"),
        ("path,language\na.wav,en\nb.wav,\n", "line 3: the language is missing"),
        ("path,language\na.wav,en\ngone.wav,ms\n", "line 3: no such file: gone.wav"),
        ("path,language\na.wav,en\n./a.wav,ms\n", "labelled both en and ms"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(table, cause, tmp_path):
    write(tmp_path, {"t.csv": table, "a.wav": "", "b.wav": ""})
    with pytest.raises(UserError, match=f"t.csv.*{cause}"):
        read_corpus(tmp_path / "t.csv")


def test_a_stray_spelling_is_not_another_language(tmp_path):
    table = "path,language\na.wav,EN.\nb.wav,en\nc.wav,en\nd.wav,Malay\n"
    write(tmp_path, {"t.csv": table, **{f"{name}.wav": "" for name in "abcd"}})
    assert [clip.language for clip in read_corpus(tmp_path / "t.csv")] == ["en"] * 3 + ["Malay"]


def test_a_limit_holds_for_each_language():
    clips = [Clip(Path(str(n)), "en" if n < 20 else "ms") for n in range(22)]
    assert Counter(clips[n].language for n in at_most(clips, 5, 0)) == {"en": 5, "ms": 2}
    assert at_most(clips, 5, 0) == at_most(clips, 5, 0) != at_most(clips, 5, 1)


def test_linked_folders_are_followed_and_splits_are_no_languages(tmp_path):
    for name in ("data/train/en/a.wav", "elsewhere/b.wav"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "data/train/en/scots").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "elsewhere")
    assert [clip.accent for clip in read_corpus(tmp_path / "data/train")] == ["", "scots"]
    with pytest.raises(UserError, match="train is no language"):
        read_corpus(tmp_path / "data")
