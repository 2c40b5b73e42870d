"""One SEW ResNet-18 here and in SpikingJelly: do they agree, and how long does a step take?

The SOP count is also held against NeuroBench's. A disagreement ends the script with an error.
"""

import statistics
import time
from collections.abc import Callable

import torch
from neurobench.benchmarks import Benchmark
from neurobench.metrics.workload import SynapticOperations
from neurobench.models import TorchModel
from spikingjelly.activation_based import functional, layer, neuron, surrogate
from torch import Tensor, nn

from icml26 import log
from icml26.harness.environment import hardware
from icml26.memory import keep_freed_memory
from unisparse import profile, sparsify, trace
from unisparse.networks import Architecture, Layer, Residual, SpikingNetwork
from unisparse.spikes import SpikeSparsification

STEPS, CLASSES = 4, 10


def ours(width: int, side: int = 32, network: str = "resnet18") -> SpikingNetwork:
    torch.manual_seed(0)
    return SpikingNetwork(
        Architecture(network=network, width=width), (3, side, side), CLASSES, STEPS, True
    )


class InSpikingJelly(nn.Module):
    """The same network and weights, in multi-step mode on the torch backend."""

    def __init__(self, network: SpikingNetwork, memory_format: torch.memory_format) -> None:
        super().__init__()
        self.layers = nn.Sequential(*map(self.convert, network.layers))
        self.to(network.example().dtype, memory_format=memory_format)
        self.load_state_dict(
            dict(zip(self.state_dict(), network.state_dict().values(), strict=True))
        )
        functional.set_step_mode(self, "m")

    def convert(self, part: nn.Module | None) -> nn.Module | None:
        match part:
            case Layer(synapses=conv):
                sizes = conv.in_channels, conv.out_channels, conv.kernel_size, conv.stride
                return nn.Sequential(
                    layer.Conv2d(*sizes, conv.padding, bias=False),
                    layer.BatchNorm2d(conv.out_channels),
                    neuron.LIFNode(surrogate_function=surrogate.ATan(), detach_reset=True),
                )
            case Residual():
                return Residual(*map(self.convert, (part.first, part.second, part.shortcut)))
            case nn.AvgPool2d():
                return layer.AvgPool2d(part.kernel_size)
            case nn.Flatten():
                return layer.Flatten()
            case nn.Linear():
                return layer.Linear(part.in_features, part.out_features)
        return None

    def forward(self, images: Tensor) -> Tensor:
        logits = self.layers(images.expand(STEPS, *images.shape))
        functional.reset_net(self)
        return logits


def check_against_spikingjelly() -> None:
    network, images = ours(4, 16).double(), torch.randn(8, 3, 16, 16, dtype=torch.float64)
    peer, results = InSpikingJelly(network, torch.contiguous_format), []
    for model, wiring in ((network, network.wiring()), (peer, trace(peer, images))):
        pressure = SpikeSparsification(model, wiring)
        logits = model(images)
        gradients = torch.autograd.grad(logits.square().sum(), list(model.parameters()))
        factors = [synapses.weight_factor for synapses in wiring.counted().values()]
        results.append([logits, gradients, factors, list(pressure.energy_gradients().values())])
    torch.testing.assert_close(*results)
    print("SpikingJelly's network gives the same logits, gradients, wiring and energy gradients")


def check_against_neurobench() -> None:
    """On CifarNet, as NeuroBench takes any input that is not 0 or 1 for one multiplication."""
    network, images = ours(8, 16, "cifarnet"), torch.randn(12, 3, 16, 16)
    with torch.no_grad():
        for weight in (parameter for parameter in network.parameters() if parameter.ndim > 1):
            weight *= torch.rand_like(weight) < 0.3
        for _ in range(50):  # running statistics under which every layer fires
            network(images)
    counted = profile(network, network.wiring(), [images]).sops
    loader = torch.utils.data.DataLoader([(image, 0) for image in images], batch_size=12)
    benchmark = Benchmark(TorchModel(network.eval()), loader, [], [], [[], [SynapticOperations]])
    theirs = benchmark.run(quiet=True)["SynapticOperations"]["Effective_ACs"]
    torch.testing.assert_close(counted, theirs, rtol=1e-12, atol=0)
    print(
        f"NeuroBench counts {theirs:,.2f} accumulations a sample, and we count {counted:,.2f} SOPs"
    )


def stepper(model: nn.Module, batch: int, sparse: bool) -> Callable[[], None]:
    images, labels = torch.randn(batch, 3, 32, 32), torch.randint(CLASSES, (batch,))
    sparsifier = sparse and sparsify(model, images[:2], target_sops=1e5, total_steps=10_000)
    optimiser = torch.optim.SGD(model.parameters(), 0.1, 0.9)

    def step() -> None:
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(images).mean(0), labels).backward()
        optimiser.step()
        if sparsifier:
            sparsifier.step(optimiser)

    return step


def compare(width: int, batch: int, rounds: int) -> None:
    def peer(memory_format: torch.memory_format, sparse: bool) -> Callable[[], None]:
        return stepper(InSpikingJelly(ours(width), memory_format), batch, sparse)

    steps = {
        "SpikingJelly, dense": peer(torch.contiguous_format, False),
        "SpikingJelly, dense, channels last": peer(torch.channels_last, False),
        "SpikingJelly under sparsify": peer(torch.contiguous_format, True),
        "unisparse, dense": stepper(ours(width), batch, False),
        "unisparse, sparsifying": stepper(ours(width), batch, True),
    }
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in log.track(range(1 + rounds), "rounds"):  # in turns, so that load falls on all alike
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            times[name].append(1000 * (time.perf_counter() - start))
    medians = {name: statistics.median(values[1:]) for name, values in times.items()}
    to_beat = min(ms for name, ms in medians.items() if name.startswith("SpikingJelly, dense"))
    print(
        f"\nwidth {width}, batch {batch}, 32x32, T={STEPS}; median of {rounds}; {hardware('cpu')}"
    )
    rows = [(name, f"{ms:.0f}", f"{to_beat / ms:.2f}x") for name, ms in medians.items()]
    log.print_table(("training step", "ms", "speed against the peer's faster dense step"), rows)


if __name__ == "__main__":
    keep_freed_memory()
    check_against_spikingjelly()
    check_against_neurobench()
    compare(width=16, batch=32, rounds=9)
    compare(width=64, batch=16, rounds=5)
