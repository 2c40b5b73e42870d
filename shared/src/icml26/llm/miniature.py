"""Tiny models with random weights: they run every code path in moments, and know nothing."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

from icml26.hub import loading

PAD, START, END = "<|pad|>", "<|im_start|>", "<|im_end|>"
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "<|im_start|>{{ message['role'] }}\n{{ message['content'] }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def save_miniature(
    folder: Path, texts: Iterable[str], kind: Literal["causal", "seq2seq"] = "causal", seed: int = 0
) -> None:
    """Save a two-layer Llama or T5, with a byte-level tokenizer fitted to `texts`."""
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(
        texts, vocab_size=1000, special_tokens=[PAD, START, END], show_progress=False
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, pad_token=PAD, bos_token=START, eos_token=END
    )
    common: dict[str, Any] = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 2}
    model: Any
    with torch.random.fork_rng(devices=[]), loading(str(folder)):
        torch.manual_seed(seed)
        if kind == "causal":
            tokenizer.chat_template = CHAT_TEMPLATE
            common |= {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
            common |= {"num_attention_heads": 2, "max_position_embeddings": 8192}
            model = LlamaForCausalLM(LlamaConfig(**common, bos_token_id=1))
        else:
            common |= {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2}
            common |= {"decoder_start_token_id": 0}
            model = T5ForConditionalGeneration(T5Config(**common))
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
