"""The six surrogate-gradient neurons that the paper compares with, and one control.

All charge as U = τ·V + I and reset as V ← U·(1 − s). Under `definition="paper"` a spike is the step
H(U − θ), and the smooth function only supplies its gradient. The authors' code, which is the
default, runs the smooth function forward too.
"""

from typing import ClassVar

import torch
from torch import Tensor

from ultralif.layer import Definition, SpikingLayer, State
from ultralif.neurons import CODE_LEARNED_TAU, TAU, Tempered, logit

SLOPE = 10.0
THRESHOLD = 0.5


class LIF(SpikingLayer):
    """s = σ(slope·(U − θ)), with a slope of 10, τ = 0.9 and θ = 0.5 by default."""

    learns_tau: ClassVar[bool] = False
    leak: Tensor
    leak_logit: Tensor

    def __init__(
        self,
        *,
        definition: Definition = "code",
        tau: float | None = None,
        threshold: float | None = None,
        slope: float = SLOPE,
        hard: bool = False,
    ) -> None:
        super().__init__(definition, hard or definition == "paper")
        if tau is None:
            tau = CODE_LEARNED_TAU if self.learns_tau else TAU
        if not 0 < tau <= 1:
            raise ValueError(f"τ must be in (0, 1], not {tau}")
        if self.learns_tau:
            self._add_scalar("leak_logit", logit(tau), True)
        else:
            self._add_scalar("leak", tau, False)
        self.slope = slope
        self._base_threshold = THRESHOLD if threshold is None else threshold
        self._add_parameters(threshold)

    @property
    def tau(self) -> Tensor:
        return self.leak_logit.sigmoid() if self.learns_tau else self.leak

    def _add_parameters(self, threshold: float | None) -> None:
        """For subclasses that learn more than τ."""

    def _threshold(self, state: State) -> Tensor | float:
        return self._base_threshold

    def _soft_spike(self, excess: Tensor) -> Tensor:
        return torch.sigmoid(self.slope * excess)

    def _step(self, current: Tensor, state: State) -> tuple[Tensor, State]:
        charged = torch.addcmul(current, self.tau, state.membrane)
        excess = charged - self._threshold(state)
        spike = self._fire(self._soft_spike(excess), excess)
        return spike, State(charged * (1 - spike))


class PLIF(LIF):
    """LIF with a learned leak τ = σ(q), from q = 0.9."""

    learns_tau = True


class FullPLIF(PLIF):
    """PLIF with a learned threshold θ = σ(r), from r = 0.5."""

    threshold_logit: Tensor

    def _add_parameters(self, threshold: float | None) -> None:
        self._add_scalar("threshold_logit", 0.5 if threshold is None else logit(threshold), True)

    def _threshold(self, state: State) -> Tensor:
        return self.threshold_logit.sigmoid()


class AdaLIF(LIF):
    """LIF whose threshold rises with recent spikes: θ = 0.5 + 0.1·b;  b ← 0.9·b + 0.1·s."""

    def _threshold(self, state: State) -> Tensor | float:
        return self._base_threshold + (0 if state.adaptation is None else 0.1 * state.adaptation)

    def _step(self, current: Tensor, state: State) -> tuple[Tensor, State]:
        spike, after = super()._step(current, state)
        adaptation = 0.1 * spike + (0 if state.adaptation is None else 0.9 * state.adaptation)
        return spike, State(after.membrane, adaptation)


class DSpike(LIF):
    """s = clip([tanh(k·(U/2θ − ½)) + tanh(k/2)] / [2·tanh(k/2)], 0, 1).

    The sharpness k = softplus(b) is learned from b = 4 and held to [0.5, 50].
    """

    sharpness: Tensor

    def _add_parameters(self, threshold: float | None) -> None:
        if self._base_threshold <= 0:
            raise ValueError(f"DSpike needs a positive threshold, not {threshold}")
        if self.slope != SLOPE:
            raise ValueError("DSpike learns its sharpness, and takes no slope")
        self._add_scalar("sharpness", 4.0, True)

    def _soft_spike(self, excess: Tensor) -> Tensor:
        half_k = torch.nn.functional.softplus(self.sharpness).clamp(0.5, 50) / 2
        curve = torch.tanh(excess * (half_k / self._base_threshold))
        return (curve * (0.5 / half_k.tanh()) + 0.5).clamp(0, 1)


class DSpikePlus(DSpike):
    """DSpike with PLIF's learned leak."""

    learns_tau = True


class SigmaLIF(Tempered):
    """The control: UltraLIF's spike s = σ(U/ε) on an ordinary membrane, with no soft maximum.

    Only the authors' code has it, so the definition changes nothing.
    """

    def __init__(
        self,
        *,
        definition: Definition = "code",
        eps: float = 1.0,
        learn_eps: bool = True,
        hard: bool = False,
    ) -> None:
        super().__init__(definition, hard)
        self._add_temperature(eps, learn_eps)

    def _step(self, current: Tensor, state: State) -> tuple[Tensor, State]:
        charged = torch.add(current, state.membrane, alpha=TAU)
        spike = self._fire(torch.sigmoid(charged / self.eps), charged)
        return spike, State(charged * (1 - spike))
