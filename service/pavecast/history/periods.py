"""Surfacing periods as the table records them: by a change of surface, or by an age that starts again.

Every array has an entry for each survey. A section's surveys lie together, the earliest first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.columns import Codes, Floats, Mask

# Ages are often kept in whole years.
_AGE_SLACK_YEARS = 1.05
_DATE_SLACK_YEARS = 0.05


class Periods(NamedTuple):
    """`starts` marks a period's first survey. `laid_years` is when its surface was laid, or NaN."""

    starts: Mask
    laid_years: Floats


def recorded_periods(
    firsts: Mask, clock_years: Floats, age_years: Floats, surfaces: NDArray[Any], has_surface: Mask
) -> Periods:
    """`firsts` marks each section's first survey. A blank surface or age says that nothing changed."""
    rows, before = _with_previous(has_surface, firsts)
    new_surface = np.zeros(firsts.size, np.bool_)
    new_surface[rows] = surfaces[rows] != surfaces[before]
    starts = firsts | new_surface

    has_age = ~np.isnan(age_years)
    rows, before = _with_previous(has_age, starts)
    starts[rows] |= _was_resurfaced(
        clock_years[rows] - clock_years[before], age_years[before], age_years[rows]
    )

    laid_years = clock_years - age_years
    # A surface that was laid since a survey with no age. A whole number may be rounded down.
    slack_years = np.where(age_years % 1 == 0, _AGE_SLACK_YEARS, 0.0)
    starts[1:] |= ~has_age[:-1] & ((laid_years - slack_years)[1:] > clock_years[:-1])
    undated_works = np.flatnonzero(new_surface & ~has_age)
    laid_years[undated_works] = (clock_years[undated_works] + clock_years[undated_works - 1]) / 2
    return Periods(starts, laid_years[latest_marked(~np.isnan(laid_years) | starts)])


def latest_marked(marks: Mask) -> Codes:
    """For each row, the nearest marked row at or before it; -1 if there is none."""
    return np.maximum.accumulate(np.where(marks, np.arange(marks.size), -1))


def _with_previous(given: Mask, starts: Mask) -> tuple[Codes, Codes]:
    """The given rows that follow another since the last start, and that other."""
    rows = np.flatnonzero(given)
    follows = np.diff(starts.cumsum()[rows]) == 0
    return rows[1:][follows], rows[:-1][follows]


def _was_resurfaced(passed_years: Floats, age_before_years: Floats, age_years: Floats) -> Mask:
    """The age has not kept up with the calendar."""
    laid_since = age_years < passed_years - _DATE_SLACK_YEARS
    # With ages rounded down, a young surface can look younger than the time that has passed.
    laid_since &= (age_years % 1 != 0) | (age_before_years != 0)
    aged_years = age_years - age_before_years
    resurfaced: Mask = laid_since | (aged_years < 0) | (np.abs(aged_years - passed_years) > _AGE_SLACK_YEARS)
    return resurfaced
