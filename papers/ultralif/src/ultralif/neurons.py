"""The paper's neurons: UltraLIF, UltraPLIF, UltraDLIF and UltraDPLIF.

Substituting v = exp(V/ε) into a leaky integrator turns its sums into soft maxima,

    LSE(x₁, …, xₙ) = ε·log Σ exp(xᵢ/ε),   which tends to max(x₁, …, xₙ) as ε → 0,

and the spike into σ(·/ε), which tends to a step. So the model that runs forward is the one that is
differentiated. V is the membrane, I the input current, τ the leak and θ the threshold. Every neuron
resets as V ← U·(1 − s), and the reset is not detached.
"""

import math
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from ultralif.layer import Definition, SpikingLayer, State
from ultralif.scan import Dynamics, can_fuse, fused_scan

EPS_RANGE = (0.1, 20.0)
TAU = 0.9
THRESHOLDS = {"code": 0.0, "paper": 0.5}
CODE_LEARNED_TAU = 1 / (1 + math.exp(-TAU))
"""The authors' code starts q in τ = σ(q) at 0.9, so τ starts at 0.711."""


def log_sum_exp(*terms: Tensor, eps: Tensor | float) -> Tensor:
    """LSE of n tensors of one shape: max ≤ LSE ≤ max + ε·log n."""
    total = terms[0] / eps
    for term in terms[1:]:
        total = torch.logaddexp(total, term / eps)
    return eps * total


def logit(probability: float) -> float:
    if not 0 < probability < 1:
        raise ValueError(f"a learned τ or θ must start between 0 and 1, not at {probability}")
    return math.log(probability / (1 - probability))


class Tempered(SpikingLayer):
    """A layer with one temperature ε = exp(p). A learned one is held to [0.1, 20]."""

    log_eps: Tensor

    def _add_temperature(self, eps: float, learn: bool) -> None:
        low, high = EPS_RANGE if learn else (0, math.inf)
        if not low < eps < high:  # at the clamp itself ε would get no gradient
            raise ValueError(f"{'a learned ' if learn else ''}ε must be in ({low}, {high}): {eps}")
        self.learn_eps = learn
        self._add_scalar("log_eps", math.log(eps), learn)

    @property
    def eps(self) -> Tensor:
        eps = self.log_eps.exp()
        return eps.clamp(*EPS_RANGE) if self.learn_eps else eps


