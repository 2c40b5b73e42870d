"""Training under `accelerate launch`, where several processes run one command."""

import os
from typing import TYPE_CHECKING, Any

from icml26 import log
from icml26.errors import UserError

if TYPE_CHECKING:
    from accelerate import Accelerator, PartialState


def leads() -> bool:
    """Whether this is the process that writes and prints."""
    return os.environ.get("RANK", "0") == "0"


def _leave_other_device(device: str) -> None:
    """Let accelerate start again if it is not on the kind of device that is wanted.

    accelerate keeps the first device that a process asks for. Later it refuses the CPU, or stays
    on it in silence. It has no public way to start again. Launched processes keep their devices.
    """
    from accelerate.state import AcceleratorState, PartialState

    if not PartialState._shared_state:
        return
    state = PartialState()
    if not state.use_distributed and (state.device.type == "cpu") != (device == "cpu"):
        AcceleratorState._reset_state(reset_partial_state=True)


def processes_on(device: str) -> "PartialState":
    from accelerate import PartialState

    _leave_other_device(device)
    return PartialState(cpu=device == "cpu")


def accelerator_on(device: str, **options: Any) -> "Accelerator":
    from accelerate import Accelerator

    _leave_other_device(device)
    return Accelerator(cpu=device == "cpu", **options)


def start_accelerator(device: str, idle_parameters: bool = False) -> "Accelerator":
    """`idle_parameters`: some weights take no part in some steps, which DDP must be told."""
    from accelerate import DistributedDataParallelKwargs

    distributed = DistributedDataParallelKwargs(find_unused_parameters=idle_parameters)
    accelerator = accelerator_on(device, kwargs_handlers=[distributed])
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
