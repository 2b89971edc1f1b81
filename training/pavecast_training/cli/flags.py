"""Flags that the training commands share."""

import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from pavecast.bundles.card import NAME_PATTERN
from pavecast.errors import InputError
from pavecast_training.export.folder import model_name

Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Words = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False, consume_multiple=True)]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))]


def split_at_commas(words: tuple[str, ...]) -> list[str]:
    return [word for listed in words for word in listed.split(",")]


def chosen_name(name: str | None, out: Path) -> str:
    """The `--name` given, or else the folder's."""
    if name is not None and not re.fullmatch(NAME_PATTERN, name):
        raise InputError("--name takes up to 64 letters, digits, dots, dashes and underscores")
    return name or model_name(out)
