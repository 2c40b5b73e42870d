"""The default models and limits, apart from the code that loads them so that `--help` is quick."""

from icml26.pinned import MINILM

ENCODER = MINILM
TURNS = 6
TIMEOUT_SECONDS = 30.0
MAX_RESULTS = 10_000
