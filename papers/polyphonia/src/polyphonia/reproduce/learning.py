"""The units that train the three networks side by side, and the one that joins them."""

import safetensors.torch
import torch

from icml26.harness import Context, Outcome
from icml26.models import WEIGHTS_FILE
from icml26.optimisation import loss_curve
from icml26.settings import Settings
from polyphonia.band import PROGRAMS
from polyphonia.model import Config, Design, Model
from polyphonia.music import Music
from polyphonia.reproduce.datasets import pieces_of
from polyphonia.training import Network, Recipe, train

MODEL_FOLDER = "model"


class Training(Settings):
    design: Design
    recipe: Recipe
    network: Network


def new_model(design: Design) -> Model:
    return Model(Config(design=design, labels=tuple(sorted(PROGRAMS))))


def learn(trial: Training, context: Context) -> Outcome:
    ((name, folder),) = context.data.items()
    torch.manual_seed(context.seed)
    model, music = new_model(trial.design), Music(pieces_of(name, folder, "train"))
    losses = train(model, trial.network, music, trial.recipe, context.seed, context.device)
    weights = getattr(model, trial.network).state_dict()
    safetensors.torch.save_file(weights, context.folder / WEIGHTS_FILE)
    curve = loss_curve(losses)
    return Outcome({"loss": curve[-1]}, {"losses": curve})


def assemble(design: Design, context: Context) -> Outcome:
    model = new_model(design)
    for run in context.needs:
        weights = safetensors.torch.load_file(run.folder / WEIGHTS_FILE)
        getattr(model, run.unit.variant).load_state_dict(weights)
    model.save(context.folder / MODEL_FOLDER)
    return Outcome({"parameters": sum(weight.numel() for weight in model.denoiser.parameters())})


def trained(context: Context) -> Model:
    return Model.load(context.needs[0].folder / MODEL_FOLDER, context.device)
