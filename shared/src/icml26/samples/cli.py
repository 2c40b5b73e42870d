"""What the commands that read samples have in common. It loads nothing slow."""

import re
from pathlib import Path

import typer

from icml26.cli import JsonOption


def parse_size(text: str | None) -> tuple[int, int] | None:
    """`--size WxH` as (height, width)."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"([1-9]\d*)(?:[xX×]([1-9]\d*))?", text)):
        raise typer.BadParameter(
            f"expected a size such as 64 or 640x480: {text}", param_hint="--size"
        )
    return int(match[2] or match[1]), int(match[1])


def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write MNIST digits as an image folder to try things on."""
    from icml26.examples import give_example
    from icml26.samples.example import write_example

    give_example(folder, write_example, "MNIST digits", as_json)
