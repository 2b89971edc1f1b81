"""From checked rows to forecast columns."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from pavecast.bundles.bundle import Bundle
from pavecast.columns import Floats, Labels, Sections
from pavecast.dates import EPOCH
from pavecast.fields import DAYS_A_YEAR, FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM, MAX_FORECAST_YEARS
from pavecast.history.gathering import Histories
from pavecast.history.identity import PLACE_FIELDS
from pavecast.history.tracking import Variation
from pavecast.jobs.contract import Job
from pavecast.jobs.forecast.conditions import CONDITIONS
from pavecast.jobs.forecast.curves import Curves
from pavecast.jobs.forecast.drivers import Drivers
from pavecast.jobs.forecast.growth import GrowthCurve
from pavecast.jobs.forecast.options import (
    TRAFFIC_GROWTH,
    TREATED_IRI,
    TREATED_SURFACE,
    TREATMENT_YEAR,
    TRIGGER,
    ForecastOptions,
)
from pavecast.jobs.forecast.outlook import Outlook
from pavecast.jobs.forecast.part import ForecastPart, Growth
from pavecast.jobs.forecast.state import BORROWED, Curve, State
from pavecast.jobs.forecast.thresholds import THRESHOLD_OUTPUTS, first_year, threshold_columns
from pavecast.jobs.forecast.treatments import own_or_default, treat, treatment_plan
from pavecast.jobs.iri import RESULT, IriJob, IriPart
from pavecast.jobs.traffic import TRUCKS, example_traffic
from pavecast.network.summary import NetworkSummary
from pavecast.results import Column, Flag, Output, Results

EXPECTED, PROBABILITY = "expected_iri_m_km", "probability_past_threshold"
_OUTSIDE_THE_DATA = np.uint16(Flag.EXTRAPOLATED | Flag.BEYOND_TRAINED_HORIZON)
_NO_ANSWER = (
    "has no value in some year: at that age and load no rule of this model fires, "
    f"or it leaves {IRI_MIN_M_KM:g} to {IRI_MAX_M_KM:g} m/km; try fewer years"
)


class ForecastJob(Job[ForecastOptions]):
    name = "forecast"
    options = ForecastOptions
    outputs = (
        Output(RESULT, "number", "Median roughness in each year from 0, m/km", yearly=True),
        Output(f"{RESULT}_low", "number", "Low edge of the 90% band; empty if there is none", yearly=True),
        Output(f"{RESULT}_high", "number", "High edge of the 90% band; empty if there is none", yearly=True),
        *THRESHOLD_OUTPUTS,
        Output("condition", "text", f"With bands: one of {', '.join(CONDITIONS)}", yearly=True),
        Output("treatment_years", "text", "The years with a treatment, separated by spaces"),
        Output("extrapolated_from_year", "integer", "The first year that the model's data does not cover"),
        Output(EXPECTED, "number", "Mean roughness over all outcomes, m/km", yearly=True),
        Output(PROBABILITY, "number", "With a threshold: the chance of being at or over it", yearly=True),
        Output("surveys_used", "integer", "The section's measurements since its last works"),
        Output("detected_works_year", "integer", "The year of the survey that showed unrecorded works"),
    )

    def __init__(self, bundle: Bundle) -> None:
        self.synthetic = bundle.card.synthetic
        self.part = ForecastPart.model_validate(bundle.card.parts.get("forecast", {}))
        family_surfaces = bundle.part("iri", IriPart).surfaces if "iri" in bundle.card.parts else ()
        self.curves = Curves(bundle.files, self.part, family_surfaces)
        self.drivers, surfaces = Drivers(self.curves), self.curves.surfaces
        fitted = {name: one.variation for name, one in self.part.growth.items() if isinstance(one, Growth)}
        self.histories = Histories({surface: fitted.get(surface, Variation()) for surface in surfaces})

        bundle_format = bundle.card.format_version
        self._treated_surface = TREATED_SURFACE.one_of(surfaces, bundle_format)
        fields = {
            "surface": replace(FIELDS["surface"].one_of(surfaces, bundle_format), required=len(surfaces) > 1)
        }
        for field in (
            *self.drivers.fields,
            *(FIELDS[name] for name in ("iri_m_km", "survey_date", "length_km", "id")),
            *PLACE_FIELDS,
            *(TRAFFIC_GROWTH, TREATMENT_YEAR, TRIGGER, TREATED_IRI, self._treated_surface),
        ):
            fields.setdefault(field.name, field)
        self.fields = tuple(fields.values())
        self.alternatives = (("iri_m_km", "age_years") if family_surfaces else ("iri_m_km",),)
        self.example = self._example(IriJob(bundle).example if family_surfaces else {"surface": surfaces[0]})

    def predict(self, sections: Sections, options: ForecastOptions) -> Results:
        surveyed = self.surveyed(sections, own_or_default(sections, options, TRAFFIC_GROWTH))
        elapsed_years = _years_since_survey(sections, options, surveyed.past.lag_years)
        plan = treatment_plan(sections, options, self._treated_surface)

        typical = untreated = self.curves.after(surveyed, elapsed_years)
        if plan is None:
            treatment_years = Labels(np.full(sections.size, -1, np.intp), ())
        else:
            typical, good = Curve(*(values.copy() for values in untreated.arrays)), ~sections.faults.failed
            treatment_years = treat(typical, plan, self.curves, surveyed, elapsed_years, good)
        sections.faults.add(np.isnan(typical.iri[:, -1]), RESULT, _NO_ANSWER)
        outlook = Outlook(self.curves, surveyed, elapsed_years, untreated, plan)
        mean_m_km, probability = outlook.mean_and_past(options.threshold)

        low, high = typical.band()
        columns: dict[str, Column] = {RESULT: typical.iri, f"{RESULT}_low": low, f"{RESULT}_high": high}
        if options.threshold is not None:
            columns |= threshold_columns(typical.iri, low, high, options.threshold)
        if bands := options.bands_or(self.part.bands):
            columns["condition"] = bands.conditions(typical.iri)
        columns["treatment_years"] = treatment_years
        columns["extrapolated_from_year"] = first_year((typical.flags & _OUTSIDE_THE_DATA) > 0)
        columns[EXPECTED] = mean_m_km
        if probability is not None:
            columns[PROBABILITY] = probability
        columns["surveys_used"] = surveyed.past.surveys.copy()
        columns["detected_works_year"] = surveyed.past.works_year.copy()
        flags = np.bitwise_or.reduce(typical.flags, axis=1) & ~BORROWED | surveyed.past.flags.astype(
            np.uint16
        )
        return Results(columns, flags, sections.faults, outlook=outlook)

    def surveyed(self, sections: Sections, traffic_growth_percent: Floats | None = None) -> State:
        """Checked sections as the start of a curve. A model of one surface need not be told it."""
        if len(self.curves.surfaces) == 1:
            sections.labels["surface"] = Labels(np.zeros(sections.size, np.intp), self.curves.surfaces)
        return self.drivers.state(sections, traffic_growth_percent)

    def years_each(self, options: ForecastOptions) -> int:
        return options.years + 1

    def work_each(self, options: ForecastOptions, given_fields: Collection[str]) -> int:
        grows = TRAFFIC_GROWTH.name in given_fields or options.traffic_growth_percent is not None
        work = (1 + (options.years + 1) // 10) * (5 if grows and self.curves.families else 1)
        if self.curves.climbs_load_ladder:
            work *= 7
        if options.treated_iri_m_km is not None or TREATED_IRI.name in given_fields:
            # Every year can start a new life, and under growing traffic no two are alike.
            work *= 5 + options.years * grows
        return work

    def summary(self, options: ForecastOptions) -> NetworkSummary:
        return NetworkSummary(options, options.bands_or(self.part.bands))

    def _example(self, of_the_family: dict[str, Any]) -> dict[str, Any]:
        example, kind = of_the_family | {"iri_m_km": 2.1}, self.curves.measured[0]
        for name, (usual, _) in kind.drivers.items():
            rounded = float(f"{usual:.2g}")
            if name == TRUCKS:
                example = example_traffic(rounded) | example
            elif name == "age_years" and isinstance(kind, GrowthCurve) and not kind.growth.was_given_ages:
                continue
            elif not (name == "annual_esal" and "cumulative_esal" in example):
                example.setdefault(name, rounded)
        return example


def _years_since_survey(sections: Sections, options: ForecastOptions, lag_years: Floats) -> Floats:
    """At each year of the forecast, since the last measurement. A row of the start year stands as year 0."""
    years = np.arange(options.years + 1.0)[None]
    if options.start_year is not None:
        start_day, next_day = ((date(options.start_year + n, 1, 1) - EPOCH).days for n in (0, 1))
        survey_day = sections.number("survey_date")
        lead_years = (start_day - survey_day) / DAYS_A_YEAR
        for rows, message in (
            (np.isnan(survey_day), f"is needed with start_year; it must be {FIELDS['survey_date'].accepted}"),
            (survey_day >= next_day, "is in a later year than start_year; a forecast cannot run backwards"),
            (
                lead_years > MAX_FORECAST_YEARS,
                f"must be at most {MAX_FORECAST_YEARS} years before start_year",
            ),
        ):
            sections.faults.add(rows, "survey_date", message)
            lead_years[rows] = 0.0
        years = np.maximum(lead_years[:, None] + years, 0.0)
    if not np.count_nonzero(lag_years):
        return years
    message = f"is missing, and the section's last is over {MAX_FORECAST_YEARS} years older"
    sections.faults.add(lag_years > MAX_FORECAST_YEARS, "iri_m_km", message)
    since_measured: Floats = years + np.where(lag_years > MAX_FORECAST_YEARS, 0.0, lag_years)[:, None]
    return since_measured
