"""The paper's claims, and ours. Each one's test and margin are fixed here, before any run."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean

from icml26.harness import Claim, Criterion, Evidence, NotRun, Runs, over_seeds
from ultralif.datasets import BENCHMARKS
from ultralif.names import Neuron
from ultralif.reproduce import published
from ultralif.reproduce.experiments import Arm, best, eps_bases, plain_arms, sparsity_bases
from ultralif.reproduce.profiles import CONTROL, DEFINITIONS, Config

BETTER = Criterion(kind="superior")
SAVES_A_TENTH = Criterion(kind="threshold", margin=10)
WITHIN_A_POINT = Criterion(kind="non-inferior", margin=1)
PENALTY = 0.1
POINTS = "points"
SOURCE = {"code": "as the authors' code defines", "paper": "as the paper defines"}


def claims(config: Config) -> Iterator[Claim]:
    if 1 not in config.steps:
        return
    for definition in DEFINITIONS:
        yield from (_one_step_gain(config, dataset, definition) for dataset in config.datasets)
    yield from (_hard_spikes(config, dataset) for dataset in config.datasets)
    for definition in DEFINITIONS:
        for dataset in config.datasets:
            if len(config.steps_for(dataset)) > 1:
                yield _gain_shrinks(config, dataset, definition)
    for dataset in config.datasets if PENALTY in config.sparsities else ():
        for base in sparsity_bases(config, dataset):
            yield from _sparsity(base)
    yield from (_learned_eps(config, base) for base in eps_bases(config))
    yield from _ablations(config)


def _chance(dataset: str) -> float:
    return 100 / BENCHMARKS[dataset].classes


def _rivals(
    config: Config, runs: Runs, dataset: str, steps: int, definition: str | None, by: str
) -> tuple[Arm, Arm]:
    """The best Ultra neuron of a definition (or of either), and the best baseline of either."""
    arms = plain_arms(config, dataset, steps)
    ultra = [arm for arm in arms if arm.neuron.is_ultra and definition in (None, arm.definition)]
    return best(runs, ultra, by), best(runs, [arm for arm in arms if not arm.neuron.has_eps], by)


def _versus(runs: Runs, method: Arm, baseline: Arm, metric: str = "accuracy") -> Evidence:
    return over_seeds(
        method.scores(runs, metric),
        baseline.scores(runs, metric),
        chance=_chance(method.dataset),
        note=f"{method.variant} against {baseline.variant}.",
    )


def _by_seed(combine: Callable[..., float], *scores: Mapping[int, float]) -> dict[int, float]:
    shared = set.intersection(*map(set, scores))
    return {seed: combine(*(arm[seed] for arm in scores)) for seed in sorted(shared)}


def _one_step_gain(config: Config, dataset: str, definition: str) -> Claim:
    benchmark = BENCHMARKS[dataset].stands_for
    return Claim(
        id=f"one-step-gain/{dataset}/{definition}",
        statement=f"At T=1 on {dataset}, the best Ultra neuron ({SOURCE[definition]} them) is more "
        "accurate than the best surrogate-gradient baseline.",
        paper=f"{published.gain(benchmark, 1)} on {benchmark}",
        datasets=[dataset],
        test=BETTER,
        unit=POINTS,
        measure=lambda runs: _versus(
            runs, *_rivals(config, runs, dataset, 1, definition, "val_accuracy")
        ),
    )


def _hard_spikes(config: Config, dataset: str) -> Claim:
    def measure(runs: Runs) -> Evidence:
        rivals = _rivals(config, runs, dataset, 1, None, "val_hard_accuracy")
        return _versus(runs, *rivals, "hard_accuracy")

    return Claim(
        id=f"hard-spike-gain/{dataset}",
        statement=f"At T=1 on {dataset}, the best Ultra neuron is more accurate than the best "
        "baseline when both fire only 0 or 1.",
        paper="our question; the paper reports soft spikes only",
        datasets=[dataset],
        test=BETTER,
        unit=POINTS,
        measure=measure,
    )


def _gain_shrinks(config: Config, dataset: str, definition: str) -> Claim:
    benchmark, longest = BENCHMARKS[dataset].stands_for, config.steps_for(dataset)[-1]

    def measure(runs: Runs) -> Evidence:
        pairs = [
            _rivals(config, runs, dataset, t, definition, "val_accuracy") for t in (1, longest)
        ]
        scores = [[arm.scores(runs, "accuracy") for arm in pair] for pair in pairs]
        short, long = (_by_seed(operator.sub, *pair) for pair in scores)
        return over_seeds(
            {seed: short[seed] for seed in config.seeds_for(longest) if seed in short},
            long,
            chance=_chance(dataset),
            against_chance=scores[0],
            note=f"The scores are the two gains. At T={longest}, "
            f"{pairs[1][0].variant} against {pairs[1][1].variant}.",
        )

    return Claim(
        id=f"gain-shrinks/{dataset}/{definition}",
        statement=f"On {dataset}, the Ultra neurons' lead ({SOURCE[definition]} them) is larger at "
        f"T=1 than at T={longest}.",
        paper=f"{' and '.join(published.gain(benchmark, t) for t in (1, longest))} on {benchmark}",
        datasets=[dataset],
        test=BETTER,
        unit=POINTS,
        measure=measure,
    )


def _sparsity(base: Arm) -> Iterator[Claim]:
    benchmark, sparse = BENCHMARKS[base.dataset].stands_for, replace(base, sparsity=PENALTY)
    _, accuracies, rates = published.SPARSITY[benchmark]

    def saving(runs: Runs, metric: str) -> dict[int, float]:
        before, after = base.scores(runs, metric), sparse.scores(runs, metric)
        return _by_seed(lambda old, new: 100 * (1 - new / old) if old else 0.0, before, after)

    def measure_energy(runs: Runs) -> Evidence:
        return over_seeds(
            saving(runs, "spike_rate"),
            chance=_chance(base.dataset),
            against_chance=[sparse.scores(runs, "accuracy")],
            note="With the input synapses counted and hard spikes, the saving is "
            f"{fmean(saving(runs, 'hard_energy_nj').values()):.1f}%.",
        )

    subject = f"At T=1 on {base.dataset}, a sparsity penalty of {PENALTY} on {base.variant}"
    yield Claim(
        id=f"sparsity-saves-energy/{base.dataset}/{base.definition}",
        statement=f"{subject} cuts the paper's energy measure, T × spike rate, by over 10%.",
        paper=f"{1 - rates[1] / rates[0]:.0%} saved on {benchmark}",
        datasets=[base.dataset],
        test=SAVES_A_TENTH,
        unit="% saved",
        measure=measure_energy,
    )
    yield Claim(
        id=f"sparsity-keeps-accuracy/{base.dataset}/{base.definition}",
        statement=f"{subject} costs less than one point of accuracy.",
        paper=f"{accuracies[1] - accuracies[0]:+.2f} on {benchmark}",
        datasets=[base.dataset],
        test=WITHIN_A_POINT,
        unit=POINTS,
        measure=lambda runs: _versus(runs, sparse, base),
    )


def _learned_eps(config: Config, base: Arm) -> Claim:
    fixed = [replace(base, fixed_eps=eps) for eps in config.fixed_eps]
    return Claim(
        id=f"learned-eps/{base.dataset}/{base.definition}",
        statement=f"At T=1 on {base.dataset}, {base.variant} is more accurate with a learned ε "
        "than with the best fixed one.",
        paper=published.LEARNED_EPS,
        datasets=[base.dataset],
        test=BETTER,
        unit=POINTS,
        measure=lambda runs: _versus(runs, base, best(runs, fixed)),
    )


def _ablations(config: Config) -> Iterator[Claim]:
    """One for each remaining part of the neuron, where the profile has the arms for it."""
    longest = max(config.steps)
    comparisons = [("soft-maximum/code", "the soft maximum", 1, "ultradlif/code", CONTROL)]
    for definition in DEFINITIONS:
        plain = f"ultralif/{definition}"
        comparisons += [
            (
                f"learned-leak/{definition}",
                "a learned leak",
                longest,
                f"ultraplif/{definition}",
                plain,
            ),
            (
                f"neighbours/{definition}",
                "spatial coupling",
                longest,
                f"ultradlif/{definition}",
                plain,
            ),
        ]
    for name, part, steps, having, lacking in comparisons:
        if {having, lacking} <= set(config.neurons):
            yield _ablation(config, name, part, steps, having, lacking)


def _ablation(config: Config, name: str, part: str, steps: int, having: str, lacking: str) -> Claim:
    datasets = [dataset for dataset in config.datasets if steps in config.steps_for(dataset)]

    def pooled(runs: Runs, variant: str) -> dict[int, float]:
        arms = [arm for dataset in datasets for arm in plain_arms(config, dataset, steps)]
        scores = [arm.scores(runs, "accuracy") for arm in arms if arm.variant == variant]
        if not scores:
            raise NotRun(f"no data set runs at T={steps}")
        return _by_seed(lambda *accuracies: fmean(accuracies), *scores)

    def published_mean(variant: str) -> float | None:
        neuron = Neuron(variant.partition("/")[0])
        scores = [published.accuracy(name, neuron, steps) for name in published.BENCHMARKS]
        return None if None in scores else fmean(filter(None, scores))

    with_part, without = published_mean(having), published_mean(lacking)
    return Claim(
        id=f"ablation/{name}",
        statement=f"At T={steps} and averaged over the data sets, {part} helps: {having} is more "
        f"accurate than {lacking}.",
        paper=f"{with_part - without:+.2f} over its six data sets"
        if with_part and without
        else "our question; not in the paper's tables",
        datasets=datasets,
        test=BETTER,
        unit=POINTS,
        measure=lambda runs: over_seeds(
            pooled(runs, having), pooled(runs, lacking), chance=fmean(map(_chance, datasets))
        ),
    )
