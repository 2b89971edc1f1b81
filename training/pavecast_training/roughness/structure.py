"""The structure of a surface's ANFIS, and the parts of it that a user has pinned."""

import re
from collections.abc import Mapping, Sequence
from math import prod
from typing import Annotated, Any

import pydantic

from pavecast.bundles.card import Record
from pavecast.errors import InputError, quoted
from pavecast.fields import standard_choice
from pavecast.fuzzy.system import Shape
from pavecast_training.anfis.learning import Learning, Order
from pavecast_training.roughness.surveys import Surveys

MOST_RULES = 256
MOST_EPOCHS = 10_000


class Pins(Record):
    """Each field is an option of `train iri`. None leaves the choice to the method."""

    grid: tuple[pydantic.PositiveInt, ...] | None = None
    membership: Shape | None = None
    order: Order | None = None
    learning: Learning | None = None
    epochs: Annotated[int, pydantic.Field(ge=1, le=MOST_EPOCHS)] | None = None

    @pydantic.field_validator("grid", mode="before")
    @classmethod
    def _counts_of(cls, grid: Any) -> Any:
        if isinstance(grid, str) and not re.fullmatch(r"\d+([x,-]\d+)+", grid):
            raise ValueError("give the number of memberships on age and on load, such as 3x2")
        return re.split("[x,-]", grid) if isinstance(grid, str) else grid


def pins_by_surface(options: Mapping[str, Sequence[str]], surfaces: Sequence[str]) -> dict[str, Pins]:
    """Each option's values are `VALUE` for every surface, or `SURFACE=VALUE` for one."""
    settings: dict[str, dict[str, str]] = {surface: {} for surface in surfaces}
    for option, texts in options.items():
        for text in sorted(texts, key=lambda text: "=" in text):
            named, _, value = text.rpartition("=")
            if named and standard_choice(named) not in settings:
                raise InputError(f"--{option} {quoted(text)}: the surfaces are {', '.join(surfaces)}")
            for surface in [standard_choice(named)] if named else surfaces:
                settings[surface][option] = value.strip().lower()
    try:
        return {surface: Pins.model_validate(given) for surface, given in settings.items()}
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        raise InputError(f"--{first['loc'][0]} {quoted(first['input'])}: {reason}") from None


def grid_name(counts: Sequence[int]) -> str:
    return "x".join(map(str, counts))


def full_grid(grid: tuple[int, ...], surveys: Surveys, load_column: str, for_extras: int) -> tuple[int, ...]:
    """A count for age, load and each extra input. An input that never varies gets no memberships."""
    columns = ("age_years", load_column, *surveys.extras)
    if len(grid) > len(columns):
        raise InputError(
            f"--grid {grid_name(grid)} has {len(grid)} counts, but {surveys.surface} has {len(columns)} "
            f"inputs: {', '.join(columns)}"
        )
    counts = (*grid, *[for_extras] * (len(columns) - len(grid)))
    return tuple(count if surveys.varies(name) else 1 for count, name in zip(counts, columns, strict=True))


def that_fit(
    grids: Sequence[tuple[int, ...]], surface: str, rows: int, terms_a_rule: int = 1
) -> list[tuple[int, ...]]:
    """The grids whose coefficients `rows` training rows can determine."""
    most_rules = min(MOST_RULES, rows // terms_a_rule)
    fitting = [grid for grid in dict.fromkeys(grids) if prod(grid) <= most_rules]
    if not fitting:
        least = min(grids, key=prod)
        raise InputError(
            f"A {grid_name(least)} grid has {prod(least):,} rules, but {surface} has surveys for at most "
            f"{most_rules}. Use a smaller --grid, fewer --inputs or more surveys"
        )
    return fitting
