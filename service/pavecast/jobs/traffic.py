"""Brings the ways of stating traffic to one."""

from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats, Mask, Sections
from pavecast.fields import FIELDS

TRAFFIC_FORMS = ("cumulative_esal", "annual_esal", "aadt")
_NEEDED_WITH_AADT = ("truck_percent", "esal_per_truck")
_USUAL_SHARES_PERCENT = {"direction_percent": 50.0, "lane_percent": 100.0}
TRAFFIC_FIELDS = tuple(FIELDS[name] for name in (*TRAFFIC_FORMS, *_NEEDED_WITH_AADT, *_USUAL_SHARES_PERCENT))
# The convention of pavement design, where a year's load is 365 days' worth.
LOADED_DAYS_A_YEAR = 365

# What a model learns from where the table has no truck factor, and the columns that it comes from.
TRUCKS = "trucks_in_aadt"
TRUCK_COLUMNS = ("aadt", "truck_percent")
# The measures of a yearly load, the most telling first. Each grows with `traffic_growth_percent`.
YEARLY_LOADS = ("annual_esal", TRUCKS, "aadt")


class Traffic(NamedTuple):
    """Load on one lane: in all since surfacing, and as the yearly mean over that time."""

    cumulative_esal: Floats
    annual_esal: Floats


def trucks_in_aadt(sections: Sections) -> Floats:
    return sections.number("aadt") * sections.number("truck_percent") / 100


def example_traffic(trucks: float) -> dict[str, float]:
    return {"aadt": 10 * trucks, "truck_percent": 10}


def lane_traffic(sections: Sections) -> Traffic:
    """From checked columns; NaN where a row does not say. A row that says it twice is recorded as a fault."""
    age_years = sections.number("age_years")
    forms = {name: sections.numbers[name] for name in TRAFFIC_FORMS if name in sections.numbers}
    if "aadt" in forms:
        forms["aadt"] = _annual_esal_from_aadt(sections)
    seen = np.zeros(sections.size, np.bool_)
    for name, values in forms.items() if len(forms) > 1 else ():
        rows = ~np.isnan(values)
        sections.faults.add(seen & rows, name, f"conflicts; give only one of {', '.join(TRAFFIC_FORMS)}")
        seen |= rows

    annual_esal = sections.number("annual_esal")
    if "aadt" in forms:
        annual_esal = np.fmax(forms["aadt"], annual_esal)
    if "cumulative_esal" not in forms:
        return Traffic(annual_esal * age_years, annual_esal)
    cumulative_esal = forms["cumulative_esal"]
    # A load at an age of under a day can only be a first year's, with the age rounded down.
    mean_esal = cumulative_esal / np.where(age_years < 1 / LOADED_DAYS_A_YEAR, 1.0, age_years)
    if len(forms) == 1:
        return Traffic(cumulative_esal, mean_esal)
    return Traffic(np.fmax(cumulative_esal, annual_esal * age_years), np.fmax(mean_esal, annual_esal))


def yearly_esal_to_come(sections: Sections, traffic: Traffic) -> Floats:
    """A new road that has carried nothing yet says nothing of its future traffic."""
    if "cumulative_esal" not in sections.numbers:
        return traffic.annual_esal
    is_unopened = (sections.number("age_years") == 0) & (sections.numbers["cumulative_esal"] == 0)
    return np.where(is_unopened, np.nan, traffic.annual_esal)


def require_traffic(sections: Sections, lacking: Mask) -> None:
    """Fail the rows that lack a load in ESALs, and say what would give them one."""
    if not np.count_nonzero(lacking):
        return
    with_aadt = lacking & ~np.isnan(sections.number("aadt"))
    for name in _NEEDED_WITH_AADT:
        message = f"is needed with aadt; it must be {FIELDS[name].accepted}"
        sections.faults.add(with_aadt & np.isnan(sections.number(name)), name, message)
    sections.faults.add(
        lacking & (sections.number("cumulative_esal") == 0),
        "cumulative_esal",
        "says nothing of future traffic at age 0; give annual_esal or aadt in its place",
    )
    sections.faults.add(lacking, "cumulative_esal", f"is missing; give one of {', '.join(TRAFFIC_FORMS)}")


def _annual_esal_from_aadt(sections: Sections) -> Floats:
    trucks_a_day = trucks_in_aadt(sections)
    for name, usual_percent in _USUAL_SHARES_PERCENT.items():
        trucks_a_day *= np.nan_to_num(sections.number(name), nan=usual_percent) / 100
    return trucks_a_day * sections.number("esal_per_truck") * LOADED_DAYS_A_YEAR
