"""Fine-tunes a text encoder into a fluency detector, as FENSE does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.data import DataLoader
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from icml26 import log
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.hub import HubModel
from icml26.launching import accelerator_on
from icml26.tables import read_table
from mecat_bench.fluency import FluencyDetector, plain, tokenize
from mecat_bench.metric import ERROR_THRESHOLD
from mecat_bench.recipes import DetectorRecipe
from mecat_bench.store import STORE, save_model

ERROR_KINDS = ("add_tail", "repeat_event", "repeat_adv", "remove_conj", "remove_verb")
TRUTHS = {"0": 0, "0.0": 0, "false": 0, "no": 0, "1": 1, "1.0": 1, "true": 1, "yes": 1}
FEWEST_EXAMPLES = 20
OPENING_WORDS = 4
HEAD_RATE = 25  # at the encoder's rate, a new head's probabilities stall near DATE's threshold


@dataclass(frozen=True)
class Examples:
    captions: list[str]
    labels: NDArray[np.float32]
    """(captions, kinds): each kind of error that the file marks, and last whether there is any."""

    def take(self, rows: Sequence[int] | NDArray[np.intp]) -> "Examples":
        return Examples([self.captions[row] for row in rows], self.labels[list(rows)])

    def without(self, captions: Collection[str]) -> "Examples":
        """Leave out the examples that may be, or were made from, one of `captions`."""
        banned = set(map(_opening, captions))
        return self.take(
            [i for i, text in enumerate(self.captions) if _opening(text) not in banned]
        )


def _opening(caption: str) -> str:
    """A corrupted caption mostly opens as its source does, so the opening stands for the source."""
    return " ".join(plain(caption).split()[:OPENING_WORDS])


def read_examples(path: Path) -> Examples:
    """A CSV file with the columns `caption` and `error`."""
    required = {"caption": ["text"], "error": ["fluency_issue", "label"]}
    table = read_table(path, required, dict.fromkeys(ERROR_KINDS, ()))
    columns = [*(kind for kind in ERROR_KINDS if kind in table), "error"]
    labels = np.zeros((len(table.lines), len(columns)), dtype=np.float32)
    for place, column in enumerate(columns):
        for row, cell in enumerate(table.text(column)):
            if cell.lower() not in TRUTHS:
                raise table.error(row, f"{column} is {cell!r}, not 0 or 1")
            labels[row, place] = TRUTHS[cell.lower()]
    if len(labels) < FEWEST_EXAMPLES or not 0 < labels[:, -1].mean() < 1:
        raise UserError(f"{path}: needs {FEWEST_EXAMPLES} captions, some with errors, some without")
    return Examples(table.text("caption"), labels)


def train_detector(
    examples: Examples, out: Path, recipe: DetectorRecipe, seed: int = 0, device: str = "auto"
) -> dict[str, Any] | None:
    """Train on nine tenths, and return the record saved; None on ranks other than the first."""
    accelerator = accelerator_on(torch_device(device))
    if accelerator.is_main_process:
        STORE.check_writable(out)
    else:
        log.silence()
    openings, codes = np.unique(list(map(_opening, examples.captions)), return_inverse=True)
    held = (np.random.default_rng(seed).permutation(len(openings)) % 10 == 9)[codes]
    training, validation = examples.take(np.flatnonzero(~held)), examples.take(np.flatnonzero(held))
    detector = _fit(training, recipe, seed, accelerator)
    if not accelerator.is_main_process:
        return None
    record = {
        "recipe": recipe.model_dump(),
        "examples": len(training.captions),
        "validation": detection_rates(detector(validation.captions), validation.labels[:, -1]),
    }
    save_model(out, "fluency detector", record, detector.model, detector.tokenizer)
    return record


def detection_rates(chances: NDArray[Any], errors: NDArray[Any]) -> dict[str, float]:
    """Precision, recall and F1 in percent, at DATE's threshold."""
    flagged = chances > ERROR_THRESHOLD
    hits, wanted = float((flagged & (errors > 0)).sum()), float((errors > 0).sum())
    return {
        "precision": 100 * hits / max(1, int(flagged.sum())),
        "recall": 100 * hits / max(1, wanted),
        "f1": 200 * hits / max(1, int(flagged.sum()) + wanted),
    }


def _fit(
    examples: Examples, recipe: DetectorRecipe, seed: int, accelerator: Any
) -> FluencyDetector:
    torch.manual_seed(seed)
    source = HubModel.parse(recipe.encoder)
    tokenizer, kinds = source.load(AutoTokenizer), examples.labels.shape[1]
    model = source.load_weights(AutoModelForSequenceClassification, num_labels=kinds)
    model.get_input_embeddings().requires_grad_(False)  # words unseen in training keep their place
    rows = tokenize(tokenizer, examples.captions)
    # Batches of like length waste little on padding; their order is shuffled.
    order = np.lexsort((np.random.default_rng(seed).random(len(rows)), np.array([*map(len, rows)])))
    batches: Any = np.array_split(order, -(-len(rows) // recipe.batch_size))

    def collate(chosen: list[NDArray[np.intp]]) -> dict[str, Any]:
        padded = tokenizer.pad({"input_ids": [rows[i] for i in chosen[0]]}, return_tensors="pt")
        return {**padded, "labels": torch.from_numpy(examples.labels[chosen[0]])}

    steps = recipe.epochs * len(batches)
    optimiser = torch.optim.AdamW(_parameter_groups(model, recipe.learning_rate))
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
    model, optimiser, loader, schedule = accelerator.prepare(
        model.train(), optimiser, DataLoader(batches, shuffle=True, collate_fn=collate), schedule
    )
    with log.progress("training", recipe.epochs * len(loader)) as advance:
        for _ in range(recipe.epochs):
            for batch in loader:
                labels = batch.pop("labels")
                accelerator.backward(
                    binary_cross_entropy_with_logits(model(**batch).logits, labels)
                )
                accelerator.clip_grad_norm_(model.parameters(), 1.0)
                optimiser.step()
                schedule.step()
                optimiser.zero_grad()
                advance(1)
    return FluencyDetector(accelerator.unwrap_model(model), tokenizer)


def _parameter_groups(model: Any, learning_rate: float) -> list[dict[str, Any]]:
    pretrained = set(model.base_model.parameters())
    head = [parameter for parameter in model.parameters() if parameter not in pretrained]
    return [
        {"params": model.base_model.parameters(), "lr": learning_rate},
        {"params": head, "lr": HEAD_RATE * learning_rate},
    ]
