"""Trains a head on labelled clips, choosing β by cross-validation over speakers."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedGroupKFold

from cld.checkpoints import Checkpoint
from cld.corpus import Clip
from cld.estimator import ConvexClassifier
from cld.features import FeatureExtractor
from cld.head import Head, HeadConfig
from cld.network import Floats
from icml26 import log
from icml26.errors import UserError

BETAS = (0.1, 0.01, 1.0)  # the first wins a tie
FOLDS = 3


def require_two_languages(clips: Sequence[Clip], source: str) -> None:
    if len(languages := {clip.language for clip in clips}) < 2:
        raise UserError(f"{source}: holds only {', '.join(languages)}; a head needs two languages")


def train_head(
    clips: Sequence[Clip],
    extractor: FeatureExtractor,
    classifier: ConvexClassifier,
    betas: Sequence[float] = BETAS,
) -> Head:
    """Fit `classifier` to the clips that hold speech, with the best of `betas`."""
    spoken, rows = [], []
    for clip in log.track(clips, "encoding"):
        if features := extractor(clip.path):
            spoken.append(clip)
            rows.append(features.pooled)
        else:
            log.warn(f"{clip.path}: no speech, so it is left out")
    if mute := {clip.language for clip in clips} - {clip.language for clip in spoken}:
        raise UserError(f"no clip of {', '.join(sorted(mute))} holds speech")

    pooled, labels = np.stack(rows), [clip.language for clip in spoken]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        accuracies = _cross_validate(classifier, betas, pooled, spoken)
        beta = max(accuracies, key=accuracies.__getitem__, default=betas[0])
        fitted = clone(classifier).set_params(beta=beta).fit(pooled, labels)
    if not fitted.convergence_.converged:
        log.warn(f"the solver stopped short after {fitted.n_iter_} iterations; raise --max-iter")
    return as_head(
        fitted,
        extractor.checkpoint,
        clips=dict(sorted(Counter(labels).items())),
        validation_accuracy=accuracies.get(beta),
    )


def as_head(fitted: ConvexClassifier, encoder: Checkpoint, **record: Any) -> Head:
    training = {"beta": fitted.beta, "gates": fitted.n_gates, "solver": asdict(fitted.convergence_)}
    languages = tuple(fitted.classes_.tolist())
    config = HeadConfig(languages=languages, encoder=encoder, training=record | training)
    return Head(config, fitted.network_)


def _cross_validate(
    classifier: ConvexClassifier, betas: Sequence[float], pooled: Floats, clips: Sequence[Clip]
) -> dict[float, float]:
    """The accuracy in percent of each β. Empty if a language has too few speakers to split."""
    labels, groups = np.array([clip.language for clip in clips]), [clip.group for clip in clips]
    speakers = Counter(language for language, _ in set(zip(labels, groups, strict=True)))
    if min(speakers.values()) < FOLDS:
        log.warn(f"not cross-validated, since a language has under {FOLDS} speakers or clips")
        return {}
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=classifier.random_state)
    folds = list(splitter.split(pooled, labels, groups))
    correct = dict.fromkeys(betas, 0)
    for beta, (train, held) in log.track(
        [(b, fold) for b in betas for fold in folds], "validating"
    ):
        fitted = clone(classifier).set_params(beta=beta).fit(pooled[train], labels[train])
        correct[beta] += int(np.sum(fitted.predict(pooled[held]) == labels[held]))
    return {beta: 100 * count / len(labels) for beta, count in correct.items()}
