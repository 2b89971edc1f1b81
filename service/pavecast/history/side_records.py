"""Joins an agency's tables of works and traffic to its surveys, by id, place and date."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from pavecast.checks import check
from pavecast.columns import Codes, Floats, Labels, Sections
from pavecast.errors import InputError
from pavecast.fields import DAYS_A_YEAR, FIELDS, Field
from pavecast.history.identity import PLACE_FIELDS, differs_from_previous, surface_key
from pavecast.history.state import calendar_year
from pavecast.history.timelines import Timeline, Timelines
from pavecast.jobs.traffic import TRAFFIC_FIELDS, TRAFFIC_FORMS

WORKS_DATE = replace(FIELDS["survey_date"], name="works_date", description="The day of the works")
_WORKS_SURFACE = replace(FIELDS["surface"], description="The new top layer; blank for minor works")
_YEAR = Field("year", "integer", "The year that the traffic is for", low=1900, high=2199)
SIDE_TABLES = {
    "works": (
        FIELDS["id"].as_required(),
        replace(WORKS_DATE, spellings=("treatment_date", "works_year", "date", "year"), required=True),
        Field("treatment", "text", "Your name for the works"),
        _WORKS_SURFACE,
        *PLACE_FIELDS,
    ),
    "traffic": (FIELDS["id"].as_required(), _YEAR.as_required(), *TRAFFIC_FIELDS, *PLACE_FIELDS),
}
# Layers of one surface that are laid this close together are one piece of work.
_LONGEST_JOB_DAYS = 31


class Surfacing(NamedTuple):
    """For each row. `day` is NaN where there is none."""

    day: Floats
    surface: Labels
    treatment: Labels

    def filled(self, other: Surfacing) -> Surfacing:
        """With the other's rows. No row has works in both."""
        texts = self.surface.filled(other.surface), self.treatment.filled(other.treatment)
        return Surfacing(np.fmax(self.day, other.day), *texts)


class SideRecords:
    """What a survey's own row gives is never replaced."""

    def __init__(self, tables: Mapping[str, Sections]) -> None:
        self._works = _surfacings(tables["works"]) if "works" in tables else None
        self._traffic = _yearly_traffic(tables["traffic"]) if "traffic" in tables else None
        self._undated_rows = 0

    @property
    def has_works(self) -> bool:
        return self._works is not None

    def join(self, sections: Sections) -> None:
        """Fill in each survey's surface, age and traffic as they were on its day."""
        check(sections, (FIELDS["survey_date"],))
        day = sections.number("survey_date")
        self._undated_rows += int(np.count_nonzero(np.isnan(day) | (sections.label("id").codes < 0)))
        if self._works:
            laid = self.surfacings(sections, day)[0]
            _fill(sections, "age_years", (day - laid.day) / DAYS_A_YEAR)
            sections.labels["surface"] = sections.label("surface").filled(laid.surface)
        if self._traffic:
            lacks = ~sections.has_any(TRAFFIC_FORMS)
            for id_numbers, traffic in self._traffic.of(sections):
                _join_traffic(sections, traffic, np.where(lacks, id_numbers, -1))

    def surfacings(self, sections: Sections, day: Floats) -> tuple[Surfacing, Surfacing]:
        """Each section's last on or before that day, and its first after."""
        assert self._works is not None
        lasts, followings = [], []
        for id_numbers, works in self._works.of(sections):
            last, following = works.around(id_numbers, day)
            lasts.append(_surfacing(works, last))
            followings.append(_surfacing(works, following))
        return reduce(Surfacing.filled, lasts), reduce(Surfacing.filled, followings)

    def notes(self) -> list[str]:
        """Once every survey has been joined."""
        notes = [note for table in (self._works, self._traffic) if table for note in table.notes()]
        if self._undated_rows:
            notes.append(f"Surveys with no id or no survey_date, which join nothing: {self._undated_rows:,}")
        return notes


def _checked(name: str, table: Sections) -> Sections:
    check(table := table.take(np.arange(table.size)), SIDE_TABLES[name])
    return table


