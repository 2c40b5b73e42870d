"""How well features tell families apart."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from maltree.samples import Samples

PENALTY = 1.0


def family_hits(samples: Samples, folds: int, seed: int) -> tuple[Samples, NDArray[np.bool_]]:
    """Cross-validated logistic regression, as in the paper, on families of `folds` or more.

    Every view is centred and scaled to unit mean variance, so one penalty suits them all alike.
    """
    samples = samples.take(np.concatenate(list(samples.by_family(folds).values())))
    values, families = samples.vectors.values, samples.families.astype(str)
    hits = np.zeros(len(samples), bool)
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=seed).split(
        values, families
    ):
        centred = values - values[train].mean(axis=0)
        centred /= centred[train].std() or 1.0
        if len(train) < values.shape[1]:  # the same fit, in the span of the training samples
            centred = centred @ np.linalg.qr(centred[train].T)[0]
        model = LogisticRegression(C=1 / PENALTY, max_iter=1000)
        hits[test] = (
            model.fit(centred[train], families[train]).predict(centred[test]) == families[test]
        )
    return samples, hits
