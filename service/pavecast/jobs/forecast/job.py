"""From checked rows to forecast columns."""

from datetime import date

import numpy as np

from pavecast.bundles.bundle import Bundle
from pavecast.columns import Floats, Labels, Sections
from pavecast.fields import FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM, MAX_FORECAST_YEARS
from pavecast.jobs.contract import Job
from pavecast.jobs.forecast.conditions import CONDITIONS
from pavecast.jobs.forecast.curves import Curves
from pavecast.jobs.forecast.options import (
    TRAFFIC_GROWTH,
    TREATED_IRI,
    TREATED_SURFACE,
    TREATMENT_YEAR,
    TRIGGER,
    ForecastOptions,
)
from pavecast.jobs.forecast.state import State
from pavecast.jobs.forecast.summary import NetworkSummary
from pavecast.jobs.forecast.thresholds import THRESHOLD_OUTPUTS, first_year, threshold_columns
from pavecast.jobs.forecast.treatments import own_or_default, treat, treatment_plan
from pavecast.jobs.iri import RESULT
from pavecast.jobs.traffic import TRAFFIC_FIELDS, TRAFFIC_FORMS, lane_traffic
from pavecast.results import Column, Flag, Output, Results

DAYS_A_CALENDAR_YEAR = 365.25
_OUTSIDE_THE_DATA = np.uint16(Flag.EXTRAPOLATED | Flag.BEYOND_TRAINED_HORIZON)
_NO_ANSWER = (
    "has no value in some year: at that age and load no rule of this model fires, "
    f"or it leaves {IRI_MIN_M_KM:g} to {IRI_MAX_M_KM:g} m/km; try fewer years"
)


class ForecastJob(Job[ForecastOptions]):
    name = "forecast"
    options = ForecastOptions
    outputs = (
        Output(RESULT, "number", "Roughness in each year from 0, m/km", yearly=True),
        Output(f"{RESULT}_low", "number", "Low edge of the 90% band; empty if there is none", yearly=True),
        Output(f"{RESULT}_high", "number", "High edge of the 90% band; empty if there is none", yearly=True),
        *THRESHOLD_OUTPUTS,
        Output("condition", "text", f"With bands: one of {', '.join(CONDITIONS)}", yearly=True),
        Output("treatment_years", "text", "The years with a treatment, separated by spaces"),
        Output("extrapolated_from_year", "integer", "The first year that the model's data does not cover"),
    )

    def __init__(self, bundle: Bundle) -> None:
        self.synthetic = bundle.card.synthetic
        self.curves = Curves(bundle)
        iri_job = self.curves.iri_job
        self._takes_traffic = bool(iri_job.alternatives or self.curves.part.growth)
        self.alternatives = (TRAFFIC_FORMS,) if self._takes_traffic else ()
        fields = {field.name: field for field in iri_job.fields} | {
            "age_years": FIELDS["age_years"].as_required()
        }
        for field in (
            *(TRAFFIC_FIELDS if self._takes_traffic else ()),
            *(FIELDS[name] for name in ("iri_m_km", "survey_date", "length_km")),
            *(TRAFFIC_GROWTH, TREATMENT_YEAR, TRIGGER, TREATED_IRI, TREATED_SURFACE.one_of(iri_job.surfaces)),
        ):
            fields.setdefault(field.name, field)
        self.fields = tuple(fields.values())
        self.example = iri_job.example | {"iri_m_km": 2.1}
        self.example.setdefault("age_years", 5)
        if self._takes_traffic and not iri_job.alternatives:
            self.example["annual_esal"] = 100_000

    def predict(self, sections: Sections, options: ForecastOptions) -> Results:
        surveyed = self.surveyed(sections, own_or_default(sections, options, TRAFFIC_GROWTH))
        elapsed_years = _years_since_survey(sections, options)
        plan = treatment_plan(sections, options, self.curves.iri_job.surfaces)

        curve = self.curves.after(surveyed, elapsed_years)
        if plan is None:
            treatment_years = Labels(np.full(sections.size, -1, np.intp), ())
        else:
            good = ~sections.faults.failed
            treatment_years = treat(curve, plan, self.curves, surveyed, elapsed_years, good)
        sections.faults.add(np.isnan(curve.iri @ np.ones(options.years + 1)), RESULT, _NO_ANSWER)

        columns: dict[str, Column] = {
            RESULT: curve.iri,
            f"{RESULT}_low": curve.low,
            f"{RESULT}_high": curve.high,
        }
        if options.threshold is not None:
            columns |= threshold_columns(curve, options.threshold)
        if bands := options.bands_or(self.curves.part.bands):
            columns["condition"] = bands.conditions(curve.iri)
        columns["treatment_years"] = treatment_years
        columns["extrapolated_from_year"] = first_year((curve.flags & _OUTSIDE_THE_DATA) > 0)
        return Results(columns, np.bitwise_or.reduce(curve.flags, axis=1), sections.faults)

    def surveyed(self, sections: Sections, traffic_growth_percent: Floats | None = None) -> State:
        """Checked sections as the start of a curve. One whose future load is unknown is failed."""
        inputs = self.curves.iri_job.inputs(sections)
        inputs["age_years"] = sections.number("age_years")
        if self._takes_traffic and "annual_esal" not in inputs:
            inputs["cumulative_esal"], inputs["annual_esal"] = lane_traffic(sections)
        if self._takes_traffic and "cumulative_esal" in sections.numbers:
            sections.faults.add(
                (inputs["age_years"] == 0) & (sections.numbers["cumulative_esal"] == 0),
                "cumulative_esal",
                "says nothing of future traffic at age 0; give annual_esal or aadt in its place",
            )
        growth = None if traffic_growth_percent is None else np.nan_to_num(traffic_growth_percent) / 100
        return State(sections.label("surface").codes, sections.number("iri_m_km"), inputs, growth)

    def years_each(self, options: ForecastOptions) -> int:
        return options.years + 1

    def summary(self, options: ForecastOptions) -> NetworkSummary:
        return NetworkSummary(options, with_bands=options.bands_or(self.curves.part.bands) is not None)


def _years_since_survey(sections: Sections, options: ForecastOptions) -> Floats:
    """At each year of the forecast. A survey made during the start year stands as its year 0."""
    years = np.arange(options.years + 1.0)[None]
    if options.start_year is None:
        return years
    start_day, next_start_day = ((date(options.start_year + n, 1, 1) - date(1970, 1, 1)).days for n in (0, 1))
    survey_day = sections.number("survey_date")
    lead_years = (start_day - survey_day) / DAYS_A_CALENDAR_YEAR
    for rows, message in (
        (np.isnan(survey_day), f"is needed with start_year; it must be {FIELDS['survey_date'].accepted}"),
        (survey_day >= next_start_day, "is in a later year than start_year; a forecast cannot run backwards"),
        (lead_years > MAX_FORECAST_YEARS, f"must be at most {MAX_FORECAST_YEARS} years before start_year"),
    ):
        sections.faults.add(rows, "survey_date", message)
        lead_years[rows] = 0.0
    return np.maximum(lead_years[:, None] + years, 0.0)
