"""The loops behind the fused scan, and their hand-derived gradients.

Each stage is a short loop over one row, which LLVM vectorises. A step leaves its local derivatives
on a tape, so the backward stages need no exponentials. Constants are cast to the arrays' type,
since Numba would otherwise widen the whole loop to float64. All of it is in one file because
Numba's cache notices changes only to the file of the function that it cached.
"""

import math
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic, overload

from ultralif.kernels import Array

Neuron = tuple[int, float, float, float, bool]
"""Dynamics, ε, log τ, θ, and whether spikes are hard."""

TEMPORAL, SPATIAL_MEMBRANE, SPATIAL_FIRING = range(3)
# The rows of a tape. The two weights are the derivatives of the soft maximum by its first and last
# terms, and the entropy of its weights is its derivative by ε.
BEFORE, CHARGED, EXCESS, SOFT, FIRST_WEIGHT, LAST_WEIGHT, ENTROPY = range(7)
TAPE_ROWS = 7

# Sums may be reordered, but NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
_IN_ORDER = {"error_model": "numpy", "fastmath": {"contract"}, "forceinline": True}
_stage = njit(_nrt=False, **_OPTIONS)  # stages allocate nothing, so skip reference counting
_kernel = njit(nogil=True, cache=True, **_OPTIONS)

f32 = np.float32


@intrinsic
def _float_from_bits(context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(types.int32), generate


def _decay(x: float) -> float:
    """exp(−x) for x ≥ 0."""
    return math.exp(-x)


def _log_of_sum(x: float) -> float:
    """log x for 1 ≤ x ≤ 3, the range of a sum of softmax terms."""
    return math.log(x)


@overload(_decay, jit_options=_IN_ORDER)
def _vectorisable_decay(x: Any) -> Any:
    """libm's exp would stop the loop from vectorising. This one is good to about 2e-7."""

    def single(x: Any) -> Any:
        # exp(−x) = 2ⁿ·exp(r) with |r| ≤ (log 2)/2. Log 2 is split so that n times it is exact.
        bounded = x if x < f32(60) else f32(60)
        n = np.floor(f32(0.5) - bounded * f32(1 / math.log(2)))
        r = (-bounded - n * f32(355 / 512)) - n * f32(math.log(2) - 355 / 512)
        series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
        series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * series)))
        value = series * _float_from_bits(np.int32((np.int32(n) + 127) << 23))
        # Exactly zero far out, since denormal numbers are slow. A NaN stays a NaN.
        return value if x < f32(60) else (f32(0) if x >= f32(60) else x)

    return single if x == types.float32 else lambda x: math.exp(-x)


@overload(_log_of_sum, jit_options=_IN_ORDER)
def _vectorisable_log_of_sum(x: Any) -> Any:
    def single(x: Any) -> Any:
        # log x = log c + 2·artanh((x − c)/(x + c)), with c whichever of 1 and 2 is nearer.
        upper = x > f32(math.sqrt(2))
        centre = f32(2) if upper else f32(1)
        y = (x - centre) / (x + centre)
        z = y * y
        series = f32(2) + z * (f32(2 / 3) + z * (f32(2 / 5) + z * (f32(2 / 7) + z * f32(2 / 9))))
        return y * series + (f32(math.log(2)) if upper else f32(0))

    return single if x == types.float32 else lambda x: math.log(x)


@_stage
def _soft_max_of_two(first: Array, shift: float, last: Array, eps: float, tape: Array) -> None:
    """CHARGED = LSE(first + shift, last)."""
    one = first.dtype.type(1)
    sharpness = one / eps
    out, weight, entropy = tape[CHARGED], tape[FIRST_WEIGHT], tape[ENTROPY]
    for i in range(len(first)):
        a, b = first[i] + shift, last[i]
        gap = abs(a - b) * sharpness
        smaller = _decay(gap)
        share, surplus = one / (one + smaller), _log_of_sum(one + smaller)
        out[i] = (a if a > b else b) + eps * surplus
        weight[i] = share if a > b else smaller * share
        entropy[i] = surplus + gap * smaller * share


