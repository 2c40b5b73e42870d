"""Loads a causal or a sequence-to-sequence model, with its adapter if the folder holds one."""

import json
import warnings
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from icml26.devices import torch_device
from icml26.hub import HubModel, ModelUnavailable, loading
from icml26.llm.networks import CausalNetwork, Network, Seq2SeqNetwork
from icml26.llm.packing import pack_linear_layers, packing_pays


def load_network(source: HubModel, device: str) -> Network:
    device = torch_device(device)
    with loading(source.name):
        base = _adapted_model(source) or source
        has_tokenizer = source.is_folder and Path(source.name, "tokenizer_config.json").is_file()
        tokenizer = (source if has_tokenizer else base).load(AutoTokenizer)
        seq2seq = base.load(AutoConfig).is_encoder_decoder
        model = base.load_weights(
            AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM,
            dtype=torch.float32 if device == "cpu" else "auto",  # half precision is slow on a CPU
        )
        if base is not source:
            from peft import PeftModel

            # flan-T5's config calls its embeddings tied, and they are not.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
                model = PeftModel.from_pretrained(model, source.name).merge_and_unload()
    fuse_gelu(model)
    if device == "cpu" and packing_pays():
        pack_linear_layers(model)
    kind = Seq2SeqNetwork if seq2seq else CausalNetwork
    return kind(source.name, model.to(device).eval(), tokenizer)


def training_dtype(config: Any, device: str) -> torch.dtype:
    """Half precision is slow on a CPU, and float16 would need loss scaling."""
    halved = device.startswith("cuda") and config.dtype == torch.bfloat16
    return torch.bfloat16 if halved else torch.float32


def fuse_gelu(model: torch.nn.Module) -> None:
    """flan-T5 spells its activation out in eight operations, and torch has it as one."""
    for layer in model.modules():
        activation = type(getattr(layer, "act", None)).__name__
        if activation == "NewGELUActivation" and hasattr(layer, "wo"):
            layer.act = torch.nn.GELU("tanh")


def _adapted_model(source: HubModel) -> HubModel | None:
    """The model that a PEFT adapter folder builds on; None for anything else."""
    config = Path(source.name, "adapter_config.json")
    if not (source.is_folder and config.is_file()):
        return None
    if not config.with_name("adapter_model.safetensors").is_file():
        raise ModelUnavailable(f"{source.name}: the adapter has no adapter_model.safetensors")
    adapter = json.loads(config.read_bytes())
    base = HubModel.parse(adapter["base_model_name_or_path"])
    return HubModel(base.name, adapter.get("revision") or base.revision)
