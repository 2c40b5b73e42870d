"""The corpus experiments, on files in the paper's layout whose answers are known."""

import json
from dataclasses import replace

import numpy as np
import pytest

from icml26.harness import reproduce
from maltree.datasets import PAPER_EMBEDDINGS, PAPER_FILES
from maltree.reproduce import REPRODUCTION, stages

SIZE = 240


def verdicts(tmp_path, monkeypatch, clock):
    """Twelve families. With `clock`, a sample's own branch grows with its date, and Gafgyt's
    branches are thirty times as long; without, dates and lengths are unrelated."""
    random = np.random.default_rng(0)
    family, age = np.arange(SIZE) % 12, random.uniform(1, 20, SIZE)
    branch = (age if clock else random.uniform(1, 20, SIZE)) * np.where(
        clock & (family == 1), 30, 1
    )
    values = np.hstack([np.full((SIZE, 1), 1e4), 900 * np.eye(12)[family], np.diag(branch)])
    names = ["Mirai", "Gafgyt", *"abcdefghij"]
    folder = tmp_path / "mirror" / PAPER_EMBEDDINGS.name
    folder.mkdir(parents=True)
    for view, file in PAPER_FILES.items():
        rows = random.normal(size=(SIZE, 5)) if view == "image" else values
        entries = {
            f"s{i}": {"embedding": [*rows[i]], "family": names[family[i]]} for i in range(SIZE)
        }
        (folder / file).write_text(json.dumps(entries))
    dates = {f"s{i}": {"first_submission": int(1e9 + 3e7 * age[i])} for i in range(SIZE)}
    (folder / "timestamps.json").write_text(json.dumps(dates))
    monkeypatch.setenv("ICML26_DATA_MIRROR", str(folder.parent))
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path / "cache"))
    corpus_only = replace(REPRODUCTION, stages=[stages.corpus_trees])
    overrides = ["rate_family_size=10", "folds=2", "permutations=20"]
    results = reproduce(corpus_only, "paper", tmp_path / "out", overrides)
    assert {run.status for run in results.runs} == {"ok"}
    return {claim.id: claim.verdict for claim in results.claims}


@pytest.mark.parametrize("clock", [True, False])
def test_the_claims_hold_with_a_clock_and_not_without(clock, tmp_path, monkeypatch):
    found = verdicts(tmp_path, monkeypatch, clock)
    for claim in ("root-to-tip", "rates-differ-tenfold", "mirai-gafgyt/direction"):
        assert (found[claim] == "supported") == clock, claim
    assert found["published-fusion-accuracy/image"] == "supported"
    assert found["published-fusion-accuracy/structural"] == "inconclusive"
