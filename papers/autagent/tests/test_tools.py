import random
import threading
from unittest.mock import Mock

import librosa
import numpy as np
import pytest
import soundfile
import transformers
from mirror import mirrored

from autagent import Clip, tool
from autagent.clip import RATE
from autagent.sets.music import tune
from autagent.sets.recordings import conversation
from autagent.tagging import labelled_clips, load_tagger, train_tagger
from autagent.tools import music, sounds, speakers
from autagent.tools.toolbox import Failure, Kit, Toolbox
from autagent.tools.transcript import Transcriber
from icml26.audio import Sound, read_audio
from icml26.pinned import WHISPER_TINY

CADENCE = [(2, "major"), (7, "major"), (9, "major"), (2, "major")]


def clip_of(*parts):
    return Clip(Sound(np.concatenate(parts).astype(np.float32), RATE))


def tone(hertz, seconds, level=0.5):
    return level * np.sin(2 * np.pi * hertz * np.arange(int(seconds * RATE)) / RATE)


def noise(seconds, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, int(seconds * RATE))


@pytest.mark.parametrize("bpm", [84, 103, 127, 150])
def test_tempo_and_beats_are_those_of_the_score(bpm):
    found = music.tempo(clip_of(tune(CADENCE, bpm, 4, 0, 8))).values
    assert found["bpm"] == pytest.approx(bpm, abs=1)
    beats = np.array(found["beats"]) * bpm / 60
    assert len(beats) > 7
    assert np.abs(beats - beats.round()).max() * 60 / bpm < 0.07


def test_noise_has_no_tempo_pitch_key_chord_or_speaker():
    clip = clip_of(noise(5))
    assert music.tempo(clip).values["bpm"] is None
    assert music.pitch(clip).values["hertz"] is None
    assert music.chords(clip).values["chords"] == []
    assert speakers.speakers(clip).values["speakers"] == 0


@pytest.mark.parametrize(
    "note", ["flute-A4", "oboe-A4", "soprano-E4", "vibraphone-C6", "violin-B3"]
)
def test_pitch_names_real_instruments_notes(note):
    clip = Clip(mirrored(f"instrument-sounds/{note}.wav"))
    assert music.pitch(clip).values["note"] == note.partition("-")[2]


def test_pitch_is_that_of_a_tone():
    found = music.pitch(clip_of(tone(233.08, 1))).values
    assert (found["note"], found["hertz"]) == ("B flat 3", pytest.approx(233.08, rel=0.005))


@pytest.mark.parametrize("shift", [0, 3, 5, 10])
def test_key_and_chords_follow_a_transposition(shift):
    chords = [((root + shift) % 12, mode) for root, mode in CADENCE]
    clip, names = clip_of(tune(chords, 120, 4, 0, 7.9)), list(music.TRIADS)
    assert music.key(clip).values["key"] == names[chords[0][0]]
    found = music.chords(clip).values["chords"]
    assert [each["chord"] for each in found] == [names[root] for root, _ in chords]
    assert [each["from"] for each in found] == pytest.approx([0, 2, 4, 6], abs=0.2)


def test_loudness_and_timing_match_the_closed_form():
    steady = sounds.loudness(clip_of(np.zeros(RATE), tone(440, 3))).values
    assert steady["dbfs"] == pytest.approx(20 * np.log10(0.5 / np.sqrt(2)), abs=0.2)
    assert (steady["start"], steady["stop"]) == pytest.approx((1, 4), abs=0.03)
    parts = (tone(440, 1, 0.05), np.zeros(RATE), tone(440, 1, 0.5))
    rising = sounds.loudness(clip_of(*parts)).values
    assert (rising["change_db"], rising["bursts"]) == (pytest.approx(20, abs=0.3), 2)


def test_speech_is_timed_and_an_instrument_is_not_speech():
    reading = Clip(mirrored("librosa-audio/libri1.ogg")).samples[: 6 * RATE]
    found = speakers.speakers(clip_of(np.zeros(2 * RATE), reading, np.zeros(2 * RATE))).values
    assert found["speakers"] == 1
    assert (found["speech"][0][0], found["speech"][-1][1]) == pytest.approx((2, 8), abs=0.6)
    assert speakers.speakers(Clip(mirrored("librosa-audio/trumpet.ogg"))).values["speakers"] == 0


