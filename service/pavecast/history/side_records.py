"""Joins an agency's tables of works and traffic to its surveys, by id and date."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pavecast.checks import check
from pavecast.columns import Codes, Floats, Labels, Mask, Sections
from pavecast.errors import InputError, quoted
from pavecast.fields import DAYS_A_YEAR, FIELDS, Field
from pavecast.history.identity import differs_from_previous, surface_key
from pavecast.history.state import calendar_year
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
    ),
    "traffic": (FIELDS["id"].as_required(), _YEAR.as_required(), *TRAFFIC_FIELDS),
}
# Layers of one surface that are laid this close together are one piece of work.
_LONGEST_JOB_DAYS = 31
_MOST_IDS_NAMED = 20
# An id's number times this, plus a day or a year, sorts by both.
_ID_STRIDE = 1_000_000


class Surfacing(NamedTuple):
    """For each row. `day` is NaN where there is none."""

    day: Floats
    surface: Labels
    treatment: Labels


class _ById:
    """A table's good rows in order of id and time, and what has and has not been joined to them."""

    def __init__(self, name: str, table: Sections, time_column: str) -> None:
        self._name, table = name, table.take(np.arange(table.size))
        check(table, SIDE_TABLES[name])
        if name == "traffic":
            table.faults.add(~_has_traffic(table), "this row", "has no traffic")
        self._reasons = table.faults.messages().tolist()
        if table.size and table.faults.count == table.size:
            raise InputError(f"No row of the {name} table can be used: {self._reasons[0]}")
        table = table.take(~table.faults.failed)
        self._ids = Labels.of(table.label("id").tolist())
        self._numbers = {text: number for number, text in enumerate(self._ids.names)}
        keys = self._ids.codes * _ID_STRIDE + table.number(time_column)
        order = np.lexsort((*table.numbers.values(), keys))
        self.rows, self.keys, self.id_numbers = table.take(order), keys[order], self._ids.codes[order]
        self._is_joined, self._absent = np.zeros(len(self._numbers), np.bool_), dict[str, None]()

    def keep(self, rows: Mask) -> None:
        self.rows, self.keys, self.id_numbers = self.rows.take(rows), self.keys[rows], self.id_numbers[rows]

    def numbers_of(self, ids: Labels) -> Codes:
        """Each row's id as a number of this table, or -1."""
        used = np.unique(ids.codes[ids.codes >= 0])
        numbers = np.full(len(ids.names) + 1, -1)
        numbers[used] = [self._numbers.get(ids.names[code], -1) for code in used.tolist()]
        self._is_joined[numbers[numbers >= 0]] = True
        self._absent |= dict.fromkeys(ids.names[code] for code in used[numbers[used] < 0].tolist())
        return numbers[ids.codes]

    def around(self, id_numbers: Codes, time: Floats) -> tuple[Codes, Codes]:
        """The id's last row at or before each time, and its first after; -1 for none."""
        after = self.keys.searchsorted(id_numbers * _ID_STRIDE + np.nan_to_num(time), "right")
        owners, is_known = np.append(self.id_numbers, -2), ~np.isnan(time)
        before, after = (np.where((owners[at] == id_numbers) & is_known, at, -1) for at in (after - 1, after))
        return before, after

    def notes(self) -> list[str]:
        unjoined = [self._ids.names[at] for at in np.flatnonzero(~self._is_joined).tolist()]
        bad = Counter(filter(None, self._reasons))
        return [
            *_listed(f"Ids of the {self._name} table that no survey has", unjoined),
            *_listed(f"Sections with no row in the {self._name} table", list(self._absent)),
            *(
                f"Rows of the {self._name} table that were left out ({x}): {count:,}"
                for x, count in bad.items()
            ),
        ]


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
            _join_traffic(sections, self._traffic)

    def surfacings(self, sections: Sections, day: Floats) -> tuple[Surfacing, Surfacing]:
        """Each section's last on or before that day, and its first after."""
        works = self._works
        assert works is not None
        days = np.append(works.rows.number(WORKS_DATE.name), np.nan)
        texts = works.rows.label("surface"), works.rows.label("treatment")
        last, following = (
            Surfacing(days[at], *(Labels(np.append(text.codes, -1)[at], text.names) for text in texts))
            for at in works.around(works.numbers_of(sections.label("id")), day)
        )
        return last, following

    def notes(self) -> list[str]:
        """Once every survey has been joined."""
        notes = [note for table in (self._works, self._traffic) if table for note in table.notes()]
        if self._undated_rows:
            notes.append(f"Surveys with no id or no survey_date, which join nothing: {self._undated_rows:,}")
        return notes


def _surfacings(table: Sections) -> _ById:
    if table.size and "surface" not in table:
        raise InputError(
            "The works table needs a surface for each resurfacing; with none, all are minor works"
        )
    works = _ById("works", table, WORKS_DATE.name)
    works.keep(works.rows.label("surface").codes >= 0)
    surfaces = works.rows.label("surface")
    kinds = np.append(Labels.of(list(map(surface_key, surfaces.names))).codes, -1)[surfaces.codes]
    works.keep(differs_from_previous(kinds) | (np.diff(works.keys, prepend=-np.inf) > _LONGEST_JOB_DAYS))
    return works


def _yearly_traffic(table: Sections) -> _ById:
    if table.size and not any(form in table for form in TRAFFIC_FORMS):
        raise InputError(f"The traffic table needs a column for {' or '.join(TRAFFIC_FORMS)}")
    traffic = _ById("traffic", table, _YEAR.name)
    # Of two figures for one year, the heavier is the cautious one.
    traffic.keep(np.roll(differs_from_previous(traffic.keys), -1))
    return traffic


def _has_traffic(rows: Sections) -> Mask:
    return np.asarray(~np.isnan([rows.number(form) for form in TRAFFIC_FORMS]).all(axis=0))


def _join_traffic(sections: Sections, traffic: _ById) -> None:
    """A year with no row has the traffic of the last before it, or else of the first."""
    id_numbers, day = traffic.numbers_of(sections.label("id")), sections.number("survey_date")
    lacks = ~_has_traffic(sections)

    def row_and_years(on_day: Floats) -> tuple[Codes, Floats]:
        years = _with_fraction(on_day)
        before, after = traffic.around(id_numbers, np.floor(years))
        return np.where(lacks, np.where(before < 0, after, before), -1), years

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
    return np.where(np.isnan(day), np.nan, year + (known - first) / (following - first))


def _fill(sections: Sections, name: str, values: Floats) -> None:
    given = sections.number(name)
    sections.numbers[name] = np.where(np.isnan(given), values, given)


def _listed(what: str, ids: Sequence[str]) -> list[str]:
    named = ", ".join(map(quoted, ids[:_MOST_IDS_NAMED])) + " and more" * (len(ids) > _MOST_IDS_NAMED)
    return [f"{what}: {len(ids):,} ({named})"] if ids else []
