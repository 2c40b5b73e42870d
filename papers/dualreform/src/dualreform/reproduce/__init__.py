"""The reproduction of DualReform (Kim et al., ICML 2026, arXiv:2505.06552)."""

from dualreform.reproduce import stages
from dualreform.reproduce.claims import claims
from dualreform.reproduce.exhibits import exhibits
from dualreform.reproduce.profiles import PROFILES, describe_scale
from dualreform.reproduce.suites import DATA
from icml26.devices import torch_device
from icml26.harness import Reproduction

REPRODUCTION = Reproduction(
    paper="dualreform",
    title="DualReform: conversational query reformulation without reference passages",
    package="dualreform",
    datasets=[dataset for datasets in DATA.values() for dataset in datasets],
    profiles=PROFILES,
    stages=[
        stages.indexing,
        stages.preparation,
        stages.candidates,
        stages.first_round,
        stages.later_rounds,
    ],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.rewriters,
    resolve_device=torch_device,
)
