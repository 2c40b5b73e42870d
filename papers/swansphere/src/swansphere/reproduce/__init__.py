"""The reproduction of SwanSphere (Lei et al., ICML 2026, arXiv:2605.30940)."""

from icml26.devices import torch_device
from icml26.harness import Reproduction
from swansphere.reproduce import stages
from swansphere.reproduce.claims import claims
from swansphere.reproduce.exhibits import exhibits
from swansphere.reproduce.profiles import PROFILES, describe_scale
from swansphere.reproduce.worlds import DATASETS

REPRODUCTION = Reproduction(
    paper="swansphere",
    title="SwanSphere: streaming spatial audio from 360° video and text",
    package="swansphere",
    datasets=DATASETS,
    profiles=PROFILES,
    stages=[stages.aligning, stages.training, stages.refining, stages.scoring],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.best_models,
    resolve_device=torch_device,
    single_threaded=True,
)
