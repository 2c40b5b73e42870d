"""The reproduction of KBQA-R1 (Sun et al., ICML 2026, arXiv:2512.10999)."""

from icml26.devices import torch_device
from icml26.harness import Reproduction
from kbqar1.datasets import GRAILQA, PATHQUESTION, WC2014, WORLD
from kbqar1.reproduce import stages
from kbqar1.reproduce.claims import claims
from kbqar1.reproduce.exhibits import exhibits
from kbqar1.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="kbqar1",
    title="KBQA-R1: reinforcing language models for knowledge base question answering",
    package="kbqar1",
    datasets=[WORLD, PATHQUESTION, WC2014, GRAILQA],
    profiles=PROFILES,
    stages=[stages.loading, stages.priming, stages.imitation, stages.reinforcement],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.policies,
    resolve_device=torch_device,
    single_threaded=True,
)
