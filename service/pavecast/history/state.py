"""What a section's past says at each of its surveys. Training and forecasts both start from here."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Floats, Mask, Sections
from pavecast.fields import DAYS_A_YEAR
from pavecast.history.periods import Periods, latest_marked
from pavecast.history.tracking import MOST_SURVEYS_TRACKED, track
from pavecast.results import Flag
from pavecast.wear import Index

# A survey this soon after recorded works may have been made just before them, as when both have only a year.
_WORKS_DATE_DOUBT_YEARS = 0.51


class Past(NamedTuple):
    """All as of the period's latest measurement, which was `lag_years` before the row.

    `measured_wear` is that measurement, and NaN if the period has none. `age_years` counts from the latest
    works, recorded or detected. `works_year` is the year of the survey that showed detected works.
    """

    measured_wear: Floats
    level_wear: Floats
    trend_percent: Floats
    trend_known: Floats
    age_years: Floats
    lag_years: Floats
    surveys: Floats
    works_year: Floats
    flags: Floats

    @classmethod
    def of_single_surveys(cls, wear: Floats, age_years: Floats) -> Past:
        zeros, surveys = np.zeros(wear.size), (wear == wear).astype(np.float64)
        return cls(wear, wear, zeros, zeros, age_years, zeros, surveys, zeros + np.nan, zeros)

    @classmethod
    def of(cls, sections: Sections, index: Index) -> Past:
        """Of checked rows: the past that gathering gave them, or else their own one survey."""
        own = cls.of_single_surveys(index.wear(sections.number(index.name)), sections.number("age_years"))
        if (names := past_columns(index.name))[0] not in sections.numbers:
            return own
        gathered = cls(*(sections.numbers[name] for name in names))
        past = cls(*np.where(np.isnan(gathered.surveys), own, gathered))
        return past._replace(flags=np.nan_to_num(gathered.flags))

    def take(self, rows: slice | NDArray[Any]) -> Past:
        return Past(*(column[rows] for column in self))


@cache
def past_columns(index_name: str) -> tuple[str, ...]:
    """The names of an index's past among the columns. Each has a dot, which no user's column can have."""
    return tuple(f"past.{index_name}.{name}" for name in Past._fields)


def past_at_each_survey(periods: Periods, clock_years: Floats, wear: Floats, variation: Floats) -> Past:
    """`clock_years` counts from 1970. `variation` is as for `track`, and a row may have no measurement."""
    period = periods.starts.cumsum()
    is_tracked = tracked_surveys(period, wear)
    rows = np.flatnonzero(is_tracked)
    starts, years = np.diff(period[rows], prepend=0) > 0, clock_years[rows]
    own_variation = variation if variation.shape[1] == 1 else variation[:, rows]
    known = track(starts, years, wear[rows], own_variation)

    works_row, first_row = known.works_row.astype(np.intp), latest_marked(starts)
    has_works, since_row = works_row >= 0, np.maximum(works_row, first_row)
    # Recorded works outrank detected ones: a fall that they explain tells nothing new.
    age_before_years = (years - periods.laid_years[rows])[np.maximum(works_row - 1, 0)]
    has_works &= ~(age_before_years < _WORKS_DATE_DOUBT_YEARS)
    # Works lie somewhere between the survey that shows them and the one before.
    works_years = np.where(has_works, (years[works_row] + years[np.maximum(works_row - 1, 0)]) / 2, np.nan)
    is_odd = known.is_jump | (latest_marked(known.undoes_last) > since_row)
    tracked = Past(
        measured_wear=wear[rows],
        level_wear=known.level_wear,
        trend_percent=100 * known.trend,
        trend_known=known.trend_known,
        age_years=years - works_years,
        lag_years=years,
        surveys=np.arange(1.0, rows.size + 1) - since_row,
        works_year=np.where(has_works, calendar_year(years[works_row]), np.nan),
        flags=has_works * float(Flag.WORKS_DETECTED) + is_odd * float(Flag.ODD_SURVEY),
    )

    latest = latest_marked(is_tracked)
    has_survey = latest >= latest_marked(periods.starts)
    columns = np.array(Past.of_single_surveys(*np.full((2, period.size), np.nan)))
    columns[:, has_survey] = np.array(tracked)[:, (is_tracked.cumsum() - 1)[has_survey]]
    past = Past(*columns)
    measured_years = np.where(has_survey, past.lag_years, clock_years)
    age_years = np.maximum(np.fmin(past.age_years, measured_years - periods.laid_years), 0.0)
    return past._replace(age_years=age_years, lag_years=clock_years - measured_years)


def tracked_surveys(period: NDArray[Any], wear: Floats) -> Mask:
    """The latest measurements of each period."""
    measured = ~np.isnan(wear)
    so_far = measured.cumsum()
    later = so_far[np.searchsorted(period, period, "right") - 1] - so_far
    tracked: Mask = measured & (later < MOST_SURVEYS_TRACKED)
    return tracked


def calendar_year(clock_years: Floats) -> Floats:
    days = np.rint(clock_years * DAYS_A_YEAR).astype("datetime64[D]")
    return days.astype("datetime64[Y]").astype(np.float64) + 1970
