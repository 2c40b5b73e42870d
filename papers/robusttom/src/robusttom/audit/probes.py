"""Every rule's score on every item, and the slices in which they are compared."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from icml26 import log
from robusttom.audit.lexical import FEATURES
from robusttom.audit.library import LIBRARY, constant_rules
from robusttom.audit.rules import Rule
from robusttom.audit.surface import Surface
from robusttom.items import Item

WHOLE = "all"
FEWEST_ITEMS = 20
MOST_SLICES = 50
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Probes:
    items: Sequence[Item]
    rules: Sequence[Rule]
    credit: NDArray[np.float32]
    """(items, rules): the chance that the rule is right, if it guesses among ties or all."""
    favoured: NDArray[np.int64]
    """(items, features): the option that a lexical feature favours, or −1."""
    answers: NDArray[np.int64]
    options: NDArray[np.int64]
    groups: NDArray[np.intp]

    @classmethod
    def run(cls, items: Sequence[Item], extra: Sequence[Rule] = ()) -> "Probes":
        """The library, and those of `extra` that are not in it."""
        distinct: dict[Rule, Rule] = {}
        for rule in (*LIBRARY, *constant_rules(items), *extra):
            distinct.setdefault(rule.model_copy(update={"name": ""}), rule)
        rules = list(distinct.values())
        answers, options = np.array([(item.answer, len(item.choices)) for item in items]).T
        varying = [rule for rule in rules if not rule.is_constant]
        columns, features = [*map(rules.index, varying)], [*map(varying.index, FEATURES)]
        credit = np.empty((len(items), len(rules)), np.float32)
        favoured = np.empty((len(items), len(features)), np.int64)
        for row, item in enumerate(log.track(items, "rules")):
            surface, guess, answer = Surface(item), 1 / len(item.choices), item.answer
            picks = [rule.apply(surface) for rule in varying]
            credit[row, columns] = [(answer in p) / len(p) if p else guess for p in picks]
            favoured[row] = [picks[at][0] if len(picks[at]) == 1 else -1 for at in features]
        for column, rule in enumerate(rules):
            if rule.position:
                applies = options >= rule.position
                credit[:, column] = np.where(applies, answers == rule.position - 1, 1 / options)
            elif rule.text:
                offered = np.array([item.choices.count(rule.text) for item in items])
                right = np.array([item.solution == rule.text for item in items])
                credit[:, column] = np.where(offered, right / offered.clip(min=1), 1 / options)
        numbers: dict[str, int] = {}
        groups = np.array([numbers.setdefault(item.group, len(numbers)) for item in items])
        return cls(items, rules, credit, favoured, answers, options, groups)

    def slices(self) -> dict[str, Rows]:
        """All the items, then each type and order that has enough of them and is not all."""
        found = defaultdict(list)
        for row, item in enumerate(self.items):
            if item.type:
                found[f"type {item.type}"].append(row)
            if item.order is not None:
                found[f"order {item.order}"].append(row)
        names = [name for name in found if FEWEST_ITEMS <= len(found[name]) < len(self.items)]
        names.sort(key=lambda name: -len(found[name]))
        if len(names) > MOST_SLICES:
            log.warn(f"only the {MOST_SLICES} largest of {len(names)} types and orders are audited")
        parts = {name: np.array(found[name]) for name in sorted(names[:MOST_SLICES])}
        return {WHOLE: np.arange(len(self.items)), **parts}

    def accuracies(
        self, rows: Rows, weights: NDArray[np.float64] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each rule's accuracy A(h) and its baseline A₀ = max(1/K, majority), both (rules,).

        A constant rule is held against 1/K: against the majority, which it is, it could never win.
        """
        accuracy = np.average(self.credit[rows].astype(np.float64), axis=0, weights=weights)
        constant = np.array([rule.is_constant for rule in self.rules])
        chance = np.average(1 / self.options[rows], weights=weights)
        return accuracy, np.where(constant, chance, max(chance, accuracy[constant].max()))
