"""METEORA: evidence selection that explains itself and resists poisoning."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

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

__getattr__ = lazily(
    __name__,
    {
        "audit": ["audit_page"],
        "documents": ["Document", "read_documents"],
        "encoders": ["Encoder"],
        "index": ["Index"],
        "pipeline": ["Evidence", "Finding", "Meteora"],
    },
)
