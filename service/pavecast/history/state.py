"""What a section's past says at each of its surveys. Training and forecasts both start from here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Floats, Mask, Sections
from pavecast.fields import DAYS_A_YEAR
from pavecast.history.periods import Periods, latest_marked
from pavecast.history.tracking import MOST_SURVEYS_TRACKED, track
from pavecast.results import Flag


class Past(NamedTuple):
    """All as of the period's latest measurement, which was `lag_years` before the row.

    `measured_m_km` is that measurement, and NaN if the period has none. `age_years` counts from the latest
    works, recorded or detected. `works_year` is the year of the survey that showed detected works.
    """

    measured_m_km: Floats
    level_m_km: Floats
    trend_percent: Floats
    trend_known: Floats
    age_years: Floats
    lag_years: Floats
    surveys: Floats
    works_year: Floats
    flags: Floats

    @classmethod
    def of_single_surveys(cls, iri_m_km: Floats, age_years: Floats) -> "Past":
        zeros, surveys = np.zeros(iri_m_km.size), (iri_m_km == iri_m_km).astype(np.float64)
        return cls(iri_m_km, iri_m_km, zeros, zeros, age_years, zeros, surveys, zeros + np.nan, zeros)

    @classmethod
    def of(cls, sections: Sections) -> "Past":
        """Of checked rows: the past that gathering gave them, or else their own one survey."""
        own = cls.of_single_surveys(sections.number("iri_m_km"), sections.number("age_years"))
        if PAST_COLUMNS[0] not in sections.numbers:
            return own
        gathered = cls(*(sections.numbers[name] for name in PAST_COLUMNS))
        past = cls(*np.where(np.isnan(gathered.surveys), own, gathered))
        return past._replace(flags=np.nan_to_num(gathered.flags))

    def take(self, rows: slice | NDArray[Any]) -> "Past":
        return Past(*(column[rows] for column in self))


# No column of a user's has a dot in its standard name.
PAST_COLUMNS = tuple(f"history.{name}" for name in Past._fields)


def past_at_each_survey(periods: Periods, clock_years: Floats, iri_m_km: Floats, variation: Floats) -> Past:
    """`clock_years` counts from 1970. `variation` is as for `track`, and a row may have no measurement."""
    period = periods.starts.cumsum()
    is_tracked = tracked_surveys(period, iri_m_km)
    rows = np.flatnonzero(is_tracked)
    starts, years = np.diff(period[rows], prepend=0) > 0, clock_years[rows]
    own_variation = variation if variation.shape[1] == 1 else variation[:, rows]
    known = track(starts, years, iri_m_km[rows], own_variation)

    works_row, first_row = known.works_row.astype(np.intp), latest_marked(starts)
    has_works, since_row = works_row >= 0, np.maximum(works_row, first_row)
    # Works lie somewhere between the survey that shows them and the one before.
    works_years = np.where(has_works, (years[works_row] + years[np.maximum(works_row - 1, 0)]) / 2, np.nan)
    is_odd = known.is_jump | (latest_marked(known.undoes_last) > since_row)
    tracked = Past(
        measured_m_km=iri_m_km[rows],
        level_m_km=known.level_m_km,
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


def tracked_surveys(period: NDArray[Any], iri_m_km: Floats) -> Mask:
    """The latest measurements of each period."""
    measured = ~np.isnan(iri_m_km)
    so_far = measured.cumsum()
    later = so_far[np.searchsorted(period, period, "right") - 1] - so_far
    tracked: Mask = measured & (later < MOST_SURVEYS_TRACKED)
    return tracked


def calendar_year(clock_years: Floats) -> Floats:
    days = np.rint(clock_years * DAYS_A_YEAR).astype("datetime64[D]")
    return days.astype("datetime64[Y]").astype(np.float64) + 1970
