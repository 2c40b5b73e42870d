"""The reproduction of MECAT (Niu et al., ICML 2026, arXiv:2507.23511)."""

from icml26.devices import torch_device
from icml26.harness import Reproduction
from mecat_bench.reproduce import stages
from mecat_bench.reproduce.claims import claims
from mecat_bench.reproduce.datasets import DATASETS
from mecat_bench.reproduce.exhibits import exhibits
from mecat_bench.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="mecat",
    title="MECAT: a multi-expert benchmark for fine-grained audio understanding, and DATE",
    package="mecat_bench",
    datasets=DATASETS,
    profiles=PROFILES,
    stages=[stages.metrics_and_training, stages.agreement_and_captioners],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.best_models,
    resolve_device=torch_device,
)
