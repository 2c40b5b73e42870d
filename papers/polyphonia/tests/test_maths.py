import librosa
import numpy as np
import pytest
import scipy.linalg
import torch
from diffusers import DDIMInverseScheduler, DDIMScheduler
from hypothesis import given, settings
from hypothesis import strategies as st

from icml26.frechet import frechet_distance
from polyphonia import metrics, sampling
from polyphonia.attention import interpolated, modulated
from polyphonia.prior import acoustic_prior, loudness_prior
from polyphonia.spectra import LOWEST_HZ, Mel, constant_q
from polyphonia.windows import Windows

RATE = 16_000


def tone(hertz, seconds=1.024, rate=RATE):
    return torch.sin(
        2 * torch.pi * hertz * torch.arange(round(seconds * rate)).double() / rate
    ).float()


def tune(*keys):
    return torch.cat([tone(librosa.midi_to_hz(key), 0.4) for key in keys])


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_the_mel_is_librosas():
    sound, mel = torch.randn(1, 16_000), Mel(fft=1024, hop=160, bands=64)
    options = {"n_fft": 1024, "hop_length": 160, "n_mels": 64, "pad_mode": "reflect"}
    for power in (1, 2):
        theirs = librosa.feature.melspectrogram(y=sound[0].numpy(), sr=RATE, power=power, **options)
        np.testing.assert_allclose(mel.spectrogram(sound, power)[0].T, theirs[:, :-1], rtol=1e-3)


