"""Finds the pairs of surveys of one section within one surfacing period."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pavecast.columns import Codes, Floats, Mask, Sections
from pavecast.fields import MAX_FORECAST_YEARS
from pavecast.jobs.forecast.job import DAYS_A_CALENDAR_YEAR
from pavecast.jobs.forecast.state import State
from pavecast_training.roughness.folds import groups_of

# Closer surveys differ by noise and season alone.
SHORTEST_HORIZON_YEARS = 0.5
# Pairs grow with the square of the surveys, so a longer series is thinned evenly.
MOST_SURVEYS_A_PERIOD = 64
# Ages are often kept in whole years.
_AGE_SLACK_YEARS = 1.05
_DATE_SLACK_YEARS = 0.05


@dataclass(frozen=True)
class Pairs:
    """`earlier` is all that was known at the first survey. `sections` and `sites` are codes."""

    earlier: State
    horizon_years: Floats
    later_iri_m_km: Floats
    sections: Codes
    sites: Codes

    @property
    def size(self) -> int:
        return self.horizon_years.size

    @property
    def site_count(self) -> int:
        return np.unique(self.sites).size

    @property
    def rise_m_km(self) -> Floats:
        return self.later_iri_m_km - self.earlier.iri_m_km

    def where(self, chosen: Mask) -> "Pairs":
        rows = np.flatnonzero(chosen)
        return Pairs(
            self.earlier.take(rows),
            self.horizon_years[rows],
            self.later_iri_m_km[rows],
            self.sections[rows],
            self.sites[rows],
        )

    def site_weights(self) -> Floats:
        """Every site counts the same, however often it was surveyed."""
        return 1.0 / np.bincount(self.sites)[self.sites]


def survey_pairs(sections: Sections, surveys: State) -> Pairs:
    """`surveys` holds the same rows as the checked `sections`. Rows that failed or have no id are unused."""
    ids = sections.label("id").codes
    age_years = surveys.inputs["age_years"]
    dated_years = sections.number("survey_date") / DAYS_A_CALENDAR_YEAR
    usable = ~sections.faults.failed & (ids >= 0) & ~np.isnan(surveys.iri_m_km)
    undated = np.isin(ids, ids[usable & np.isnan(dated_years)])
    clock_years = np.where(undated, age_years, dated_years)

    rows = np.flatnonzero(usable)
    # Ages alone cannot say which surface came first, so undated surveys are kept apart by surface.
    order = (surveys.iri_m_km, age_years, clock_years, surveys.surface_codes * undated, ids)
    rows = rows[np.lexsort([key[rows] for key in order])]
    same = (np.diff(ids[rows]) == 0) & (np.diff(surveys.surface_codes[rows]) == 0)
    same &= ~_resurfaced_between(clock_years[rows], age_years[rows])
    starts = np.flatnonzero(np.append(True, ~same)).tolist()
    periods = [rows[start:stop] for start, stop in pairwise([*starts, rows.size]) if stop - start > 1]
    if "cumulative_esal" in sections.numbers:
        load = sections.numbers["cumulative_esal"]
        # Without dates, a load that falls as age rises is the only sign of two periods mixed.
        periods = [x for x in periods if not (undated[x[0]] and (np.diff(load[x]) < 0).any())]

    first, second = np.hstack([np.empty((2, 0), np.intp), *map(_all_pairs, periods)])
    horizon_years = clock_years[second] - clock_years[first]
    # A section stays in one site, whatever its later rows say.
    site_of_id = np.zeros(ids.max(initial=0) + 1, np.intp)
    site_of_id[ids[rows[::-1]]] = groups_of(sections).codes[rows[::-1]]
    pairs = Pairs(
        surveys.take(first), horizon_years, surveys.iri_m_km[second], ids[first], site_of_id[ids[first]]
    )
    return pairs.where((horizon_years >= SHORTEST_HORIZON_YEARS) & (horizon_years <= MAX_FORECAST_YEARS))


def _resurfaced_between(clock_years: Floats, age_years: Floats) -> Mask:
    """For each two surveys in turn: the age has not kept up with the calendar."""
    passed_years = np.diff(clock_years)
    laid_since = age_years[1:] < passed_years - _DATE_SLACK_YEARS
    # With ages rounded down, a young surface can look younger than the time that has passed.
    laid_since &= (age_years[1:] % 1 != 0) | (age_years[:-1] != 0)
    aged_years = np.diff(age_years)
    resurfaced: Mask = laid_since | (aged_years < 0) | (np.abs(aged_years - passed_years) > _AGE_SLACK_YEARS)
    return resurfaced


def _all_pairs(rows: Codes) -> Codes:
    if rows.size > MOST_SURVEYS_A_PERIOD:
        rows = rows[np.linspace(0, rows.size - 1, MOST_SURVEYS_A_PERIOD).round().astype(np.intp)]
    return rows[np.array(np.triu_indices(rows.size, 1))]
