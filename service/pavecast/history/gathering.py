"""Turns a table of surveys into a table of sections: each one's latest row, with its past beside it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pavecast.checks import check
from pavecast.columns import Codes, Floats, Mask, Sections
from pavecast.fields import DAYS_A_YEAR
from pavecast.history.identity import (
    MEASUREMENT_FIELDS,
    PLACE_FIELDS,
    Records,
    differs_from_previous,
    section_numbers,
    surface_key,
    survey_records,
)
from pavecast.history.periods import latest_marked, recorded_periods
from pavecast.history.state import PAST_COLUMNS, Past, past_at_each_survey
from pavecast.history.tracking import Variation
from pavecast.results import Flag

# 1 on a row that is answered but is in no total, as another row stands for its section.
EXTRA_ROW = "history.extra_row"
# The roughest run of one visit over the smoothest.
_WIDEST_RUNS = 1.25
_KEPT_ROW = np.dtype(
    [
        ("row", np.int64),
        ("extra", np.bool_),
        ("length_km", np.float64),
        ("past", np.float64, len(PAST_COLUMNS)),
    ]
)


class Resolved(NamedTuple):
    """Of the rows whose id repeats: the numbers of those that are not answered, and records of the others."""

    dropped_rows: Codes
    kept: Records


class Histories:
    """Reads histories for one model, whose surfaces each have their own variation."""

    def __init__(self, variations: Mapping[str, Variation]) -> None:
        self._variations = {surface_key(name): one.as_array() for name, one in variations.items()}

    def gather(self, sections: Sections) -> tuple[Codes | None, Sections]:
        """The rows to answer, or None for all of them, and those rows with their past."""
        ids = sections.labels.get("id")
        if ids is None or sections.size < 2 or not ids.has_repeats():
            return None, sections
        dropped_rows, kept = self.resolve(self.records(sections))
        is_kept = np.ones(sections.size, np.bool_)
        is_kept[dropped_rows] = False
        return with_past(sections, is_kept, kept)

    def records(self, sections: Sections, first_row: int = 0) -> Records:
        check(sections, (*PLACE_FIELDS, *MEASUREMENT_FIELDS))
        return survey_records(sections, first_row)

    def resolve(self, records: Records) -> Resolved:
        """`records` holds all the rows of its ids, in any order.

        A row is dropped only if its section has a later one. A bad row stays, for its error. So do rows that
        cannot be told apart by their dates; each is answered, and the roughest stands for the section.
        """
        _, ids, counts = np.unique(records["id"], return_inverse=True, return_counts=True)
        records = records[counts[ids] > 1]
        section, unplaced = section_numbers(records)
        # A blank sorts first, so a section's last row is its latest dated one.
        day, iri, age = (
            np.nan_to_num(records[x], nan=-np.inf) for x in ("survey_date", "iri_m_km", "age_years")
        )
        order = np.lexsort((-records["row"], age, iri, ~records["failed"], day, section))
        records, section, unplaced = records[order], section[order], unplaced[order]
        day, iri, age = day[order], iri[order], age[order]

        lasts = np.roll(differs_from_previous(section), -1)
        is_latest, is_good = day == day[lasts][section], ~records["failed"]
        is_placed = ~unplaced & (is_latest | np.isfinite(day))
        is_kept = is_latest | ~is_good | ~is_placed
        is_repeat = is_good & is_kept & (unplaced | (np.bincount(section, is_good & is_kept) > 1)[section])
        # The same reading twice is one survey.
        is_new = differs_from_previous(section, day, iri, age, records["surface"], is_good)
        is_survey = is_good & is_placed & is_new
        past = self._latest_pasts(records[is_survey], section[is_survey], is_latest[is_survey], lasts.sum())

        kept = np.empty(np.count_nonzero(is_kept), _KEPT_ROW)
        kept["row"], kept["extra"] = records["row"][is_kept], (~lasts | unplaced)[is_kept]
        # A length that was given once need not be given again, and without it the km would be too few.
        with_length = latest_marked(differs_from_previous(section) | ~np.isnan(records["length_km"]))
        kept["length_km"] = records["length_km"][with_length[is_kept]]
        kept["past"] = np.where((is_latest & is_good)[is_kept, None], past[section[is_kept]], np.nan)
        flags = kept["past"][:, Past._fields.index("flags")]
        flags[:] = np.nan_to_num(flags) + is_repeat[is_kept] * float(Flag.REPEATED_ID)
        return Resolved(records["row"][~is_kept], kept)

    def _latest_pasts(self, surveys: Records, section: Codes, is_latest: Mask, section_count: int) -> Floats:
        """[sections, columns]; NaN where a section's latest rows must each stand alone.

        Several readings that end a history are runs of one visit if they are close. Otherwise they may be
        different roads, or one road under different assumptions.
        """
        lasts = np.roll(differs_from_previous(section), -1)
        firsts_of_day = latest_marked(differs_from_previous(section, is_latest))
        iri_m_km, surface, ends_history = (
            surveys["iri_m_km"],
            surveys["surface"],
            section[firsts_of_day - 1] == section,
        )
        are_runs = (iri_m_km < _WIDEST_RUNS * iri_m_km[firsts_of_day]) & (surface == surface[firsts_of_day])
        is_alone = firsts_of_day == np.arange(section.size)
        chosen = lasts & is_latest & (is_alone | (are_runs & ends_history & (firsts_of_day > 0)))
        pasts = np.full((section_count, len(PAST_COLUMNS)), np.nan)
        pasts[section[chosen]] = np.transpose(self._past(surveys, section).take(chosen))
        return pasts

    def _past(self, records: Records, section: Codes) -> Past:
        clock_years, surfaces = np.nan_to_num(records["survey_date"]) / DAYS_A_YEAR, records["surface"]
        firsts = differs_from_previous(section)
        periods = recorded_periods(firsts, clock_years, records["age_years"], surfaces, surfaces != 0)
        variation = self._variation_of(surfaces, periods.starts)
        return past_at_each_survey(periods, clock_years, records["iri_m_km"], variation)

    def _variation_of(self, surfaces: Codes, period_starts: Mask) -> Floats:
        """A period has one surface, though some of its rows may leave it blank."""
        if len(self._variations) == 1:
            return next(iter(self._variations.values()))[:, None]
        period = period_starts.cumsum()
        variation = Variation().as_array()[:, None].repeat(period.size + 1, axis=1)
        for name, own in self._variations.items():
            variation[:, period[surfaces == hash(name)]] = own[:, None]
        return variation[:, period]


def with_past(sections: Sections, is_kept: Mask, kept: Records, first_row: int = 0) -> tuple[Codes, Sections]:
    """The kept rows' places, and those rows with what `Histories.resolve` found."""
    rows = np.flatnonzero(is_kept)
    sections = sections.take(rows)
    if not kept.size:
        return rows, sections
    at = np.searchsorted(rows, kept["row"] - first_row)
    columns = np.full((len(PAST_COLUMNS) + 1, rows.size), np.nan)
    columns[:-1, at], columns[-1, at] = kept["past"].T, kept["extra"]
    sections.numbers |= dict(zip((*PAST_COLUMNS, EXTRA_ROW), columns, strict=True))
    if "length_km" in sections.numbers:
        sections.numbers["length_km"][at] = kept["length_km"]
    return rows, sections
