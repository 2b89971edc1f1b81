"""Takes each year's survey error out of a training table.

A network is surveyed by one van in one season, so a whole year can read a few percent high or low. Left in,
that passes for growth: sections seem to speed up and slow down together, and a model learns the calendar.
"""

from dataclasses import replace

import numpy as np

from pavecast.history.tracking import Variation
from pavecast_training.growth.series import Series

# A year's error is drawn towards 0 as strongly as this many sites would draw it.
_PRIOR_SITES = 3.0
_TAIL_CLIPPED = 0.02


def without_year_errors(series: Series) -> Series:
    """The errors are what the changes between surveys share by year, beyond what age and wear explain."""
    pairs = series.pairs_between_works(Variation())
    pairs = pairs.where((np.diff(pairs.earlier, prepend=-1) > 0) & series.dated[pairs.earlier])
    # An undamaged area reads as none in any year, so its errors are no share of its wear.
    if not pairs.size or series.index.spreads:
        return series
    years, year = np.unique(np.nan_to_num(series.year), return_inverse=True)
    logs, ages = np.log(series.wear), series.surveys.number("age_years")
    change = logs[pairs.later] - logs[pairs.earlier]
    change = change.clip(*np.quantile(change, (_TAIL_CLIPPED, 1 - _TAIL_CLIPPED)))
    age_years = np.nan_to_num(ages[pairs.earlier] + pairs.horizon_years / 2)
    explaining = np.array(
        [change**0, np.log1p(age_years), age_years, logs[pairs.later] + logs[pairs.earlier]]
    )
    by_year = np.eye(years.size)[:, year[pairs.later]] - np.eye(years.size)[:, year[pairs.earlier]]
    design = np.vstack([by_year, explaining * pairs.horizon_years])
    # The sections of one site in one year count as the root of their number.
    patch = series.site[pairs.later] * years.size + year[pairs.later]
    weighted = design * np.bincount(patch)[patch] ** -0.5
    prior = np.diag(np.append(np.full(years.size, _PRIOR_SITES), np.full(len(explaining), 1e-6)))
    errors = np.linalg.solve(weighted @ design.T + prior, weighted @ change)[: years.size]
    corrected = {series.index.name: series.index.unbounded(series.wear * np.exp(-errors[year]))}
    return replace(series, surveys=replace(series.surveys, numbers=series.surveys.numbers | corrected))
