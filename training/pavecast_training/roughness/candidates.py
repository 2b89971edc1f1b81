"""The structures among which the default method chooses."""

from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np

from pavecast.errors import InputError
from pavecast.fuzzy.descriptor import Feed
from pavecast.fuzzy.system import Shape
from pavecast.jobs.traffic import LOADED_DAYS_A_YEAR, TRUCKS
from pavecast_training.roughness.fitted import held_feed
from pavecast_training.roughness.scores import regression
from pavecast_training.roughness.structure import Pins, full_grid, grid_name, that_fit
from pavecast_training.roughness.surveys import NO_LOAD, Surveys

_GRIDS = ((2, 2), (3, 1), (3, 2), (3, 3), (4, 2))
_SHAPES: tuple[Shape, ...] = ("trimf", "gaussmf")
_EPOCHS, _MOST_EPOCHS = 25, 200
_MOST_SEARCHED_RULES = 36
_LOAD_NAMES = {"cumulative_esal": "cumulative", TRUCKS: "truck", "aadt": "vehicle", NO_LOAD: "no"}


@dataclass(frozen=True)
class Candidate:
    """A `plain` one is a regression, or starts as one, and wins unless another is clearly better."""

    counts: tuple[int, ...]
    shape: Shape = "trimf"
    load_column: str = "annual_esal"
    log_load: bool = False
    epochs: int = 1
    plain: bool = False

    @property
    def name(self) -> str:
        return "line" if prod(self.counts) == 1 else f"{grid_name(self.counts)} {self.shape}"

    @property
    def load(self) -> str:
        return "log " * self.log_load + _LOAD_NAMES.get(self.load_column, "yearly")


def default_candidates(surveys: Surveys, pins: Pins) -> list[Candidate]:
    """The structures to choose from. Pinning a grid or a shape leaves out the regressions."""
    if pins.membership == "gbellmf" or pins.order == "constant" or pins.learning == "backprop":
        raise InputError(
            "gbellmf, constant outputs and back-propagation can give a curve that falls with age, so the "
            "default method has none of them; add --paper to use them"
        )
    if (pins.epochs or 0) > _MOST_EPOCHS:
        raise InputError(f"--epochs is at most {_MOST_EPOCHS} without --paper")
    load = surveys.yearly_load
    grids = [
        full_grid(grid, surveys, load, for_extras)
        for grid, for_extras in product([pins.grid] if pins.grid else _GRIDS, (1, 2))
    ]
    searched = [grid for grid in grids if prod(grid) <= _MOST_SEARCHED_RULES] or grids[:1]
    fuzzy = [
        Candidate(grid, shape, load, log_load, epochs=pins.epochs or _EPOCHS)
        for grid in that_fit(searched, surveys.surface, surveys.iri.size // 2)
        for shape in ([pins.membership] if pins.membership else _SHAPES)
        for log_load in ((False,) if load == NO_LOAD else (False, True))
    ]
    if pins.grid or pins.membership:
        return fuzzy
    no_sets = (1,) * len(grids[0])
    # Two triangles on each of age and load start as a line whose slope depends on the load.
    on_yearly_load = [
        Candidate(no_sets, load_column=load, plain=True),
        replace(fuzzy[0], plain=True),
        *fuzzy[1:],
    ]
    if load != "annual_esal":
        return on_yearly_load
    by_load = full_grid((1, 3), surveys, "cumulative_esal", 1)
    return [
        Candidate(no_sets, load_column="cumulative_esal", plain=True),
        *on_yearly_load,
        # Sets on the cumulative load alone, which may only raise the result, as that load grows with age.
        *(Candidate(by_load, "trimf", "cumulative_esal", log, fuzzy[0].epochs) for log in (False, True)),
    ]


def never_falls_with_load(surveys: Surveys, candidate: Candidate) -> bool:
    """A line that slopes down with load would fall with age, and is no longer the best line once levelled."""
    column = candidate.load_column
    is_line = candidate.plain and candidate.name == "line"
    return not is_line or regression(surveys, column)[0].get(column, 0) >= 0


def feeds_of(training: Surveys, candidate: Candidate) -> list[Feed]:
    load, first_day = candidate.load_column, 1 / LOADED_DAYS_A_YEAR
    held = {name: training.span(name) for name in ("age_years", load, *training.extras)}
    if candidate.counts[1] == 1:
        # Loads have a long tail, and a slope can be trusted some way along it.
        held[load] = (0.0, 2 * held[load][1])
    # A column that varies by rounding alone must not be learned from.
    held |= {name: (training.span(name)[0],) * 2 for name in held if not training.varies(name)}
    # The first day is flat: a cumulative load tells the yearly one only after it.
    held["age_years"] = (first_day, max(held["age_years"][1], 2 * first_day))
    feeds = [
        held_feed(name, training.span(name)).model_copy(update={"held": span}) for name, span in held.items()
    ]
    if candidate.log_load:
        # The offset stops a few near-empty roads from taking up most of the scale.
        light = max(round(float(np.median(training.columns[load])) / 10), 1)
        feeds[1] = feeds[1].model_copy(update={"log": True, "offset": float(light)})
    return feeds
