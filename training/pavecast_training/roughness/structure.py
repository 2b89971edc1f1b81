"""The structure of a surface's ANFIS, and the parts of it that a user has pinned."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from pavecast.errors import InputError
from pavecast.fuzzy.system import Shape
from pavecast_training.anfis.learning import Learning, Order
from pavecast_training.roughness.surveys import Surveys

MOST_RULES = 256


@dataclass(frozen=True)
class Pins:
    """None leaves the choice to the method."""

    grid: tuple[int, ...] | None = None
    shape: Shape | None = None
    order: Order | None = None
    learning: Learning | None = None
    epochs: int | None = None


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
            f"A {grid_name(least)} grid has {prod(least):,} rules, but {surface} can have at most {most_rules} "
            f"with its {rows:,} training rows. Use a smaller --grid, fewer --inputs or more surveys"
        )
    return fitting
