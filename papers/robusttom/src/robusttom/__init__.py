"""Robust ToM: audit a data set for shortcuts, then train reasoning that does not use them."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from robusttom.audit.filtering import resistant_subset
    from robusttom.audit.findings import Thresholds, audit_items
    from robusttom.audit.rules import Rule
    from robusttom.items import Item
    from robusttom.readers import read_items
    from robusttom.training import Recipe, train

__all__ = [
    "Item",
    "Recipe",
    "Rule",
    "Thresholds",
    "audit_items",
    "read_items",
    "resistant_subset",
    "train",
]

__getattr__ = lazily(
    __name__,
    {
        "audit.filtering": ["resistant_subset"],
        "audit.findings": ["Thresholds", "audit_items"],
        "audit.rules": ["Rule"],
        "items": ["Item"],
        "readers": ["read_items"],
        "training": ["Recipe", "train"],
    },
)
