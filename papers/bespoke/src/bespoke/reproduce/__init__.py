"""The reproduction of BESPOKE (ICML 2026, arXiv:2509.21106)."""

from bespoke.datasets import BESPOKE, EXAMPLE, IKAT, PREFEVAL
from bespoke.reproduce import stages
from bespoke.reproduce.claims import claims
from bespoke.reproduce.exhibits import exhibits
from bespoke.reproduce.profiles import PROFILES, describe_scale
from icml26.devices import torch_device
from icml26.harness import Reproduction

REPRODUCTION = Reproduction(
    paper="bespoke",
    title="BESPOKE: a benchmark for search-augmented personalisation with diagnostic feedback",
    package="bespoke",
    datasets=[EXAMPLE, IKAT, PREFEVAL, BESPOKE],
    profiles=PROFILES,
    stages=[stages.preparing, stages.measuring],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    resolve_device=torch_device,
)
