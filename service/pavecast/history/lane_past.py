"""A section's past in each unsurveyed lane, from the model's own survey and those that the user gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pavecast.checks import check
from pavecast.columns import Floats, Mask, Sections
from pavecast.errors import InputError
from pavecast.fields import DAYS_A_YEAR, FIELDS, Field
from pavecast.history.lane_record import LaneLayout, LaneRecord, Measured
from pavecast.history.places import checked_direction
from pavecast.history.side_records import WORKS_DATE

_LEAST_SHARE_MEASURED = 0.5
_MOST_FAULTS_NAMED = 5


def previous_fields(indices: Sequence[str]) -> tuple[Field, ...]:
    return (
        *(FIELDS[name].as_required() for name in ("lane", "chainage_km")),
        *(FIELDS[name] for name in ("road", "direction", "length_km", "survey_date", *indices)),
        WORKS_DATE,
    )


class LanePast(NamedTuple):
    """Each has the shape [sections, predicted lanes, indices]. Values are in the indices' own units.

    Recorded works wipe out what was measured before them, so there the values are NaN.
    """

    last: Floats
    surveyed_then: Floats
    worst: Floats
    years_since: Floats
    is_undated: Mask
    had_works: Mask


@dataclass(frozen=True)
class PreviousSurveys:
    """`kept` is the survey in the model's bundle, and `given` the user's table."""

    layout: LaneLayout
    kept: LaneRecord | None = None
    given: LaneRecord | None = None
    cautions: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.kept or self.given)

    def with_table(self, table: Sections) -> Self:
        rows, cautions = _usable_rows(table, self.layout)
        given = LaneRecord(rows, self.layout, is_given=True) if rows.size else None
        return replace(self, given=given, cautions=cautions)

    def notes(self) -> list[str]:
        notes = list(self.cautions)
        if self.given and (unvisited := self.given.unvisited_rows()):
            notes.append(
                f"Previous rows that lie beside no section: {unvisited:,}. "
                "Rows match by road, direction and chainage"
            )
        return notes

    def past(self, sections: Sections, is_elsewhere: Mask, assumed_years: float) -> LanePast:
        """`is_elsewhere` marks the sections that are known to lie off the kept survey's road."""
        chainage_km, found = sections.number("chainage_km"), []
        if self.kept:
            found.append(self.kept.measured(sections, np.where(is_elsewhere, np.nan, chainage_km)))
        if self.given:
            found.append(self.given.measured(sections, chainage_km, visit=True))
        measured = _later(*found) if len(found) > 1 else found[0]
        if self.given and (is_unplaced := np.isnan(chainage_km)).any():
            # Such a section may be any of those that the user has shown to fail.
            measured.worst[is_unplaced] = self.given.worst_on_the_road(sections)[is_unplaced]

        today = sections.number("survey_date")[:, None, None]
        years = ((today - measured.day) / DAYS_A_YEAR).clip(0)
        latest_day = np.where(np.isnan(measured.day), today - assumed_years * DAYS_A_YEAR, measured.day)
        latest_day = np.fmax.reduce([latest_day, *(one.day for one in found)])
        had_works = ~np.isnan(measured.works_day) & ~(measured.works_day <= latest_day)
        is_used = (measured.share >= _LEAST_SHARE_MEASURED) & ~had_works
        signs = np.where(is_used, self.layout.worse_signs, np.nan)
        return LanePast(
            measured.last * signs,
            measured.surveyed_then * signs,
            np.where(had_works, np.nan, measured.worst * self.layout.worse_signs),
            np.where(is_used, np.where(np.isnan(years), assumed_years, years), np.nan),
            is_used & np.isnan(years),
            had_works,
        )


def _later(kept: Measured, given: Measured) -> Measured:
    """The given survey counts unless dates show that the kept one is later."""
    has_kept, has_given = (one.share >= _LEAST_SHARE_MEASURED for one in (kept, given))
    is_given = ~has_kept | (has_given & ~(kept.day > given.day))
    chosen = Measured(*np.where(is_given, given, kept))
    # A failure is forgotten only when the whole section is known to have been measured since.
    replaces = (chosen.share == 1) & (chosen.day > np.where(is_given, kept.day, given.day))
    return chosen._replace(
        worst=np.where(replaces, chosen.worst, np.fmax(kept.worst, given.worst)),
        works_day=np.fmax(kept.works_day, given.works_day),
    )


def _usable_rows(table: Sections, layout: LaneLayout) -> tuple[Sections, tuple[str, ...]]:
    """A row with one bad cell keeps its others, since dropping it could hide a failure."""
    rows = table.take(np.arange(table.size))
    check(rows, previous_fields(layout.indices))
    checked_direction(rows)
    reasons, codes = rows.faults.messages().names, rows.faults.messages().codes
    counts = np.bincount(codes + 1, minlength=len(reasons) + 1)[1:]
    tallies = {
        f"with a cell that cannot be used ({reasons[code]})": int(counts[code])
        for code in np.argsort(-counts, kind="stable")[:_MOST_FAULTS_NAMED].tolist()
    }

    lane, works_day = rows.number("lane"), rows.number(WORKS_DATE.name)
    has_value = rows.has_any(layout.indices)
    is_undated = has_value & np.isnan(rows.number("survey_date"))
    # On such a row the works may have come first, and the measurement be of the lane as it still is.
    is_unordered = is_undated & ~np.isnan(works_day)
    rows.numbers[WORKS_DATE.name] = np.where(is_unordered, np.nan, works_day)
    is_placed = ~np.isnan(lane + rows.number("chainage_km"))
    is_known_lane = np.isin(lane, [layout.surveyed_lane, *layout.predicted_lanes])
    says_something = has_value | ~np.isnan(works_day)
    usable = is_placed & is_known_lane & says_something
    for words, marked in {
        "left out for want of a lane or a chainage": ~is_placed,
        "left out as the model has no such lane": is_placed & ~is_known_lane,
        "left out as they hold no index of the model and no works_date": is_placed
        & is_known_lane
        & ~says_something,
        "with no survey_date, whose age is taken from assumed_years_since": usable & is_undated,
        "whose works_date does not count, as no survey_date shows which came first": usable & is_unordered,
    }.items():
        tallies[words] = int(np.count_nonzero(marked))
    cautions = tuple(f"Previous rows {words}: {count:,}" for words, count in tallies.items() if count)
    if rows.size and not usable.any():
        needs = f"lane, chainage_km, and works_date or one of {', '.join(layout.indices)}"
        raise InputError(
            ". ".join([f"No row of the previous survey can be used; each needs {needs}", *cautions])
        )
    return rows.take(usable), cautions
