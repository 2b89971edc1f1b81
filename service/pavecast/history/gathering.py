"""Turns a table of surveys into a table of sections: each one's latest row, with its past beside it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pavecast.checks import check
from pavecast.columns import Codes, Floats, Mask, Sections
from pavecast.fields import DAYS_A_YEAR, FIELDS
from pavecast.history.identity import (
    PLACE_FIELDS,
    SURVEY_FIELDS,
    Records,
    differs_from_previous,
    section_numbers,
    surface_key,
    survey_records,
)
from pavecast.history.periods import latest_marked, recorded_periods
from pavecast.history.side_records import SideRecords
from pavecast.history.state import Past, past_at_each_survey, past_columns
from pavecast.history.tracking import Variation
from pavecast.results import Flag
from pavecast.wear import INDICES, IRI, Index

# 1 on a row that is answered but is in no total, as another row stands for its section.
EXTRA_ROW = "history.extra_row"
# Readings of one day are repeat runs if the roughest is at most this many times the smoothest.
_WIDEST_RUNS = 1.25


class Resolved(NamedTuple):
    """Of the rows whose id repeats: the numbers of those that are not answered, and records of the others."""

    dropped_rows: Codes
    kept: Records


class Histories:
    """Reads histories for one model. `variations` are by index, then by surface."""

    def __init__(
        self, variations: Mapping[str, Mapping[str, Variation]], side_records: SideRecords | None = None
    ) -> None:
        self._variations = {
            index: {surface_key(name): one.as_array() for name, one in own.items()}
            for index, own in variations.items()
        }
        self._side_records = side_records

    def gather(self, sections: Sections) -> tuple[Codes | None, Sections]:
        """The rows to answer, or None for all of them, and those rows with their past."""
        ids = sections.labels.get("id")
        if ids is None or sections.size < 2 or not ids.has_repeats():
            if self._side_records:
                self._side_records.join(sections)
            return None, sections
        dropped_rows, kept = self.resolve(self.records(sections))
        is_kept = np.ones(sections.size, np.bool_)
        is_kept[dropped_rows] = False
        return with_past(sections, is_kept, kept)

    def records(self, sections: Sections, first_row: int = 0) -> Records:
        """It also checks the rows, and joins any works and traffic to them."""
        indices = [name for name in self._variations if name in sections]
        check(sections, (*PLACE_FIELDS, *SURVEY_FIELDS, *(FIELDS[name] for name in indices)))
        if self._side_records:
            self._side_records.join(sections)
        return survey_records(sections, indices, first_row)

    def resolve(self, records: Records) -> Resolved:
        """`records` holds all the rows of its ids, in any order.

        A row is dropped only if its section has a later one. A bad row stays, for its error. So do rows that
        cannot be told apart by their dates; each is answered, and the roughest stands for the section.
        """
        _, ids, counts = np.unique(records["id"], return_inverse=True, return_counts=True)
        records = records[counts[ids] > 1]
        section, unplaced = section_numbers(records)
        indices = [INDICES[name] for name in self._variations if name in (records.dtype.names or ())]
        # A blank sorts first, so a section's last row is its latest dated one.
        keys = [
            records["survey_date"],
            *(index.wear(records[index.name]) for index in indices),
            records["age_years"],
        ]
        day, *wears, age = (np.nan_to_num(key, nan=-np.inf) for key in keys)
        order = np.lexsort((-records["row"], age, *wears[::-1], ~records["failed"], day, section))
        records, section, unplaced = records[order], section[order], unplaced[order]
        day, age, wears = day[order], age[order], [wear[order] for wear in wears]

        lasts = np.roll(differs_from_previous(section), -1)
        is_good, is_last_day = ~records["failed"], day == day[lasts][section]
        # On one day, a row of other indices belongs with the row that has the first one.
        first_measured = np.argmax([*np.isfinite(wears), np.ones(section.size)], axis=0)
        is_beside = (
            is_good & (first_measured > first_measured[lasts][section]) & (first_measured < len(indices))
        )
        is_latest = is_last_day & ~is_beside
        is_placed = ~unplaced & (is_last_day | np.isfinite(day))
        is_kept = is_latest | ~is_good | ~is_placed
        is_repeat = is_good & is_kept & (unplaced | (np.bincount(section, is_good & is_kept) > 1)[section])
        # The same reading twice is one survey.
        is_survey = (
            is_good
            & is_placed
            & differs_from_previous(section, day, *wears, age, records["surface"], is_good)
        )
        surveys = records[is_survey], section[is_survey], is_latest[is_survey]

        pasts = [(index.name, np.float64, len(Past._fields)) for index in indices]
        kept = np.empty(
            np.count_nonzero(is_kept),
            [("row", np.int64), ("extra", np.bool_), ("length_km", np.float64), ("repeat", np.bool_), *pasts],
        )
        kept["row"], kept["extra"] = records["row"][is_kept], (~lasts | unplaced)[is_kept]
        kept["repeat"] = is_repeat[is_kept]
        # A length that was given once need not be given again, and without it the km would be too few.
        with_length = latest_marked(differs_from_previous(section) | ~np.isnan(records["length_km"]))
        kept["length_km"] = records["length_km"][with_length[is_kept]]
        for index in indices:
            past = self._latest_pasts(index, *surveys, int(lasts.sum()))
            kept[index.name] = np.where((is_latest & is_good)[is_kept, None], past[section[is_kept]], np.nan)
        return Resolved(records["row"][~is_kept], kept)

    def _latest_pasts(
        self, index: Index, surveys: Records, section: Codes, is_latest: Mask, section_count: int
    ) -> Floats:
        """[sections, columns]; NaN where a section's latest rows must each stand alone.

        Several readings that end a history are runs of one visit if they are close. Otherwise they may be
        different roads, or one road under different assumptions.
        """
        lasts = np.roll(differs_from_previous(section), -1)
        firsts_of_day = latest_marked(differs_from_previous(section, is_latest))
        wear, surface = index.wear(surveys[index.name]), surveys["surface"]
        ends_history = section[firsts_of_day - 1] == section
        are_runs = (wear < _WIDEST_RUNS * wear[firsts_of_day]) & (surface == surface[firsts_of_day])
        is_alone = firsts_of_day == np.arange(section.size)
        chosen = lasts & is_latest & (is_alone | (are_runs & ends_history & (firsts_of_day > 0)))

        clock_years = np.nan_to_num(surveys["survey_date"]) / DAYS_A_YEAR
        firsts = differs_from_previous(section)
        periods = recorded_periods(firsts, clock_years, surveys["age_years"], surface, surface != 0)
        variation = _variation_of(self._variations[index.name], surface, periods.starts)
        pasts = np.full((section_count, len(Past._fields)), np.nan)
        pasts[section[chosen]] = np.transpose(
            past_at_each_survey(periods, clock_years, wear, variation).take(chosen)
        )
        return pasts


def _variation_of(variations: Mapping[str, Floats], surfaces: Codes, period_starts: Mask) -> Floats:
    """A period has one surface, though some of its rows may leave it blank."""
    if len(variations) == 1:
        return next(iter(variations.values()))[:, None]
    period = period_starts.cumsum()
    variation = Variation().as_array()[:, None].repeat(period.size + 1, axis=1)
    for name, own in variations.items():
        variation[:, period[surfaces == hash(name)]] = own[:, None]
    return variation[:, period]


def with_past(sections: Sections, is_kept: Mask, kept: Records, first_row: int = 0) -> tuple[Codes, Sections]:
    """The kept rows' places, and those rows with what `Histories.resolve` found."""
    rows = np.flatnonzero(is_kept)
    sections = sections.take(rows)
    if not kept.size:
        return rows, sections
    at = np.searchsorted(rows, kept["row"] - first_row)
    sections.numbers[EXTRA_ROW] = np.full(rows.size, np.nan)
    sections.numbers[EXTRA_ROW][at] = kept["extra"]
    for name in INDICES:
        # A repeat is flagged on IRI's past even in a table that has no IRI.
        if (is_there := name in (kept.dtype.names or ())) or name == IRI.name:
            columns = np.full((len(Past._fields), rows.size), np.nan)
            columns[:, at] = kept[name].T if is_there else np.nan
            flags = columns[Past._fields.index("flags")]
            flags[at] = np.nan_to_num(flags[at]) + kept["repeat"] * float(Flag.REPEATED_ID)
            sections.numbers |= dict(zip(past_columns(name), columns, strict=True))
    if "length_km" in sections.numbers:
        sections.numbers["length_km"][at] = kept["length_km"]
    return rows, sections
