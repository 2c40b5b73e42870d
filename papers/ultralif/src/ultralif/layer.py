"""What every spiking layer has in common: explicit state, one step or a sequence, hard spikes.

Shapes: T time steps, B batch items. A step is (B, ...) and a sequence is (T, B, ...).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

Definition = Literal["code", "paper"]
"""The paper and its authors' code define different neurons under the same names."""


class State(NamedTuple):
    """What a layer carries between steps. Each tensor has the shape of one step."""

    membrane: Tensor
    adaptation: Tensor | None = None

    def detach(self) -> "State":
        """Cut the graph, for truncated backpropagation through time."""
        adaptation = None if self.adaptation is None else self.adaptation.detach()
        return State(self.membrane.detach(), adaptation)


class SpikingLayer(nn.Module):
    """Turns input currents into spikes of the same shape. It keeps no state between calls.

    With `hard` set, spikes are exactly 0 or 1, and the soft spike only supplies the gradient.
    """

    def __init__(self, definition: Definition, hard: bool) -> None:
        super().__init__()
        if definition not in ("code", "paper"):
            raise ValueError(f"definition must be 'code' or 'paper', not {definition!r}")
        self.definition = definition
        self.hard = hard

    def step(self, current: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """Advance one step, from rest if there is no state. `current` is (B, ...)."""
        return self._step(current, _checked_state(state, current))

    def scan(self, currents: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """Run a sequence (T, B, ...). Returns its spikes and the state after its last step."""
        if currents.dim() < 2 or len(currents) == 0:
            raise ValueError(f"expected a sequence (T, B, ...), got {tuple(currents.shape)}")
        return self._scan(currents, _checked_state(state, currents[0]))

    def forward(self, currents: Tensor) -> Tensor:
        """The spikes of a sequence (T, B, ...) that starts from rest."""
        return self.scan(currents)[0]

    def extra_repr(self) -> str:
        return f"definition={self.definition!r}, hard={self.hard}"

    def _step(self, current: Tensor, state: State) -> tuple[Tensor, State]:
        raise NotImplementedError

    def _scan(self, currents: Tensor, state: State) -> tuple[Tensor, State]:
        spikes = []
        for current in currents.unbind():
            spike, state = self._step(current, state)
            spikes.append(spike)
        return torch.stack(spikes), state

    def _fire(self, soft_spike: Tensor, excess: Tensor) -> Tensor:
        """`excess` is how far the neuron is above its threshold."""
        if not self.hard:
            return soft_spike
        return (excess >= 0).to(soft_spike.dtype) + (soft_spike - soft_spike.detach())

    def _add_scalar(self, name: str, value: float, learn: bool) -> None:
        if learn:
            self.register_parameter(name, nn.Parameter(torch.tensor(value)))
        else:
            self.register_buffer(name, torch.tensor(value))


def _checked_state(state: State | None, current: Tensor) -> State:
    if not current.is_floating_point():
        raise TypeError(f"currents must be floating point, not {current.dtype}")
    if state is None:
        return State(torch.zeros_like(current))
    if state.membrane.shape != current.shape:
        raise ValueError(
            f"the state is {tuple(state.membrane.shape)} but a step is {tuple(current.shape)}"
        )
    return state


@contextmanager
def hard_spikes(model: nn.Module) -> Iterator[None]:
    """Inside this block every spiking layer of `model` fires 0 or 1, as a chip would."""
    before = {layer: layer.hard for layer in model.modules() if isinstance(layer, SpikingLayer)}
    try:
        for layer in before:
            layer.hard = True
        yield
    finally:
        for layer, hard in before.items():
            layer.hard = hard


class TimeDistributed(nn.Sequential):
    """Applies stateless modules (convolution, pooling, batch norm) to every step of (T, B, ...)."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, 1)).unflatten(0, input.shape[:2])
