"""The dense model: made from a config, and saved as a standard checkpoint with our record."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from transformers import CONFIG_MAPPING, AutoConfig, AutoModelForCausalLM, AutoTokenizer

from icml26.errors import UserError, one_line
from icml26.files import atomic_folder, check_unused, write_atomically
from icml26.hub import HubModel
from icml26.llm.tuning import fit_tokenizer, save_merged
from icml26.tables import read_text
from xpert.record import RECORD_FILE, Record

SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
PIECE = r" ?\p{L}+| ?\p{N}| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def read_config(reference: str) -> Any:
    """From a config.json, in which `model_type` defaults to llama; or of a hub id or a folder."""
    path = Path(reference)
    if not (path.is_file() or path.suffix == ".json"):
        return HubModel.parse(reference).load(AutoConfig).get_text_config()
    text = read_text(path)
    try:
        values = {**json.loads(text)}
        kind = values.pop("model_type", "llama")
        if kind not in CONFIG_MAPPING:
            raise ValueError(f"unknown model_type {kind!r}")
        # The library's defaults are those of a model of 7B.
        if missing := [key for key in SIZES if key not in values.get("text_config", values)]:
            raise ValueError(f"it gives no {missing[0]}")
        return AutoConfig.for_model(kind, **values).get_text_config()
    except Exception as error:  # the configs' validators raise errors of their own
        raise UserError(f"{path}: not a model's config ({one_line(error)[:200]})") from error


def new_tokenizer(documents: Iterable[str], size: int) -> Any:
    return fit_tokenizer(documents, size, PIECE)


def untrained(config: Any, tokenizer: Any, seed: int) -> Any:
    """The config's vocabulary and special tokens become the tokenizer's."""
    config.vocab_size = len(tokenizer)
    for name in ("bos_token_id", "eos_token_id"):
        setattr(config, name, getattr(tokenizer, name))
    # The embedding of a padding token never learns, and it is often the end token too.
    config.pad_token_id = None
    torch.manual_seed(seed)
    try:
        model = AutoModelForCausalLM.from_config(config, dtype=torch.float32)
        with torch.no_grad():  # some sizes that do not fit together fail only here
            model(input_ids=torch.zeros(1, 2, dtype=torch.long), use_cache=False)
        return model
    except (ValueError, TypeError, RuntimeError, AttributeError) as error:
        cause = one_line(error)[:200]
        raise UserError(f"{config.model_type}: cannot build the target ({cause})") from error


def save_target(model: Any, tokenizer: Any, record: Record, folder: Path) -> None:
    check_unused(folder)
    with atomic_folder(folder) as scratch:
        save_merged(model, tokenizer, scratch)
        write_atomically(scratch / RECORD_FILE, record.model_dump_json() + "\n")


def load_target(source: HubModel, device: str) -> tuple[Any, Any]:
    model = source.load_weights(AutoModelForCausalLM, dtype=torch.float32)
    return model.to(device), source.load(AutoTokenizer)