class UltraNeuron(Tempered):
    """The base of the four neurons.

    Args:
        definition: "code" (the default) is the authors' implementation, "paper" their equations.
        eps: The temperature ε, or where it starts if `learn_eps`.
        tau: The leak τ, or where it starts. Defaults to the definition's value.
        threshold: θ. Defaults to 0 under "code" and 0.5 under "paper".
        hard: Fire exactly 0 or 1.
        ring_dim: For the two spatial neurons, the axis of a step (B, ...) along which neighbours
            lie. The default is the features of a dense layer and the channels of a convolution.
        fused: Run sequences on a CPU through the compiled scan. Turn it off for second derivatives
            and `torch.func`.
    """

    spatial: ClassVar[bool]
    learns_tau: ClassVar[bool]
    leak_logit: Tensor
    log_leak: Tensor

    def __init__(
        self,
        *,
        definition: Definition = "code",
        eps: float = 1.0,
        learn_eps: bool = True,
        tau: float | None = None,
        threshold: float | None = None,
        hard: bool = False,
        ring_dim: int = 1,
        fused: bool = True,
    ) -> None:
        super().__init__(definition, hard)
        self.threshold = THRESHOLDS[definition] if threshold is None else threshold
        self.ring_dim, self.fused = ring_dim, fused
        self._add_temperature(eps, learn_eps)
        self.dynamics, default_tau = Dynamics.TEMPORAL, TAU
        if self.spatial and definition == "code":
            self.dynamics = Dynamics.SPATIAL_FIRING
            default_tau = CODE_LEARNED_TAU if self.learns_tau else TAU
        elif self.spatial:
            self.dynamics = Dynamics.SPATIAL_MEMBRANE
            default_tau = TAU if self.learns_tau else 1.0
        tau = default_tau if tau is None else tau
        if not 0 < tau <= 1:
            raise ValueError(f"τ must be in (0, 1], not {tau}")
        # Each form has its own name, so that weights cannot load into a neuron that misreads them.
        self._leak_is_logit = self.learns_tau and (self.spatial or definition == "paper")
        if self._leak_is_logit:
            self._add_scalar("leak_logit", logit(tau), True)
        else:
            self._add_scalar("log_leak", math.log(tau), self.learns_tau)

    @property
    def log_tau(self) -> Tensor:
        return logsigmoid(self.leak_logit) if self._leak_is_logit else self.log_leak

    def balancing_current(self) -> float:
        """The input that brings resting neurons to their threshold: a good initial bias.

        With no input the soft maximum alone lifts them above it, so hard spikes would all be 1.
        """
        eps, log_tau = self.eps.item(), self.log_tau.item()
        if self.dynamics is Dynamics.TEMPORAL:
            remainder = -math.expm1((log_tau - self.threshold) / eps)
            return self.threshold + eps * math.log(remainder) if remainder > 0 else 0.0
        leak = log_tau if self.dynamics is Dynamics.SPATIAL_MEMBRANE else 0.0
        return self.threshold - eps * math.log(3) - leak

    def _step(self, current: Tensor, state: State) -> tuple[Tensor, State]:
        membrane, eps = state.membrane, self.eps
        if self.dynamics is Dynamics.TEMPORAL:
            drive = charged = log_sum_exp(membrane + self.log_tau, current, eps=eps)
        elif self.dynamics is Dynamics.SPATIAL_MEMBRANE:
            drive = charged = self._among_neighbours(membrane, eps) + self.log_tau + current
        else:
            charged = self.log_tau.exp() * membrane + current
            drive = self._among_neighbours(charged, eps)
        excess = drive - self.threshold
        spike = self._fire(torch.sigmoid(excess / eps), excess)
        return spike, State(charged * (1 - spike))

    def _scan(self, currents: Tensor, state: State) -> tuple[Tensor, State]:
        if not (self.fused and can_fuse(currents, state.membrane)):
            return super()._scan(currents, state)
        spikes, membrane = fused_scan(
            currents,
            state.membrane,
            self.eps,
            self.log_tau,
            self.threshold,
            self.hard,
            self.dynamics,
            self._ring_axis(state.membrane) if self.spatial else -1,
        )
        return spikes, State(membrane)

    def _among_neighbours(self, values: Tensor, eps: Tensor) -> Tensor:
        axis = self._ring_axis(values)
        return log_sum_exp(values.roll(1, axis), values, values.roll(-1, axis), eps=eps)

    def _ring_axis(self, step: Tensor) -> int:
        if not 0 < abs(self.ring_dim) < step.dim():
            raise ValueError(
                f"ring_dim={self.ring_dim} is not an axis after the batch in a step of shape "
                f"{tuple(step.shape)}; is the time axis missing?"
            )
        return self.ring_dim % step.dim()


class UltraLIF(UltraNeuron):
    """U = LSE(V + log τ, I);  s = σ((U − θ)/ε).

    The definitions differ only in θ. As ε → 0 this is max(V + log τ, I): unlike in a LIF neuron,
    weak inputs never add up. See `UltraNeuron` for the arguments.
    """

    spatial, learns_tau = False, False


class UltraPLIF(UltraNeuron):
    """UltraLIF with a learned leak: log τ itself under "code", and τ = σ(q) under "paper"."""

    spatial, learns_tau = False, True


class UltraDLIF(UltraNeuron):
    """Neurons on a ring, each coupled to its two neighbours.

    paper:  Uᵢ = LSE(Vᵢ₋₁, Vᵢ, Vᵢ₊₁) + log τ + Iᵢ, with τ = 1;  sᵢ = σ((Uᵢ − θ)/ε)
    code:   Uᵢ = τ·Vᵢ + Iᵢ;  sᵢ = σ((LSE(Uᵢ₋₁, Uᵢ, Uᵢ₊₁) − θ)/ε)
    """

    spatial, learns_tau = True, False


class UltraDPLIF(UltraNeuron):
    """UltraDLIF with a learned leak τ = σ(q).

    The paper does not say where τ enters its neuron. We scale v by τ, as its UltraLIF does, which
    adds log τ to U.
    """

    spatial, learns_tau = True, True
