"""The models that the commands use unless told otherwise."""

ENCODER = "sentence-transformers/paraphrase-TinyBERT-L6-v2"  # the one that δ was set for
TAGGER = "MIT/ast-finetuned-audioset-10-10-0.4593"
TAG_THRESHOLD = 0.3
WHISPER = "openai/whisper-small"
WHISPER_BASE = "openai/whisper-base@e37978b90ca9030d5170a5c07aadb050351a65bb"
NLI = "cross-encoder/nli-MiniLM2-L6-H768@b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"
FLUENCY = "fluency"
"""The name under which `mecat train` and `mecat reproduce` leave a fluency detector."""
