"""All that training adds to a bundle for forecasts, and the same tests of a model as it stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from pavecast.bundles.card import ScoreTable
from pavecast.columns import Sections
from pavecast.fuzzy.words import column_in_words
from pavecast.history.tracking import Variation
from pavecast.jobs.forecast.conditions import Bands
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.part import ForecastPart, Growth
from pavecast.jobs.traffic import YEARLY_LOADS
from pavecast_training.growth.backtest import (
    Backtest,
    Forecaster,
    Method,
    across_sites,
    forecast_pairs,
    forward_in_time,
    usual_cutoff_year,
)
from pavecast_training.growth.fit import SurfaceGrowth, fit_surface
from pavecast_training.growth.forward import forward_tables
from pavecast_training.growth.scores import section_tables, usual_thresholds_m_km
from pavecast_training.growth.series import Series
from pavecast_training.roughness.folds import FOLDS

LEAST_PAIRS = 20
LEAST_SITES = 8
_PAIRS = (
    "Each survey is forecast from every earlier one of its section and surfacing period, with the past known "
    "then. Where there are no ages, a period ends at a fall of over 20% and 0.25 m/km. Drift is one yearly "
    "share of IRI for each surface, of least absolute error."
)
ON_UNSEEN_SITES = (
    f"{_PAIRS} In {FOLDS} folds by site, the whole model and the drift come from the other folds."
)
OF_A_FITTED_MODEL = (
    f"{_PAIRS} It is fitted to this file. The model is used as it stands, which is a fair test only if "
    "it was not trained on these sites."
)
# Under this change in the rate's logarithm for one standard deviation, the data show no effect.
_LEAST_SHOWN_EFFECT = 0.03


@dataclass(frozen=True)
class FittedGrowth:
    """`part` is the card's `parts["forecast"]`. `surfaces` and `backtests` run in step, for the report."""

    part: dict[str, Any]
    files: dict[str, bytes]
    validation: dict[str, ScoreTable]
    notes: list[str]
    surfaces: list[SurfaceGrowth]
    backtests: list[Backtest]


def fit_growth(
    sections: Sections,
    drivers: tuple[str, ...],
    seed: int,
    progress: Callable[[float], None] = lambda _: None,
    bands: str | None = None,
    cutoff_year: int | None = None,
) -> FittedGrowth:
    """Fit and test growth for each surface of the checked `sections` that has enough repeat surveys.

    `progress` is told the fraction done. `bands` are the condition bands that the model is to carry.
    """
    own_bands = None if bands is None else Bands.of(bands)
    whole = Series.of(sections)
    by_surface, notes = series_by_surface(whole)
    cutoff_year, fits_done = cutoff_year or usual_cutoff_year(whole.year), count(1)

    def method_for(surface: str) -> Method:
        def method(seen: Series) -> Forecaster | None:
            progress(next(fits_done) / (len(by_surface) * (FOLDS + 2)))
            if seen.section_count(seen.scored_pairs) < LEAST_SITES // 2:
                return None
            fitted = fit_surface(seen, surface, drivers, seed)
            return Forecaster(
                fitted.state_at_each_survey, fitted.as_served(), fitted.growth.shared.design_effect
            )

        return method

    surfaces, backtests = [], []
    for surface, series in by_surface.items():
        test = Backtest(surface, series, across_sites(series, method_for(surface), seed))
        backtests.append(_with_forward_test(test, method_for(surface), cutoff_year))
        surfaces.append(fitted := fit_surface(series, surface, drivers, seed))
        notes += _notes(fitted, series, drivers)
    progress(1.0)
    part = ForecastPart(growth={fitted.surface: fitted.growth for fitted in surfaces}, bands=own_bands)
    return FittedGrowth(
        part=part.model_dump(mode="json"),
        files={name: content for fitted in surfaces for name, content in fitted.files().items()},
        validation=score_tables(backtests, ON_UNSEEN_SITES) if backtests else {},
        notes=notes,
        surfaces=surfaces,
        backtests=backtests,
    )


