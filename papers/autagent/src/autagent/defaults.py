"""What the commands use unless told otherwise."""

from enum import StrEnum

ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
TAGGER = "MIT/ast-finetuned-audioset-10-10-0.4593"
WHISPER = "openai/whisper-small"
POLICY = "music"
"""Left by `autagent reproduce`."""
TIMEOUT_SECONDS = 120.0
MOST_TOOLS, STEPS = 2, 300


class Hearing(StrEnum):
    auto = "auto"
    direct = "direct"
    described = "described"


class Reward(StrEnum):
    differential = "differential"
    uncentred = "uncentred"
    correctness = "correctness"
