"""Small files to try the commands on: MECAT's own captions, and synthetic sounds."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from icml26.audio import Sound, encoded
from mecat_bench.clips import RATE
from mecat_bench.references import Entry, read_references
from mecat_bench.tasks import ASPECTS, DOMAINS
from mecat_bench.writers import write_rows

CLIPS_A_DOMAIN = 30
VAGUE = {"S": "A person is speaking.", "M": "Music is playing.", "A": "A sound is heard."}
SECONDS = 4
TIMES = np.arange(SECONDS * RATE) / RATE


def write_example(folder: Path) -> None:
    everything = read_references("mecat-captions")
    entries = [
        e for domain in DOMAINS for e in everything.within([domain]).entries[:CLIPS_A_DOMAIN]
    ]
    write_captions(folder, entries)
    write_fluency(folder / "fluency.csv", [entry.texts["short"][1] for entry in entries])
    write_sounds(folder / "sounds", 5)


def write_captions(folder: Path, entries: Sequence[Entry]) -> None:
    """Each clip's last reference plays a detailed system, and its domain alone a vague one."""
    references = [
        {entry.key: {**{a: entry.texts[a][:-1] for a in ASPECTS}, "domain": entry.domain}}
        for entry in entries
    ]
    detailed = [{"key": e.key, **{a: e.texts[a][-1] for a in ASPECTS}} for e in entries]
    vague = [
        {"key": e.key, "caption": " ".join(VAGUE[c] for c in e.domain if c in VAGUE) or "Silence."}
        for e in entries
    ]
    write_rows(folder / "references.jsonl", references)
    write_rows(folder / "detailed.csv", detailed)
    write_rows(folder / "vague.csv", vague)


def write_fluency(path: Path, captions: Sequence[str]) -> None:
    """Every caption as it is, and with a dangling end or a repeated opening."""
    rows = []
    for caption, tail in zip(captions, itertools.cycle(["and", "", "with a", ""]), strict=False):
        spoilt = f"{caption.rstrip('.')} {tail or 'and ' + ' '.join(caption.split()[:4])}"
        rows += [{"caption": caption, "error": 0}, {"caption": spoilt, "error": 1}]
    write_rows(path, rows)


def write_sounds(folder: Path, count: int) -> None:
    """A folder a label, as `mecat train-tagger` reads them."""
    random = np.random.default_rng(0)
    makers: dict[str, Callable[[np.random.Generator], NDArray[np.float64]]]
    makers = {"Music": _tune, "Siren": _siren}
    for (label, make), number in itertools.product(makers.items(), range(count)):
        samples = make(random)
        sound = Sound((0.4 * samples / np.abs(samples).max()).astype(np.float32), RATE)
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{label.lower()}-{number}.wav").write_bytes(encoded(sound, "WAV"))


def _tune(random: np.random.Generator) -> NDArray[np.float64]:
    beats, phase = np.divmod(TIMES * random.uniform(1.7, 2.5), 1)
    degrees = random.choice([0, 2, 4, 7, 9, 12], size=16)[beats.astype(int)]
    pitch = 220 * 2 ** ((degrees + random.integers(12)) / 12)
    overtones = [np.sin(2 * np.pi * n * pitch * TIMES) / n**2 for n in range(1, 6)]
    return np.exp(-4 * phase) * np.sum(overtones, axis=0)


def _siren(random: np.random.Generator) -> NDArray[np.float64]:
    pitch = random.uniform(800, 1100) + 300 * np.sin(2 * np.pi * random.uniform(0.5, 3) * TIMES)
    return np.tanh(3 * np.sin(2 * np.pi * np.cumsum(pitch) / RATE))
