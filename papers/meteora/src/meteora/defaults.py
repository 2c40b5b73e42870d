"""The default models and sizes, apart from the code that loads them so that `--help` is quick."""

from icml26.pinned import DISTILGPT2, MINILM, NLI_DEBERTA, SMOLLM_360M

LANGUAGE_MODEL = SMOLLM_360M
ENCODER = MINILM
NLI_MODEL = NLI_DEBERTA
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a"
PERPLEXITY_MODEL = DISTILGPT2
CHUNK_WORDS = 128
RATIONALES = 8
BETA = 0.05
EPOCHS = 3
LEARNING_RATE = 5e-4
