"""Where a curve starts, and what comes of it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Codes, Floats
from pavecast.results import FlagBits


class Curve(NamedTuple):
    """Each array is [sections, times]. IRI is in m/km, and NaN where the model has no answer or no band."""

    iri: Floats
    low: Floats
    high: Floats
    flags: FlagBits

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self


@dataclass(frozen=True, slots=True)
class State:
    """Sections at a survey, or just after a treatment.

    `inputs` holds the model's raw columns, with age and both forms of load. `traffic_growth` is a fraction
    a year, or None where no section has any.
    """

    surface_codes: Codes
    iri_m_km: Floats
    inputs: dict[str, Floats]
    traffic_growth: Floats | None = None

    def take(self, rows: Codes) -> "State":
        return State(
            self.surface_codes[rows],
            self.iri_m_km[rows],
            {name: values[rows] for name, values in self.inputs.items()},
            None if self.traffic_growth is None else self.traffic_growth[rows],
        )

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


def rows_of(elapsed_years: Floats, rows: Codes) -> Floats:
    """The times of some sections. A single line of times is shared by all."""
    return elapsed_years if len(elapsed_years) == 1 else elapsed_years[rows]
