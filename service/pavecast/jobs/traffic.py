"""Brings the three ways of stating traffic to one."""

from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats, Sections
from pavecast.fields import FIELDS

TRAFFIC_FORMS = ("cumulative_esal", "annual_esal", "aadt")
_NEEDED_WITH_AADT = ("truck_percent", "esal_per_truck")
_USUAL_SHARES_PERCENT = {"direction_percent": 50.0, "lane_percent": 100.0}
TRAFFIC_FIELDS = tuple(FIELDS[name] for name in (*TRAFFIC_FORMS, *_NEEDED_WITH_AADT, *_USUAL_SHARES_PERCENT))
DAYS_A_YEAR = 365


class Traffic(NamedTuple):
    """Load on one lane: in all since surfacing, and as the yearly mean over that time."""

    cumulative_esal: Floats
    annual_esal: Floats


def lane_traffic(sections: Sections) -> Traffic:
    """From checked columns. A row with no form of traffic, or with several, is recorded as a fault."""
    age_years = sections.number("age_years")
    given = {name: ~np.isnan(sections.numbers[name]) for name in TRAFFIC_FORMS if name in sections.numbers}
    seen = np.zeros(sections.size, np.bool_)
    for name, rows in given.items():
        if len(given) > 1:
            sections.faults.add(seen & rows, name, f"conflicts; give only one of {', '.join(TRAFFIC_FORMS)}")
        seen |= rows
    sections.faults.add(~seen, "cumulative_esal", f"is missing; give one of {', '.join(TRAFFIC_FORMS)}")

    annual_esal = sections.number("annual_esal")
    if "aadt" in given:
        annual_esal = np.where(given["aadt"], _annual_esal_from_aadt(sections), annual_esal)
    if "cumulative_esal" not in given:
        return Traffic(annual_esal * age_years, annual_esal)
    cumulative_esal = sections.numbers["cumulative_esal"]
    # A load at an age of under a day can only be a first year's, with the age rounded down.
    mean_esal = cumulative_esal / np.where(age_years >= 1 / DAYS_A_YEAR, age_years, 1.0)
    if len(given) == 1:
        return Traffic(cumulative_esal, mean_esal)
    rows = given["cumulative_esal"]
    return Traffic(
        np.where(rows, cumulative_esal, annual_esal * age_years), np.where(rows, mean_esal, annual_esal)
    )


def _annual_esal_from_aadt(sections: Sections) -> Floats:
    aadt = sections.numbers["aadt"]
    for name in _NEEDED_WITH_AADT:
        lacking = ~np.isnan(aadt) & np.isnan(sections.number(name))
        sections.faults.add(lacking, name, f"is needed with aadt; it must be {FIELDS[name].accepted}")
    trucks_a_day = aadt * sections.number("truck_percent") / 100
    for name, usual_percent in _USUAL_SHARES_PERCENT.items():
        trucks_a_day *= np.nan_to_num(sections.number(name), nan=usual_percent) / 100
    return trucks_a_day * sections.number("esal_per_truck") * DAYS_A_YEAR
