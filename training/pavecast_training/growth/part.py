"""All that training adds to a bundle for forecasts, and the same tests of a model as it stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.columns import Sections
from pavecast.dates import span_of_dates
from pavecast.jobs.forecast.conditions import Bands
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.part import ForecastPart, Growth
from pavecast.jobs.traffic import YEARLY_LOADS
from pavecast.wear import INDICES, IRI, Index
from pavecast.words import column_in_words
from pavecast_training.growth.backtest import (
    Backtest,
    Forecaster,
    ForecasterFit,
    across_sites,
    forecast_pairs,
    forward_in_time,
    usual_cutoff_year,
)
from pavecast_training.growth.fingerprints import SUFFIX, fingerprints
from pavecast_training.growth.fit import SurfaceGrowth, fit_surface
from pavecast_training.growth.forward import forward_tables
from pavecast_training.growth.informing import informing_table, try_other_indices
from pavecast_training.growth.scores import section_tables, usual_thresholds
from pavecast_training.growth.series import Series
from pavecast_training.roughness.folds import FOLDS

LEAST_PAIRS = 20
LEAST_SITES = 8
_PAIRS = (
    "Each survey is forecast from every earlier one of its section and surfacing period, with the past known "
    "then. Where there are no ages, a period ends at a steep improvement, as a fall in IRI of over 20% and "
    "0.25 m/km. Drift is one yearly share of wear for each surface, of least absolute error."
)
ON_UNSEEN_SITES = (
    f"{_PAIRS} In {FOLDS} folds by site, the whole model and the drift come from the other folds."
)
OF_A_FITTED_MODEL = f"{_PAIRS} It is fitted to this file. The model is used as it stands."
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
    survey_dates: tuple[str, str] | None


def fit_growth(
    sections: Sections,
    drivers: tuple[str, ...],
    seed: int,
    progress: Callable[[float], None] = lambda _: None,
    bands: str | None = None,
    cutoff_year: int | None = None,
) -> FittedGrowth:
    """Fit and test growth for each index and surface of the checked `sections` that has enough repeats.

    `progress` is told the fraction done. `bands` are the condition bands that the model is to carry.
    """
    own_bands = None if bands is None else Bands.of(bands)
    wholes = [
        Series.of(sections, index)
        for index in INDICES.values()
        if not np.isnan(sections.number(index.name)).all()
    ]
    split = [series_by_surface(whole) for whole in wholes]
    every = [item for by_surface, _ in split for item in by_surface.items()]
    notes, fits_done = list(dict.fromkeys(note for _, own in split for note in own)), count(1)
    cutoff_year = cutoff_year or usual_cutoff_year(
        np.concatenate([[], *(whole.year for whole in wholes[:1])])
    )

    def method_for(surface: str, *further: str) -> ForecasterFit:
        def method(seen: Series) -> Forecaster | None:
            progress(min(next(fits_done) / (len(every) * (FOLDS + 2) + (len(wholes) - 1) * FOLDS), 1.0))
            if seen.section_count(seen.scored_pairs) < LEAST_SITES // 2:
                return None
            fitted = fit_surface(seen, surface, (*drivers, *further), seed)
            return Forecaster(
                fitted.state_at_each_survey, fitted.as_served(), fitted.growth.shared.design_effect
            )

        return method

    surfaces, backtests, informed, trials = [], [], [], list[ScoreRow]()
    for surface, series in every:
        test = Backtest(surface, series, across_sites(series, method_for(surface), seed))
        backtests.append(_with_forward_test(test, method_for(surface), cutoff_year))
        surfaces.append(fitted := fit_surface(series, surface, drivers, seed))
        notes += _notes(fitted, series, drivers)
        if series.index is IRI:
            driver, rows = try_other_indices(test, partial(method_for, surface), seed)
            trials += rows
            if driver:
                informed.append(fit_surface(series, surface, (*drivers, driver), seed))
                notes.append(
                    f"Where {column_in_words(driver)} was measured lately, it drives IRI on {surface}."
                )
    progress(1.0)
    by_index: dict[str, dict[str, Growth]] = {}
    for fitted in surfaces:
        by_index.setdefault(fitted.index.name, {})[fitted.surface] = fitted.growth
    part = ForecastPart(
        growth={**by_index.pop(IRI.name, {})},
        informed={fitted.surface: fitted.growth for fitted in informed},
        other_indices=by_index,
        bands=own_bands,
    )
    files = {name: content for fitted in (*surfaces, *informed) for name, content in fitted.files().items()}
    return FittedGrowth(
        part=part.model_dump(mode="json"),
        files=files | ({f"training{SUFFIX}": fingerprints([series for _, series in every])} if every else {}),
        validation=score_tables(backtests, ON_UNSEEN_SITES)
        | ({"forecast_informed": informing_table(trials)} if trials else {}),
        notes=notes,
        surfaces=surfaces,
        backtests=backtests,
        survey_dates=span_of_dates(sections.number("survey_date")),
    )


def backtests_of_model(
    sections: Sections, job: ForecastJob, cutoff_year: int | None = None
) -> tuple[list[Backtest], list[str]]:
    """On checked `sections`: a test of each index and surface that has pairs, and what was left out."""
    job.assume_the_only_surface(sections)
    tests, notes = [], []
    for index in (INDICES[name] for name in job.curves if name in sections):
        whole = Series.of(sections, index)
        cutoff_year = cutoff_year or usual_cutoff_year(whole.year)
        for code, surface in enumerate(job.surfaces):
            series = whole.take(whole.surveys.label("surface").codes == code)
            if not series.scored_pairs.size:
                continue
            forecaster = as_it_stands(job, index, code)
            forecasts = forecast_pairs(forecaster, series, series.scored_pairs, series)
            if (unanswered := np.isnan(forecasts.median_wear)).any():
                notes.append(
                    f"{unanswered.sum():,} pairs of {_what(surface, index)} got no forecast, and "
                    "were left out."
                )
            if not unanswered.all():
                test = Backtest(surface, series, forecasts.where(~unanswered))
                tests.append(_with_forward_test(test, _always(forecaster), cutoff_year))
    return tests, notes


def score_tables(
    tests: Sequence[Backtest], protocol: str, thresholds_m_km: Sequence[float] = (), by: str | None = None
) -> dict[str, ScoreTable]:
    """Totals are tested at the worst threshold. Another index than IRI adds its name to each table's."""
    tables: dict[str, ScoreTable] = {}
    for index in dict.fromkeys(test.series.index for test in tests):
        own = [test for test in tests if test.series.index is index]
        thresholds = (thresholds_m_km if index is IRI else ()) or usual_thresholds(own)
        found = section_tables(own, protocol, thresholds) | forward_tables(
            own, max(thresholds, key=index.wear), by
        )
        for name, table in found.items():
            titled = table.model_copy(update={"title": f"{table.title}: {index.title}, {index.unit}"})
            tables |= {name: table} if index is IRI else {f"{name}_{index.name}": titled}
    return tables


