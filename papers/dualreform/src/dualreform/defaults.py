"""The default models and sizes, apart from the code that loads them so that `--help` is quick."""

REWRITER = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
EXPANDER = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
K1, B = 0.9, 0.4
DEPTH = 100
REFERENCES = 3
ROUNDS = 3
