"""From sound to features and text."""

import numpy as np
import pytest
import soundfile
import soxr
import torch
import transformers

from cld.checkpoints import find_checkpoint
from cld.encoders import Whisper
from cld.error_rates import cer, count_errors, wer
from cld.features import FeatureExtractor, masked_mean
from cld.languages import whisper_choice, whisper_code
from cld.speech import RATE, has_speech, read_speech, split_into_windows

TIME = np.arange(5 * RATE) / RATE
HISS = np.random.default_rng(0).normal(size=len(TIME))


@pytest.fixture(scope="module")
def clip(speech):
    return speech / "en/en-US/m1.wav"


@pytest.fixture(scope="module")
def tiny():
    return find_checkpoint("openai/whisper-tiny")


@pytest.mark.parametrize(
    "sound",
    [
        0 * TIME,
        0.1 * HISS,
        1e-3 * HISS.cumsum(),
        0.5 + np.sin(2 * np.pi * 50 * TIME),
        np.sin(2 * np.pi * 440 * TIME),
        np.pad(0.1 * HISS, RATE),
        1e-3 * HISS + (TIME == 1),
        HISS[:10],
    ],
    ids=["zeros", "hiss", "rumble", "hum", "tone", "padded-hiss", "click", "ten-samples"],
)
def test_what_is_not_speech(sound):
    assert not has_speech(sound.astype(np.float32))


def test_quiet_and_noisy_speech_is_speech(clip):
    (samples,) = read_speech(clip)
    assert has_speech(0.01 * samples)
    assert has_speech(samples + samples.std() * np.resize(HISS, len(samples)))


def test_long_silence_is_cut_and_a_soft_voice_is_not(clip, tmp_path):
    (samples,) = read_speech(clip)
    quiet = 1e-4 * np.resize(HISS, 15 * RATE)
    soundfile.write(tmp_path / "pause.wav", np.concatenate([samples, quiet]), RATE)
    soundfile.write(tmp_path / "soft.wav", np.concatenate([samples, 0.1 * samples]), RATE)
    assert len(samples) <= len(read_speech(tmp_path / "pause.wav")[0]) <= len(samples) + 1.1 * RATE
    assert len(read_speech(tmp_path / "soft.wav")[0]) == 2 * len(samples)


def test_long_sound_is_cut_in_its_pauses_and_nothing_is_lost():
    sound = np.resize(HISS, 70 * RATE).astype(np.float32)
    for second in (24, 51):
        sound[second * RATE : second * RATE + 2000] = 0
    windows = split_into_windows(sound)
    assert [round(len(window) / RATE) for window in windows] == [24, 27, 19]
    np.testing.assert_array_equal(np.concatenate(windows), sound)


def test_pooling_leaves_padding_out_and_weighs_windows_by_length():
    first, second = torch.tensor([[1.0], [2], [3], [99]]), torch.tensor([[10.0], [99]])
    assert masked_mean([(first, 3), (second, 1)]) == [4]


def test_rate_and_channels_hardly_change_the_features(tiny, clip, speech, tmp_path):
    samples, rate = soundfile.read(clip)
    resampled = soxr.resample(samples, rate, 48_000)
    soundfile.write(tmp_path / "a.flac", np.column_stack([resampled] * 3), 48_000, "PCM_24")
    extract = FeatureExtractor(tiny)
    same, other = extract(tmp_path / "a.flac"), extract(speech / "en/en-US/f1.wav")
    original = extract(clip).pooled
    assert np.linalg.norm(same.pooled - original) < 0.05 * np.linalg.norm(other.pooled - original)


def test_detection_and_decoding_are_those_of_transformers(tiny, speech):
    whisper, languages = Whisper(tiny), ["en", "pt"]
    paths = [speech / "en/en-US/m1.wav", speech / "pt/pt-BR/f3.wav"]
    windows = [read_speech(path)[0] for path in paths]
    encoded = [whisper.encode(window) for window in windows]
    assert encoded[0][1] == pytest.approx(50 * soundfile.info(paths[0]).duration, abs=1)
    spectrograms = torch.stack([whisper.spectrogram(window) for window in windows])
    tokens = whisper.model.generate(spectrograms, language=languages, task="transcribe")
    expected = whisper.processor.batch_decode(tokens, skip_special_tokens=True)
    assert whisper.decode(encoded, languages) == [text.strip() for text in expected]
    choice = whisper_choice(FeatureExtractor(tiny)(paths[1]).whisper_logits)
    assert whisper.language_tokens[choice] == whisper.model.detect_language(spectrograms[1:])


def test_an_mms_checkpoint_gives_the_mean_of_its_last_layer(clip, tmp_path):
    config = transformers.Wav2Vec2Config(
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[8] * 7,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
        adapter_attn_dim=4,
    )
    model = transformers.Wav2Vec2ForCTC(config).eval()
    model.save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    (samples,) = read_speech(clip)
    normalised = torch.tensor((samples - samples.mean()) / samples.std())
    expected = model.wav2vec2(normalised[None]).last_hidden_state[0].mean(dim=0).detach()
    features = FeatureExtractor(find_checkpoint(str(tmp_path)))(clip)
    np.testing.assert_allclose(features.pooled, expected, atol=1e-3)
    assert features.whisper_logits == {}


def test_features_are_cached_by_content(miniature, speech, tmp_path, monkeypatch):
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path))
    path = tmp_path / "clip.wav"
    path.write_bytes((speech / "en/en-US/m1.wav").read_bytes())
    first, again = FeatureExtractor(miniature)(path), FeatureExtractor(miniature)
    np.testing.assert_array_equal(again(path).pooled, first.pooled)
    assert again(path).whisper_logits == first.whisper_logits
    assert "encoder" not in vars(again)
    next(tmp_path.rglob("*.safetensors")).write_bytes(b"damaged")
    np.testing.assert_array_equal(again(path).pooled, first.pooled)
    path.write_bytes((speech / "fr/fr-FR/f1.wav").read_bytes())
    assert not np.allclose(again(path).pooled, first.pooled)


@pytest.mark.parametrize(
    ("label", "code"),
    [
        *[(label, "en") for label in ("en", "English", "EN-us", "en_IN", "English (India)")],
        *[(label, "zh") for label in ("zh-TW", "Mandarin", "Cantonese", "Simplified Chinese")],
        ("Malay", "ms"),
        ("Javanese", "jw"),
        ("customers", None),
    ],
)
def test_labels_find_their_language_token(label, code):
    assert whisper_code(label, {"en", "zh", "ms", "jw"}) == code


@pytest.mark.parametrize(
    ("reference", "hypothesis", "counts"),
    [
        ("Don’t stop, now!", "don't STOP now", (0, 3, 0, 11)),
        ("the cat sat", "the bat sat down", (2, 3, 5, 9)),
        ("我們學習。", "我们学校", (1, 4, 1, 4)),
        ("किताब", "कताब", (1, 1, 1, 5)),
        ("two words", "", (2, 2, 8, 8)),
    ],
)
def test_errors_are_counted_on_normalised_text(reference, hypothesis, counts):
    assert count_errors(reference, hypothesis) == counts


def test_error_rates_are_over_the_corpus():
    counts = [(1, 1, 2, 4), (0, 9, 0, 36)]
    assert (wer(counts), cer(counts)) == (10, 5)
