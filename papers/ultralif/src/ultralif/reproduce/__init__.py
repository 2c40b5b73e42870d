"""The reproduction of UltraLIF (Miñoza, ICML 2026, arXiv:2602.11206)."""

from icml26.devices import torch_device
from icml26.harness import Reproduction
from ultralif.datasets import BENCHMARKS
from ultralif.reproduce import experiments
from ultralif.reproduce.claims import claims
from ultralif.reproduce.exhibits import exhibits
from ultralif.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="ultralif",
    title="UltraLIF: fully differentiable spiking networks by ultradiscretization",
    package="ultralif",
    datasets=[benchmark.dataset for benchmark in BENCHMARKS.values()],
    profiles=PROFILES,
    stages=[
        experiments.tune_middle,
        experiments.tune_outward,
        experiments.compare,
        experiments.retrain_best,
    ],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=experiments.best_models,
    resolve_device=torch_device,
    single_threaded=True,
)
