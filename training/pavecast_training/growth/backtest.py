"""Forecasts later surveys from earlier ones, by the exported graphs and the code that serves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats, Mask
from pavecast.jobs.forecast.curves import POINTS_A_BLOCK
from pavecast.jobs.forecast.state import Curve, State
from pavecast.wear import Index
from pavecast_training.growth.series import Pairs, Series
from pavecast_training.roughness.folds import fold_numbers

FORWARD_YEARS = 5


class Forecaster(NamedTuple):
    """A model of one surface, fitted or as it stands."""

    state_at_each_survey: Callable[[Series], State]
    curve: Callable[[State, Floats], Curve]
    design_effect: float


# Gives the model that may learn from these surveys, or None if they are too few.
ForecasterFit = Callable[[Series], Forecaster | None]


@dataclass(frozen=True)
class Forecasts:
    """An entry for each pair of surveys. `curve` is [pairs, 1], and `surveys` counts the past that it had."""

    index: Index
    curve: Curve
    horizon_years: Floats
    earlier_wear: Floats
    later_wear: Floats
    drift_wear: Floats
    surveys: Floats
    site: Codes
    fold: Codes
    # The places of the two surveys in their series.
    earlier: Codes
    later: Codes

    @property
    def size(self) -> int:
        return self.horizon_years.size

    @property
    def median_wear(self) -> Floats:
        return self.curve.wear[:, 0]

    def where(self, chosen: Mask) -> Forecasts:
        return self.take(np.flatnonzero(chosen))

    def take(self, rows: Codes) -> Forecasts:
        return Forecasts(
            self.index, self.curve.take(rows), *(getattr(self, one.name)[rows] for one in fields(self)[2:])
        )

    def within(self, first_year: float, last_year: float) -> Forecasts:
        """Surveys a year apart by the calendar can be a day or two more or less than that."""
        return self.where(is_within(self.horizon_years, first_year, last_year))

    @staticmethod
    def joined(parts: Sequence[Forecasts]) -> Forecasts:
        curve = Curve(*map(np.concatenate, zip(*(part.curve for part in parts), strict=True)))
        columns = ([getattr(part, one.name) for part in parts] for one in fields(Forecasts)[2:])
        return Forecasts(parts[0].index, curve, *map(np.concatenate, columns))


@dataclass(frozen=True)
class Backtest:
    """One surface. `forward` has the pairs that start in `cutoff_year` or at the last survey before it."""

    surface: str
    series: Series
    across_sites: Forecasts
    cutoff_year: int | None = None
    forward: Forecasts | None = None
    design_effect: float = 1.0


def is_within(horizon_years: Floats, first_year: float, last_year: float) -> Mask:
    # Dates a whole number of calendar years apart are within a day of that many mean years.
    years = np.where(
        np.abs(horizon_years - np.rint(horizon_years)) < 0.003, np.rint(horizon_years), horizon_years
    )
    return (years >= first_year) & (years <= last_year)


def across_sites(series: Series, method: ForecasterFit, seed: int) -> Forecasts:
    """Each fold of sites is forecast by the whole of training, run on the others."""
    pairs, parts = series.scored_pairs, []
    sites = np.unique(series.site[pairs.earlier])
    fold_of_site = np.full(series.site.max() + 1, -1)
    fold_of_site[sites] = fold_numbers(sites, seed)
    folds = fold_of_site[series.site]
    for fold in range(folds.max() + 1):
        seen = series.take(folds != fold)
        if forecaster := method(seen):
            parts.append(
                forecast_pairs(forecaster, series, pairs.where(folds[pairs.earlier] == fold), seen, fold)
            )
    return Forecasts.joined(parts)


def forward_in_time(
    series: Series, method: ForecasterFit, cutoff_year: int
) -> tuple[Forecasts, float] | None:
    """Learn from the surveys up to that year, and forecast the next years from the last of them."""
    is_past = series.year <= cutoff_year
    is_last = is_past & np.append(~is_past[1:] | series.periods.starts[1:], True)
    pairs = series.scored_pairs
    pairs = pairs.where(is_last[pairs.earlier] & (series.year[pairs.later] <= cutoff_year + FORWARD_YEARS))
    seen = series.take(is_past)
    if not pairs.size or not seen.scored_pairs.size or not (forecaster := method(seen)):
        return None
    return forecast_pairs(forecaster, series, pairs, seen), forecaster.design_effect


def usual_cutoff_year(years: Floats) -> int | None:
    """Five years before the last survey, but leaving at least half the surveys to learn from."""
    if not (years := years[~np.isnan(years)]).size:
        return None
    half, most = np.quantile(years, (0.5, 0.7), method="lower")
    return int(np.clip(years.max() - FORWARD_YEARS, half, most))


def forecast_pairs(
    forecaster: Forecaster, series: Series, pairs: Pairs, seen: Series, fold: int = 0
) -> Forecasts:
    """The drift that they are compared with is fitted to `seen`."""
    state = forecaster.state_at_each_survey(series)
    blocks = (slice(start, start + POINTS_A_BLOCK) for start in range(0, pairs.size, POINTS_A_BLOCK))
    curves = [forecaster.curve(state.take(pairs.earlier[x]), pairs.horizon_years[x, None]) for x in blocks]
    earlier_wear = series.wear[pairs.earlier]
    return Forecasts(
        index=series.index,
        curve=Curve(*map(np.concatenate, zip(*curves, strict=True))),
        horizon_years=pairs.horizon_years,
        earlier_wear=earlier_wear,
        later_wear=series.wear[pairs.later],
        drift_wear=earlier_wear * (1 + drift_rate(seen) * pairs.horizon_years),
        surveys=state.past.surveys[pairs.earlier],
        site=series.site[pairs.earlier],
        fold=np.full(pairs.size, fold),
        earlier=pairs.earlier,
        later=pairs.later,
    )


def drift_rate(series: Series) -> float:
    """The one yearly share of wear that gives the least absolute error, 1 to 10 years ahead."""
    pairs = series.scored_pairs
    if not pairs.size:
        return 0.0
    if (usual := is_within(pairs.horizon_years, 1, 10)).mean() >= 0.5:
        pairs = pairs.where(usual)
    exposure = series.wear[pairs.earlier] * pairs.horizon_years
    rates = (series.wear[pairs.later] - series.wear[pairs.earlier]) / exposure
    return float(np.quantile(rates, 0.5, weights=exposure, method="inverted_cdf"))
