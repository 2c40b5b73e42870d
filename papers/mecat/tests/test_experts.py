"""Each expert on sounds whose properties are known by construction."""

import numpy as np
import pytest
from scipy.signal import fftconvolve, resample_poly
from transformers import ASTConfig, ASTFeatureExtractor, ASTForAudioClassification

from icml26.audio import Sound
from icml26.data import DataUnavailable, fetch
from icml26.data.common import COMMON_VOICE
from icml26.pinned import WHISPER_TINY
from mecat_bench.annotation.acoustics import acoustics_expert, bandwidth, reverberation_time
from mecat_bench.annotation.evidence import Clip
from mecat_bench.annotation.music import music_expert
from mecat_bench.annotation.speech import SpeechExpert, Transcript, median_pitch
from mecat_bench.annotation.tagger import Tagger, perspectives_of, windows_of
from mecat_bench.clips import RATE, read_clip

TIMES = np.arange(8 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(TIMES))


def sound(samples):
    return Sound(np.asarray(samples, dtype=np.float32), RATE)


def tone(hertz):
    return sum(np.sin(2 * np.pi * n * hertz * TIMES) / n**2 for n in (1, 2, 3))


def measured(expert, samples, domain="0MA"):
    findings = expert(Clip("clip", sound(samples), domain, 1.0, []))
    return {name: value for finding in findings for name, value in finding.values.items()}


@pytest.mark.parametrize("tempo", [84, 120, 150])
def test_the_tempo_of_a_drum(tempo):
    found = measured(music_expert, 0.3 * NOISE * np.exp(-30 * (TIMES * tempo / 60 % 1)))
    assert found["beats_a_minute"] == pytest.approx(tempo, rel=0.03)
    assert found["percussive_share"] > 0.8


@pytest.mark.parametrize(("semitones", "key"), [((0, 3, 7), "A minor"), ((5, 9, 12), "D major")])
def test_the_key_of_a_chord(semitones, key):
    chord = sum(w * tone(220 * 2 ** (n / 12)) for w, n in zip((2, 1, 1.3), semitones, strict=True))
    found = measured(music_expert, 0.1 * chord + 1e-3 * NOISE)
    assert found["key"] == key
    assert found["percussive_share"] < 0.05
    assert "beats_a_minute" not in found


@pytest.mark.parametrize("seconds", [0.3, 0.6, 1.2])
def test_the_reverberation_time_of_a_simulated_room(seconds):
    room = NOISE[::-1][: 2 * RATE] * 10 ** (-3 * TIMES[: 2 * RATE] / seconds)
    claps = NOISE * (TIMES % 1 < 0.05)
    heard = fftconvolve(claps, room)[: len(TIMES)]
    assert reverberation_time(sound(heard / heard.max())) == pytest.approx(seconds, rel=0.2)
    assert reverberation_time(sound(NOISE)) is None


def test_level_clipping_and_bandwidth():
    sine = np.sin(2 * np.pi * 440 * TIMES)
    assert measured(acoustics_expert, 0.1 * sine)["rms_dbfs"] == -23.0
    clipped = measured(acoustics_expert, np.clip(2 * sine, -1, 1))["share"]
    assert clipped == pytest.approx(2 / 3, abs=0.02)  # |sin| > 1/2 for two thirds of a cycle
    telephone = resample_poly(NOISE[::2], 2, 1, window=("kaiser", 9))
    assert 3900 < bandwidth(sound(telephone)) < 5200 < bandwidth(sound(NOISE))


@pytest.mark.parametrize("hertz", [100, 220])
def test_the_pitch_of_a_tone(hertz):
    assert median_pitch(sound(tone(hertz) * (TIMES % 1 < 0.5))) == pytest.approx(hertz, rel=0.01)


@pytest.mark.parametrize("samples", [np.zeros(3 * RATE), NOISE[:5] / 9])
def test_silence_and_a_few_samples_are_no_trouble(samples):
    assert median_pitch(sound(samples)) is None
    assert "key" not in measured(music_expert, samples)
    assert "rt60_seconds" not in measured(acoustics_expert, samples, "S00")


def test_real_speech_is_transcribed_and_noise_lowers_its_quality():
    try:
        speech = read_clip(fetch(COMMON_VOICE).folder / "en/clips/common_voice_en_78545.mp3")
    except DataUnavailable:
        pytest.skip("no data mirror")
    said, *_ = SpeechExpert(WHISPER_TINY)(Clip("clip", speech, "S00", 1.0, []))
    assert "in English" in said.statement
    assert "forecast" in said.statement
    noisy = speech.samples + speech.samples.std() * np.resize(NOISE, len(speech.samples))
    clean, spoilt = (measured(acoustics_expert, each, "S00") for each in (speech.samples, noisy))
    assert clean["bak_mos"] > spoilt["bak_mos"] + 1


def test_a_looping_or_unlikely_transcript_is_not_believed():
    assert Transcript("Turn left at the lights.", "en", -0.3).is_credible
    assert not Transcript("Turn left at the lights.", "en", -1.5).is_credible
    assert not Transcript("la " * 40, "en", -0.1).is_credible


def test_windows_cover_the_clip():
    windows, starts = windows_of(np.arange(5 * RATE, dtype=np.float32))
    assert (starts / RATE).tolist() == [0, 2, 3]
    assert windows[-1, -1] == 5 * RATE - 1
    assert windows_of(np.ones(9, dtype=np.float32))[0].shape == (1, 2 * RATE)


AUDIOSET = ["Speech", "Conversation", "Speech synthesizer", "Dog", "Music", "Guitar", "Scary music"]


def test_audiosets_branches_give_the_perspectives():
    found = perspectives_of([*AUDIOSET, "Wind", "Silence"])
    assert found == ["speech"] * 3 + ["sound"] + ["music"] * 3 + ["sound", "environment"]


def test_an_audioset_classifier_chooses_the_domain(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "max_length": 200}
    config = ASTConfig(**sizes, intermediate_size=8, id2label=dict(enumerate(AUDIOSET)))
    model = ASTForAudioClassification(config)
    head = model.classifier.dense
    head.weight.data.zero_()
    head.bias.data[:] = head.bias.new_tensor([0.03, 0.03, 0.03, 0.65, 0.1, 0.9, 0.1]).logit()
    model.save_pretrained(tmp_path)
    ASTFeatureExtractor(max_length=200).save_pretrained(tmp_path)
    tagger = Tagger(str(tmp_path))
    clip = tagger("clip", sound(NOISE * (TIMES >= 4) / 9))
    assert (clip.domain, clip.confidence) == ("0MA", 0.5)  # the dog: (0.65 − 0.3) / 0.7
    assert [(t.label, t.share, t.first_second) for t in clip.tags] == [
        ("Guitar", 0.5, 4),
        ("Dog", 0.5, 4),
    ]
    assert tagger("clip", sound(np.zeros(RATE))).domain == "000"