def test_speakers_of_a_language_that_set_no_threshold_are_counted():
    folder, rng = mirrored("common_voice_6_1/zh-TW"), random.Random(0)
    rows = [line.split("\t") for line in (folder / "validated.tsv").read_text().splitlines()[1:]]
    people, counts = [*{row[0]: folder / "clips" / row[1] for row in rows}.values()], [1, 2, 3] * 10
    talks = (clip_of(conversation(rng.sample(people, count), rng)) for count in counts)
    found = [speakers.speakers(each).values["speakers"] for each in talks]
    assert np.mean(np.equal(found, counts)) > 0.5  # a constant guess gets a third


def test_whisper_writes_what_was_read():
    folder = mirrored("common_voice_6_1/en")
    rows = [line.split("\t") for line in (folder / "validated.tsv").read_text().splitlines()[1:5]]
    transcribe, shares = Transcriber(WHISPER_TINY, "cpu").as_tool(), []
    for _, name, sentence, *_ in rows:
        heard = transcribe(Clip(folder / "clips" / name)).values["text"].lower()
        shares += [word.strip('.,"?') in heard for word in sentence.lower().split()]
    assert np.mean(shares) > 0.6


def test_a_trained_tagger_orders_real_sounds_that_it_has_not_heard(tmp_path):
    folder, kinds = mirrored("esc10"), {"rain": "002", "rooster": "009", "clock": "005"}
    clips = {kind: sorted(folder.glob(f"{at}*/*.ogg")) for kind, at in kinds.items()}
    heard = [(Clip(path), kind) for kind, own in clips.items() for path in own[:12]]
    train_tagger(heard, tmp_path / "tagger", steps=300)
    events, right = sounds.events_tool(load_tagger(str(tmp_path / "tagger"))), 0
    for first, last in zip(clips["rooster"][-6:], clips["rain"][-6:], strict=True):
        parts = (each / np.abs(each).max() for each in (Clip(first).samples, Clip(last).samples))
        found = events(clip_of(*parts)).values["events"]
        right += (found[0]["event"], found[-1]["event"]) == ("rooster", "rain")
    assert right >= 4  # chance would give less than one


def test_a_hub_classifier_tags_with_its_likeliest_label(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    labels = {0: "Dog", 1: "Rain", 2: "Bell"}
    config = transformers.ASTConfig(**sizes, intermediate_size=8, max_length=64, id2label=labels)
    model = transformers.ASTForAudioClassification(config)
    model.classifier.dense.bias.data[:] = model.classifier.dense.bias.new_tensor([-9, 9, -9])
    model.save_pretrained(tmp_path)
    transformers.ASTFeatureExtractor(max_length=64).save_pretrained(tmp_path)
    events = sounds.events_tool(load_tagger(str(tmp_path), "cpu"))
    assert events(clip_of(noise(3))).text == "The only sound is rain."


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.ones(1), tone(440, 0.01)], ids=len)
def test_no_tool_fails_on_silence_or_a_blip(kit, tmp_path, samples):
    soundfile.write(path := tmp_path / "clip.wav", samples, RATE)
    (toolbox := Toolbox(kit)).evidence(path, list(toolbox.tools))
    assert not toolbox.failures


def test_all_tools_share_one_decode_and_one_spectrogram(kit, demo, monkeypatch):
    spies = {
        "autagent.clip.read_audio": Mock(wraps=read_audio),
        "librosa.stft": Mock(wraps=librosa.stft),
    }
    for name, spy in spies.items():
        monkeypatch.setattr(name, spy)
    (toolbox := Toolbox(kit)).evidence(demo / "audio/test-0.flac", list(toolbox.tools))
    assert ([spy.call_count for spy in spies.values()], toolbox.failures) == ([1, 1], {})


def test_a_tool_that_fails_exits_or_hangs_spares_the_others(kit, demo):
    release = threading.Event()

    @tool
    def broken(clip):
        return 1 / 0

    @tool
    def leaving(clip):
        raise SystemExit(3)

    @tool
    def hanging(clip):
        release.wait()

    @tool
    def length(clip):
        return {"seconds": np.float32(clip.seconds)}

    hasty = Kit(whisper=str(demo), tagger=kit.tagger, timeout=1)
    toolbox = Toolbox(hasty, [broken, leaving, hanging, length])
    names = ["broken", "leaving", "hanging", "transcript", "length"]
    found = toolbox.evidence(demo / "audio/test-0.flac", names)
    release.set()
    assert [isinstance(each, Failure) for each in found.values()] == [True] * 4 + [False]
    assert found["hanging"].cause == "no answer within 1 s"
    assert found["length"].values == {"seconds": 7.0}


def test_clips_are_labelled_by_their_folders(demo):
    labels = [label for _, label in labelled_clips(demo / "labelled")]
    assert (len(labels), len(set(labels))) == (12, 6)