@_stage
def _wrap(values: Array, ring: Array) -> None:
    """Copy a row into `ring`, with its other end beside each end."""
    for i in range(len(values)):
        ring[i + 1] = values[i]
    ring[0], ring[-1] = values[-1], values[0]


@_stage
def _soft_max_of_ring(ring: Array, eps: float, tape: Array) -> None:
    """EXCESS = LSE(left neighbour, self, right neighbour)."""
    sharpness = ring.dtype.type(1) / eps
    out, entropy = tape[EXCESS], tape[ENTROPY]
    left_weight, right_weight = tape[FIRST_WEIGHT], tape[LAST_WEIGHT]
    for i in range(len(out)):
        a, b, c = ring[i], ring[i + 1], ring[i + 2]
        top = a if a > b else b
        top = top if top > c else c
        gap_a, gap_b, gap_c = (top - a) * sharpness, (top - b) * sharpness, (top - c) * sharpness
        term_a, term_b, term_c = _decay(gap_a), _decay(gap_b), _decay(gap_c)
        total = term_a + term_b + term_c
        share, surplus = ring.dtype.type(1) / total, _log_of_sum(total)
        out[i] = top + eps * surplus
        left_weight[i], right_weight[i] = term_a * share, term_c * share
        entropy[i] = surplus + (gap_a * term_a + gap_b * term_b + gap_c * term_c) * share


@_stage
def _fire(neuron: Neuron, drive: Array, tape: Array, spike: Array, membrane: Array) -> None:
    """s = σ(EXCESS) with EXCESS = (drive − θ)/ε;  V = U·(1 − s)."""
    _, eps, _, threshold, hard = neuron
    zero, one = drive.dtype.type(0), drive.dtype.type(1)
    sharpness = one / eps
    charged, excess, soft = tape[CHARGED], tape[EXCESS], tape[SOFT]
    for i in range(len(drive)):
        soft[i] = (drive[i] - threshold) * sharpness
    for i in range(len(drive)):
        z = excess[i] = soft[i]
        tail = _decay(abs(z))
        soft[i] = (one if z >= zero else tail) / (one + tail)
    for i in range(len(drive)):
        step = one if excess[i] >= zero else zero * soft[i]  # the product passes a NaN on
        fired = spike[i] = step if hard else soft[i]
        membrane[i] = charged[i] * (one - fired)


@_stage
def _step(
    neuron: Neuron, current: Array, membrane: Array, spike: Array, tape: Array, ring: Array
) -> None:
    dynamics, eps, log_tau, _, _ = neuron
    before, charged, pooled = tape[BEFORE], tape[CHARGED], tape[EXCESS]
    if dynamics == TEMPORAL:
        _soft_max_of_two(membrane, log_tau, current, eps, tape)
    elif dynamics == SPATIAL_MEMBRANE:
        _wrap(membrane, ring)
        _soft_max_of_ring(ring, eps, tape)
        for i in range(len(current)):
            charged[i] = pooled[i] + log_tau + current[i]
    else:
        tau = np.exp(log_tau)
        for i in range(len(current)):
            before[i] = membrane[i]
            charged[i] = tau * membrane[i] + current[i]
        _wrap(charged, ring)
        _soft_max_of_ring(ring, eps, tape)
    _fire(neuron, pooled if dynamics == SPATIAL_FIRING else charged, tape, spike, membrane)


@_stage
def _fire_backward(
    neuron: Neuron, tape: Array, spike: Array, spike_grad: Array, grad: Array, drive_grad: Array
) -> float:
    """Turns `grad` from ∂/∂V into the reset's part of ∂/∂U. Returns the spike's part of ∂/∂ε."""
    one, eps_grad = grad.dtype.type(1), grad.dtype.type(0)
    sharpness = one / neuron[1]
    charged, excess, soft = tape[CHARGED], tape[EXCESS], tape[SOFT]
    for i in range(len(grad)):
        through = (spike_grad[i] - grad[i] * charged[i]) * soft[i] * (one - soft[i]) * sharpness
        drive_grad[i] = through
        grad[i] *= one - spike[i]
        eps_grad -= through * excess[i]
    return eps_grad


