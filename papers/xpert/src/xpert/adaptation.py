"""Fits the knowledge to a dense model of any depth and width."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from icml26.errors import UserError
from xpert.checkpoint import Neurons
from xpert.defaults import Resizing
from xpert.knowledge import Knowledge

QUIET = 0.01
"""The size of added neurons' output weights. At zero, their inputs would get no gradient."""


def feed_forward_weights(model: nn.Module) -> list[tuple[Tensor, Tensor, Tensor]]:
    """Of each gated block, views of the gate, the up and the transposed down projection."""
    blocks = []
    for module in model.modules():
        layers = {k: v.weight.data for k, v in module.named_children() if isinstance(v, nn.Linear)}
        if {"gate_up_proj", "down_proj"} <= layers.keys():
            layers["gate_proj"], layers["up_proj"] = layers["gate_up_proj"].chunk(2)
        if {"gate_proj", "up_proj", "down_proj"} <= layers.keys():
            blocks.append((layers["gate_proj"], layers["up_proj"], layers["down_proj"].T))
    return blocks


def hidden_basis(blocks: Iterable[Neurons], size: int, resizing: Resizing) -> NDArray[np.float32]:
    """One map for all layers, (source's hidden size, size), as they share the residual stream.

    It keeps the directions, or the coordinates, in which the weights are largest. A target that is
    as wide or wider keeps every coordinate.
    """
    gram: Any = 0
    for block in blocks:
        rows = _unit(block).reshape(-1, block.shape[2])
        gram = gram + rows.T @ rows
    if size >= len(gram):
        return np.eye(len(gram), dtype=np.float32)
    if resizing is Resizing.select:
        kept = np.sort(np.argsort(-gram.diagonal(), kind="stable")[:size])
        return np.eye(len(gram), dtype=np.float32)[:, kept]
    vectors = np.linalg.eigh(gram)[1][:, ::-1][:, :size]
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(size)])


def _unit(block: Neurons) -> Neurons:
    """Each projection with a root mean square of 1."""
    return block / np.sqrt(np.square(block).mean(axis=(1, 2), keepdims=True)).clip(min=1e-30)


def transfer(knowledge: Knowledge, model: Any, resizing: Resizing = Resizing.select) -> float:
    """In place, at the size of the weights that it replaces. Returns the share of the blocks set.

    Where the target has more neurons or a wider stream, the rest stay random, and added neurons
    start almost silent.
    """
    targets = feed_forward_weights(model)
    if not targets or len(targets) < model.config.num_hidden_layers:
        raise UserError(
            f"{model.config.model_type}: the target needs a dense, gated feed-forward block in "
            "every layer, as Llama, Qwen, Gemma and Phi-3 have"
        )
    layers = knowledge.for_depth(len(targets))

    def block(at: int) -> Neurons:
        return knowledge.neurons(layers[at])[:, : len(targets[at][0])]

    basis = hidden_basis(map(block, range(len(targets))), targets[0][0].shape[1], resizing)
    filled = 0
    for at, weights in enumerate(targets):
        resized = torch.from_numpy(_unit(block(at) @ basis))
        _, count, size = resized.shape
        for weight, values in zip(weights, resized, strict=True):
            weight[:count, :size] = values * weight.square().mean().sqrt()
        weights[2][count:] *= QUIET
        filled += count * size
    return filled / sum(gate.numel() for gate, _, _ in targets)
