"""Training under `accelerate launch`, where several processes run one command."""

import os
from typing import TYPE_CHECKING

from icml26 import log
from icml26.errors import UserError

if TYPE_CHECKING:
    from accelerate import Accelerator


def leads() -> bool:
    """Whether this is the process that writes and prints."""
    return os.environ.get("RANK", "0") == "0"


def switch_device(device: str) -> None:
    """Call before making an `Accelerator` or a `PartialState` for `device`.

    accelerate keeps the first device that a process asks for. Later it refuses the CPU, or stays
    on it in silence. It has no public way to start again. Launched processes keep their devices.
    """
    from accelerate.state import AcceleratorState, PartialState

    if not PartialState._shared_state:
        return
    state = PartialState()
    if not state.use_distributed and (state.device.type == "cpu") != (device == "cpu"):
        AcceleratorState._reset_state(reset_partial_state=True)


def start_accelerator(device: str, idle_parameters: bool = False) -> "Accelerator":
    """`idle_parameters`: some weights take no part in some steps, which DDP must be told."""
    from accelerate import Accelerator, DistributedDataParallelKwargs

    switch_device(device)
    distributed = DistributedDataParallelKwargs(find_unused_parameters=idle_parameters)
    accelerator = Accelerator(cpu=device == "cpu", kwargs_handlers=[distributed])
    if accelerator.mixed_precision == "fp16":
        raise UserError("fp16 would need loss scaling; launch with --mixed_precision bf16 or no")
    if not accelerator.is_main_process:
        log.silence()
    return accelerator


def rows_of(accelerator: "Accelerator", batch: int) -> range:
    """This process's share of a batch."""
    if batch % accelerator.num_processes:
        raise UserError(f"a batch of {batch} does not split over {accelerator.num_processes}")
    return range(accelerator.process_index, batch, accelerator.num_processes)
