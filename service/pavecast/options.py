"""Turns a caller's options into a pydantic model, or into an error that names the option."""

from collections.abc import Collection, Mapping
from typing import Any

import pydantic
import pydantic_core

from pavecast.errors import InputError, Problem, quoted


def refuse_unknown(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise InputError.of(
                [Problem(None, name[:40], f"{quoted(name)} is no option; use {', '.join(known)}")]
            )


def parse_options[ModelT: pydantic.BaseModel](
    model: type[ModelT], given: Mapping[str, Any], *, strict_json: bool = False
) -> ModelT:
    """Text is read as numbers and booleans, unless the values came as JSON and so have their own types."""
    refuse_unknown(given, model.model_fields)
    try:
        if strict_json:
            return model.model_validate_json(pydantic_core.to_json(given), strict=True)
        return model.model_validate(given)
    except pydantic.ValidationError as error:
        raise InputError.of(problems_of(error)) from None


def problems_of(error: pydantic.ValidationError) -> list[Problem]:
    return [
        Problem(
            None, str(found["loc"][0]) if found["loc"] else None, found["msg"].removeprefix("Value error, ")
        )
        for found in error.errors()
    ]