def series_by_surface(whole: Series) -> tuple[dict[str, Series], list[str]]:
    """The surfaces that have enough pairs, and what the card should say of the rest."""
    surfaces, enough, notes = whole.surveys.label("surface"), {}, []
    for code, surface in enumerate(surfaces.names):
        series = whole.take(surfaces.codes == code)
        pairs = series.scored_pairs
        if pairs.size < LEAST_PAIRS or series.section_count(pairs) < LEAST_SITES:
            notes.append(
                f"{_what(surface, whole.index)} has no growth rate, which needs {LEAST_PAIRS} pairs of "
                f"surveys of one id within one surfacing period, on {LEAST_SITES} sections; the table has "
                f"{pairs.size:,} on {series.section_count(pairs):,}."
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


def as_it_stands(job: ForecastJob, index: Index, surface_code: int) -> Forecaster:
    curves = job.curves[index.name]
    variation, design_effect = (
        curves.variations[job.surfaces[surface_code]],
        curves.design_effects[surface_code],
    )
    return Forecaster(
        lambda series: job.surveyed(series.with_past(variation), index), curves.after, float(design_effect)
    )


def _always(forecaster: Forecaster) -> ForecasterFit:
    return lambda _: forecaster


def _what(surface: str, index: Index) -> str:
    return surface if index is IRI else f"{index.title} on {surface}"


def _with_forward_test(test: Backtest, method: ForecasterFit, cutoff_year: int | None) -> Backtest:
    if cutoff_year is None or not (found := forward_in_time(test.series, method, cutoff_year)):
        return test
    forward = found[0].where(~np.isnan(found[0].median_wear))
    return replace(
        test, cutoff_year=cutoff_year, forward=forward if forward.size else None, design_effect=found[1]
    )


def _notes(fitted: SurfaceGrowth, series: Series, drivers: tuple[str, ...]) -> list[str]:
    surface, growth, pairs = _what(fitted.surface, fitted.index), fitted.growth, series.scored_pairs
    works = np.count_nonzero(series.detected_works(growth.variation))
    notes = [
        f"Forecasts for {surface} follow a growth rate fitted to {pairs.size:,} pairs of repeat surveys at "
        f"{series.site_count(pairs):,} sites, and are flagged past {growth.trained_horizon_years:g} years. "
        f"Unrecorded works were detected {works:,} times, and no rate was learned across them."
    ]
    for name in drivers if fitted.index is IRI else ():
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