@_stage
def _ring_backward(tape: Array, pooled_grad: Array, grad: Array, ring: Array) -> None:
    """Add to `grad` what each neuron receives through the three soft maxima that it is part of."""
    one, width = grad.dtype.type(1), len(grad)
    left_weight, right_weight = tape[FIRST_WEIGHT], tape[LAST_WEIGHT]
    for i in range(width):
        grad[i] += pooled_grad[i] * (one - left_weight[i] - right_weight[i])
        ring[i] = pooled_grad[i] * left_weight[i]
    ring[width] = ring[0]
    for i in range(width):
        grad[i] += ring[i + 1]
    for i in range(width):
        ring[i + 1] = pooled_grad[i] * right_weight[i]
    ring[0] = ring[width]
    for i in range(width):
        grad[i] += ring[i]


@_stage
def _dot(first: Array, second: Array) -> float:
    total = first.dtype.type(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@_stage
def _charge_backward(
    neuron: Neuron, tape: Array, drive_grad: Array, grad: Array, current_grad: Array, ring: Array
) -> tuple[float, float]:
    """Turns `grad` into ∂/∂V of the step before. Returns the parts of ∂/∂ε and ∂/∂log τ."""
    dynamics, _, log_tau, _, _ = neuron
    zero = leak_grad = grad.dtype.type(0)
    if dynamics == SPATIAL_FIRING:
        _ring_backward(tape, drive_grad, grad, ring)
        tau = np.exp(log_tau)
        for i in range(len(grad)):
            current_grad[i] = grad[i]
            grad[i] *= tau
        leak_grad = _dot(grad, tape[BEFORE])
    elif dynamics == SPATIAL_MEMBRANE:
        for i in range(len(grad)):
            current_grad[i] = drive_grad[i] = drive_grad[i] + grad[i]
            leak_grad += current_grad[i]
            grad[i] = zero
        _ring_backward(tape, drive_grad, grad, ring)
    else:
        weight = tape[FIRST_WEIGHT]
        for i in range(len(grad)):
            total = drive_grad[i] = drive_grad[i] + grad[i]
            past = grad[i] = total * weight[i]
            current_grad[i] = total - past
            leak_grad += past
    return _dot(drive_grad, tape[ENTROPY]), leak_grad


@_kernel
def forward(
    first: int, stop: int, neuron: Neuron, currents: Array, spikes: Array, membrane: Array
) -> None:
    """currents and spikes are (T, rows, width). `membrane` (rows, width) is advanced in place."""
    steps, _, width = currents.shape
    tape, ring = np.empty((TAPE_ROWS, width), currents.dtype), np.empty(width + 2, currents.dtype)
    for t in range(steps):
        for row in range(first, stop):
            _step(neuron, currents[t, row], membrane[row], spikes[t, row], tape, ring)


@_kernel
def backward(
    first: int,
    stop: int,
    neuron: Neuron,
    currents: Array,
    start: Array,
    spike_grads: Array,
    current_grads: Array,
    membrane_grad: Array,
    scalar_grads: Array,
) -> None:
    """Turns `membrane_grad` from that of the last membrane into that of `start`, in place.

    `scalar_grads` (rows, 2) receives each row's ∂/∂ε and ∂/∂log τ.
    """
    steps, _, width = currents.shape
    tapes = np.empty((steps, TAPE_ROWS, width), currents.dtype)
    spikes = np.empty((steps, width), currents.dtype)
    drive_grad, ring = np.empty(width, currents.dtype), np.empty(width + 2, currents.dtype)
    for row in range(first, stop):
        membrane, grad = start[row].copy(), membrane_grad[row]
        for t in range(steps):
            _step(neuron, currents[t, row], membrane, spikes[t], tapes[t], ring)
        for t in range(steps - 1, -1, -1):
            tape, current_grad = tapes[t], current_grads[t, row]
            firing = _fire_backward(neuron, tape, spikes[t], spike_grads[t, row], grad, drive_grad)
            charging, leak = _charge_backward(neuron, tape, drive_grad, grad, current_grad, ring)
            scalar_grads[row, 0] += firing + charging
            scalar_grads[row, 1] += leak
