"""Forward and backward through one layer, beside snnTorch and SpikingJelly.

The contenders take turns, so that a change in the machine's load falls on all of them alike.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import snntorch
import torch
from spikingjelly.activation_based.neuron import LIFNode
from torch import Tensor

from icml26 import log
from icml26.harness.environment import hardware
from ultralif import UltraDLIF, UltraDPLIF, UltraLIF, UltraPLIF

Layer = Callable[[Tensor], Tensor]


def peers() -> dict[str, Layer]:
    leaky = snntorch.Leaky(beta=0.9, threshold=0.5)
    node = LIFNode(tau=10.0, decay_input=False, v_threshold=0.5, step_mode="m")

    def through_snntorch(currents: Tensor) -> Tensor:
        membrane, spikes = torch.zeros_like(currents[0]), []
        for current in currents.unbind():  # indexing would make its backward pass quadratic
            spike, membrane = leaky(current, membrane)
            spikes.append(spike)
        return torch.stack(spikes)

    def through_spikingjelly(currents: Tensor) -> Tensor:
        node.reset()
        return node(currents)

    return {"snnTorch Leaky": through_snntorch, "SpikingJelly LIFNode": through_spikingjelly}


def megabytes_kept(layer: Layer, currents: Tensor) -> float:
    """What autograd holds for the backward pass, apart from the input itself."""
    kept = {}

    def note(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        layer(currents)
    kept.pop(currents.untyped_storage().data_ptr(), None)
    return sum(storage.nbytes() for storage in kept.values()) / 1e6


def compare(shape: tuple[int, int, int], rounds: int) -> None:
    rivals = peers()
    layers: dict[str, Layer] = {
        **rivals,
        "UltraLIF": UltraLIF(),
        "UltraPLIF": UltraPLIF(),
        "UltraDLIF, code": UltraDLIF(),
        "UltraDPLIF, paper": UltraDPLIF(definition="paper"),
        "UltraLIF, plain loop": UltraLIF(fused=False),
    }
    currents, grad = torch.randn(shape, requires_grad=True), torch.randn(shape)
    times: dict[str, list[float]] = {name: [] for name in layers}
    for _ in log.track(range(rounds), "rounds"):
        for name, layer in layers.items():
            for _ in range(2):  # the first call warms the caches and the allocator
                currents.grad, start = None, time.perf_counter()
                layer(currents).backward(grad)
                elapsed = time.perf_counter() - start
            times[name].append(1000 * elapsed)
    medians = {name: statistics.median(values) for name, values in times.items()}
    to_beat = min(medians[name] for name in rivals)
    print(f"\nT, batch, neurons = {shape}; median of {rounds}; {hardware('cpu')}")
    log.print_table(
        ("layer", "ms", "speed against the faster peer", "MB kept for backward"),
        [
            (
                name,
                f"{ms:.1f}",
                f"{to_beat / ms:.2f}x",
                f"{megabytes_kept(layers[name], currents):.1f}",
            )
            for name, ms in medians.items()
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    rounds = parser.parse_args().rounds
    torch.manual_seed(0)
    compare((32, 128, 1024), rounds)
    compare((320, 128, 1024), max(1, rounds // 8))
