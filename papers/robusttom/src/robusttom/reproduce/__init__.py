"""The reproduction of Robust Theory of Mind (Zhong et al., ICML 2026, arXiv:2606.09092)."""

from icml26.devices import torch_device
from icml26.harness import Reproduction
from robusttom.datasets import REAL, STORIES
from robusttom.reproduce import stages
from robusttom.reproduce.claims import claims
from robusttom.reproduce.exhibits import exhibits
from robusttom.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="robusttom",
    title="From shortcuts to reasoning: robust post-training of theory of mind",
    package="robusttom",
    datasets=[*reversed(STORIES.values()), *REAL.values()],
    profiles=PROFILES,
    stages=[stages.starting, stages.tuning, stages.testing],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    best_models=stages.best_models,
    resolve_device=torch_device,
    single_threaded=True,
)
