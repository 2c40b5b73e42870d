"""The default models and sizes, apart from the code that loads them so that `--help` is quick."""

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
NLI_MODEL = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a"
PERPLEXITY_MODEL = "distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa"
CHUNK_WORDS = 128
RATIONALES = 8
BETA = 0.05
EPOCHS = 3
LEARNING_RATE = 5e-4
