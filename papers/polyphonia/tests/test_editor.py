"""The same editor on the laptop backbone and on diffusers' AudioLDM2 classes."""

import copy

import pytest
import torch
import transformers

from icml26 import UserError
from polyphonia import AudioLDM2, Demucs, Editing, Editor, Method, Request, sampling
from polyphonia.attention import Calibration
from polyphonia.backbone import phrase_span

REQUEST = Request.of("guitar", "violin", ["bass", "drums"])


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture(params=["laptop", "AudioLDM2"])
def backbone(request, model):
    if request.param == "laptop":
        return model
    return AudioLDM2(request.getfixturevalue("pipeline"), seconds=0.88)  # 22 rows halve unevenly


def latents(backbone):
    return backbone.encode(backbone.log_mel(torch.randn(1, backbone.samples)))


def flat(backbone, value):
    return torch.full((1, backbone.frames, backbone.mel.bands), float(value))


def edited(backbone, z, prior, request=REQUEST, **settings):
    editor = Editor(backbone, Editing(steps=4, start=0.75, **settings))
    return editor.edit_latents(z, prior, [request], torch.Generator())


@pytest.mark.parametrize("layers", ["down", "all"])
def test_a_full_prior_without_modulation_is_plain_ddim(backbone, layers):
    z, ones = latents(backbone), flat(backbone, 1)
    ours, _ = edited(backbone, z, ones, modulation=0, layers=layers)
    plain, _ = edited(backbone, z, ones, method=Method.ddim)
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)
    for changed in (edited(backbone, z, ones), edited(backbone, z, 0 * ones, modulation=0)):
        assert (changed[0] - plain).abs().max() > 1e-3


def test_outside_the_stem_a_layer_attends_as_it_did_at_that_step_of_the_inversion(backbone):
    state = Calibration(backbone, flat(backbone, 0), Editing())
    layer = next(each.attention for each in backbone.layers() if each.kind == "self")
    first, second, now = torch.randn(3, 1, 32, layer.to_q.in_features)
    with state.installed():
        for state.time, source in ((1, first), (2, second)):
            layer(source)
        state.time, state.phrase = 1, torch.zeros(1, 1)
        state._weights[32] = torch.zeros(1, 1, 32, 1)
        given = layer(now)
    q, k, v = (
        layer.head_to_batch_dim(x) for x in (layer.to_q(first), layer.to_k(first), layer.to_v(now))
    )
    expected = layer.to_out[0](layer.batch_to_head_dim(layer.get_attention_scores(q, k) @ v))
    torch.testing.assert_close(given, expected)


def test_modulation_raises_attention_only_where_the_prior_is(backbone):
    z, prior = latents(backbone), flat(backbone, 0)
    rows, columns = prior.shape[1] // 4, prior.shape[2] // 4
    prior[:, : 2 * rows, 2 * columns :] = 1
    rise = edited(backbone, z, prior)[1] - edited(backbone, z, prior, modulation=0)[1]
    assert rise[:, :rows, -columns:].mean() > 0.2
    for corner in (rise[:, -rows:, -columns:], rise[:, :rows, :columns]):
        assert corner.abs().mean() < 0.05


def test_the_grid_is_the_one_that_each_layer_flattens(backbone):
    seen, hooks = [], []
    network = getattr(backbone, "denoiser", None) or backbone.pipeline.unet
    for module in network.modules():
        if cells := {"Block": slice(1, 3), "Transformer2DModel": slice(2, 4)}.get(
            type(module).__name__
        ):
            note = lambda _, given, cells=cells: seen.append(tuple(given[0].shape[cells]))  # noqa: E731
            hooks.append(module.register_forward_pre_hook(note))
    backbone.noise(latents(backbone), 10, backbone.condition([""], [""]))
    for hook in hooks:
        hook.remove()
    assert len(set(seen)) > 1
    assert [backbone.grid(rows * columns) for rows, columns in seen] == seen


def test_the_processors_are_taken_out_after_a_failure(backbone):
    before = [layer.attention.processor for layer in backbone.layers()]
    with pytest.raises(KeyError), Calibration(backbone, flat(backbone, 0), Editing()).installed():
        raise KeyError
    assert [layer.attention.processor for layer in backbone.layers()] == before


@pytest.mark.parametrize("method", list(Method))
def test_an_edit_does_not_depend_on_the_level_or_the_side(backbone, method):
    target, rest = torch.randn(2, 1, 1, 30_000).expand(2, 1, 2, -1)
    editor = Editor(backbone, backbone.defaults(method).changed(steps=2))
    loud, quiet = (
        editor.edit(level * (target + rest), level * target, level * rest, 22_050, [REQUEST]).sound
        for level in (1, 0.125)
    )
    assert loud.shape == target.shape
    assert (loud - target - rest).std() > 0.01
    torch.testing.assert_close(8 * quiet, loud.flip(1), atol=1e-3 * loud.abs().max(), rtol=0)


