"""The data sets of the reproduction, beside ESConv."""

from icml26.data import Dataset, Generated, github_file
from uka.example import write_example

EXAMPLE = Dataset(
    name="uka-example",
    description="24 model-written scenarios, each with a hidden need",
    sources=(Generated(write_example),),
    files=r"(train|test)\.jsonl",
    sha256=None,
    size=24,
    licence="MIT",
    credit="written by a language model for this package",
    origin="generated",
)
FAILED = Dataset(
    name="esconv-failed",
    description="FailedESConv: 196 dialogues between people, with the seekers' own ratings",
    sources=(
        github_file(
            "thu-coai/Emotional-Support-Conversation",
            "f262d062ad74cb39b17ea476facc81568ddcba24",
            "FailedESConv.json",
        ),
    ),
    files=r"FailedESConv\.json",
    sha256="52bec4fa59587b0b85d86e0f7a10032e08d12f0c6219deee752f686efd72d288",
    size=196,
    licence="CC BY-NC 4.0; for academic research only",
    credit="Liu et al. (2021), CoAI Group, Tsinghua University",
)
SENTIENT = Dataset(
    name="sage-profiles",
    description="Sentient Eval's 100 Chinese profiles, each with a hidden need",
    sources=(
        github_file(
            "Tencent/digitalhuman",
            "6dcfa78b6556e7398a82809e383bd60a67fe19eb",
            "SAGE/profile/simulator_profile_withfirsttalk.jsonl",
        ),
    ),
    files=r"simulator_profile_withfirsttalk\.jsonl",
    sha256="6a2c2e0daa572e6c10344f941aa958e367be05ffe50f859e1a5e2d31047fade4",
    size=100,
    licence="MIT",
    credit="Zhang et al. (2025), arXiv:2505.02847; THL A29 Limited",
    origin="generated",
)
