"""Checks what xpert has saved before it is used."""

import json
from pathlib import Path

from pydantic import ValidationError

from icml26.errors import UserError
from icml26.settings import SomeSettings, first_problem
from icml26.tables import read_text


def parse_json(path: Path, text: str, kind: type[SomeSettings], what: str) -> SomeSettings:
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not {what}, or damaged") from error
    if not isinstance(saved, dict) or "format" not in saved:
        raise UserError(f"{path}: not {what}")
    if saved["format"] != kind.model_fields["format"].default:
        raise UserError(
            f"{path}: format {saved['format']} is unknown to this release; upgrade xpert"
        )
    try:
        return kind.model_validate(saved)
    except ValidationError as error:
        raise UserError(f"{path}: not {what} ({first_problem(error)})") from error


def read_json(path: Path, kind: type[SomeSettings], what: str) -> SomeSettings:
    return parse_json(path, read_text(path), kind, what)
