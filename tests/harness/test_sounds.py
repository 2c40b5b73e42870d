"""Reading long sound files in parts, and playing notes."""

import numpy as np
import pytest

from icml26.errors import UserError


@pytest.fixture
def audio():
    return pytest.importorskip("icml26.audio")


@pytest.fixture
def play():
    pytest.importorskip("pretty_midi")
    from icml26.soundfont import Note, render

    return lambda *note: render([Note(*note)], 4, 16_000)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3"])
def test_parts_are_those_of_the_whole_and_a_cut_is_noticed(audio, tmp_path, name):
    path, sweep = tmp_path / name, 0.5 * np.sin(np.arange(5 * 22_050) ** 1.3 / 100)
    audio.soundfile.write(path, np.column_stack([sweep, sweep / 2]), 22_050)
    whole = audio.read_audio(path, 10)
    streamed = np.concatenate(list(audio.stream_channels(path, 2))).mean(axis=1)
    assert audio.audio_seconds(path) == pytest.approx(5)
    assert np.abs(streamed - whole.samples).max() < 1e-3
    span = audio.read_span(path, 3, 1).samples
    assert np.abs(span - whole.samples[3 * 22_050 : 4 * 22_050]).max() < 1e-3
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match=name):
        list(audio.stream_channels(path, 2))


@pytest.mark.parametrize(("program", "key"), [(0, 69), (73, 81), (33, 45), (71, 57)])
def test_a_note_has_its_pitch(play, program, key):
    spectrum = np.abs(np.fft.rfft(play(program, key, 0, 1)[:16_000] * np.hanning(16_000)))
    harmonic = spectrum.argmax() / (440 * 2 ** ((key - 69) / 12))
    assert harmonic == pytest.approx(min(round(harmonic), 3), rel=0.01)


def test_an_organ_holds_and_a_piano_fades(play):
    organ, piano = (play(program, 60, 0.5, 2.5).reshape(8, -1).std(axis=1) for program in (16, 0))
    assert organ[0] < 1e-4 > organ[7]
    assert organ[5] > 0.6 * organ[1] > 0
    assert piano[5] < 0.4 * piano[1]