def _surfacings(table: Sections) -> Timelines:
    if table.size and "surface" not in table:
        raise InputError(
            "The works table needs a surface for each resurfacing; with none, all are minor works"
        )
    return Timelines("works", _checked("works", table), WORKS_DATE.name, _one_for_each_resurfacing)


def _one_for_each_resurfacing(works: Timeline) -> Timeline:
    works = works.where(works.rows.label("surface").codes >= 0)
    surfaces = works.rows.label("surface")
    kinds = np.append(Labels.of(list(map(surface_key, surfaces.names))).codes, -1)[surfaces.codes]
    return works.where(
        differs_from_previous(kinds) | (np.diff(works.keys, prepend=-np.inf) > _LONGEST_JOB_DAYS)
    )


def _surfacing(works: Timeline, at: Codes) -> Surfacing:
    texts = works.rows.label("surface"), works.rows.label("treatment")
    day = np.append(works.rows.number(WORKS_DATE.name), np.nan)[at]
    return Surfacing(day, *(Labels(np.append(text.codes, -1)[at], text.names) for text in texts))


def _yearly_traffic(table: Sections) -> Timelines:
    if table.size and not any(form in table for form in TRAFFIC_FORMS):
        raise InputError(f"The traffic table needs a column for {' or '.join(TRAFFIC_FORMS)}")
    table = _checked("traffic", table)
    table.faults.add(~table.has_any(TRAFFIC_FORMS), "this row", "has no traffic")
    return Timelines("traffic", table, _YEAR.name, _one_for_each_year)


def _one_for_each_year(traffic: Timeline) -> Timeline:
    """Of two figures for one year, the heavier is the cautious one."""
    return traffic.where(np.roll(differs_from_previous(traffic.keys), -1))


def _join_traffic(sections: Sections, traffic: Timeline, id_numbers: Codes) -> None:
    """A year with no row has the traffic of the last before it, or else of the first."""
    day = sections.number("survey_date")

    def row_and_years(on_day: Floats) -> tuple[Codes, Floats]:
        years = _with_fraction(on_day)
        before, after = traffic.around(id_numbers, np.floor(years))
        return np.where(before < 0, after, before), years

    yearly, year = (np.append(traffic.rows.number(name), np.nan) for name in ("annual_esal", _YEAR.name))
    so_far = np.append(0.0, np.nan_to_num(yearly[:-1] * np.diff(year)).cumsum())
    gaps = np.append(0, np.isnan(yearly[:-1]).cumsum())
    (now, years_now), age_years = row_and_years(day), sections.number("age_years")
    then, years_then = row_and_years(day - age_years * DAYS_A_YEAR)
    load = so_far[now] - so_far[then]
    load += yearly[now] * (years_now - year[now]) - yearly[then] * (years_then - year[then])
    is_summed = ~np.isnan(load) & (gaps[now] == gaps[then]) & (age_years > 0)
    has_esals = ~np.isnan(yearly[now])
    for field in (field for field in TRAFFIC_FIELDS if field.name in traffic.rows):
        values = np.append(traffic.rows.number(field.name), np.nan)[now]
        is_surplus = is_summed if field.name == "annual_esal" else has_esals & (field.name in TRAFFIC_FORMS)
        _fill(sections, field.name, np.where(is_surplus, np.nan, values))
    if is_summed.any():
        _fill(sections, "cumulative_esal", np.where(is_summed, load.clip(0), np.nan))


def _with_fraction(day: Floats) -> Floats:
    """The calendar year, with the share of it that has passed."""
    known = np.nan_to_num(day).round()
    year = calendar_year(known / DAYS_A_YEAR)
    first, following = (
        (year + n - 1970).astype("datetime64[Y]").astype("datetime64[D]").astype(float) for n in (0, 1)
    )
    years: Floats = np.where(np.isnan(day), np.nan, year + (known - first) / (following - first))
    return years


def _fill(sections: Sections, name: str, values: Floats) -> None:
    given = sections.number(name)
    sections.numbers[name] = np.where(np.isnan(given), values, given)
