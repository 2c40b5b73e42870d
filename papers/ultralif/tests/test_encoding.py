import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from icml26 import UserError
from icml26.audio import Sound
from ultralif import cochlea
from ultralif.encoding import Encoding, Inputs, encode, fit_encoding
from ultralif.events import Events
from ultralif.samples import Collection, Sample

CPU = torch.device("cpu")


def samples(*contents):
    return [Sample(f"sample{i}", lambda c=content: c, "a") for i, content in enumerate(contents)]


def first_batch(inputs, **options):
    return inputs.batch(np.arange(len(inputs)), np.random.default_rng(0), CPU, **options)


def test_a_pixel_fires_at_half_its_clamped_standard_score():
    pixels = np.array([[[0, 33, 60, 90, 112, 255]]], np.uint8)
    encoding = Encoding(kind="images", steps=50_000, shape=(1, 1, 6), mean=[0.1307], std=[0.3081])
    rates = first_batch(encode(encoding, samples(pixels))).float().mean(0).ravel()
    expected = 0.5 * ((pixels.ravel() / 255 - 0.1307) / 0.3081).clip(0, 1)
    np.testing.assert_allclose(rates, expected, atol=0.008)
    assert rates[0] == 0


def test_augmentation_is_a_shift_of_up_to_four_and_a_flip():
    chances = np.zeros((1, 2000, 1, 16, 16), np.uint8)
    chances[..., 8, 5] = 255
    inputs = Inputs(Encoding(kind="images", steps=4, shape=(1, 16, 16), mean=[0], std=[1]), chances)
    _, _, rows, columns = first_batch(inputs, augment=True).amax(0).nonzero().T
    assert len(rows) == 2000
    assert set(rows.tolist()) == set(range(4, 13))
    assert set(columns.tolist()) == set(range(1, 10)) | set(range(6, 15))


def test_the_encoding_is_fitted_on_training_samples_only():
    dark, light = np.full((1, 200, 100), 51, np.uint8), np.full((3, 9, 9), 255, np.uint8)
    data = Collection("x", "images", [*samples(dark), Sample("t", lambda: light, "a", "test")])
    encoding = fit_encoding(data, steps=1)
    assert (encoding.shape, encoding.mean) == ((1, 64, 32), pytest.approx((0.2,)))
    assert encode(encoding, data.samples).values.shape == (1, 2, 1, 64, 32)


@given(st.lists(st.integers(0, 2**50), min_size=1, max_size=60), st.integers(1, 40))
def test_binning_loses_no_event_and_always_gives_every_frame(times, steps):
    channels = np.arange(len(times)) % 3
    frames = Events.on_channels(np.array(times), channels).frames(steps, (1, 1, 3))
    assert frames.shape == (steps, 1, 1, 3)
    assert frames.sum(0).ravel().tolist() == np.bincount(channels, minlength=3).tolist()


def test_binning_is_numpys_histogram():
    random = np.random.default_rng(0)
    times, addresses = random.random(5000), random.integers([[2], [3], [4]], size=(3, 5000))
    expected, _ = np.histogramdd(np.vstack([times, addresses]).T, bins=(7, 2, 3, 4))
    assert (Events(times, addresses).frames(7, (2, 3, 4)) == expected).all()


@pytest.mark.parametrize("count", [255, 256, 70_000])
def test_large_counts_do_not_wrap(count):
    streams = [Events.on_channels(np.arange(n), np.zeros(n)) for n in (3, count, 1)]
    inputs = encode(Encoding(kind="events", steps=1, shape=(1, 1, 1)), samples(*streams))
    assert first_batch(inputs).ravel().tolist() == [3, count, 1]


def test_frames_are_summed_into_steps():
    frames = np.full((7, 1, 1, 2), 100, np.uint8)
    inputs = encode(Encoding(kind="frames", steps=2, shape=(1, 1, 2)), samples(frames))
    assert first_batch(inputs)[:, 0, 0, 0, 0].tolist() == [300, 400]
    with pytest.raises(UserError, match="has 7 frames for 8 steps"):
        encode(Encoding(kind="frames", steps=8, shape=(1, 1, 2)), samples(frames))


def test_oversized_input_is_refused_before_it_is_allocated():
    stream = Events.on_channels(np.arange(2), np.array([0, 9]))
    with pytest.raises(UserError, match="past the 8 GB limit"):
        encode(Encoding(kind="events", steps=9000, shape=(2, 720, 1280)), samples(stream))
    with pytest.raises(UserError, match="sample0: its events span 1x1x10"):
        encode(Encoding(kind="events", steps=1, shape=(1, 1, 9)), samples(stream))


def tone(hertz, rate=16_000, level=1.0):
    return Sound(
        level * np.sin(2 * np.pi * hertz * np.arange(rate) / rate).astype(np.float32), rate
    )


@pytest.mark.parametrize("hertz", [200, 1000, 5000])
def test_a_tone_excites_its_own_place_in_the_cochlea_at_any_level(hertz):
    counts = np.bincount(cochlea.to_spikes(tone(hertz)).addresses[2], minlength=128)
    centres = cochlea.centre_frequencies(16_000, 128)
    assert np.average(centres, weights=counts) == pytest.approx(hertz, rel=0.05)
    assert counts.max() == pytest.approx(cochlea.PEAK_RATE_HZ, abs=3)
    assert len(cochlea.to_spikes(tone(hertz, level=1e-3)).times) == pytest.approx(
        counts.sum(), abs=2
    )


def test_the_sample_rate_does_not_move_a_tone_and_silence_is_refused():
    encoding = Encoding(kind="audio", steps=1, shape=(1, 1, 128), sample_rate=8000)
    counts = encode(encoding, samples(tone(700, 8000), tone(700, 44_100))).values[0].astype(int)
    assert np.abs(counts[0] - counts[1]).max() <= 1
    with pytest.raises(UserError, match="silent"):
        encode(encoding, samples(tone(700, level=0)))
