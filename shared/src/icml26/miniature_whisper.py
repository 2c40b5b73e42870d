"""An untrained Whisper of a few thousand weights, so that every code path runs with no download."""

from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

LANGUAGES = ("en", "es", "fr", "pt", "de", "zh", "hi", "id")


def write_miniature_whisper(folder: Path, most_tokens: int = 24) -> Path:
    controls = ("endoftext", "startoftranscript", *LANGUAGES, "transcribe", "notimestamps")
    specials = [f"<|{name}|>" for name in controls]
    ids = {token: index for index, token in enumerate([*sorted(ByteLevel.alphabet()), *specials])}
    end = ids["<|endoftext|>"]
    markers: dict[str, Any] = {
        "decoder_start_token_id": ids["<|startoftranscript|>"],
        **dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), end),
    }
    sizes: dict[str, Any] = {
        f"{half}_{name}": size
        for half in ("encoder", "decoder")
        for name, size in (("layers", 1), ("attention_heads", 1), ("ffn_dim", 32))
    }
    config = transformers.WhisperConfig(
        vocab_size=len(ids),
        d_model=32,
        max_target_positions=most_tokens,
        init_std=0.2,
        begin_suppress_tokens=None,
        **sizes,
        **markers,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(
        lang_to_id={f"<|{code}|>": ids[f"<|{code}|>"] for code in LANGUAGES},
        task_to_id={"transcribe": ids["<|transcribe|>"]},
        no_timestamps_token_id=ids["<|notimestamps|>"],
        is_multilingual=True,
        **markers,
    )
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer = transformers.WhisperTokenizer(vocab=ids, merges=[])
    tokenizer.add_tokens(specials, special_tokens=True)
    extractor = transformers.WhisperFeatureExtractor()
    transformers.WhisperProcessor(extractor, tokenizer).save_pretrained(folder)
    return folder