def test_the_constant_q_transform_is_librosas():
    sound = tune(48, 60, 67, 81) + 0.5 * tune(72, 55, 90, 64)
    theirs = abs(librosa.cqt(sound.numpy(), sr=RATE, fmin=LOWEST_HZ, n_bins=80)).T[:50]
    ours = constant_q(sound)[:50, :80].numpy()
    assert np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(theirs)


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_filter_scales_one_partial_and_keeps_the_others(rate):
    mel, low, high = Mel(), tone(300, rate=rate), tone(3000, rate=rate)
    air = tone(12_000, rate=rate) if rate > 24_000 else 0
    gain = torch.ones(1, 16, mel.bands)
    gain[..., 64:] = 0.25
    filtered = mel.filter((low + high + air)[None, None], rate, gain)[0, 0]
    inner = slice(rate // 8, -rate // 8)
    torch.testing.assert_close(filtered[inner], (low + 0.25 * high + air)[inner], atol=1e-3, rtol=0)


def test_the_prior_is_the_root_of_the_stems_share_of_the_power():
    mel, sound = Mel(), torch.randn(1, 16_384)
    torch.testing.assert_close(
        acoustic_prior(mel, 3 * sound, 4 * sound), torch.full((1, 16, 128), 0.6)
    )
    assert not acoustic_prior(mel, 0 * sound, 0 * sound).any()


def test_only_the_acoustic_prior_sees_that_a_stem_is_drowned():
    mel, note = Mel(), tone(440)[None]
    band = mel.spectrogram(note)[0, 8].argmax()
    assert acoustic_prior(mel, note, 10 * note)[0, 8, band] < 0.11
    assert loudness_prior(mel, note)[0, 8, band] > 0.9


def test_source_interpolation_mixes_the_logits_of_each_row():
    (q, old_q), (k, old_k, v) = torch.randn(2, 2, 3, 10, 8), torch.randn(3, 2, 3, 5, 8)
    g = torch.rand(2, 1, 10, 1)
    logits = (g * (q @ k.mT) + (1 - g) * (old_q @ old_k.mT)) / 8**0.5
    torch.testing.assert_close(interpolated(q, k, v, (old_q, old_k), g), logits.softmax(-1) @ v)


def test_modulation_multiplies_the_odds_of_the_phrase_by_exp_lambda_g():
    q, k, g = torch.randn(1, 2, 6, 8), torch.randn(1, 2, 4, 8), torch.rand(6, 1)
    plain, raised = (
        modulated(q, k, lam * g * torch.tensor([0, 1, 0, 0]))[..., 1] for lam in (0, 2.5)
    )
    torch.testing.assert_close(raised.logit() - plain.logit(), (2.5 * g.T).expand(1, 2, 6))


def bent(z, time):
    return torch.tanh(z + time / 1000)


@pytest.mark.parametrize(
    ("kind", "ours"), [(DDIMScheduler, sampling.sample), (DDIMInverseScheduler, sampling.invert)]
)
def test_ddim_and_its_inversion_are_diffusers(kind, ours):
    theirs = kind(1000, 0.0015, 0.0195, "scaled_linear", None, False, timestep_spacing="trailing")
    theirs.set_timesteps(20)
    z = first = torch.randn(2, 5)
    for time in theirs.timesteps:
        z = theirs.step(bent(z, time), time, z).prev_sample
    steps = sampling.schedule(theirs.alphas_cumprod, 20)
    torch.testing.assert_close(ours(bent, first, steps), z, atol=1e-3, rtol=1e-4)


def test_ddpm_friendly_inversion_is_exact_until_the_prompt_changes(model):
    z, steps = torch.randn(4, 5), sampling.schedule(model.alphas, 10, 0.8)
    same = sampling.ddpm_friendly(bent, bent, z, steps, torch.Generator())
    other = sampling.ddpm_friendly(bent, lambda z, t: -bent(z, t), z, steps, torch.Generator())
    torch.testing.assert_close(same, z, atol=1e-4, rtol=0)
    assert (other - z).abs().mean() > 0.1


def test_sdedit_keeps_less_of_gaussian_data_the_later_it_starts(model):
    """For unit Gaussian data ε = √(1−ᾱ)·z, and the output's correlation with the input is √ᾱ."""
    z = torch.randn(20_000)
    for start in (0.2, 0.6):
        steps = sampling.schedule(model.alphas, 50, start)
        edited = sampling.sdedit(
            lambda z, t: float(1 - model.alphas[t]) ** 0.5 * z, z, steps, torch.Generator()
        )
        assert np.corrcoef(z, edited)[0, 1] == pytest.approx(steps[-1].alpha ** 0.5, abs=0.02)


@settings(deadline=None, derandomize=True)
@given(st.integers(1, 80), st.integers(1, 5), st.integers(1, 30))
def test_joining_undoes_cutting(length, overlap, block):
    windows, signal = Windows(10, overlap), torch.randn(2, length)
    joined = torch.cat(list(windows.join(windows.cut(signal.split(block, -1)))), -1)
    torch.testing.assert_close(joined, signal)


def test_cqt1_pcc_follows_the_contour():
    keys = np.array([60, 64, 62, 69, 67, 72])
    assert metrics.cqt1_pcc(tune(*keys), 0.1 * tune(*keys + 2)) > 0.95
    assert metrics.cqt1_pcc(tune(*keys), tune(*132 - keys)) < -0.9
    assert (metrics.cqt1_pcc(tone(440), tone(440)), metrics.cqt1_pcc(tone(440), tone(880))) == (
        1,
        0,
    )


def test_lpaps_adds_each_layers_distance_between_unit_vectors():
    right, up = torch.tensor([[3.0, 0]]), torch.tensor([[0, 0.5]])
    assert metrics.lpaps([right, right, up], [2 * right, up, -up]) == pytest.approx(0 + 2 + 4)


def test_the_frechet_distance_is_the_one_with_a_matrix_root():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(50, 6)), rng.normal(1, size=(70, 6)) @ rng.normal(size=(6, 6))
    a, b = np.cov(first.T), np.cov(second.T)
    trace = np.trace(a + b - 2 * scipy.linalg.sqrtm(a @ b).real)
    expected = np.square(first.mean(0) - second.mean(0)).sum() + trace
    assert frechet_distance(first, second) == pytest.approx(expected)


def test_asb_and_amb_give_the_published_table():
    table = {  # CLAP, CQT1-PCC, LPAPS, ASB, AMB on MusicDelta
        "SDEdit": (0.119, 0.090, 6.907, 0.000, 0.000),
        "DDIM": (0.353, 0.253, 5.586, 0.512, 0.500),
        "Melodia": (0.380, 0.513, 3.540, 0.903, 0.864),
        "SteerMusic": (0.317, 0.556, 3.614, 0.761, 0.767),
        "MusicGen": (0.377, 0.069, 6.142, 0.355, 0.000),
        "Polyphonia": (0.437, 0.547, 4.096, 0.910, 0.991),
    }
    clap, melody, lpaps, asb, amb = ({n: row[i] for n, row in table.items()} for i in range(5))
    assert metrics.balance(clap, {n: -x for n, x in lpaps.items()}) == pytest.approx(asb, abs=3e-3)
    assert metrics.balance(clap, melody) == pytest.approx(amb, abs=3e-3)


def test_the_background_measure_ignores_the_part_and_sees_the_rest():
    rest, old, new = tone(200), tone(1000), tone(3000)
    assert metrics.background_change(rest + 0.1 * old, rest, old, new) < 0.1
    assert metrics.background_change(0.5 * rest + new, rest, old, new) == pytest.approx(
        6.02, abs=0.1
    )
