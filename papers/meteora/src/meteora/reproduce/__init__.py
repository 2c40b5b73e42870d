"""The reproduction of METEORA (Saxena et al., ICML 2026, arXiv:2505.16014)."""

from icml26.devices import torch_device
from icml26.harness import Reproduction
from meteora.datasets import DATASETS
from meteora.reproduce import stages
from meteora.reproduce.claims import claims
from meteora.reproduce.exhibits import exhibits
from meteora.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="meteora",
    title="METEORA: evidence selection that explains itself and resists poisoning",
    package="meteora",
    datasets=list(DATASETS.values()),
    profiles=PROFILES,
    stages=[stages.preparation, stages.training, stages.selection, stages.uses],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.tuned_generators,
    resolve_device=torch_device,
)
