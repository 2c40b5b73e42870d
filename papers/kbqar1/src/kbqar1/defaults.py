"""The default models and limits, apart from the code that loads them so that `--help` is quick."""

ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
TURNS = 6
TIMEOUT_SECONDS = 30.0
MAX_RESULTS = 10_000
