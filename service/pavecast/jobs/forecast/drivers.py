"""The columns that a bundle's curves take from a row, and the state that they make."""

import numpy as np

from pavecast.columns import Floats, Sections
from pavecast.fields import FIELDS, Field, field_named
from pavecast.history.state import Past
from pavecast.jobs.forecast.curves import Curves
from pavecast.jobs.forecast.state import State
from pavecast.jobs.traffic import (
    TRAFFIC_FIELDS,
    TRUCK_COLUMNS,
    TRUCKS,
    lane_traffic,
    require_traffic,
    trucks_in_aadt,
    yearly_esal_to_come,
)
from pavecast.wear import INDEX_OF_INPUT

_OLDEST_INFORMING_YEARS = 4


def driver_fields(drivers: tuple[str, ...]) -> tuple[Field, ...]:
    fields: list[Field] = []
    for name in drivers:
        if name == "annual_esal":
            fields += TRAFFIC_FIELDS
        elif name not in INDEX_OF_INPUT:
            fields += map(field_named, TRUCK_COLUMNS if name == TRUCKS else (name,))
    return tuple(dict.fromkeys(fields))


def driver_columns(sections: Sections, drivers: tuple[str, ...], age_years: Floats) -> dict[str, Floats]:
    """From checked rows. `age_years` is that of their `Past`, which knows of works that a row may not."""
    inputs = {
        name: trucks_in_aadt(sections) if name == TRUCKS else sections.number(name)
        for name in drivers
        if name not in INDEX_OF_INPUT
    }
    for index in (INDEX_OF_INPUT[name] for name in drivers if name in INDEX_OF_INPUT):
        if index.name in sections:
            other = Past.of(sections, index)
            is_recent = other.lag_years <= _OLDEST_INFORMING_YEARS
            inputs[index.as_input] = np.where(is_recent, index.value(other.measured_wear), np.nan)
    if "annual_esal" in drivers:
        traffic = lane_traffic(sections)
        annual_esal = inputs["annual_esal"] = yearly_esal_to_come(sections, traffic)
        inputs["cumulative_esal"] = traffic.cumulative_esal
        if age_years is not sections.numbers.get("age_years"):
            is_as_given = ~(np.abs(age_years - np.nan_to_num(sections.number("age_years"), nan=-1)) > 1e-9)
            inputs["cumulative_esal"] = np.where(
                is_as_given, traffic.cumulative_esal, annual_esal * age_years
            )
    return inputs | {"age_years": age_years}


class Drivers:
    """A measured section may lack any of them. One that was never measured needs all of its family's."""

    def __init__(self, curves: Curves) -> None:
        self._index = curves.index
        kinds = (*filter(None, curves.measured), *curves.families.values(), *curves.informed.values())
        self.names = tuple(dict.fromkeys(name for kind in kinds for name in kind.drivers))
        self.fields = driver_fields(self.names)
        # By surface code; the last entry answers for a row with no surface.
        families = [*(curves.families.get(surface) for surface in curves.surfaces), None]
        self._needed = {
            name: np.array([family is not None and name in family.drivers for family in families])
            for name in self.names
            if name not in INDEX_OF_INPUT
        }

    def state(self, sections: Sections, traffic_growth_percent: Floats | None = None) -> State:
        """Checked sections as the start of a curve."""
        past, codes = Past.of(sections, self._index), sections.label("surface").codes
        inputs = driver_columns(sections, self.names, past.age_years)
        if np.count_nonzero(unmeasured := np.isnan(past.level_wear)):
            for name, needed in self._needed.items():
                lacking = unmeasured & needed[codes] & np.isnan(inputs[name])
                if name == "annual_esal":
                    require_traffic(sections, lacking)
                    continue
                for column in TRUCK_COLUMNS if name == TRUCKS else (name,):
                    accepted = field_named(column).accepted
                    message = f"is missing, and so is {FIELDS['iri_m_km'].name}; it must be {accepted}"
                    sections.faults.add(lacking & np.isnan(sections.number(column)), column, message)
        growth = None if traffic_growth_percent is None else np.nan_to_num(traffic_growth_percent) / 100
        return State(codes, past, inputs, growth)
