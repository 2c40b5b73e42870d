import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from icml26.hub import HubModel
from xpert import Activation, Extraction, Mixture, extract
from xpert.activation import commonness
from xpert.checkpoint import ExpertFiles
from xpert.defaults import Choice, Score
from xpert.products import FasterProducts

WINDOWS = np.random.default_rng(0).integers(1, 250, (3, 9)).tolist()


def sparse_block(model, layer=1):
    layer = model.model.layers[layer]
    return getattr(layer, "block_sparse_moe", None) or layer.mlp


def test_routing_is_what_the_router_chose_and_losses_are_the_librarys(
    mixture, architecture, monkeypatch
):
    monkeypatch.setattr("xpert.source.TOKENS_AT_ONCE", 18)
    model, folder = mixture(architecture)
    block, chosen = sparse_block(model), []
    router = getattr(block, "router", None) or block.gate
    router.register_forward_hook(lambda _, inputs, outputs: chosen.append(outputs[2].ravel()))
    losses = [model(ids := torch.tensor([row]), labels=ids).loss.item() for row in WINDOWS]
    source = Mixture(str(folder), "cpu")
    counts = source.routing(WINDOWS)
    assert counts[:, -1].tolist() == [each.bincount(minlength=6).tolist() for each in chosen]
    assert source.losses(WINDOWS, np.zeros(counts.shape, bool)) == pytest.approx(losses, rel=1e-4)


def test_masking_an_expert_is_zeroing_its_output_in_that_window_alone(mixture, monkeypatch):
    monkeypatch.setattr("xpert.source.TOKENS_AT_ONCE", 18)
    model, folder = mixture()
    source, masks = Mixture(str(folder), "cpu"), np.zeros((3, 2, 6), bool)
    plain, expert = source.losses(WINDOWS, masks), source.routing(WINDOWS)[2, 1].argmax()
    masks[2, 1, expert] = True
    sparse_block(model).experts.down_proj.data[expert] = 0
    expected = model(ids := torch.tensor(WINDOWS[2:]), labels=ids).loss.item()
    assert source.losses(WINDOWS, masks) == pytest.approx([*plain[:2], expected], rel=1e-5)
    assert expected != pytest.approx(plain[2], rel=1e-4)


def test_half_precision_weights_are_computed_in_float32_and_stay_small(mixture):
    model, folder = mixture()
    model.bfloat16().save_pretrained(folder)
    wide = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    source = Mixture(str(folder), "cpu")
    probabilities, tokens = source.likeliest(WINDOWS, 3)
    expected = wide(torch.tensor(WINDOWS)).logits.softmax(2).gather(2, tokens)
    torch.testing.assert_close(probabilities, expected, rtol=1e-3, atol=0)
    assert sparse_block(source.model).experts.down_proj.dtype == torch.bfloat16


@pytest.mark.parametrize("as_published", [True, False])
def test_experts_are_read_from_every_layout(mixture, architecture, as_published, tmp_path):
    model, _ = mixture(architecture)
    model.save_pretrained(tmp_path, save_original_format=as_published, max_shard_size="20KB")
    files, block = ExpertFiles(HubModel.parse(tmp_path)), sparse_block(model)
    gate, up, down = files.routed(1, [4, 0])
    assert np.array_equal(np.hstack([gate, up]), block.experts.gate_up_proj.data[[4, 0]])
    assert np.array_equal(down, block.experts.down_proj.data[[4, 0]].mT)
    shared = getattr(block, "shared_expert", None) or getattr(block, "shared_experts", None)
    if shared:
        assert np.array_equal(files.shared(1)[1], shared.up_proj.weight.data)
    else:
        assert files.shared(1) is None


def test_every_architecture_goes_from_text_to_knowledge(mixture, architecture, domains, tmp_path):
    activation = Activation.measure(Mixture(str(mixture(architecture)[1]), "cpu"), domains, 64, 16)
    assert activation.layers == ((1,) if "deepseek" in architecture else (0, 1))
    assert activation.shares.sum(axis=2) == pytest.approx(2)
    knowledge = extract(activation, tmp_path / "knowledge.safetensors")
    experts = 4 if architecture in ("qwen2_moe", "deepseek_v2", "deepseek_v3") else 2
    assert knowledge.neurons(knowledge.manifest.layers[0]).shape == (3, 12 * experts, 32)


def test_undecomposed_knowledge_computes_the_sum_of_its_experts(mixture, domains, tmp_path):
    model, folder = mixture()
    activation = Activation.measure(Mixture(str(folder), "cpu"), domains, 64, 16)
    knowledge = extract(activation, tmp_path / "knowledge.safetensors", Extraction(energy=1))
    layer, x = knowledge.manifest.layers[1], torch.randn(5, 32)
    gate, up, down = torch.from_numpy(knowledge.neurons(layer))
    gained = x * model.model.layers[1].post_attention_layernorm.weight
    expected = sparse_block(model).experts(
        gained, torch.tensor([layer.experts] * 5), torch.ones(5, 2)
    )
    found = (torch.nn.functional.silu(x @ gate.T) * (x @ up.T)) @ down
    torch.testing.assert_close(found, expected, atol=0.02, rtol=0)


def test_commonness_by_hand():
    shares = np.array([[0.3, 0.9, 0.6, 0], [0.3, 0, 0.2, 0]])
    balance = -(0.75 * np.log2(0.75) + 0.25 * np.log2(0.25))
    assert commonness(shares) == pytest.approx([0.3, 0, 0.4 * balance, 0])
    assert commonness(shares, Score.minimum) == pytest.approx([0.3, 0, 0.2, 0])


def test_a_busy_specialist_is_not_common_and_the_halves_are_compared():
    first, second = [[[9, 6, 4, 1]], [[0, 6, 4, 10]]], [[[9, 6, 1, 4]], [[0, 6, 10, 4]]]
    activation = Activation(
        model="m", revision="r", domains=("a", "b"), layers=(0,), tokens=10, counts=[first, second]
    )
    assert activation.select(1).tolist() == [[1]]
    assert activation.select(1, Choice.least_common).tolist() == [[0]]
    assert activation.stability().tolist() == [0.5]


def test_faster_products_are_torchs_own():
    x, weights, bias = torch.randn(3, 5, 7), torch.randn(4, 6, 7), torch.randn(6)
    with torch.no_grad(), FasterProducts():
        found = torch.nn.functional.linear(x, weights[2], bias)
    torch.testing.assert_close(found, x @ weights[2].T + bias)
