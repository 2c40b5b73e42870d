"""The default models and sizes, apart from the code that loads them so that `--help` is quick."""

from icml26.pinned import FLAN_SMALL, MINILM, SMOLLM_135M

REWRITER = FLAN_SMALL
EXPANDER = SMOLLM_135M
ENCODER = MINILM
K1, B = 0.9, 0.4
DEPTH = 100
REFERENCES = 3
ROUNDS = 3
