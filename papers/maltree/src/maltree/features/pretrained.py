"""Loading a model from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from icml26 import hub
from maltree.defaults import REVISIONS


@contextmanager
def loading(name: str) -> Iterator[str]:
    """Yield the revision to ask for."""
    with hub.loading(name):
        yield REVISIONS.get(name, "main")
