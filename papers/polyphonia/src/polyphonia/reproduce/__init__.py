"""The reproduction of Polyphonia (Li et al., ICML 2026, arXiv:2605.10203)."""

from icml26.devices import torch_device
from icml26.harness import Reproduction
from polyphonia.reproduce import stages
from polyphonia.reproduce.claims import claims
from polyphonia.reproduce.datasets import DATASETS
from polyphonia.reproduce.exhibits import exhibits
from polyphonia.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="polyphonia",
    title="Polyphonia: zero-shot timbre transfer in polyphonic music",
    package="polyphonia",
    datasets=list(DATASETS.values()),
    profiles=PROFILES,
    stages=[stages.training, stages.assembling, stages.tuning, stages.scoring],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.best_models,
    resolve_device=torch_device,
    single_threaded=True,
)
