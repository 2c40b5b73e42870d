"""CLD: accent-robust language detection with a convex head on a frozen speech encoder."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cld.detector import Detection, Detector
    from cld.estimator import ConvexClassifier

__all__ = ["ConvexClassifier", "Detection", "Detector"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `cld --help` does not wait for JAX."""
    if name not in __all__:
        raise AttributeError(f"module 'cld' has no attribute {name!r}")
    module = "cld.estimator" if name == "ConvexClassifier" else "cld.detector"
    return getattr(import_module(module), name)
