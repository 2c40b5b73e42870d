"""The reproduction of CLD (Feng, Tan and Pilanci, ICML 2026, arXiv:2605.23235)."""

from cld.reproduce import experiments
from cld.reproduce.claims import claims
from cld.reproduce.datasets import DATASETS
from cld.reproduce.exhibits import exhibits
from cld.reproduce.profiles import PROFILES, describe_scale
from icml26.devices import torch_device
from icml26.harness import Reproduction

REPRODUCTION = Reproduction(
    paper="cld",
    title="CLD: convex, low-resource, accent-robust language detection",
    package="cld",
    datasets=list(DATASETS.values()),
    profiles=PROFILES,
    stages=[experiments.encoding, experiments.training, experiments.transcription],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=experiments.best_models,
    resolve_device=torch_device,
)
