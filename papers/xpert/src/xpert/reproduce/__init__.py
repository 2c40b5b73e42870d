"""The reproduction of XPERT (Liu, Shi, Yang and Geng, ICML 2026, arXiv:2605.08842)."""

from icml26.data.texts import ESCONV, LEGALBENCH, MTRAG, WIKITEXT
from icml26.devices import torch_device
from icml26.harness import Reproduction
from xpert.datasets import C4, CARRIED, GSM8K, SELF_INSTRUCT
from xpert.reproduce import stages
from xpert.reproduce.claims import claims
from xpert.reproduce.exhibits import exhibits
from xpert.reproduce.profiles import PROFILES, describe_scale

REPRODUCTION = Reproduction(
    paper="xpert",
    title="XPERT: expert knowledge transfer for effective training of language models",
    package="xpert",
    datasets=[CARRIED, WIKITEXT, LEGALBENCH, GSM8K, SELF_INSTRUCT, MTRAG, ESCONV, C4],
    profiles=PROFILES,
    stages=[
        stages.preparing,
        stages.profiling,
        stages.extracting,
        stages.tuning,
        stages.training,
        stages.fine_tuning,
    ],
    claims=claims,
    scale=describe_scale,
    exhibits=exhibits,
    resolve_device=torch_device,
    single_threaded=True,
)
