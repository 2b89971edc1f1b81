"""From checked rows to forecast columns."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from datetime import date
from typing import Any, Self

import numpy as np

from pavecast.bundles.bundle import Bundle
from pavecast.columns import Floats, Labels, Mask, Sections
from pavecast.dates import EPOCH
from pavecast.fields import DAYS_A_YEAR, FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM, MAX_FORECAST_YEARS, Field
from pavecast.history.gathering import Histories
from pavecast.history.identity import PLACE_FIELDS
from pavecast.history.side_records import SIDE_TABLES, SideRecords
from pavecast.jobs.contract import Job
from pavecast.jobs.forecast.columns import first_limit_columns, index_columns, outputs_of
from pavecast.jobs.forecast.conditions import Rating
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
from pavecast.jobs.forecast.part import ForecastPart
from pavecast.jobs.forecast.restarts import fill_surfaces_laid_since, with_later_works
from pavecast.jobs.forecast.state import BORROWED, Curve, State
from pavecast.jobs.forecast.thresholds import first_year, threshold_columns
from pavecast.jobs.forecast.treatments import own_or_default, treat, treatment_plan, years_text
from pavecast.jobs.iri import IriJob, IriPart
from pavecast.jobs.traffic import TRUCKS, example_traffic
from pavecast.network.summary import NetworkSummary
from pavecast.results import Column, Flag, Results
from pavecast.wear import INDEX_OF_INPUT, INDICES, IRI, Index

_OUTSIDE_THE_DATA = np.uint16(Flag.EXTRAPOLATED | Flag.BEYOND_TRAINED_HORIZON)
_MEASURED_IRI = replace(IRI.field, expected="these are typical curves and not the sections' own")
_NO_ANSWER = (
    "has no value in some year: at that age and load no rule of this model fires, "
    f"or it leaves {IRI_MIN_M_KM:g} to {IRI_MAX_M_KM:g} m/km; try fewer years"
)


class ForecastJob(Job[ForecastOptions]):
    name = "forecast"
    options = ForecastOptions
    side_tables = SIDE_TABLES
    takes_later_works = True

    def __init__(self, bundle: Bundle) -> None:
        self.synthetic = bundle.card.synthetic
        self.part = part = ForecastPart.model_validate(bundle.card.parts.get("forecast", {}))
        family_surfaces = bundle.part("iri", IriPart).surfaces if "iri" in bundle.card.parts else ()
        names = [name for name in INDICES if part.growth_of(name) or (name == IRI.name and family_surfaces)]
        self.surfaces = tuple(
            dict.fromkeys([*family_surfaces, *(x for n in names for x in part.growth_of(n))])
        )
        # By index. The first is the one that is forecast unless others are asked for.
        self.curves = {
            x: Curves(bundle.files, part, INDICES[x], self.surfaces, family_surfaces) for x in names
        }
        self.drivers = {name: Drivers(curves) for name, curves in self.curves.items()}
        self.outputs = outputs_of(INDICES[name] for name in names)
        self.histories = Histories({name: curves.variations for name, curves in self.curves.items()})
        self.records: SideRecords | None = None

        bundle_format = bundle.card.format_version
        self.treated_surface = TREATED_SURFACE.one_of(self.surfaces, bundle_format)
        surface = replace(
            FIELDS["surface"].one_of(self.surfaces, bundle_format), required=len(self.surfaces) > 1
        )
        fields = {"surface": surface}
        for field in (
            *(field for drivers in self.drivers.values() for field in drivers.fields),
            *(FIELDS[name] for name in (*names, "survey_date", "length_km", "id")),
            *PLACE_FIELDS,
            *(TRAFFIC_GROWTH, TREATMENT_YEAR, TRIGGER, TREATED_IRI, self.treated_surface),
        ):
            fields.setdefault(field.name, field)
        self.fields = tuple(fields.values())
        self.alternatives = ((names[0], "age_years") if family_surfaces else (names[0],),)
        first = next(x for x, kind in zip(self.surfaces, self.curves[names[0]].measured, strict=True) if kind)
        self.example = self._example(IriJob(bundle).example if family_surfaces else {"surface": first})

    def with_tables(self, tables: Mapping[str, Sections]) -> Self:
        job = copy(self)
        job.records = SideRecords(tables)
        job.histories = Histories(
            {name: curves.variations for name, curves in self.curves.items()}, job.records
        )
        return job

    def notes(self) -> list[str]:
        return self.records.notes() if self.records else []

    def columns_read(self, options: ForecastOptions) -> tuple[tuple[Field, ...], tuple[tuple[str, ...], ...]]:
        """An index that this forecast does not use is left unread, whatever its column holds."""
        asked = self._indices(options)
        driving = {
            getattr(INDEX_OF_INPUT.get(x), "name", x) for name in asked for x in self.drivers[name].names
        }
        fields = [
            _MEASURED_IRI if field is IRI.field and field.name in asked else field
            for field in self.fields
            if field.name not in self.curves or field.name in {*asked, *driving}
        ]
        needs = [*self.alternatives * (IRI.name in asked), *((name,) for name in asked if name != IRI.name)]
        if self.records:
            needs += [("id",)]
            fields[0] = replace(fields[0], required=fields[0].required and not self.records.has_works)
        return tuple(fields), tuple(needs)

    def prepare(self, sections: Sections, options: ForecastOptions) -> None:
        if self.records and self.records.has_works:
            fill_surfaces_laid_since(sections, self.records, self.treated_surface, options.start_year)

    def predict(self, sections: Sections, options: ForecastOptions) -> Results:
        sections, restarts = self._as_they_stand(sections, options)
        asked = self._indices(options)
        lead, *others = (self._outlook(name, sections, options, restarts) for name in asked)
        outlook = replace(lead, followers=tuple(others)) if others else lead

        columns: dict[str, Column] = {}
        typicals, treated_in, good = {}, None, ~sections.faults.failed
        for name, own in zip(asked, (lead, *others), strict=True):
            typical = own.untreated
            if own.plan is not None:
                typical = Curve(*(values.copy() for values in typical.arrays))
                treated_in = treat(
                    typical, own.plan, own.curves, own.surveyed, own.elapsed_years, good, treated_in
                )
            limit_wear = options.limits_wear.get(name)
            mean_wear, probability = own.mean_and_past(limit_wear, None if own is lead else lead)
            columns |= index_columns(own.curves.index, typical, mean_wear, limit_wear, probability)
            typicals[name] = typical
        self._fail_the_unanswered(sections, lead, typicals[asked[0]])

        if len(limited := [name for name in asked if name in options.limits_wear]) > 1:
            columns |= first_limit_columns({name: columns[f"years_to_limit_{name}"] for name in limited})
        if options.threshold is not None:
            iri = typicals[IRI.name]
            columns |= threshold_columns(iri.wear, *iri.band(), options.threshold)
        if rating := self._rating(options):
            columns["condition"] = rating.conditions(
                {x: one.wear for x, one in typicals.items()}, lead.surveyed.surface_codes
            )
        yearly_flags = (
            np.bitwise_or.reduce([x.flags for x in typicals.values()]) if others else typicals[asked[0]].flags
        )
        past = lead.surveyed.past
        columns["treatment_years"] = years_text(treated_in, sections.size, options.years + 1)
        columns["extrapolated_from_year"] = first_year((yearly_flags & _OUTSIDE_THE_DATA) > 0)
        columns["surveys_used"] = past.surveys.copy() if restarts is None else past.surveys * ~restarts
        columns["detected_works_year"] = past.works_year.copy()
        flags = np.bitwise_or.reduce(yearly_flags, axis=1) & ~BORROWED
        for own in (lead, *others):
            flags |= own.surveyed.past.flags.astype(np.uint16)
        if restarts is not None:
            flags |= restarts * np.uint16(Flag.RESURFACED)
        ordered = {output.name: columns[output.name] for output in self.outputs if output.name in columns}
        return Results(ordered, flags, sections.faults, outlook=outlook)

    def surveyed(
        self, sections: Sections, index: Index, traffic_growth_percent: Floats | None = None
    ) -> State:
        """Checked sections as the start of that index's curve."""
        self.assume_the_only_surface(sections)
        return self.drivers[index.name].state(sections, traffic_growth_percent)

    def years_each(self, options: ForecastOptions) -> int:
        return options.years + 1

    def cells_each(self, options: ForecastOptions) -> int:
        return 6 * len(self._indices(options)) * (options.years + 3)

    def work_each(self, options: ForecastOptions, given_fields: Collection[str]) -> int:
        grows = TRAFFIC_GROWTH.name in given_fields or options.traffic_growth_percent is not None
        lead, *others = (self.curves[name] for name in self._indices(options))
        work = (1 + (options.years + 1) // 10) * (5 if grows and lead.families else 1) * (1 + 3 * len(others))
        if lead.climbs_load_ladder:
            work *= 7
        causes = TREATMENT_YEAR.name, TRIGGER.name
        if self.records or any(name in given_fields or getattr(options, name) for name in causes):
            # A treatment in any year needs its own curve, and under growing traffic none can be reused.
            work *= 5 + options.years * grows
        return work

    def summary(self, options: ForecastOptions) -> NetworkSummary:
        return NetworkSummary(
            options, [INDICES[name] for name in self._indices(options)], self._rating(options)
        )

    def _indices(self, options: ForecastOptions) -> tuple[str, ...]:
        return options.indices_among(tuple(self.curves))

    def _rating(self, options: ForecastOptions) -> Rating | None:
        bands, asked = options.bands_or(self.part.bands), self._indices(options)
        return Rating(bands, asked, self.surfaces) if bands and IRI.name in asked else None

    def assume_the_only_surface(self, sections: Sections) -> None:
        if len(self.surfaces) == 1:
            sections.labels["surface"] = Labels(np.zeros(sections.size, np.intp), self.surfaces)

    def if_nothing_is_done(self, sections: Sections, options: ForecastOptions) -> Outlook:
        """The IRI of checked sections, without the treatments that they have planned."""
        sections, restarts = self._as_they_stand(sections, options)
        outlook = self._untreated(IRI.name, sections, options, restarts)
        self._fail_the_unanswered(sections, outlook, outlook.untreated)
        return outlook

    def _as_they_stand(self, sections: Sections, options: ForecastOptions) -> tuple[Sections, Mask | None]:
        self.assume_the_only_surface(sections)
        return with_later_works(sections, self.records, self.curves, options, self.treated_surface)

    def _outlook(
        self, name: str, sections: Sections, options: ForecastOptions, restarts: Mask | None
    ) -> Outlook:
        outlook = self._untreated(name, sections, options, restarts)
        plan = treatment_plan(sections, options, self.treated_surface, outlook.curves, outlook.untreated.wear)
        return outlook if plan is None else replace(outlook, plan=plan)

    def _untreated(
        self, name: str, sections: Sections, options: ForecastOptions, restarts: Mask | None
    ) -> Outlook:
        curves = self.curves[name]
        surveyed = self.drivers[name].state(sections, own_or_default(sections, options, TRAFFIC_GROWTH))
        elapsed_years = _years_since_survey(sections, options, name, surveyed.past.lag_years)
        untreated = curves.after(surveyed, elapsed_years)
        if restarts is not None:
            untreated = curves.unsure_of_works(untreated, surveyed.surface_codes, restarts)
        return Outlook(curves, surveyed, elapsed_years, untreated, None)

    def _fail_the_unanswered(self, sections: Sections, lead: Outlook, typical: Curve) -> None:
        """Only for the first index. Another is left blank on a surface that has no growth for it."""
        if np.count_nonzero(unanswered := np.isnan(typical.wear[:, -1])):
            curves = lead.curves
            lacks = np.array([*(kind is None for kind in curves.measured), False])[
                lead.surveyed.surface_codes
            ]
            sections.faults.add(lacks, "surface", f"has no growth of {curves.index.name} in this model")
            sections.faults.add(unanswered, f"predicted_{curves.index.name}", _NO_ANSWER)

    def _example(self, of_the_family: dict[str, Any]) -> dict[str, Any]:
        curves = next(iter(self.curves.values()))
        kind, index = curves.measured[self.surfaces.index(of_the_family["surface"])], curves.index
        example = of_the_family | {index.name: 2.1 if index is IRI else index.usual_limits[0]}
        for name, (usual, _) in kind.drivers.items() if kind else ():
            rounded = float(f"{usual:.2g}")
            if name == TRUCKS:
                example = example_traffic(rounded) | example
            elif name == "age_years" and isinstance(kind, GrowthCurve) and not kind.growth.was_given_ages:
                continue
            elif not (name == "annual_esal" and "cumulative_esal" in example):
                example.setdefault(name, rounded)
        return example


def _years_since_survey(
    sections: Sections, options: ForecastOptions, index_name: str, lag_years: Floats
) -> Floats:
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
    sections.faults.add(lag_years > MAX_FORECAST_YEARS, index_name, message)
    since_measured: Floats = years + np.where(lag_years > MAX_FORECAST_YEARS, 0.0, lag_years)[:, None]
    return since_measured
