"""What the commands use unless told otherwise."""

from enum import StrEnum

from icml26.pinned import MINILM

ENCODER = MINILM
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
