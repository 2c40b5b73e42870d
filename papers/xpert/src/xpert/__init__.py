"""XPERT: start a small language model from a mixture-of-experts model's common experts."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from xpert.activation import Activation
    from xpert.adaptation import transfer
    from xpert.knowledge import Extraction, Knowledge, extract
    from xpert.source import Mixture
    from xpert.texts import read_documents
    from xpert.tucker import hosvd

__all__ = [
    "Activation",
    "Extraction",
    "Knowledge",
    "Mixture",
    "extract",
    "hosvd",
    "read_documents",
    "transfer",
]

__getattr__ = lazily(
    __name__,
    {
        "activation": ["Activation"],
        "adaptation": ["transfer"],
        "knowledge": ["Extraction", "Knowledge", "extract"],
        "source": ["Mixture"],
        "texts": ["read_documents"],
        "tucker": ["hosvd"],
    },
)
