"""The shared readers: tables and sound."""

import numpy as np
import pytest

from icml26 import UserError, tables
from icml26.tables import read_table

CLEAN = "name,size\nJosé,1234.5\nAnn,-2\n"


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, {"name": ("who",), "size": ()})
    return table.text("name"), table.numbers("size").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace("é", "e\u0301"),
        "sep=;\nname;size\nJosé;1.234,5\nAnn;−2\n",
        'Sizes, by name\n\n,,\nname,size,\nJosé,"1,234.5",\n,,\nAnn,-2,\n\n# the end\n',
        'id, "Size (cm)", WHO\n1, 1 234.5, José \n2, -2, "Ann"',
        "name,size\nJosé,1234.5\nname,size\nAnn,-2\n",
        "#name #size\r\nJosé\t1234.5\r\nAnn\t-2\r\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == (["José", "Ann"], [1234.5, -2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (b"PK\x03\x04rest", "save it as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        ("a,b\n1,2\n", "no header row with the columns name, size"),
        ("name,size\n", "no rows"),
        ("name,size,Size\nAnn,1,2\n", "size twice"),
        ("name,size\nAnn,1\nBob", "line 3: the size is missing"),
        ("name,size\nAnn,1,5\n", "line 2: 3 cells under 2 headings"),
        ("name,size\nAnn,1\nBob,nan\n", "line 3: size 'nan' is not a number"),
        ("name;size\nAnn;1,234\n", "line 2: size '1,234' could hold a decimal comma"),
    ],
)
def test_a_bad_table_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=f"table.csv.*{message}"):
        read(tmp_path, content)


def test_labels_are_tidied_and_missing_ones_are_refused(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text('a,b,c,d\n1.0,007,"x\ty",1\n2.0,1.5,z,#N/A\n')
    table = read_table(path, dict.fromkeys("abcd", ()))
    assert list(map(table.names, "abc")) == [["1", "2"], ["007", "1.5"], ["x y", "z"]]
    with pytest.raises(UserError, match="line 3: the d is missing"):
        table.names("d")


def test_an_oversized_table_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as stream:
        stream.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(UserError, match="500 MB limit"):
        read_table(tmp_path / "big.csv", {"name": ()})


class TestSound:
    @pytest.fixture
    def soundfile(self):
        return pytest.importorskip("soundfile", reason="no paper under test needs [audio]")

    @pytest.mark.parametrize(
        ("name", "rate", "channels"),
        [("a.wav", 8000, 1), ("a.flac", 44100, 2), ("a.mp3", 48000, 2)],
    )
    def test_any_format_rate_and_channel_count(self, tmp_path, soundfile, name, rate, channels):
        from icml26.audio import read_audio

        tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
        soundfile.write(tmp_path / name, np.tile(tone[:, None], channels), rate)
        samples = read_audio(tmp_path / name, 10).resampled(16_000).samples
        assert len(samples) == 16_000
        assert np.abs(np.fft.rfft(samples)).argmax() == 440
        assert samples.std() == pytest.approx(0.5 / np.sqrt(2), rel=0.05)

    @pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "ogg", "mp3"])
    def test_half_a_file_is_refused(self, tmp_path, soundfile, suffix):
        from icml26.audio import read_audio

        path = tmp_path / f"a.{suffix}"
        soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, 64_000), 16_000)
        assert len(read_audio(path, 10).samples) == 64_000
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        with pytest.raises(UserError, match=f"a.{suffix}: (truncated|not a readable)"):
            read_audio(path, 10)

    def test_bad_files(self, tmp_path, soundfile):
        from icml26.audio import read_audio

        path = tmp_path / "a.wav"
        soundfile.write(path, np.zeros(16_000), 8000)
        with pytest.raises(UserError, match="2 s is past the 1 s limit"):
            read_audio(path, 1)
        for content, cause in ((path.read_bytes()[:999], "truncated"), (b"text", "not a readable")):
            path.write_bytes(content)
            with pytest.raises(UserError, match=f"a.wav: {cause}"):
                read_audio(path, 10)
