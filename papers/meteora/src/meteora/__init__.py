"""METEORA: evidence selection that explains itself and resists poisoning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from meteora.audit import audit_page
    from meteora.documents import Document, read_documents
    from meteora.encoders import Encoder
    from meteora.index import Index
    from meteora.pipeline import Evidence, Finding, Meteora

__all__ = [
    "Document",
    "Encoder",
    "Evidence",
    "Finding",
    "Index",
    "Meteora",
    "audit_page",
    "read_documents",
]

_HOMES = {
    "Document": "documents",
    "Encoder": "encoders",
    "Evidence": "pipeline",
    "Finding": "pipeline",
    "Index": "index",
    "Meteora": "pipeline",
    "audit_page": "audit",
    "read_documents": "documents",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `meteora --help` does not wait for NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'meteora' has no attribute {name!r}")
    return getattr(import_module(f"meteora.{_HOMES[name]}"), name)
