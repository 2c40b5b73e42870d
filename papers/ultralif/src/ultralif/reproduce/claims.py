"""The paper's claims, and ours. Each one's test and margin are fixed before its first run.

The baselines with a tuned slope were added once the paper's own comparison had been run.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from statistics import fmean

from icml26.harness import Claim, Criterion, Evidence, NotRun, Runs, over_seeds
from ultralif.datasets import BENCHMARKS
from ultralif.names import Neuron
from ultralif.reproduce import published
from ultralif.reproduce.experiments import (
    Arm,
    best,
    eps_bases,
    gentle_baselines,
    plain_arms,
    sparsity_bases,
)
from ultralif.reproduce.profiles import CONTROL, DEFINITIONS, Config

BETTER = Criterion(kind="superior")
SAVES_A_TENTH = Criterion(kind="threshold", margin=10)
WITHIN_A_POINT = Criterion(kind="non-inferior", margin=1)
PENALTY = 0.1
POINTS = "points"
SOURCE = {"code": "as the authors' code defines", "paper": "as the paper defines"}


def claims(config: Config) -> Iterator[Claim]:
    for definition in DEFINITIONS:
        yield from (_one_step_gain(config, dataset, definition) for dataset in config.datasets)
    yield from (_tuned_slope(config, dataset) for dataset in config.datasets)
    yield from (_hard_spikes(config, dataset) for dataset in config.datasets)
    for definition in DEFINITIONS:
        for dataset in config.datasets:
            if len(config.steps_for(dataset)) > 1:
                yield _gain_shrinks(config, dataset, definition)
    for dataset in config.datasets:
        for base in sparsity_bases(config, dataset):
            yield from _sparsity(base)
    yield from (_learned_eps(config, base) for base in eps_bases(config))
    yield from _ablations(config)


def _chance(dataset: str) -> float:
    return 100 / BENCHMARKS[dataset].classes


def _rivals(
    config: Config, runs: Runs, dataset: str, steps: int, definition: str
) -> tuple[Arm, Arm]:
    """The paper's comparison: the best Ultra neuron of a definition, and the best baseline."""
    arms = plain_arms(config, dataset, steps)
    ultra = [arm for arm in arms if arm.neuron.is_ultra and arm.definition == definition]
    return best(runs, ultra), best(runs, [arm for arm in arms if not arm.neuron.has_eps])


def _against_tuned_baselines(config: Config, dataset: str, metric: str, runs: Runs) -> Evidence:
    """Our comparison. An Ultra neuron learns its slope, so the baselines get to choose theirs."""
    arms = plain_arms(config, dataset, 1) + gentle_baselines(config, dataset)
    ultra = best(runs, [arm for arm in arms if arm.neuron.is_ultra], f"val_{metric}")
    baseline = best(runs, [arm for arm in arms if not arm.neuron.has_eps], f"val_{metric}")
    return _versus(runs, ultra, baseline, metric)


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
        "accurate than the best of the paper's surrogate-gradient baselines.",
        paper=f"{published.gain(benchmark, 1)} on {benchmark}",
        datasets=[dataset],
        test=BETTER,
        unit=POINTS,
        measure=lambda runs: _versus(runs, *_rivals(config, runs, dataset, 1, definition)),
    )


def _tuned_slope(config: Config, dataset: str) -> Claim:
    return Claim(
        id=f"tuned-slope-gain/{dataset}",
        statement=f"At T=1 on {dataset}, the best Ultra neuron is more accurate than the best "
        "baseline when LIF's slope is tuned on validation data.",
        paper="our question; its LIF has slope 10",
        datasets=[dataset],
        test=BETTER,
        unit=POINTS,
        measure=partial(_against_tuned_baselines, config, dataset, "accuracy"),
    )


def _hard_spikes(config: Config, dataset: str) -> Claim:
    return Claim(
        id=f"hard-spike-gain/{dataset}",
        statement=f"At T=1 on {dataset}, the best Ultra neuron is more accurate than the best "
        "baseline when both fire only 0 or 1, and LIF's slope is tuned.",
        paper="our question; it has soft spikes only",
        datasets=[dataset],
        test=BETTER,
        unit=POINTS,
        measure=partial(_against_tuned_baselines, config, dataset, "hard_accuracy"),
    )


def _gain_shrinks(config: Config, dataset: str, definition: str) -> Claim:
    benchmark, longest = BENCHMARKS[dataset].stands_for, config.steps_for(dataset)[-1]

    def measure(runs: Runs) -> Evidence:
        pairs = [_rivals(config, runs, dataset, t, definition) for t in (1, longest)]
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
    # Each pair differs in that part alone. The paper's UltraDLIF has no such twin.
    comparisons = [
        ("soft-maximum/code", "a soft maximum in place of a sum", 1, "ultralif/code", CONTROL),
        ("neighbours/code", "spatial coupling", 1, "ultradlif/code", CONTROL),
        *(
            (
                f"learned-leak/{d}",
                "a learned leak",
                max(config.steps),
                f"ultraplif/{d}",
                f"ultralif/{d}",
            )
            for d in DEFINITIONS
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
