"""The reproduction of AuTAgent (ICML 2026, arXiv:2602.13685)."""

from autagent.datasets import EXAMPLE, MMAR, MMAU, MUSIC
from autagent.reproduce import stages
from autagent.reproduce.claims import claims
from autagent.reproduce.exhibits import exhibits
from autagent.reproduce.profiles import PROFILES, describe_scale
from icml26.data.common import COMMON_VOICE, ESC10
from icml26.devices import torch_device
from icml26.harness import Reproduction

REPRODUCTION = Reproduction(
    paper="autagent",
    title="AuTAgent: a reinforcement learning framework for tool-augmented audio reasoning",
    package="autagent",
    datasets=[EXAMPLE, MUSIC, ESC10, COMMON_VOICE, MMAU, MMAR],
    profiles=PROFILES,
    stages=[stages.shrinking, stages.listening, stages.tabulating, stages.training, stages.testing],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.best_models,
    resolve_device=torch_device,
)
