import copy

import numpy as np
import pytest
import torch

from icml26.checkpoints import TuningCheckpoint
from icml26.fitting import Course, Watch, fit
from robusttom.muon import MOMENTUM, Muon, orthogonalised

COURSE = Course(steps=8, rate=0.01, batch=4, weight_decay=0.1)


def network():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(6, 12), torch.nn.Tanh(), torch.nn.Linear(12, 6))


@pytest.mark.parametrize("shape", [(5, 9), (9, 5)])
def test_singular_values_come_near_one_and_the_vectors_stay(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(matrix[None])[0] @ right.T
    assert (values - values.diag().diag()).abs().max() < 1e-4
    assert (values.diag() - 1).abs().max() < 0.35


def test_matrices_move_as_with_torchs_muon_and_the_rest_as_with_adamw():
    ours, theirs, before = network(), network(), network()
    matrices, biases = ([w for w in theirs.parameters() if w.ndim == n] for n in (2, 1))
    peers = [
        torch.optim.Muon(matrices, 1e-3, 0.1, MOMENTUM, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(biases, 1e-3, (0.9, 0.95), weight_decay=0),
    ]
    optimiser = Muon(ours, COURSE)
    for _ in range(3):
        for first, second in zip(ours.parameters(), theirs.parameters(), strict=True):
            second.grad = torch.randn_like(second)
            first.grad = second.grad.clone()
        for each in (optimiser, *peers):
            each.step()
    for first, second, start in zip(*(n.parameters() for n in (ours, theirs, before)), strict=True):
        assert (first - second).norm() < 0.06 * (second - start).norm()  # theirs is in bfloat16


def test_a_resumed_run_ends_as_a_whole_one_and_keeps_what_it_watched(tmp_path, monkeypatch):
    monkeypatch.setattr("icml26.fitting.CHECKPOINT_SECONDS", -1)

    def train(checkpoint=None, calls=99):
        model, budget = network(), iter(range(calls))

        def loss(rng, rows):
            next(budget)
            x = torch.from_numpy(rng.normal(size=(rows, 6)).astype(np.float32))
            return (model(x) - x).square().mean()

        watch = Watch(3, lambda: model[0].weight.sum().item())
        fit(model, loss, COURSE, "test", [0], checkpoint, Muon, watch)
        return copy.deepcopy(watch.values)

    checkpoint = TuningCheckpoint("test", tmp_path / "state", {})
    with pytest.raises(StopIteration):
        train(checkpoint, calls=5)
    assert train(checkpoint, calls=3) == train()
    assert [step for step, _ in train()] == [3, 6, 8]
