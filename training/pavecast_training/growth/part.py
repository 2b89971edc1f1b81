"""All that training adds to a bundle for forecasts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from pavecast.bundles.card import ScoreTable
from pavecast.columns import Sections
from pavecast.jobs.forecast.conditions import Bands
from pavecast.jobs.forecast.part import ForecastPart
from pavecast.jobs.forecast.state import State
from pavecast.jobs.traffic import lane_traffic
from pavecast_training.growth.backtest import ON_UNSEEN_SITES, Backtest, cross_validated, score_tables
from pavecast_training.growth.fit import SurfaceGrowth, fit_surface
from pavecast_training.growth.pairs import Pairs, survey_pairs
from pavecast_training.roughness.folds import FOLDS

LEAST_PAIRS = 20
LEAST_SITES = 8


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
    sections: Sections, seed: int, progress: Callable[[float], None] | None = None, bands: str | None = None
) -> FittedGrowth:
    """Fit growth for each surface of the checked `sections` that has enough repeat surveys.

    `progress` is told the fraction done. `bands` are the condition bands that the model is to carry.
    """
    own_bands = None if bands is None else Bands.of(bands)
    report_progress = progress or (lambda _: None)
    pairs, notes = pairs_by_surface(sections)
    fits_done = count(1)

    def fit_done() -> None:
        report_progress(next(fits_done) / (len(pairs) * (FOLDS + 1)))

    surfaces, backtests = [], []
    for surface, its_pairs in pairs.items():
        backtests.append(cross_validated(its_pairs, surface, seed, fit_done))
        surfaces.append(fitted := fit_surface(its_pairs, surface, seed))
        fit_done()
        notes.append(
            f"Forecasts for {surface} follow a growth rate fitted to {its_pairs.size:,} pairs of repeat "
            f"surveys at {its_pairs.site_count:,} sites, and are flagged past "
            f"{fitted.growth.trained_horizon_years:g} years."
        )
    report_progress(1.0)
    part = ForecastPart(growth={fitted.surface: fitted.growth for fitted in surfaces}, bands=own_bands)
    return FittedGrowth(
        part=part.model_dump(mode="json"),
        files={name: content for fitted in surfaces for name, content in fitted.files().items()},
        validation=score_tables(backtests, ON_UNSEEN_SITES) if backtests else {},
        notes=notes,
        surfaces=surfaces,
        backtests=backtests,
    )


def pairs_by_surface(sections: Sections) -> tuple[dict[str, Pairs], list[str]]:
    """The surfaces that have enough pairs, and what the card should say of the rest."""
    surfaces = sections.label("surface")
    inputs = {"age_years": sections.number("age_years"), **lane_traffic(sections)._asdict()}
    every = survey_pairs(sections, State(surfaces.codes, sections.number("iri_m_km"), inputs))
    # The service refuses these starts too: a new road with no load so far has an unknown load to come.
    every = every.where((every.earlier.inputs["age_years"] > 0) | (every.earlier.inputs["annual_esal"] > 0))
    enough, notes = {}, []
    for code in np.unique(surfaces.codes[surfaces.codes >= 0]).tolist():
        surface, pairs = surfaces.names[code], every.where(every.earlier.surface_codes == code)
        by_section = replace(pairs, sites=pairs.sections)
        if pairs.size < LEAST_PAIRS or by_section.site_count < LEAST_SITES:
            notes.append(
                f"Forecasts for {surface} shift the family curve through the measurement, and have no band. "
                f"A growth rate needs {LEAST_PAIRS} pairs of surveys of one id within one surfacing period, "
                f"on {LEAST_SITES} sections; the table has {pairs.size:,} on {by_section.site_count:,}."
            )
        elif pairs.site_count < LEAST_SITES:
            enough[surface] = by_section
            notes.append(
                f"With under {LEAST_SITES} sites, the forecast back-test for {surface} counts each section "
                "as one. Neighbours resemble each other, so expect larger errors elsewhere."
            )
        else:
            enough[surface] = pairs
    if enough and np.isnan(sections.number("survey_date")).any():
        notes.append(
            "Where survey_date is missing, a section's surveys were taken as one surfacing period unless "
            "its cumulative load says otherwise. Give dates if any section was resurfaced between surveys."
        )
    return enough, notes
