"""Turns a table of surveys into a table of sections: each one's latest row, with its past beside it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pavecast.checks import check
from pavecast.columns import Codes, Floats, Labels, Mask, Sections
from pavecast.errors import quoted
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
from pavecast.history.periods import recorded_periods
from pavecast.history.state import PAST_COLUMNS, Past, past_at_each_survey
from pavecast.history.tracking import Variation
from pavecast.results import Flag

# 1 on a row that comes back only for its error, as another row stands for its section.
EXTRA_ROW = "history.extra_row"

_UNDATED, _TIED, _UNPLACED = range(1, 4)
_AMBIGUITIES = {
    _UNDATED: "is on several rows, and this one has no survey_date; date each survey, or use distinct ids",
    _TIED: "is on several rows that differ but have its latest survey_date; keep one, or use distinct ids",
    _UNPLACED: "is on rows of several directions or lanes, and this one does not say which it is",
}
_KEPT_ROW = np.dtype(
    [("row", np.int64), ("ambiguity", np.int8), ("extra", np.bool_), ("past", np.float64, len(PAST_COLUMNS))]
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
        if ids is None or sections.size < 2 or np.bincount(ids.codes + 1)[1:].max(initial=0) < 2:
            return None, sections
        dropped_rows, kept = self.resolve(self.records(sections))
        is_kept = np.ones(sections.size, np.bool_)
        is_kept[dropped_rows] = False
        return with_past(sections, is_kept, kept)

    def records(self, sections: Sections, first_row: int = 0) -> Records:
        check(sections, (*PLACE_FIELDS, *MEASUREMENT_FIELDS))
        return survey_records(sections, first_row)

    def resolve(self, records: Records) -> Resolved:
        """`records` holds all the rows of its ids, in any order."""
        _, ids, counts = np.unique(records["id"], return_inverse=True, return_counts=True)
        records = records[counts[ids] > 1]
        section, unplaced = section_numbers(records)
        # An undated row sorts first, so a section's last row is its latest dated one.
        day = np.nan_to_num(records["survey_date"], nan=-np.inf)
        order = np.lexsort((records["content"], records["iri_m_km"], day, section))
        records, section, unplaced, day = records[order], section[order], unplaced[order], day[order]

        is_copy = ~differs_from_previous(section, day, records["content"]) & ~records["failed"]
        has_copies = np.bincount(section, is_copy) > 0
        copy_rows = records["row"][is_copy]
        records, section, unplaced, day = (x[~is_copy] for x in (records, section, unplaced, day))

        firsts = differs_from_previous(section)
        lasts = np.roll(firsts, -1)
        on_latest_day = day == day[lasts][section]
        ambiguity = np.select(
            [unplaced, np.isinf(day) & ~(firsts & lasts), on_latest_day],
            [_UNPLACED, _UNDATED, _TIED * (np.bincount(section, on_latest_day) > 1)[section]],
        )
        is_sound = ~records["failed"] & (ambiguity == 0)
        is_kept = lasts | ~is_sound

        kept = np.empty(np.count_nonzero(is_kept), _KEPT_ROW)
        kept["row"], kept["ambiguity"] = records["row"][is_kept], ambiguity[is_kept]
        kept["extra"], kept["past"] = ~lasts[is_kept], np.nan
        past = self._past(records[is_sound], section[is_sound]).take(lasts[is_sound])
        flags = past.flags + has_copies[section[lasts & is_sound]] * float(Flag.REPEATED_ROWS)
        kept["past"][is_sound[is_kept]] = np.transpose(past._replace(flags=flags))
        return Resolved(np.append(copy_rows, records["row"][~is_kept]), kept)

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
    if (unclear := kept["ambiguity"] > 0).any():
        ids = sections.labels["id"][at[unclear]].tolist()
        causes = kept["ambiguity"][unclear].tolist()
        messages = [f"{quoted(name)} {_AMBIGUITIES[cause]}" for name, cause in zip(ids, causes, strict=True)]
        sections.faults.add_each(at[unclear], "id", Labels.of(messages))
    return rows, sections
