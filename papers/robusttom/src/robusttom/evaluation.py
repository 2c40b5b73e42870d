"""Accuracy, by type and order, and on counterfactual pairs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

from icml26 import log
from icml26.errors import UserError
from icml26.llm import LanguageModel, Sampling
from robusttom.items import Item
from robusttom.prompts import chosen, prompt_for

if TYPE_CHECKING:
    from robusttom.policy import Policy

ITEMS_AT_ONCE = 256


@dataclass(frozen=True)
class Prediction:
    item: Item
    reply: str
    choice: int | None
    """None if the reply gives no one option, which counts as wrong."""

    @property
    def right(self) -> bool:
        return self.choice == self.item.answer


def predict(
    model: "Policy | LanguageModel", items: Sequence[Item], thinking: bool, max_tokens: int
) -> list[Prediction]:
    """From greedy replies."""
    greedy, replies = Sampling(max_tokens), []
    if isinstance(model, LanguageModel):
        if pictured := next((item for item in items if item.images), None):
            raise UserError(f"{model.name}: cannot be sent the images of item {pictured.id}")
        written = model.generate([prompt_for(item, thinking, False) for item in items], greedy)
        replies = [reply.text if thinking else reply.answer for reply in written]
    else:
        for first in log.track(range(0, len(items), ITEMS_AT_ONCE), "batches of questions"):
            prompts = [
                model.prompt(item, thinking) for item in items[first : first + ITEMS_AT_ONCE]
            ]
            replies += map(model.text_of, model.write(prompts, greedy))
    pairs = zip(items, replies, strict=True)
    return [
        Prediction(item, text, chosen(text, item.choices, thinking, lenient=True))
        for item, text in pairs
    ]


def twin_pairs(predictions: Sequence[Prediction]) -> list[tuple[Prediction, Prediction]]:
    named = {each.item.id: each for each in predictions}
    return [(named[each.item.twin_of], each) for each in predictions if each.item.twin_of in named]


def _accuracy(predictions: Iterable[Prediction]) -> float:
    return fmean(each.right for each in predictions)


def summarise(predictions: Sequence[Prediction]) -> dict[str, Any]:
    types, orders = defaultdict(list), defaultdict(list)
    for each in predictions:
        if each.item.type:
            types[each.item.type].append(each)
        if each.item.order is not None:
            orders[each.item.order].append(each)
    summary: dict[str, Any] = {
        "questions": len(predictions),
        "accuracy": _accuracy(predictions),
        "chance": fmean(1 / len(each.item.choices) for each in predictions),
        "unanswered": fmean(each.choice is None for each in predictions),
        "by_type": {name: _accuracy(types[name]) for name in sorted(types)},
        "by_order": {str(order): _accuracy(orders[order]) for order in sorted(orders)},
    }
    if orders:
        summary["mean_over_orders"] = fmean(summary["by_order"].values())
    if pairs := twin_pairs(predictions):
        originals, twins = map(_accuracy, zip(*pairs, strict=True))
        both = fmean(first.right and twin.right for first, twin in pairs)
        summary["counterfactual"] = {"pairs": len(pairs), "drop": originals - twins, "both": both}
    return summary