def backtests_of_model(
    sections: Sections, job: ForecastJob, cutoff_year: int | None = None
) -> tuple[list[Backtest], list[str]]:
    """On checked `sections`: a test of each surface that has pairs, and what was left out."""
    job.surveyed(sections)
    whole, tests, notes = Series.of(sections), [], []
    cutoff_year = cutoff_year or usual_cutoff_year(whole.year)
    for code, surface in enumerate(job.curves.surfaces):
        series = whole.take(whole.surveys.label("surface").codes == code)
        if not series.scored_pairs.size:
            continue
        method = _as_it_stands(job, code)
        forecasts = forecast_pairs(method(series), series, series.scored_pairs, series)
        if (unanswered := np.isnan(forecasts.median_m_km)).any():
            notes.append(f"{unanswered.sum():,} pairs of {surface} got no forecast, and were left out.")
        if not unanswered.all():
            tests.append(
                _with_forward_test(
                    Backtest(surface, series, forecasts.where(~unanswered)), method, cutoff_year
                )
            )
    return tests, notes


def score_tables(
    tests: Sequence[Backtest], protocol: str, thresholds_m_km: Sequence[float] = (), by: str | None = None
) -> dict[str, ScoreTable]:
    """Totals are tested at the highest threshold."""
    thresholds_m_km = thresholds_m_km or usual_thresholds_m_km(tests)
    return section_tables(tests, protocol, thresholds_m_km) | forward_tables(tests, max(thresholds_m_km), by)


def series_by_surface(whole: Series) -> tuple[dict[str, Series], list[str]]:
    """The surfaces that have enough pairs, and what the card should say of the rest."""
    surfaces, enough, notes = whole.surveys.label("surface"), {}, []
    for code, surface in enumerate(surfaces.names):
        series = whole.take(surfaces.codes == code)
        pairs = series.scored_pairs
        if pairs.size < LEAST_PAIRS or series.section_count(pairs) < LEAST_SITES:
            notes.append(
                f"{surface} has no growth rate, which needs {LEAST_PAIRS} pairs of surveys of one id "
                f"within one surfacing period, on {LEAST_SITES} sections; the table has {pairs.size:,} on "
                f"{series.section_count(pairs):,}."
            )
        elif series.site_count(pairs) < LEAST_SITES:
            enough[surface] = replace(series, site=series.section)
            notes.append(
                f"With under {LEAST_SITES} sites, the forecast back-test for {surface} counts each section "
                "as one. Neighbours resemble each other, so expect larger errors elsewhere."
            )
        else:
            enough[surface] = series
    if enough and not whole.dated.all():
        notes.append(
            "Where survey_date is missing, a section's surveys were taken as one surfacing period unless "
            "its cumulative load says otherwise. Give dates if any section was resurfaced between surveys."
        )
    return enough, notes


def _as_it_stands(job: ForecastJob, surface_code: int) -> Callable[[Series], Forecaster]:
    growth = job.part.growth.get(job.curves.surfaces[surface_code])
    variation = growth.variation if isinstance(growth, Growth) else Variation()
    design_effect = float(job.curves.design_effects[surface_code])
    forecaster = Forecaster(
        lambda series: job.surveyed(series.with_past(variation)), job.curves.after, design_effect
    )
    return lambda _: forecaster


def _with_forward_test(test: Backtest, method: Method, cutoff_year: int | None) -> Backtest:
    if cutoff_year is None or not (found := forward_in_time(test.series, method, cutoff_year)):
        return test
    forward = found[0].where(~np.isnan(found[0].median_m_km))
    return replace(
        test, cutoff_year=cutoff_year, forward=forward if forward.size else None, design_effect=found[1]
    )


def _notes(fitted: SurfaceGrowth, series: Series, drivers: tuple[str, ...]) -> list[str]:
    surface, growth, pairs = fitted.surface, fitted.growth, series.scored_pairs
    works = np.count_nonzero(series.detected_works(growth.variation))
    notes = [
        f"Forecasts for {surface} follow a growth rate fitted to {pairs.size:,} pairs of repeat surveys at "
        f"{series.site_count(pairs):,} sites, and are flagged past {growth.trained_horizon_years:g} years. "
        f"Unrecorded works were detected {works:,} times, and no rate was learned across them."
    ]
    for name in drivers:
        if name not in growth.drivers:
            notes.append(
                f"The growth of {surface} does not use {column_in_words(name)}, which is blank or constant."
            )
        elif name in YEARLY_LOADS and fitted.effects[name] < _LEAST_SHOWN_EFFECT:
            notes.append(
                f"Busier roads of {surface} grew no faster in this data, as happens where they are built "
                "stronger. Traffic barely moves its forecast, so do not use it to cost a change in traffic."
            )
    return notes
