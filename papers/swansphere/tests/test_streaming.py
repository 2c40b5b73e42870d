import numpy as np
import pytest
import torch

from swansphere import Sampling
from swansphere.design import PATCH
from swansphere.generator import Draws, integrate
from swansphere.transformer import Cache, rotary

TEXT = "Piano, from left to front."


@pytest.fixture
def frames():
    return np.random.default_rng(0).integers(256, size=(10, 16, 32, 3), dtype=np.uint8)


def test_future_frames_cannot_change_emitted_audio(model, frames):
    other = np.concatenate([frames[:6], 255 - frames[6:]])
    first, second = (list(model.stream(each, TEXT)) for each in (frames, other))
    np.testing.assert_array_equal(np.hstack(first[:6]), np.hstack(second[:6]))
    assert np.abs(first[6] - second[6]).max() > 1e-6


def test_a_chunk_comes_before_the_next_frame_is_read(model, frames):
    waiting = list(frames)
    chunks = model.stream(waiting.pop() for _ in frames)
    for left in (9, 8, 7):
        next(chunks)
        assert len(waiting) == left


@pytest.mark.parametrize("guidance", [1, 2.5])
@torch.no_grad()
def test_streamed_equals_offline(model, frames, guidance):
    """Offline, each patch is a masked pass over the whole past, with no cache."""
    net, rng, sizes = model.generator, torch.Generator().manual_seed(3), model.design.sizes
    sampling = Sampling(steps=3, guidance=guidance)
    video, text, real = model.conditions(model.watch(frames)[None], [TEXT])
    past, patches = net.start[None], []
    for index in range(len(frames)):
        given = net.context(past, video[:, : index + 1], net.words(text, real))[:, -1]
        null = net.context(past, 0 * video[:, : index + 1], net.words(text, real & False))[:, -1]
        x = torch.randn(1, PATCH, model.design.codec.width, generator=rng)
        for step in range(3):
            v, v_null = (
                net.velocity(x, net.timed(torch.tensor(step / 3)), c) for c in (given, null)
            )
            x = x + (v_null + guidance * (v - v_null)) / 3
        patches.append(x[0])
        code = net.history(x, 0.15, torch.randn(1, sizes.bottleneck, generator=rng))
        past = torch.cat([past, code[:, None]], 1)
    offline = model.design.codec.decode(torch.cat(patches).numpy(), 3)
    streamed = np.hstack(list(model.stream(frames, TEXT, sampling, 3)))
    assert streamed.shape == (4, 40_000)
    np.testing.assert_allclose(streamed, offline, atol=1e-3 * np.abs(offline).max())


def test_teacher_forcing_does_not_let_a_patch_see_itself_or_the_future(model, monkeypatch):
    net, contexts = model.generator, []
    velocity = net.velocity
    monkeypatch.setattr(
        net, "velocity", lambda *given: contexts.append(given[2]) or velocity(*given)
    )
    latents = torch.randn(1, 6 * PATCH, model.design.codec.width)
    draws = Draws(
        torch.randn_like(latents), torch.rand(1, 6), torch.zeros(1, 6), torch.randn(1, 6, 16)
    )
    changed = torch.cat([latents[:, : 3 * PATCH], -latents[:, 3 * PATCH :]], 1)
    for each in (latents, changed):
        net.flow_loss(each, model.conditions(torch.zeros(1, 6, 64), [TEXT]), draws)
    assert ((contexts[0] - contexts[1]).abs().amax(1) > 1e-6).tolist() == [False] * 4 + [True] * 2


def test_the_cache_stays_the_size_of_its_window():
    cache = Cache(3)
    for index in range(50):
        keys, _ = cache.extend(*torch.full((2, 1, 1, 1, 1), float(index)))
    assert keys.flatten().tolist() == [47, 48, 49]


def test_attention_depends_on_distance_alone_after_a_day():
    query, key = torch.randn(2, 5, 16)
    early, late = (rotary(query, at) @ rotary(key, at).T for at in (0, 345_600))
    torch.testing.assert_close(early, late, atol=1e-4, rtol=0)
    assert (early - query @ key.T).abs().max() > 0.1


def test_the_sampler_follows_the_exact_flow_to_a_gaussian():
    """For data N(m, s²) the velocity is known, and the noise ε ends at m + s·ε."""
    m, s, noise = 2, 0.5, torch.linspace(-2, 2, 9)

    def velocity(x, t):
        return m + (t * s**2 - (1 - t)) / (t**2 * s**2 + (1 - t) ** 2) * (x - t * m)

    ended = integrate(velocity, noise, torch.arange(500) / 500, 1)
    torch.testing.assert_close(ended, m + s * noise, atol=0.01, rtol=0)
