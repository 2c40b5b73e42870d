"""CLD: accent-robust language detection with a convex head on a frozen speech encoder."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from cld.detector import Detection, Detector
    from cld.estimator import ConvexClassifier

__all__ = ["ConvexClassifier", "Detection", "Detector"]

__getattr__ = lazily(
    __name__, {"detector": ["Detection", "Detector"], "estimator": ["ConvexClassifier"]}
)
