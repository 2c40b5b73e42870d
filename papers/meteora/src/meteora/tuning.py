"""From questions with gold evidence to a tuned rationale generator on disk."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from icml26 import log
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.hub import HubModel
from icml26.launching import accelerator_on
from icml26.llm import load_model
from meteora.dpo import DpoSettings, add_adapter, optimise, tokenise
from meteora.examples import Benchmark, fingerprint, merge
from meteora.index import Index
from meteora.preferences import collect_preferences
from meteora.rationales import RationaleGenerator, RationaleSettings
from meteora.tuned import ADAPTER_FOLDER, STORE, find_generator

SAMPLING_BATCH = 32


def tune(
    base: str,
    index: Index,
    training: Benchmark,
    validation: Benchmark,
    out: Path,
    sampling: RationaleSettings,
    settings: DpoSettings,
    seed: int = 0,
    device: str = "auto",
    cache: bool | Path = True,
) -> dict[str, Any]:
    """Sample rationales, label them against the gold evidence, run DPO, and save.

    `index` is given the documents that it lacks.
    """
    if base.startswith("openai:") or find_generator(base).base != base:
        raise UserError(f"{base}: only an untuned local causal model can be tuned")
    device = torch_device(device)
    accelerator = accelerator_on(device)
    if accelerator.is_main_process:
        STORE.check_writable(out)
    else:
        log.silence()
    source = HubModel.parse(base)
    tokenizer = source.load(AutoTokenizer)
    model = source.load_weights(
        AutoModelForCausalLM, dtype="float32" if device == "cpu" else "auto"
    )
    if not tokenizer.chat_template:
        raise UserError(f"{base}: has no chat template; tune an instruction model")

    met = merge([training, validation])  # validation counts as seen, since it chooses the epoch
    index.add(met.documents.values())
    with accelerator.main_process_first():  # the others then find its replies in the cache
        sampler = load_model(base, device, SAMPLING_BATCH, cache)
        generator = RationaleGenerator(sampler, sampling, seed)
        taught, held_out = (
            collect_preferences(generator, index, part.examples) for part in (training, validation)
        )
    del generator, sampler
    if not taught:
        raise UserError(
            "no question had both a rationale that found its evidence and one that did not; "
            "give more questions, or sample more rationales"
        )
    torch.manual_seed(seed)
    model = add_adapter(model, settings.rank)
    groups = [
        [tokenise(tokenizer, p, sampling.per_reply) for p in part] for part in (taught, held_out)
    ]
    summary = {
        "taught_questions": len(taught),
        "pairs": sum(preferences.pairs.total() for preferences in taught),
        "validation_questions": len(held_out),
        "epochs": optimise(model, groups[0], groups[1], settings, accelerator, seed),
    }
    config = {
        "base": source.name if source.is_folder else base,
        "per_reply": sampling.per_reply,
        "dpo": settings.model_dump(),
        "summary": summary,
        "questions": sorted({fingerprint(example.question) for example in met.examples}),
        "documents": sorted({fingerprint(doc.text) for doc in met.documents.values()}),
    }
    if accelerator.is_main_process:
        adapter = model.peft_config["default"]
        adapter.base_model_name_or_path = source.name
        adapter.revision = source.revision
        with STORE.saving(out, config) as folder:
            model.save_pretrained(folder / ADAPTER_FOLDER, save_embedding_layers=False)
    return summary
