"""One process trains on the device that each call names."""

import pytest

from icml26.launching import start_accelerator

state = pytest.importorskip("accelerate.state")


@pytest.fixture(autouse=True)
def _meta_stands_in_for_a_gpu(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(state.PartialState, "default_device", torch.device("meta"))
    state.AcceleratorState._reset_state(reset_partial_state=True)
    yield
    state.AcceleratorState._reset_state(reset_partial_state=True)


def test_a_process_moves_between_the_cpu_and_a_gpu():
    used = [start_accelerator(asked).device.type for asked in ("cpu", "cuda", "cuda", "cpu")]
    assert used == ["cpu", "meta", "meta", "cpu"]


def test_the_same_device_keeps_the_users_settings():
    pytest.importorskip("accelerate").Accelerator(cpu=True, mixed_precision="bf16")
    assert start_accelerator("cpu").mixed_precision == "bf16"
