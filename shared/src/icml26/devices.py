"""Turns `--device` into a device that exists."""

from icml26.errors import UserError


def torch_device(requested: str) -> str:
    """Resolve `auto`, `cpu`, `cuda` or `mps` for a paper that uses torch."""
    import torch

    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if requested == "auto":
        return next(name for name, found in present.items() if found)
    if not present.get(requested):
        raise UserError(f"--device {requested}: torch {torch.__version__} finds no such device")
    return requested
