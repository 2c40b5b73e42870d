"""Typed configs, and `--set KEY=VALUE`."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from icml26.errors import UserError


class Settings(BaseModel):
    """An immutable config in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


SomeSettings = TypeVar("SomeSettings", bound=Settings)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place, cause = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause


def from_options(kind: type[SomeSettings], **options: Any) -> SomeSettings:
    """Build settings from a command's options, naming the flag if one is wrong."""
    try:
        return kind(**options)
    except ValidationError as error:
        flag, colon, cause = first_problem(error).partition(": ")
        raise UserError(f"--{flag.replace('_', '-')}: {cause}" if colon else flag) from error


def with_overrides(config: SomeSettings, assignments: Sequence[str]) -> SomeSettings:
    """Apply `KEY=VALUE` strings. Dots reach into nested settings; a list is `a,b` or JSON."""
    values = config.model_dump(mode="json")
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UserError(f"--set {assignment}: expected KEY=VALUE")
        parent, node, name = values, values, ""
        for name in key.strip().split("."):
            if not isinstance(node, dict) or name not in node:
                known = f"choose from {', '.join(node)}" if isinstance(node, dict) else "too deep"
                raise UserError(f"--set {key}: unknown key {name!r}; {known}")
            parent, node = node, node[name]
        parent[name] = _parse(text.strip(), node)
    try:
        return type(config).model_validate(values)
    except ValidationError as error:
        raise UserError(f"--set {first_problem(error)}") from error


def _parse(text: str, current: Any) -> Any:
    if isinstance(current, str):
        return text
    if isinstance(current, list) and not text.startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    try:
        return json.loads(text)
    except ValueError:
        return text
