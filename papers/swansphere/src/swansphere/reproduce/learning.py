"""The units that train. Each one starts from the model of the run that it needs."""

import torch

from icml26.harness import Context, Outcome
from icml26.optimisation import loss_curve
from icml26.settings import Settings
from swansphere.clips import Clip
from swansphere.design import Design
from swansphere.dpo import DpoCourse, train_dpo
from swansphere.model import Config, Model
from swansphere.reproduce.whole_clip import WholeClipModel
from swansphere.reproduce.worlds import World, training_clips
from swansphere.training import FlowCourse, SvacCourse, Teacher, train_generator, train_svac

MODEL_FOLDER = "model"


class Aligning(Settings):
    world: World
    design: Design
    course: SvacCourse


class Training(Settings):
    world: World
    course: FlowCourse
    whole_clip: bool = False


class Refining(Settings):
    world: World
    flow: FlowCourse
    course: DpoCourse


def trained(context: Context, index: int = 0) -> Model:
    run = context.needs[index]
    kind = WholeClipModel if getattr(run.unit.settings, "whole_clip", False) else Model
    return kind.load(run.folder / MODEL_FOLDER, context.device)


def _clips(world: World, model: Model, context: Context) -> list[Clip]:
    return training_clips(world, model.design, tuple(context.data.items()))


def _learnt(model: Model, losses: list[float], context: Context) -> Outcome:
    model.save(context.folder / MODEL_FOLDER)
    curve = loss_curve(losses)
    return Outcome({"loss": curve[-1]}, {"losses": curve})


def align(trial: Aligning, context: Context) -> Outcome:
    config = Config.of(trial.design)
    torch.manual_seed(context.seed)
    model = Model(config).to(context.device)
    losses = train_svac(model, _clips(trial.world, model, context), trial.course, context.seed)
    return _learnt(model, losses, context)


def learn(trial: Training, context: Context) -> Outcome:
    aligned = trained(context)
    torch.manual_seed(context.seed)
    model = (WholeClipModel if trial.whole_clip else Model)(aligned.config).to(context.device)
    model.svac = aligned.svac
    teacher = Teacher(model, _clips(trial.world, model, context), trial.course)
    return _learnt(model, train_generator(teacher, context.seed), context)


def refine(trial: Refining, context: Context) -> Outcome:
    model = trained(context)
    teacher = Teacher(model, _clips(trial.world, model, context), trial.flow)
    return _learnt(model, train_dpo(teacher, trial.course, context.seed), context)
