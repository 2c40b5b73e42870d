"""The reproduction of UKA (ICML 2026, arXiv:2605.29715)."""

from icml26.data.texts import ESCONV
from icml26.devices import torch_device
from icml26.harness import Reproduction
from uka.datasets import EXAMPLE, FAILED, SENTIENT
from uka.reproduce import stages
from uka.reproduce.claims import claims
from uka.reproduce.exhibits import exhibits
from uka.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="uka",
    title="UKA: user-aware active knowledge acquisition for emotional support dialogue",
    package="uka",
    datasets=[EXAMPLE, ESCONV, FAILED, SENTIENT],
    profiles=PROFILES,
    stages=[stages.shrinking, stages.measuring],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.best_models,
    resolve_device=torch_device,
)
