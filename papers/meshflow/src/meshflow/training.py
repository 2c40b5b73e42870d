"""The training loop: L = MSE of the standardised change + α·L_MNP, under AdamW."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from icml26 import UserError, log
from icml26.launching import accelerator_on
from meshflow.architecture import Architecture
from meshflow.cases import Case
from meshflow.checkpoints import Checkpoint
from meshflow.graph import Graph
from meshflow.mesh import Floats
from meshflow.optimiser import Optimiser
from meshflow.recipe import Recipe
from meshflow.schema import Scale, Schema
from meshflow.surrogate import Prepared, Surrogate

STEPS_BETWEEN_CHECKS = 50
LARGEST_SHARE_OF_CENTRES = 0.1


class Trained(NamedTuple):
    surrogate: Surrogate
    losses: list[float]
    """The main loss, averaged over each stretch of `STEPS_BETWEEN_CHECKS` steps."""


class Draw(NamedTuple):
    case: Prepared
    frame: int
    noise_seed: int


def train(
    cases: Sequence[Case],
    architecture: Architecture | None = None,
    recipe: Recipe | None = None,
    schema: Schema | None = None,
    seed: int = 0,
    device: str = "cpu",
    checkpoint: Checkpoint | None = None,
) -> Trained:
    """Under `accelerate launch` or `torchrun`, each process takes its share of every batch."""
    architecture, recipe = architecture or Architecture(), recipe or Recipe()
    schema = schema or Schema.of(cases)
    accelerator = accelerator_on(device, mixed_precision="no")
    processes, rank = accelerator.num_processes, accelerator.process_index
    if recipe.batch_size % processes:
        raise UserError(
            f"--batch-size {recipe.batch_size} does not divide among {processes} processes"
        )
    noise = np.array(recipe.absolute_noise or np.multiply(recipe.noise, schema.change.spread))
    # The target undoes the noise, and so varies more than the data's own change.
    spread = np.hypot(schema.change.spread, noise).tolist()
    schema = schema.model_copy(update={"change": Scale(mean=schema.change.mean, spread=spread)})

    torch.manual_seed(seed)
    surrogate = Surrogate(architecture, schema).to(accelerator.device)
    optimiser = Optimiser(surrogate.network, recipe.learning_rate, recipe.steps)
    identity = repr((architecture, recipe, schema, seed, processes))
    done, losses = checkpoint.resume(identity, optimiser) if checkpoint else (0, [])
    # Placing the network again could copy its weights out of the optimiser's vector.
    network = accelerator.prepare_model(surrogate.network, device_placement=False)
    draws = _draws([surrogate.prepare(case) for case in cases], seed)
    draws = islice(draws, done * recipe.batch_size, None)
    recent: list[Tensor] = []
    for step in log.track(range(done, recipe.steps), "training steps"):
        if not recent:  # a seed for each stretch makes a resumed training the same as a whole one
            torch.manual_seed(np.random.default_rng([seed, rank, step]).integers(2**63))
        batch = list(islice(draws, recipe.batch_size))
        main, total = _losses(surrogate, network, batch, noise, recipe, accelerator)
        accelerator.backward(total)
        optimiser.update(step)
        recent.append(main.detach())
        if len(recent) == STEPS_BETWEEN_CHECKS or step + 1 == recipe.steps:
            losses.append(float(accelerator.reduce(torch.stack(recent).mean(), "mean")))
            recent.clear()
            if not math.isfinite(losses[-1]):
                raise UserError(f"training diverged by step {step + 1}; lower the learning rate")
            if checkpoint and accelerator.is_main_process:
                checkpoint.save_if_due(optimiser, losses)
    return Trained(surrogate.eval(), losses)


def _draws(cases: Sequence[Prepared], seed: int) -> Iterator[Draw]:
    """Every frame that has a successor, shuffled afresh for each epoch."""
    random = np.random.default_rng(seed)
    frames = [(case, frame) for case in cases for frame in range(case.case.frames - 1)]
    while True:
        for index in random.permutation(len(frames)):
            case, frame = frames[index]
            yield Draw(case, frame, int(random.integers(2**63)))


def _losses(
    surrogate: Surrogate,
    network: nn.Module,
    batch: Sequence[Draw],
    noise: Floats,
    recipe: Recipe,
    accelerator: Accelerator,
) -> tuple[Tensor, Tensor]:
    """The main and the total loss of this process, whose means over processes are the batch's."""
    processes = accelerator.num_processes
    own = batch[accelerator.process_index :: processes]
    examples = [_example(surrogate, draw, noise) for draw in own]
    features, targets, predicted = map(torch.cat, zip(*examples, strict=True))
    centres = min(recipe.centres / processes, LARGEST_SHARE_OF_CENTRES * len(features))
    drawn = torch.randperm(len(features), device=features.device)[: math.ceil(centres)]
    output = network(features, Graph.batch([draw.case.graph for draw in own]), targets, drawn)
    values = torch.stack([draw.case.predicted.sum() for draw in batch]).sum() * len(noise)
    squares = ((output.prediction - targets).square() * predicted).sum()
    main = squares * (processes / values.clamp_min(1))
    if output.multi_node_loss is None:
        return main, main
    return main, main + recipe.multi_node_weight * output.multi_node_loss


def _example(surrogate: Surrogate, draw: Draw, noise: Floats) -> tuple[Tensor, Tensor, Tensor]:
    """Features, targets, and which nodes count."""
    case, frame, seed = draw
    state = case.state(frame)
    normal = np.random.default_rng(seed).standard_normal(state.shape, dtype=np.float32)
    errors = torch.from_numpy(normal * noise.astype(np.float32)).to(state.device)
    state = state + errors * case.noisy
    targets = surrogate.change_scale(case.state(frame + 1) - state)
    return surrogate.features(case, state, frame), targets, case.predicted
