"""Tiny encoders with random weights, to run every path without a download."""

import string
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import torch

from icml26.hub import HubModel, loading
from icml26.pinned import MINIATURE


@contextmanager
def located(name: str, kind: Literal["text", "image"]) -> Iterator[HubModel]:
    if name != MINIATURE:
        yield HubModel.parse(name)
        return
    from transformers import ResNetConfig, ResNetModel

    from icml26.llm.miniature import save_miniature

    with tempfile.TemporaryDirectory() as folder, torch.random.fork_rng([]), loading(name):
        if kind == "text":
            save_miniature(Path(folder), string.ascii_lowercase, "seq2seq")
        else:
            torch.manual_seed(0)
            eyes = ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1])
            ResNetModel(eyes).save_pretrained(folder)
        yield HubModel.parse(folder)
