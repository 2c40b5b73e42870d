"""Making a language model ready to train: a pretrained one, or a small new one."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import LlamaConfig, PreTrainedTokenizerFast

from icml26.hub import loading

END = "<|end|>"
HEAD_WIDTH = 32


def unfrozen(model: Any, rank: int, seed: int) -> Any:
    """The model with a LoRA adapter to train; or with rank 0, with every weight to train.

    What is trained is in float32, as small updates would round to nothing in bfloat16.
    """
    if not rank:
        return model.float()
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(seed)
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    return get_peft_model(model, config).eval()


def save_merged(model: Any, tokenizer: Any, folder: Path) -> Any:
    """Save a standard checkpoint. Returns the model, with any adapter merged in."""
    model = model.merge_and_unload() if hasattr(model, "merge_and_unload") else model
    with loading(str(folder)):
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return model


def fit_tokenizer(
    texts: Iterable[str], size: int, piece: str, special: Sequence[str] = ()
) -> PreTrainedTokenizerFast:
    """Byte-level BPE, whose tokens stay within matches of the regular expression `piece`."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(piece), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=2,
        special_tokens=[END, *special],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=END, pad_token=END)


def small_llama(tokenizer: Any, width: int, layers: int, expansion: int = 2) -> LlamaConfig:
    """`expansion` is how many times wider the feed-forward blocks are."""
    settings: dict[str, Any] = {
        "vocab_size": len(tokenizer),
        "hidden_size": width,
        "intermediate_size": expansion * width,
        "num_hidden_layers": layers,
        "num_attention_heads": max(1, width // HEAD_WIDTH),
        "max_position_embeddings": 1024,
        "tie_word_embeddings": True,
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    return LlamaConfig(**settings)
