"""How far a later survey may lie from its forecast, and how much of that error a whole network shares."""

import numpy as np

from pavecast.columns import Floats
from pavecast.history.state import Past
from pavecast.jobs.forecast.part import SharedError
from pavecast.wear import Index

# What a model that was not fitted to repeat surveys borrows from the reference data: the half-widths of the
# band after t years are these times (1 + t) to that power. docs/accuracy-forecast.md has its test.
_BORROWED_BELOW, _BORROWED_ABOVE, _BORROWED_POWER = 0.08, 0.1, 0.62
# The half-widths for a section that was never measured.
BORROWED_UNMEASURED = 0.6
BORROWED_SHARED_ERROR = SharedError(survey_sd=0.04, rise_share=0.3, design_effect=20)
BORROWED_DOUBT_A_YEAR = 0.02

# A band is capped at a factor of 4.5, except for a damaged area, which can go from none to nearly all.
_WIDEST, _WIDEST_OF_AN_AREA = 1.5, 4.5
# Over these years a band may open faster than it did before.
_LATE_YEARS = (8.0, 20.0)
_MOST_TREND_PERCENT, _MOST_GAP, _MOST_AGE_YEARS, _LEVELS_WEAR = 15.0, 0.2, 30.0, (0.5, 8.0)


def spread_terms(past: Past, age_years: Floats) -> Floats:
    """[terms, sections]. The logarithm of a half-width is linear in these, and then in `horizon_terms`."""
    return np.array(
        [
            np.ones(age_years.size),
            np.log(np.minimum(np.maximum(past.level_wear, _LEVELS_WEAR[0]), _LEVELS_WEAR[1])),
            np.log(np.minimum(age_years, _MOST_AGE_YEARS) + 2),
            np.minimum(np.maximum(past.trend_percent, -_MOST_TREND_PERCENT), _MOST_TREND_PERCENT),
            past.trend_known,
            np.minimum(level_gap(past), _MOST_GAP),
        ]
    )


def horizon_terms(elapsed_years: Floats, rise: Floats) -> tuple[Floats, Floats, Floats]:
    """`rise` is the logarithm of the forecast over its start."""
    return (
        np.minimum(np.maximum(elapsed_years, _LATE_YEARS[0]), _LATE_YEARS[1]),
        np.log1p(elapsed_years),
        np.log1p(5 * rise),
    )


def level_gap(past: Past) -> Floats:
    """How far the level lies from the latest reading. The band always reaches that far."""
    gap: Floats = np.abs(np.log(past.measured_wear / past.level_wear))
    return gap


def half_widths(
    index: Index, weights: Floats, past: Past, age_years: Floats, elapsed_years: Floats, rise: Floats
) -> Floats:
    """[side, sections, times], from `weights` [side, terms]."""
    late, by_years, by_rise = horizon_terms(elapsed_years, rise)
    for_late, for_years, for_rise = weights[:, -3:].T[:, :, None, None]
    logs = (weights[:, :-3] @ spread_terms(past, age_years))[:, :, None] + for_rise * by_rise
    logs += for_late * late + for_years * by_years
    widths: Floats = np.minimum(
        np.exp(logs, out=logs), _WIDEST_OF_AN_AREA if index.spreads else _WIDEST, out=logs
    )
    widths *= elapsed_years > 0
    return np.maximum(widths, level_gap(past)[:, None], out=widths)


def borrowed_half_widths(elapsed_years: Floats) -> tuple[Floats, Floats]:
    opened = (1 + elapsed_years) ** _BORROWED_POWER * (elapsed_years > 0)
    return _BORROWED_BELOW * opened, _BORROWED_ABOVE * opened


def shared_sd(error: SharedError, elapsed_years: Floats, rise: Floats) -> Floats:
    sd: Floats = np.sqrt(np.square(error.rise_share * rise) + error.survey_sd**2 * (elapsed_years > 0))
    return sd
