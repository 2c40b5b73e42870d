"""Three systems of known quality, built without any of the metrics under test.

detailed: one of the clip's own references, held out. wrong: another clip's held-out reference.
generic: the most typical short caption of the clip's broad class, taken from other clips.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

from icml26.harness import Context, Outcome
from mecat_bench.metric import Scorer
from mecat_bench.references import read_references
from mecat_bench.reproduce.jobs import Separation, located
from mecat_bench.reproduce.panel import Panel
from mecat_bench.tasks import TEXT

BROAD_CLASSES = 8
VIDEO_ID_LENGTH = 11


def separate(job: Separation, context: Context) -> Outcome:
    benchmark = read_references(located(job.corpus, context))
    by_aspect = benchmark.task == "caption"
    random = np.random.default_rng(context.seed)
    drawn = [benchmark.entries[i] for i in random.permutation(len(benchmark.entries))[: job.clips]]
    pool, tested = drawn[: len(drawn) // 4], drawn[len(drawn) // 4 :]
    captions = [random.permutation(e.texts["long" if by_aspect else TEXT]).tolist() for e in tested]
    detailed, references = [each[0] for each in captions], [each[1:] for each in captions]
    others = [text for entry in pool for text in entry.texts["short" if by_aspect else TEXT]]
    systems = {
        "detailed": detailed,
        "generic": generic_captions(detailed, others, context.seed),
        "wrong": detailed[1:] + detailed[:1],
    }
    panel = Panel(Scorer.load(job.encoder, device=context.device), references)
    scores = {system: panel(texts) for system, texts in systems.items()}
    return Outcome(
        {f"{metric}/{s}": values.mean() for s in scores for metric, values in scores[s].items()},
        {
            "scores": scores,
            "groups": [e.key[:VIDEO_ID_LENGTH] if by_aspect else e.key for e in tested],
            "shown": {system: texts[0] for system, texts in systems.items()},
        },
    )


def generic_captions(detailed: Sequence[str], pool: Sequence[str], seed: int) -> list[str]:
    """Cluster the pool by TF-IDF. A class speaks through the most central of its shortest third."""
    vectoriser = TfidfVectorizer(stop_words="english").fit(pool)
    vectors, lengths = vectoriser.transform(pool), np.array([len(text.split()) for text in pool])
    classes = KMeans(min(BROAD_CLASSES, len(set(pool))), n_init=4, random_state=seed).fit(vectors)
    typical = []
    for label, centre in enumerate(classes.cluster_centers_):
        members = np.flatnonzero(classes.labels_ == label)
        brief = members[lengths[members] <= np.quantile(lengths[members], 1 / 3)]
        typical.append(pool[brief[np.argmax(vectors[brief] @ centre)]])
    return [typical[label] for label in classes.predict(vectoriser.transform(detailed))]
