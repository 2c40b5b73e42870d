"""Checkpoints that hold only the weights being trained: no frozen base, and tied ones once."""

from contextlib import AbstractContextManager
from typing import Any

from torch import nn
from torch.optim import Optimizer

from icml26.checkpoints import CheckpointFile


def trained_weights(model: nn.Module) -> nn.ParameterList:
    return nn.ParameterList(weight for weight in model.parameters() if weight.requires_grad)


class Checkpoint(CheckpointFile):
    def save(self, model: nn.Module, optimiser: Optimizer, **notes: Any) -> None:
        super().save(trained_weights(model), optimiser, **notes)

    def restoring(self, model: nn.Module, optimiser: Optimizer) -> AbstractContextManager[Any]:  # type: ignore[override]
        return super().restoring(trained_weights(model), optimiser)
