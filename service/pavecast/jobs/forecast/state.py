"""Where a curve starts, and what comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Codes, Floats, Mask
from pavecast.history.state import Past
from pavecast.results import Flag, FlagBits
from pavecast.wear import LEAST_WEAR, MOST_WEAR

# Not a flag that users see: the spread here is borrowed, so it serves for totals and is no tested band.
BORROWED = np.uint16(1 << 15)
_MISSING_DRIVER = np.uint16(Flag.MISSING_DRIVER)


class Curve(NamedTuple):
    """The distribution of a later survey. Each array is [sections, times].

    `wear` is the median, and NaN where the model has no answer. The rest are in logarithms: how far
    `below` and `above` it the 90% band ends, and the standard deviation of the error that is `shared`.
    """

    wear: Floats
    below: Floats
    above: Floats
    shared: Floats
    flags: FlagBits

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self

    def take(self, rows: slice | Codes) -> Curve:
        return Curve(*(values[rows] for values in self.arrays))

    def band(self) -> tuple[Floats, Floats]:
        """Its ends, or NaN where the spread is borrowed."""
        low = np.maximum(self.wear * np.exp(-self.below), LEAST_WEAR)
        high = np.minimum(self.wear * np.exp(self.above), MOST_WEAR)
        if np.count_nonzero(borrowed := self.flags >= BORROWED):
            low[borrowed] = high[borrowed] = np.nan
        return low, high

    def widened(self, doubt_a_year: Floats | None, elapsed_years: Floats) -> Curve:
        """For the drivers that `State.completed` had to stand in for."""
        if doubt_a_year is None:
            return self
        doubt = doubt_a_year[:, None] * elapsed_years
        flags = self.flags | ((doubt_a_year > 0) * _MISSING_DRIVER)[:, None]
        return self._replace(below=self.below + doubt, above=self.above + doubt, flags=flags)


@dataclass(frozen=True, slots=True)
class State:
    """Sections at a survey, or just after a treatment.

    `inputs` holds the model's drivers, with NaN for a missing one: age, the loads and any further columns.
    `traffic_growth` is a fraction a year, or None where no section has any.
    """

    surface_codes: Codes
    past: Past
    inputs: dict[str, Floats]
    traffic_growth: Floats | None = None

    def take(self, rows: slice | Mask | Codes) -> State:
        return State(
            self.surface_codes[rows],
            self.past.take(rows),
            {name: values[rows] for name, values in self.inputs.items()},
            None if self.traffic_growth is None else self.traffic_growth[rows],
        )

    def completed(self, drivers: Mapping[str, tuple[float, float]]) -> tuple[State, Floats | None]:
        """With each missing driver's usual value, and the doubt that this adds to a year's growth."""
        state, doubt = self, None
        for name, (usual, doubt_a_year) in drivers.items():
            if np.count_nonzero(missing := np.isnan(self.inputs[name])):
                state = replace(
                    state, inputs=state.inputs | {name: np.where(missing, usual, self.inputs[name])}
                )
                if doubt_a_year:
                    doubt = np.hypot(0.0 if doubt is None else doubt, missing * doubt_a_year)
        return state, doubt

    def grown(self, column: str, elapsed_years: Floats) -> Floats:
        """A rate of traffic then. Here and below, `elapsed_years` is [sections, times] or [1, times]."""
        rate = self.inputs[column][:, None]
        if self.traffic_growth is None:
            return rate.repeat(elapsed_years.shape[1], axis=1)
        grown: Floats = rate * np.exp(np.log1p(self.traffic_growth)[:, None] * elapsed_years)
        return grown

    def esal_added_after(self, elapsed_years: Floats) -> Floats:
        """The yearly load times the usual growth factor, ((1 + g)^t - 1) / g."""
        annual_esal = self.inputs["annual_esal"][:, None]
        if self.traffic_growth is None:
            return annual_esal * elapsed_years
        growth = self.traffic_growth[:, None]
        # At this size the factor is t to the last digit, with no 0/0.
        growth = np.where(np.abs(growth) < 2.0**-70, 2.0**-70, growth)
        added: Floats = annual_esal * (np.expm1(np.log1p(growth) * elapsed_years) / growth)
        return added


def rows_of(elapsed_years: Floats, rows: slice | Codes) -> Floats:
    """The times of some sections. A single line of times is shared by all."""
    return elapsed_years if len(elapsed_years) == 1 else elapsed_years[rows]
