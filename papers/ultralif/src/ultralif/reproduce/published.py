"""The paper's figures (arXiv v1): one seed, the best test epoch, soft spikes."""

from ultralif.names import Neuron

BENCHMARKS = ("MNIST", "Fashion-MNIST", "CIFAR-10", "N-MNIST", "DVS-Gesture", "SHD")

# Accuracy in %: for each T, one row a neuron, in the order of BENCHMARKS.
_ACCURACY = {
    1: {
        Neuron.LIF: (95.34, 82.45, 39.83, 88.54, 52.27, 27.69),
        Neuron.PLIF: (95.34, 82.45, 39.83, 88.54, 52.27, 27.69),
        Neuron.ADALIF: (95.34, 82.45, 39.83, 88.54, 47.73, 27.69),
        Neuron.FULLPLIF: (95.27, 82.18, 39.60, 89.00, 47.73, 40.02),
        Neuron.DSPIKE: (95.58, 82.67, 40.26, 90.23, 51.14, 38.21),
        Neuron.DSPIKE_PLUS: (95.58, 82.67, 40.26, 90.23, 51.14, 38.21),
        Neuron.ULTRALIF: (94.37, 81.79, 40.72, 90.41, 58.33, 44.88),
        Neuron.ULTRAPLIF: (95.60, 83.02, 43.27, 93.11, 60.23, 46.91),
        Neuron.ULTRADLIF: (95.67, 82.79, 43.11, 94.14, 58.33, 51.24),
        Neuron.ULTRADPLIF: (95.67, 82.79, 43.11, 94.14, 58.33, 51.24),
    },
    10: {
        Neuron.LIF: (97.45, 86.06, 44.27, 97.48, 67.05, 72.66),
        Neuron.PLIF: (97.40, 85.99, 45.06, 97.53, 68.94, 71.69),
        Neuron.ADALIF: (97.43, 86.12, 44.86, 97.38, 68.94, 74.03),
        Neuron.FULLPLIF: (97.33, 86.26, 45.43, 97.50, 68.56, 71.69),
        Neuron.DSPIKE: (97.38, 86.24, 44.78, 97.39, 67.42, 72.04),
        Neuron.DSPIKE_PLUS: (97.39, 86.03, 45.42, 97.55, 66.67, 72.75),
        Neuron.ULTRALIF: (97.14, 85.76, 45.15, 96.10, 69.32, 58.79),
        Neuron.ULTRAPLIF: (97.30, 86.03, 46.19, 96.33, 68.94, 57.73),
        Neuron.ULTRADLIF: (97.35, 85.88, 45.65, 97.38, 69.32, 67.62),
        Neuron.ULTRADPLIF: (97.35, 85.69, 45.75, 97.38, 68.56, 68.90),
    },
    30: {
        Neuron.LIF: (97.45, 86.70, 45.69, 97.29, 79.92, 72.66),
        Neuron.PLIF: (97.33, 86.48, 46.15, 97.61, 78.79, 73.19),
        Neuron.ADALIF: (97.45, 86.59, 45.83, 97.30, 78.79, 71.07),
        Neuron.FULLPLIF: (97.31, 86.33, 46.28, 97.48, 77.27, 72.48),
        Neuron.DSPIKE: (97.48, 86.42, 45.34, 97.59, 78.79, 70.89),
        Neuron.DSPIKE_PLUS: (97.27, 86.76, 46.29, 97.65, 78.41, 73.85),
        Neuron.ULTRALIF: (97.46, 86.65, 45.69, 95.87, 75.00, 59.14),
        Neuron.ULTRAPLIF: (97.55, 86.59, 46.58, 95.77, 75.76, 59.45),
        Neuron.ULTRADLIF: (97.38, 86.01, 45.00, 97.46, 78.41, 71.60),
        Neuron.ULTRADPLIF: (97.40, 85.92, 45.74, 97.68, 79.92, 67.84),
    },
}

# At T = 1: the neuron, then accuracy and spike rate, each at λ = 0 and at λ = 0.1.
SPARSITY = {
    "MNIST": (Neuron.ULTRADLIF, (95.67, 95.71), (0.446, 0.268)),
    "Fashion-MNIST": (Neuron.ULTRAPLIF, (83.02, 83.26), (0.472, 0.279)),
    "CIFAR-10": (Neuron.ULTRAPLIF, (43.27, 43.60), (0.458, 0.240)),
    "N-MNIST": (Neuron.ULTRADLIF, (94.14, 93.52), (0.506, 0.291)),
    "DVS-Gesture": (Neuron.ULTRAPLIF, (60.23, 55.68), (0.619, 0.601)),
    "SHD": (Neuron.ULTRADLIF, (51.24, 51.33), (0.686, 0.565)),
}

LEARNED_EPS = "96.71% learned and 96.70% at the best fixed ε (UltraDLIF, MNIST, T=1, θ=1)"


def accuracy(benchmark: str, neuron: Neuron, steps: int) -> float | None:
    row = _ACCURACY.get(steps, {}).get(neuron)
    return row[BENCHMARKS.index(benchmark)] if row else None


def gain(benchmark: str, steps: int) -> str:
    """The best Ultra neuron's lead over the best baseline."""
    if steps not in _ACCURACY:
        return f"nothing at T={steps}"
    column = {neuron: row[BENCHMARKS.index(benchmark)] for neuron, row in _ACCURACY[steps].items()}
    ultra, baseline = (
        max(score for neuron, score in column.items() if neuron.is_ultra == side)
        for side in (True, False)
    )
    return f"{ultra - baseline:+.2f} at T={steps}"