def test_items_of_a_batch_do_not_touch_each_other(model):
    target, rest = torch.randn(2, 2, 1, 20_000)
    editor = Editor(model, Editing(steps=3, synthesis="filter"))
    requests = [Request.of("piano", "flute"), REQUEST]
    both = editor.edit(target + rest, target, rest, 16_000, requests)
    one = editor.edit((target + rest)[:1], target[:1], rest[:1], 16_000, requests[:1])
    for together, alone in zip(both, one, strict=True):
        torch.testing.assert_close(together[:1], alone, atol=1e-3, rtol=1e-3)


def test_a_confined_edit_leaves_a_mix_without_the_stem_as_it_was(model):
    mix = torch.randn(1, 2, 50_000)
    editor = Editor(model, Editing(steps=2, synthesis="filter", confine=True))
    sound = editor.edit(mix, 0 * mix, mix, 44_100, [REQUEST]).sound
    torch.testing.assert_close(sound, mix, atol=1e-4, rtol=0)


def test_sampling_is_that_of_the_pipeline(pipeline):
    from diffusers import DDIMScheduler

    from polyphonia.editor import Guided

    theirs, ours = copy.copy(pipeline), AudioLDM2(pipeline, seconds=0.88)
    theirs.scheduler = DDIMScheduler.from_config(
        pipeline.scheduler.config, timestep_spacing="trailing"
    )
    text, _, sounds = theirs.encode_prompt(REQUEST.prompt, "cpu", 1, False, max_new_tokens=8)
    conditions = ours.condition([REQUEST.prompt], ["violin"])
    torch.testing.assert_close((conditions.text, conditions.language_of_audio), (text, sounds))
    tokens = torch.tensor(theirs.tokenizer_2(REQUEST.prompt).input_ids)
    assert theirs.tokenizer_2.decode(tokens[conditions.phrase[0]]).strip() == "violin"
    z = torch.randn(1, 4, 22, 16)
    options = {"num_inference_steps": 4, "guidance_scale": 1, "max_new_tokens": 8, "latents": z}
    expected = theirs(
        REQUEST.prompt, audio_length_in_s=0.88, output_type="latent", **options
    ).audios
    z = sampling.sample(
        Guided(ours, [REQUEST.prompt], [""], 1), z, sampling.schedule(ours.alphas, 4)
    )
    torch.testing.assert_close(z, expected, atol=1e-3, rtol=1e-4)
    sound = theirs(REQUEST.prompt, audio_length_in_s=0.88, output_type="pt", **options).audios
    torch.testing.assert_close(ours.vocode(ours.decode(expected)), sound)


def test_padding_does_not_change_the_empty_prompt(backbone):
    z = latents(backbone)
    alone = backbone.noise(z, 500, backbone.condition([""], [""]))
    padded = backbone.noise(
        torch.cat([z, z]), 500, backbone.condition(["", REQUEST.prompt], ["", ""])
    )
    torch.testing.assert_close(padded[:1], alone, atol=1e-5, rtol=1e-4)


def test_the_published_class_of_gpt2_gives_the_same_language_of_audio(pipeline):
    bare = copy.copy(pipeline)
    bare.language_model = pipeline.language_model.transformer
    assert type(bare.language_model) is transformers.GPT2Model
    old, new = (AudioLDM2(each).condition(["bass"], [""]) for each in (bare, pipeline))
    torch.testing.assert_close(old.language_of_audio, new.language_of_audio)


def test_audioldm2s_layers_are_told_apart_by_what_they_read(pipeline):
    layers = list(AudioLDM2(pipeline).layers())
    widths = {(layer.kind, layer.attention.to_k.in_features) for layer in layers}
    assert widths == {("self", 8), ("language of audio", 20), ("text", 24)}
    assert len(layers) == len(pipeline.unet.attn_processors)
    names = pipeline.unet.attn_processors
    assert sum(layer.down for layer in layers) == sum(name.startswith("down") for name in names)


def test_a_phrase_is_found_as_whole_words():
    assert phrase_span("A bassoon and a Bass.", "bass") == range(16, 20)
    with pytest.raises(UserError, match="not a phrase"):
        phrase_span("A flute.", "violin")


@pytest.mark.parametrize(("instrument", "index"), [("drum machine", 0), ("bass", 1), ("piano", 2)])
def test_demucs_gives_the_stem_that_holds_the_instrument(demucs, instrument, index):
    from demucs.apply import apply_model

    mix = torch.randn(1, 30_000).repeat(2, 1)
    mix /= mix.std(correction=0)
    stem = Demucs.load()(0.1 * mix, 44_100, instrument)
    torch.testing.assert_close(
        10 * stem, apply_model(demucs, mix[None], 0)[0, index], atol=1e-4, rtol=0
    )
    assert Demucs.load()(mix[:1], 16_000, instrument).shape == (1, 30_000)
