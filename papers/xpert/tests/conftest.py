import random

import pytest
import torch
from transformers import AutoConfig

from icml26.llm.tuning import save_merged
from xpert.cli import app as xpert_app
from xpert.targets import new_tokenizer, untrained

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "num_experts_per_tok": 2,
    "initializer_range": 0.2,
}
LATENT = {"kv_lora_rank": 8, "q_lora_rank": 8, "qk_rope_head_dim": 8, "qk_nope_head_dim": 8}
DEEPSEEK = {
    **LATENT,
    "v_head_dim": 8,
    "n_routed_experts": 6,
    "n_shared_experts": 2,
    "moe_intermediate_size": 12,
    "first_k_dense_replace": 1,
    "n_group": 1,
    "topk_group": 1,
}
QWEN = {"num_experts": 6, "moe_intermediate_size": 12}
ARCHITECTURES = {
    "granitemoe": {"num_local_experts": 6, "logits_scaling": 3.0},
    "mixtral": {"num_local_experts": 6},
    "olmoe": {"num_experts": 6},
    "qwen2_moe": {**QWEN, "shared_expert_intermediate_size": 20},
    "qwen3_moe": QWEN,
    "deepseek_v2": DEEPSEEK,
    "deepseek_v3": DEEPSEEK,
}


@pytest.fixture
def app():
    return xpert_app


@pytest.fixture(scope="session")
def domains():
    rng = random.Random(0)
    words = {"prose": "the cat sat on a mat and slept", "sums": "1 2 3 plus minus is the 4"}
    return {
        name: [" ".join(rng.choices(each.split(), k=40)) for _ in range(40)]
        for name, each in words.items()
    }


@pytest.fixture(scope="session")
def tokenizer(domains):
    return new_tokenizer([text for texts in domains.values() for text in texts], 300)


@pytest.fixture(scope="session")
def mixture(tmp_path_factory, tokenizer):
    """Saves a tiny model of an architecture, and returns it with its folder."""

    def make(kind="mixtral"):
        model = untrained(AutoConfig.for_model(kind, **SIZES, **ARCHITECTURES[kind]), tokenizer, 0)
        for layer in model.model.layers:
            torch.nn.init.uniform_(layer.post_attention_layernorm.weight, 0.5, 2)
        save_merged(model, tokenizer, folder := tmp_path_factory.mktemp(kind))
        return model.eval(), folder

    return make


@pytest.fixture(params=ARCHITECTURES)
def architecture(request):
    return request.param
