"""The units that train something: separators, maskers and the judge."""

import torch

from icml26.harness import Context, Outcome
from icml26.optimisation import loss_curve
from icml26.settings import Settings
from samaudio.codecs import open_codec
from samaudio.judge_training import JudgeRecipe, new_judge, proxy_examples, train_judge
from samaudio.metrics import ASPECTS
from samaudio.mixing import Mixer, Mixing
from samaudio.presets import judge_for
from samaudio.reproduce.baselines import Masker
from samaudio.reproduce.datasets import sources_of
from samaudio.separator import Design, Separator
from samaudio.training import Recipe, configured, train
from samaudio.transformer import Sizes

MODEL_FOLDER = "model"


class Training(Settings):
    design: Design
    recipe: Recipe
    masker: bool = False


class JudgeTraining(Settings):
    sizes: Sizes
    recipe: JudgeRecipe
    mixing: Mixing


def _learnt(losses: list[float]) -> Outcome:
    curve = loss_curve(losses)
    return Outcome({"loss": curve[-1]}, {"losses": curve})


def learn_separator(trial: Training, context: Context) -> Outcome:
    sources, _ = sources_of(context.data, "train", open_codec(trial.design.codec), trial.design)
    config = configured(trial.design, sources)
    torch.manual_seed(context.seed)
    model = (Masker if trial.masker else Separator)(config)
    losses = train(model, sources, trial.recipe, context.seed, context.device)
    model.save(context.folder / MODEL_FOLDER)
    return _learnt(losses)


def trained(context: Context) -> Separator:
    """The model of the first run that the unit needs."""
    run = context.needs[0]
    assert isinstance(run.unit.settings, Training)
    kind = Masker if run.unit.settings.masker else Separator
    return kind.load(run.folder / MODEL_FOLDER, context.device)


def learn_judge(trial: JudgeTraining, context: Context) -> Outcome:
    model = trained(context)
    mixer = Mixer(sources_of(context.data, "train", model.codec)[0], trial.mixing, model.codec)
    torch.manual_seed(context.seed)
    judge = new_judge(judge_for(model.config.design, trial.sizes), ASPECTS, "proxy")
    judge.to(context.device)
    examples = list(proxy_examples(judge, model, mixer, trial.recipe.mixtures, context.seed))
    losses = train_judge(judge, examples, trial.recipe, context.seed, context.device)
    judge.save(context.folder / MODEL_FOLDER)
    return _learnt(losses)
