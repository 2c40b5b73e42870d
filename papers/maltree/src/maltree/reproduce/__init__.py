"""The reproduction of MalTree (Amalan, Smaragdakis and Viering, ICML 2026, arXiv:2606.06570)."""

from icml26.devices import torch_device
from icml26.harness import Reproduction
from maltree.datasets import DATASETS
from maltree.reproduce import stages
from maltree.reproduce.claims import claims
from maltree.reproduce.exhibits import exhibits
from maltree.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="maltree",
    title="MalTree: malware family trees, checked against first-seen dates",
    package="maltree",
    datasets=list(DATASETS.values()),
    profiles=PROFILES,
    stages=[stages.features, stages.simulated_trees, stages.corpus_trees],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    resolve_device=torch_device,
)
